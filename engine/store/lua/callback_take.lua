-- Due callbacks. Each is put off for a while, so that another process sends it if this one dies.
local now = now_ms()
local due = redis.call('ZRANGEBYSCORE', P .. 'callbacks', '-inf', now, 'LIMIT', 0, options.most)
for _, id in ipairs(due) do redis.call('ZADD', P .. 'callbacks', now + options.lease_ms, id) end
return due
