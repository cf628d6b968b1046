-- Forgets blobs that nothing refers to, and returns them so that their files can be removed.
-- Until then they are marked, which makes an upload of the same data wait, and they stay listed
-- in case this collector dies.
local now, doomed = now_ms(), {}
for _, digest in ipairs(redis.call('ZRANGEBYSCORE', P .. 'blobs:keep', '-inf', now, 'LIMIT', 0, options.most)) do
  redis.call('ZREM', P .. 'blobs:keep', digest)
  if counted('blobs:references', digest) == 0 then
    redis.call('HDEL', P .. 'blobs:sizes', digest)
    redis.call('DEL', P .. 'blob:owners:' .. digest)
    redis.call('SET', P .. 'blob:collecting:' .. digest, now + options.mark_ms, 'PX', options.mark_ms)
    redis.call('ZADD', P .. 'blobs:keep', now + options.mark_ms, digest)
    table.insert(doomed, digest)
  end
end
return doomed
