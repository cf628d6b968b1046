-- One round of recovery. Any process may ask; at most one round runs in each interval.
local now = now_ms()
local previous = tonumber(redis.call('GET', P .. 'swept_ms') or 0)
if now >= previous and now - previous < options.interval_ms then return false end
redis.call('ZREMRANGEBYSCORE', P .. 'workers:alive', '-inf', now)
redis.call('SET', P .. 'swept_ms', now)

for _, name in ipairs(redis.call('HKEYS', P .. 'workers')) do
  if not redis.call('ZSCORE', P .. 'workers:alive', name) then
    redis.call('HDEL', P .. 'workers', name)
    redis.call('HDEL', P .. 'workers:languages', name)
  end
end

-- A job is lost when a worker dies between taking it from RQ and claiming it. Pushing one that
-- is only about to be claimed does no harm, since a submission is claimed once.
for _, queue in ipairs(redis.call('SMEMBERS', P .. 'queues')) do
  local list, pending = 'rq:queue:' .. queue, P .. 'pending:' .. queue
  if redis.call('ZCARD', pending) > redis.call('LLEN', list) then
    local listed = {}
    for _, job in ipairs(redis.call('LRANGE', list, 0, -1)) do listed[job] = true end
    for _, job in ipairs(redis.call('ZREVRANGE', pending, 0, -1)) do
      if redis.call('EXISTS', 'rq:job:' .. job) == 0 then
        redis.call('ZREM', pending, job)
      elseif not listed[job] then
        redis.call('LPUSH', list, job)
      end
    end
  end
end

-- Nobody could renew a lease while Redis was away, so that time does not count against them.
if now - previous > options.outage_ms then
  for _, id in ipairs(redis.call('ZRANGEBYSCORE', P .. 'leases', '-inf', now + options.lease_ms)) do
    redis.call('ZADD', P .. 'leases', now + options.lease_ms, id)
  end
end
return {
  redis.call('ZRANGEBYSCORE', P .. 'leases', '-inf', now, 'LIMIT', 0, 1000),
  redis.call('ZRANGEBYSCORE', P .. 'batches:filling', '-inf', now),
}
