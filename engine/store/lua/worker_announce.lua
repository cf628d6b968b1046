-- Says that a worker is alive. Returns whether its languages are known, and the queues that exist.
local now = now_ms()
redis.call('ZREM', P .. 'workers:alive', options.name)
redis.call('ZADD', P .. 'workers:alive', now + options.lease_ms, options.name)
redis.call('HSET', P .. 'workers', options.name, next_argument())
local languages = next_argument()
if languages then
  redis.call('HSET', P .. 'workers:languages', options.name, languages)
  for _, offer in ipairs(options.offers) do redis.call('ZADD', P .. 'offers', now, offer) end
end
return {redis.call('HEXISTS', P .. 'workers:languages', options.name), redis.call('SMEMBERS', P .. 'queues')}
