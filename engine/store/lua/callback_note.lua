local key = P .. 'submission:' .. options.id
redis.call('ZREM', P .. 'callbacks', options.id)
if redis.call('EXISTS', key) == 0 then return end
redis.call('HSET', key, 'callback', next_argument())
if options.retry_ms then redis.call('ZADD', P .. 'callbacks', now_ms() + options.retry_ms, options.id) end
