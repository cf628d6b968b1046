-- Writes some of a batch's items or error rows. With jobs, it queues them and the batch is whole.
local key = P .. 'batch:' .. options.id
if redis.call('HGET', key, 'filler') ~= options.filler then return 0 end
redis.call('ZADD', P .. 'batches:filling', now_ms() + options.lease_ms, options.id)
for _, id in ipairs(options.items or {}) do
  -- An expired batch with the same Idempotency-Key may have left items that are about to expire.
  if redis.call('EXISTS', P .. 'submission:' .. id) == 1 then remove(id) end
  insert(id, next_hash())
end
for _, index in ipairs(options.errors or {}) do redis.call('HSET', key, 'error:' .. index, next_argument()) end
if options.jobs then
  for _, job in ipairs(options.jobs) do enqueue(job.queue, job.id, next_hash(), options.created_ms, 'RPUSH') end
  redis.call('HDEL', key, 'filler')
  redis.call('ZREM', P .. 'batches:filling', options.id)
  local batch = read(key, 'finished', 'total', 'owner')
  for _, index in ipairs({P .. 'index:batches:all', P .. 'index:batches:owner:' .. batch.owner}) do
    redis.call('LPUSH', index, options.id)
    redis.call('LTRIM', index, 0, 99)
  end
  if batch.finished == batch.total then
    redis.call('HSET', key, 'finished_ms', options.created_ms)
    redis.call('PEXPIRE', key, options.ttl_ms)
  end
end
return 1
