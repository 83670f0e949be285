-- Exclusive releases, acquires and renewals that meet no obstacle are nearly all
-- of the traffic, so they are done in bulk. Each is the first of its batch on its
-- key, unless the way is 'pass': one release and one acquire, which both ignore
-- the queue. Whatever is not that simple is left to verbs.lua.

local operations, way, ttl = #KEYS - KEY, ARGV[3], ARGV[4]
local plain = operations - (#ARGV - VALUE - operations)
local releases = way == '' and plain or ARGV[2] == '0' and 0 or tonumber(ARGV[2]) -- which is slow enough to show
local left = {}

if plain > 0 then
  if way == 'pass' then way = 'barge' end
  local awaited = ARGV[3] ~= 'pass' and call('EXISTS', EXPIRY) == 1 and call('ZMSCORE', EXPIRY, unpack(KEYS, KEY + 1, KEY + plain))

  if releases > 0 then
    local values, count = call('MGET', unpack(KEYS, KEY + 1, KEY + releases)), 0
    local owned = values -- filled in behind the reading, which spares a table
    for i = 1, releases do
      if values[i] == ARGV[VALUE + i] and not (awaited and awaited[i]) then
        count = count + 1
        owned[count] = KEYS[KEY + i]
      else
        left[#left + 1] = i
      end
    end
    if count > 0 then call('DEL', unpack(owned, 1, count)) end
  end

  if way == 'keep' then
    local values = call('MGET', unpack(KEYS, KEY + releases + 1, KEY + plain))
    for i = releases + 1, plain do
      if values[i - releases] == ARGV[VALUE + i] then call('PEXPIRE', KEYS[KEY + i], ttl) else left[#left + 1] = i end
    end
  else
    for i = releases + 1, plain do
      local set = not (awaited and awaited[i]) and try('SET', KEYS[KEY + i], ARGV[VALUE + i], 'NX', 'PX', ttl)
      if not (set and set.ok) then left[#left + 1] = i end
    end
  end
end

-- Returning here saves building the functions below.
if #left == 0 and plain == operations then return time and { fence, found, time[1], time[2] } or fence end
