-- Looks at the next `most` entries of an index, newest first, until it has `limit` that match.
-- Returns those, where to go on ('' at the end), and whether it stopped at a further match.
local found, last = {}, options.before
-- `options.entries` takes the index's place: each id, and the cursor that comes after it.
local entries = options.entries or redis.call('ZREVRANGEBYSCORE', options.index, '(' .. last, '-inf', 'WITHSCORES', 'LIMIT', 0, options.most)
for at = 1, #entries, 2 do
  local record = read(redis_keys.SUBMISSION .. entries[at], 'owner', 'user', 'status', 'verdict', 'finished_ms', 'paused')
  if record.paused and record.status == 'queued' then record.status = 'running' end
  local is_failure = record.verdict and record.verdict ~= 'accepted' and record.verdict ~= 'completed'
  if record.status
    and (not options.owner or record.owner == options.owner)
    and (not options.user or record.user == options.user)
    and (not options.status or record.status == options.status)
    and (not options.verdict or record.verdict == options.verdict or (options.verdict == 'any_failure' and is_failure))
    and (not options.finished_after_ms or tonumber(record.finished_ms or 0) > options.finished_after_ms)
  then
    if #found == options.limit then return {found, last, 1} end
    table.insert(found, entries[at])
  end
  last = entries[at + 1]
end
return {found, #entries < 2 * options.most and '' or last, 0}
