-- The files in this folder are joined, in the order of script.go, into the one
-- script that runs a whole batch.
--
-- KEYS: the node's record, the queue, the expiries, then one key per operation.
-- ARGV: the check to make, the number of plain releases, the way and the TTL of
--       the plain acquires or renewals, one value per operation, then the terms
--       of each operation that is not plain.
-- Reply: the fence counter, what the check found, the time in two parts, then
--       (operation, code, detail) for each operation that has more to say than
--       "done". With no news at all it is the fence counter alone, as a string
--       costs Redis much less than an array.
--
-- There is no shebang line, as Redis would refuse the whole script, releases
-- included, when out of memory.

local call, try, find, KEYS, ARGV = redis.call, redis.pcall, string.find, KEYS, ARGV
local RECORD, QUEUE, EXPIRY = KEYS[1], KEYS[2], KEYS[3]
local KEY, VALUE = 3, 4 -- operation i has KEYS[KEY + i] and ARGV[VALUE + i]
local fence, found, id, since = '', '', '', ''
local time

-- The check runs in the same atomic step as the operations that it vouches
-- for. It is '' for none, 'clock' for the time and the fence counter alone, or
-- 'node' followed by the ids of servers whose settings were vetted lately. If
-- 'node' is followed by the very record that is here, nothing is reported.
local check = ARGV[1]
if check ~= '' then
  local record = call('HMGET', RECORD, 'id', 'since', 'admitted', 'fence')
  local admitted, finding, unchanged = '', '', false
  fence = record[4] or ''

  local info = check ~= 'clock' and try('INFO', 'replication')
  local at = type(info) == 'string' and find(info, 'master_replid:', 1, true)
  if at then
    unchanged = record[1] and find(info, record[1], at, true) == at + 14
    id = unchanged and record[1] or string.match(info, '^%w+', at + 14)
    since, admitted = record[2] or '', record[3] or ''
    if not find(info, 'role:master', 1, true) then
      -- go-redis reconnects on this error, which is how it finds a new master.
      return redis.error_reply('READONLY this server is a replica in replication group ' .. id)
    end
  elseif info then
    finding = 'denied ' .. (type(info) == 'table' and info.err or 'it shows no master_replid')
  end

  if not (unchanged and check == 'node ' .. id .. ' ' .. since .. ' ' .. admitted) then
    time = call('TIME')

    -- The id changes at each restart and promotion, and a flush takes the
    -- record with it: either way, locks granted before now may be forgotten.
    -- A record from the future means that the clock was set back.
    if at and (not unchanged or (tonumber(since) or math.huge) > (time[1] + 1) * 1000) then
      since, admitted = string.format('%.0f', time[1] * 1000 + math.floor(time[2] / 1000)), ''
      local written = try('HSET', RECORD, 'id', id, 'since', since, 'admitted', '')
      if type(written) == 'table' then finding = 'failed ' .. written.err end
    end

    if at and finding == '' and not find(check, id, 5, true) then
      local memory = call('INFO', 'memory')
      finding = table.concat({
        'settings',
        string.match(call('INFO', 'server'), 'redis_version:(%S+)') or '0',
        string.match(memory, 'maxmemory:(%d+)') or 'unknown',
        string.match(memory, 'maxmemory_policy:(%S+)') or 'unknown',
      }, ' ')
    end
    found = id .. ' ' .. since .. ' ' .. admitted .. ' ' .. finding
  end
end
