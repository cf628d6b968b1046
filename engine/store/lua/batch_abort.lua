-- Takes back some items of a batch that was never acknowledged; with `last`, the batch itself.
local key = P .. 'batch:' .. options.id
local batch = read(key, 'filler', 'counter', 'total', 'finished')
if not batch.filler or (batch.filler ~= 'aborted' and options.only_if_late
    and tonumber(redis.call('ZSCORE', P .. 'batches:filling', options.id) or 0) > now_ms()) then
  return 0
end
redis.call('ZREM', P .. 'batches:filling', options.id)
redis.call('ZADD', P .. 'batches:filling', 0, options.id)
redis.call('HSET', key, 'filler', 'aborted')
for _, id in ipairs(options.items) do
  local record = read(P .. 'submission:' .. id, 'status', 'lane')
  if record.status == 'queued' then count('depth', record.lane, -1) end
  remove(id)
end
if options.last then
  count('unfinished', batch.counter, batch.finished - batch.total)
  redis.call('DEL', key)
  redis.call('ZREM', P .. 'batches:filling', options.id)
end
return 1
