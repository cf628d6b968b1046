if redis.call('HDEL', P .. 'problems', options.name) == 0 then return 0 end
-- Submissions that are still queued need the tests for a while yet.
for _, blobs in ipairs(redis.call('HVALS', P .. 'problem:blobs:' .. options.name)) do
  drop_blobs(blobs, now_ms() + options.grace_ms)
end
for _, part in ipairs({'versions:', 'blobs:', 'expired:'}) do redis.call('DEL', P .. 'problem:' .. part .. options.name) end
return 1
