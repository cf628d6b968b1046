-- Every change to snapshots; `options.action` says which. A snapshot holds its blobs until it is removed.
local now, actions = now_ms(), {}

local function remove(id)
  local record = read(redis_keys.SNAPSHOT .. id, 'owner', 'blobs')
  redis.call('ZREM', redis_keys.SNAPSHOT_EXPIRY, id)
  if not record.owner then return end
  -- A workspace may be starting from it just now.
  drop_blobs(record.blobs, now + options.grace_ms)
  redis.call('SREM', redis_keys.OWNER_SNAPSHOTS .. record.owner, id)
  redis.call('DEL', redis_keys.SNAPSHOT .. id)
end

function actions.renew()
  local key = redis_keys.SNAPSHOT .. options.id
  if redis.call('EXISTS', key) == 0 then return false end
  redis.call('HSET', key, 'expires_ms', now + options.life_ms)
  redis.call('ZADD', redis_keys.SNAPSHOT_EXPIRY, now + options.life_ms, options.id)
  return redis.call('HGETALL', key)
end

-- A workspace's own snapshots will build on these blobs, even if this snapshot is gone by then.
function actions.lend()
  for digest in string.gmatch(options.blobs, '%x+') do keep_blob(digest, now + options.lent_ms) end
end

function actions.create()
  if redis.call('SCARD', redis_keys.OWNER_SNAPSHOTS .. options.owner) >= options.cap then return false end
  redis.call('HSET', redis_keys.SNAPSHOT .. options.id, 'created_ms', now, 'owner', options.owner,
    'blobs', options.blobs, unpack(next_hash()))
  redis.call('SADD', redis_keys.OWNER_SNAPSHOTS .. options.owner, options.id)
  hold_blobs(options.blobs)
  return actions.renew()
end

function actions.delete() remove(options.id) end

function actions.sweep()
  for _, id in ipairs(redis.call('ZRANGEBYSCORE', redis_keys.SNAPSHOT_EXPIRY, '-inf', now, 'LIMIT', 0, 100)) do
    remove(id)
  end
end

return actions[options.action]()
