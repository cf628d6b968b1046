-- The last part of the prelude: what several scripts do to blobs, queues, workers and submissions.

-- Blobs

local function keep_blob(digest, until_ms)
  if until_ms > tonumber(redis.call('ZSCORE', redis_keys.BLOB_DEADLINES, digest) or 0) then
    redis.call('ZADD', redis_keys.BLOB_DEADLINES, until_ms, digest)
  end
end

local function hold_blobs(digests)
  for digest in string.gmatch(digests or '', '%x+') do count(redis_keys.BLOB_REFERENCES, digest, 1) end
end

local function drop_blobs(digests, keep_until_ms)
  for digest in string.gmatch(digests or '', '%x+') do
    count(redis_keys.BLOB_REFERENCES, digest, -1)
    keep_blob(digest, keep_until_ms)
  end
end

-- Queues. `pending` lists every job that no worker has claimed, wherever RQ has got to with it.

-- A job's score is when it was made, moved as far as it takes to keep `pending` in the list's order.
local function pending_score(queue, created_ms, at_back)
  local edge, step_ms = at_back and -1 or 0, 1 / 1024
  local neighbour = redis.call('ZRANGE', redis_keys.PENDING .. queue, edge, edge, 'WITHSCORES')[2]
  if not neighbour then return created_ms end
  return at_back and math.max(created_ms, neighbour + step_ms) or math.min(created_ms, neighbour - step_ms)
end

local function enqueue(queue, job_id, job, created_ms, push)
  redis.call('HSET', redis_keys.RQ_JOB .. job_id, unpack(job))
  redis.call('ZADD', redis_keys.PENDING .. queue, pending_score(queue, created_ms, push == 'RPUSH'), job_id)
  redis.call('SADD', redis_keys.RQ_QUEUES, redis_keys.RQ_QUEUE .. queue)
  redis.call('SADD', redis_keys.QUEUES, queue)
  if not push then return end
  redis.call(push, redis_keys.RQ_QUEUE .. queue, job_id)
  join_line(queue, job_id)
end

local function forget_job(queue, job_id, is_to_run)
  leave_line(queue, job_id, is_to_run)
  if redis.call('ZREM', redis_keys.PENDING .. queue, job_id) == 0 then return false end
  redis.call('DEL', redis_keys.RQ_JOB .. job_id)
  return true
end

-- Takes a deleted job's id out of RQ's list, if it is near an end. To search further would take as
-- long as the backlog is. RQ skips an id without a job, and the sweep removes it at the front.
local function unlist(queue, job_id)
  local list = redis_keys.RQ_QUEUE .. queue
  if redis.call('LINDEX', list, 0) == job_id then return redis.call('LPOP', list) end
  for _, direction in ipairs({1, -1}) do
    if redis.call('LPOS', list, job_id, 'RANK', direction, 'MAXLEN', 200) then
      return redis.call('LREM', list, direction, job_id)
    end
  end
end

-- The hash of a job for these submissions. Of a field that is given twice, HSET keeps the last.
local function job_from(template, queue, job_id, ids)
  local data = cjson.encode({redis_keys.JOB_FUNCTION, cjson.null, ids, {}})
  local job = {unpack(template)}
  for _, word in ipairs({'data', data, 'origin', queue, 'description', job_id}) do table.insert(job, word) end
  return job
end

-- Workers

local function unregister_from_rq(names)
  local rq_workers = {}
  for index, name in ipairs(names) do rq_workers[index] = redis_keys.RQ_WORKER .. name end
  redis.call('DEL', unpack(rq_workers))
  redis.call('SREM', redis_keys.RQ_WORKERS, unpack(rq_workers))
  for _, queue in ipairs(redis.call('SMEMBERS', redis_keys.QUEUES)) do
    redis.call('SREM', redis_keys.RQ_QUEUE_WORKERS .. queue, unpack(rq_workers))
  end
end

local function forget_workers(names)
  redis.call('ZREM', redis_keys.LIVE_WORKERS, unpack(names))
  redis.call('HDEL', redis_keys.WORKERS, unpack(names))
  redis.call('HDEL', redis_keys.WORKER_LANGUAGES, unpack(names))
  unregister_from_rq(names)
end

-- Submissions

local function indexes_of(record)
  local keys = {redis_keys.ALL_SUBMISSIONS, redis_keys.OWNER_SUBMISSIONS .. record.owner}
  if record.problem then table.insert(keys, redis_keys.PROBLEM_SUBMISSIONS .. record.problem) end
  return keys
end

-- Gives a submission to the caller's attempt, if it is queued.
local function start(id)
  local key = redis_keys.SUBMISSION .. id
  local record = read(key, 'status', 'lane', 'batch')
  if record.status ~= 'queued' then return end
  redis.call('HSET', key, 'status', 'running', 'attempt', options.attempt)
  redis.call('HSETNX', key, 'started_ms', options.started_ms)
  count(redis_keys.DEPTH, record.lane, -1)
  local batch = record.batch and redis_keys.BATCH .. record.batch
  if batch and redis.call('EXISTS', batch) == 1 then redis.call('HSET', batch, 'started', 1) end
end

local function has_room(owner)
  return counted(redis_keys.STORED_BYTES, owner) < options.most_stored_bytes
end

local function insert(id, fields)
  local key = redis_keys.SUBMISSION .. id
  local sequence = redis.call('INCR', redis_keys.SEQUENCE)
  redis.call('HSET', key, unpack(fields))
  local record = read(key, 'owner', 'problem', 'blobs', 'lane', 'rejudge_of', 'stored_bytes')
  for _, index in ipairs(indexes_of(record)) do redis.call('ZADD', index, sequence, id) end
  hold_blobs(record.blobs)
  count(redis_keys.DEPTH, record.lane, 1)
  count(redis_keys.STORED_BYTES, record.owner, record.stored_bytes or 0)
  local old = record.rejudge_of and redis_keys.SUBMISSION .. record.rejudge_of
  if old and redis.call('EXISTS', old) == 1 then redis.call('HSET', old, 'rejudged_as', id) end
end

local function remove(id)
  local key = redis_keys.SUBMISSION .. id
  local record = read(key, 'owner', 'problem', 'blobs', 'rejudged_as', 'stored_bytes')
  redis.call('ZREM', redis_keys.EXPIRY, id)
  if not record.owner then return nil end
  for _, index in ipairs(indexes_of(record)) do redis.call('ZREM', index, id) end
  redis.call('ZREM', redis_keys.CALLBACKS, id)
  redis.call('DEL', key)
  drop_blobs(record.blobs, now_ms())
  if record.stored_bytes then count(redis_keys.STORED_BYTES, record.owner, -record.stored_bytes) end
  return record
end
