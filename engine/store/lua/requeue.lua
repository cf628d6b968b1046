-- Puts an attempt's submissions back at the front of their queue, as one job.
local requeued = 0
for _, id in ipairs(options.ids) do
  local key = P .. 'submission:' .. id
  local record = read(key, 'attempt', 'lane')
  local lease_ms = tonumber(redis.call('ZSCORE', P .. 'leases', id) or 0)
  if record.attempt == options.attempt and not (options.lost and lease_ms > now_ms()) then
    redis.call('ZREM', P .. 'leases', id)
    redis.call('DEL', P .. 'events:' .. id)
    redis.call('HDEL', key, 'attempt', 'compile', 'started_ms')
    redis.call('HSET', key, 'status', 'queued')
    count('depth', record.lane, 1)
    if options.lost then
      redis.call('HINCRBY', key, 'lost_tries', 1)
      redis.call('HINCRBY', P .. 'metrics', 'retries', 1)
    end
    requeued = requeued + 1
  end
end
-- A job that is not pushed now is found by the next sweep.
if requeued > 0 then enqueue(options.queue, options.job, next_hash(), options.created_ms, options.push) end
return requeued
