-- Put before every script. ARGV[1] is a JSON object of options; bulky values follow it.
-- docs/architecture.md lists the keys.
local P = 'nsjudge:'
local options = cjson.decode(ARGV[1])
local cursor = 1

local function next_argument()
  cursor = cursor + 1
  return ARGV[cursor]
end

-- A count, then that many arguments: the fields and values of a hash.
local function next_hash()
  local count = tonumber(next_argument())
  cursor = cursor + count
  return {unpack(ARGV, cursor - count + 1, cursor)}
end

-- Leases go by this one clock, so the hosts' clocks need not agree.
local function now_ms()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

local function read(key, ...)
  local names, fields = {...}, {}
  for index, value in ipairs(redis.call('HMGET', key, ...)) do
    fields[names[index]] = value or nil
  end
  return fields
end

local function count(hash, field, change)
  local total = redis.call('HINCRBY', P .. hash, field, change)
  if total <= 0 then redis.call('HDEL', P .. hash, field) end
  return total
end

local function counted(hash, field)
  return tonumber(redis.call('HGET', P .. hash, field) or 0)
end

local function announce(topic)
  redis.call('PUBLISH', P .. 'changed', topic)
end

local function is_final(status)
  return status == 'finished' or status == 'cancelled'
end

-- Blobs

local function keep_blob(digest, until_ms)
  if until_ms > tonumber(redis.call('ZSCORE', P .. 'blobs:keep', digest) or 0) then
    redis.call('ZADD', P .. 'blobs:keep', until_ms, digest)
  end
end

local function hold_blobs(digests)
  for digest in string.gmatch(digests or '', '%x+') do count('blobs:references', digest, 1) end
end

local function drop_blobs(digests, keep_until_ms)
  for digest in string.gmatch(digests or '', '%x+') do
    count('blobs:references', digest, -1)
    keep_blob(digest, keep_until_ms)
  end
end

-- Queues. `pending` lists every job that no worker has claimed, wherever RQ has got to with it.

local function enqueue(queue, job_id, job, created_ms, push)
  redis.call('HSET', 'rq:job:' .. job_id, unpack(job))
  redis.call('ZADD', P .. 'pending:' .. queue, created_ms, job_id)
  redis.call('SADD', 'rq:queues', 'rq:queue:' .. queue)
  redis.call('SADD', P .. 'queues', queue)
  if push then redis.call(push, 'rq:queue:' .. queue, job_id) end
end

local function forget_job(queue, job_id)
  if redis.call('ZREM', P .. 'pending:' .. queue, job_id) == 0 then return false end
  redis.call('DEL', 'rq:job:' .. job_id)
  return true
end

-- Submissions

local function indexes_of(record)
  local keys = {P .. 'index:all', P .. 'index:owner:' .. record.owner}
  if record.problem then table.insert(keys, P .. 'index:problem:' .. record.problem) end
  return keys
end

local function insert(id, fields)
  local key = P .. 'submission:' .. id
  local sequence = redis.call('INCR', P .. 'sequence')
  redis.call('HSET', key, unpack(fields))
  local record = read(key, 'owner', 'problem', 'blobs', 'lane', 'rejudge_of')
  for _, index in ipairs(indexes_of(record)) do redis.call('ZADD', index, sequence, id) end
  hold_blobs(record.blobs)
  count('depth', record.lane, 1)
  local old = record.rejudge_of and P .. 'submission:' .. record.rejudge_of
  if old and redis.call('EXISTS', old) == 1 then redis.call('HSET', old, 'rejudged_as', id) end
end

local function remove(id)
  local key = P .. 'submission:' .. id
  local record = read(key, 'owner', 'problem', 'blobs', 'rejudged_as')
  redis.call('ZREM', P .. 'expiry', id)
  if not record.owner then return nil end
  for _, index in ipairs(indexes_of(record)) do redis.call('ZREM', index, id) end
  redis.call('ZREM', P .. 'callbacks', id)
  redis.call('DEL', key)
  drop_blobs(record.blobs, now_ms())
  return record
end
