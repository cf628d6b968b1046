if not is_final(redis.call('HGET', P .. 'submission:' .. options.id, 'status')) then return 0 end
remove(options.id)
return 1
