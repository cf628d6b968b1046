for _, digest in ipairs(options.digests) do
  local mark = redis.call('GET', P .. 'blob:collecting:' .. digest)
  -- A later time means that someone is waiting to upload it again.
  if mark and tonumber(redis.call('ZSCORE', P .. 'blobs:keep', digest) or 0) == tonumber(mark) then
    redis.call('ZREM', P .. 'blobs:keep', digest)
  end
  redis.call('DEL', P .. 'blob:collecting:' .. digest)
end
