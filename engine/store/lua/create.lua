-- Admits one submission: the record and its job are written together or not at all.
local existing = redis.call('HGET', P .. 'submission:' .. options.id, 'fingerprint')
if existing then return existing == options.fingerprint and 'repeated' or 'conflict' end
if counted('unfinished', options.counter) >= options.cap then return 'over_cap' end
if counted('depth', options.lane) >= options.max_depth then return 'queue_full' end

insert(options.id, next_hash())
count('unfinished', options.counter, 1)
enqueue(options.queue, options.id, next_hash(), options.created_ms, 'RPUSH')
return 'created'
