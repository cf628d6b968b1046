-- Counts requests in a window. Counts stay out of the append-only file, or each would cost a sync.
redis.set_repl(redis.REPL_NONE)
local total = redis.call('INCRBY', options.key, options.amount)
if total == options.amount then redis.call('EXPIRE', options.key, options.seconds) end
return total
