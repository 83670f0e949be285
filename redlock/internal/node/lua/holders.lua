-- Who holds a key. An exclusive lock is a string. Readers and permit holders
-- share a sorted set, scored by when each runs out, with these members:
--   FORM              scored -1 less the number of permits (0 for readers)
--   "<permit> <value>" one per holder (permit 0 for readers)
--   "#<permit>"        one per permit that is taken

local FORM = 'ql1'
time = time or call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- digits has each number as text. Redis is slow to write one, and a batch repeats a few.
local digits = setmetatable({}, {
  __index = function(known, number)
    known[number] = string.format('%.0f', number)
    return known[number]
  end,
})

local function drop_expired(key) call('ZREMRANGEBYSCORE', key, '0', digits[now]) end

-- occupant returns 'free', 'string' and its value, 'set' and its number of
-- permits, or 'other'. A stranger's value may be large or private, so only its
-- digest leaves the node.
local function occupant(key)
  local value = try('GET', key)
  if not value then return 'free' end
  if type(value) == 'string' then
    return 'string', string.sub(value, 1, 4) == 'ql1 ' and value or 'foreign ' .. redis.sha1hex(value)
  end
  if not string.find(value.err, 'WRONGTYPE', 1, true) then error(value.err, 0) end
  local form = try('ZSCORE', key, FORM)
  if type(form) ~= 'string' or tonumber(form) >= 0 then return 'other' end
  drop_expired(key)
  if call('ZCARD', key) > 1 then return 'set', -1 - form end
  call('DEL', key)
  return 'free'
end

local function member(op) return digits[op.permit] .. ' ' .. op.value end

local function permit_mark(op) return '#' .. digits[op.permit] end

local function owns(op, form, held)
  if form == 'set' then return call('ZSCORE', op.key, member(op)) ~= false end
  return form == 'string' and held == op.value
end

-- held_as returns the form of the key if op owns it. A live member needs no
-- look at the rest of its set.
local function held_as(op)
  local expiry = op.kind ~= 'exclusive' and try('ZSCORE', op.key, member(op))
  if type(expiry) == 'string' and tonumber(expiry) > now then return 'set' end
  local form, held = occupant(op.key)
  return owns(op, form, held) and form
end

local function has_spare_permit(key, permits) return (call('ZCARD', key) - 1) / 2 < permits end

-- A set lives exactly as long as its last holder.
local function retime(key)
  local last = tonumber(call('ZRANGE', key, '-1', '-1', 'WITHSCORES')[2])
  if last > now then call('PEXPIRE', key, last - now) else call('DEL', key) end
end

-- join adds or renews a holder; first says that it makes the set.
local function join(op, ms, first)
  local form, expiry = digits[-1 - op.permits], digits[now + ms]
  if op.permit > 0 then
    call('ZADD', op.key, form, FORM, expiry, member(op), expiry, permit_mark(op))
  else
    call('ZADD', op.key, form, FORM, expiry, member(op))
  end
  if first then call('PEXPIRE', op.key, digits[ms]) else retime(op.key) end
end

-- store needs a key that is free or compatible; prolong and remove, one that op owns.
local function store(op, ms, form)
  if op.kind == 'exclusive' then call('SET', op.key, op.value, 'PX', ms) else join(op, ms, form == 'free') end
end

local function prolong(op, form, ms)
  if form == 'string' then return call('PEXPIRE', op.key, ms) end
  drop_expired(op.key) -- out of memory, Redis allows a ZADD only after another write
  join(op, ms)
end

local function remove(op, form)
  if form == 'string' then return call('DEL', op.key) end
  call('ZREM', op.key, member(op), permit_mark(op))
  retime(op.key)
end

-- spare_permits lists some free permits. All nodes count on from the one that
-- was asked for, so that their lists overlap.
local function spare_permits(op)
  local spare = {}
  for from = 0, op.permits - 1, 128 do
    local names = {}
    for step = from, math.min(from + 127, op.permits - 1) do
      names[#names + 1] = '#' .. ((op.permit + step) % op.permits + 1)
    end
    for i, taken in ipairs(call('ZMSCORE', op.key, unpack(names))) do
      if not taken then spare[#spare + 1] = string.sub(names[i], 2) end
      if #spare == 16 then return spare end
    end
  end
  return spare
end

local function permit_holder(op, expiry)
  local start = op.permit .. ' '
  for _, candidate in ipairs(call('ZRANGEBYSCORE', op.key, expiry, expiry)) do
    if string.sub(candidate, 1, #start) == start then return string.sub(candidate, #start + 1) end
  end
  return 'permit'
end

local function first_expiry(key) return call('ZRANGE', key, 1, 1, 'WITHSCORES')[2] - now end

-- conflict returns nothing if op can be stored. Otherwise it says what is in
-- the way and for how many milliseconds.
local function conflict(op, form, held)
  if form == 'free' then return end
  if form == 'set' and op.kind ~= 'exclusive' and held == op.permits then
    local expiry = op.permit > 0 and call('ZSCORE', op.key, permit_mark(op))
    if not expiry then return end
    return {
      code = 'held',
      rival = permit_holder(op, expiry),
      wait = first_expiry(op.key),
      spare = has_spare_permit(op.key, held) and spare_permits(op),
    }
  end
  local refusal = { code = 'held', rival = held, wait = form == 'set' and first_expiry(op.key) or call('PTTL', op.key) }
  if form == 'other' then
    refusal.rival = 'foreign type'
  elseif form == 'set' and held > 0 and op.permits > 0 then
    refusal.code, refusal.rival = 'mismatch', tostring(held)
  elseif form == 'set' then
    refusal.rival = held > 0 and 'permit holders' or 'readers'
  end
  return refusal
end
