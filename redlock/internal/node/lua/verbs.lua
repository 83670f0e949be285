-- One function per operation; op.go says what each is for. All are safe to
-- repeat. One that says nothing has succeeded.

local reply, FENCE = { fence, found, time[1], time[2] }, 1

local function say(op, code, detail)
  local at = #reply
  reply[at + 1], reply[at + 2], reply[at + 3] = op.index, code, detail or ''
end

local function refuse(op, refusal)
  local others = any_expiry and count_waiters(op.key) - (op.arg == '' and 0 or 1) or 0
  local tail = others > 0 and last_ticket(op.key) or 0
  local spare = refusal.spare and table.concat(refusal.spare, ',') or ''
  say(op, refusal.code, string.format('%.0f %d %.0f ', refusal.wait, others, tail) .. spare .. ' ' .. refusal.rival)
end

local function revoked(op) return MARK .. 'revoked ' .. op.value end

local function step_out(op)
  if op.arg ~= '' then dequeue(op.key, op.arg) end
end

local verbs = {}

function verbs.acquire(op)
  if op.arg ~= '' then enqueue(op.key, op.arg, op.ms) end
  local form, held = occupant(op.key)
  if owns(op, form, held) then return step_out(op) end

  local refusal = conflict(op, form, held)
  local blocker = op.manner ~= 'barge' and (not refusal or refusal.spare) and ahead(op)
  if blocker and op.manner == 'polite' then
    local expiry = call('ZSCORE', EXPIRY, op.key .. MARK .. blocker)
    refusal = { code = 'queued', rival = blocker, wait = (expiry or now) - now }
  elseif blocker and string.sub(blocker, 18, 18) ~= 'f' then
    dequeue(op.key, blocker) -- if it lives, its next attempt puts it back in its place
  end
  if refusal then return refuse(op, refusal) end
  store(op, op.ms, form)
  step_out(op)
end

function verbs.keep(op)
  local form = held_as(op)
  if not form then return say(op, 'missing') end
  if form == 'string' and op.kind == 'shared' then
    local ms = math.max(op.ms, call('PTTL', op.key), 1)
    remove(op, form)
    store(op, ms)
    wake({ key = op.key, kind = 'exclusive' })
  elseif op.ms > 0 then
    prolong(op, form, op.ms)
  end
end

function verbs.repair(op)
  if any_expiry and call('ZSCORE', EXPIRY, revoked(op)) then return say(op, 'missing') end
  local form, held = occupant(op.key)
  if owns(op, form, held) then return end
  if conflict(op, form, held) then return say(op, 'missing') end
  store(op, op.ms)
end

function verbs.release(op)
  local form = held_as(op)
  if not form then return say(op, 'missing') end
  if op.ms > 0 then prolong(op, form, op.ms) else remove(op, form) end
  if op.manner == 'barge' then return end
  if form == 'string' then op.kind = 'exclusive' end -- a downgrade may not have got here
  wake(op, op.ms > 0 or form == 'string') -- a key that lingers has a new TTL for waiters to learn
end

function verbs.retract(op)
  enqueue(op.key, op.arg, op.ms)
  op.ms = 0
  verbs.release(op)
end

function verbs.leave(op)
  dequeue(op.key, op.arg)
  wake(op)
end

function verbs.fence(op)
  if (tonumber(reply[FENCE]) or 0) < tonumber(op.arg) then
    call('HSET', RECORD, 'fence', op.arg)
    reply[FENCE] = op.arg
  end
  if not held_as(op) then say(op, 'missing') end
end

function verbs.swap(op)
  local form, held = occupant(op.key)
  if owns(op, form, held) then return end
  local old = { key = op.key, value = op.arg, permit = op.permit }
  if not owns(old, form, held) then return say(op, 'missing') end
  remove(old, form)
  if conflict(op, occupant(op.key)) then return say(op, 'missing') end
  store(op, op.ms)
end

function verbs.revoke(op)
  local form = held_as(op)
  if form then
    remove(op, form)
    wake(op)
  end
  remember(revoked(op), op.ms)
end

function verbs.inspect(op)
  local form, held = occupant(op.key)
  if form == 'set' then
    local members = call('ZRANGE', op.key, 1, -1, 'WITHSCORES')
    for i = 1, #members, 2 do
      if string.sub(members[i], 1, 1) ~= '#' then
        say(op, 'holder', string.format('%.0f %d ', members[i + 1] - now, held) .. members[i])
      end
    end
  elseif form ~= 'free' then
    say(op, 'holder', string.format('%.0f -1 0 ', call('PTTL', op.key)) .. (held or 'foreign type'))
  end
  say(op, 'waiters', any_expiry and count_waiters(op.key) or 0)
end

function verbs.probe() end

function verbs.survey(op)
  call('HSET', RECORD, 'fence', reply[FENCE]) -- fails as an acquire would, if out of memory
  local server, commands = call('INFO', 'server'), call('INFO', 'commandstats')
  local previous = string.match(call('INFO', 'replication'), 'master_replid2:(%w+)') or ''
  local flushed = false
  for _, command in ipairs({ 'flushall', 'flushdb', 'swapdb' }) do
    flushed = flushed or string.find(commands, 'cmdstat_' .. command .. ':calls=[1-9]') ~= nil
  end
  say(op, 'survey', table.concat({
    string.match(server, 'valkey_version:(%S+)') or string.match(server, 'redis_version:(%S+)') or '0',
    string.match(server, 'uptime_in_seconds:(%d+)') or '0',
    tostring(flushed),
    tostring(string.find(previous, '[^0]') ~= nil),
    tostring(type(try('PUBLISH', CHANNEL .. 'survey', '')) == 'number'),
  }, ' '))
end

function verbs.admit(op)
  if op.value ~= id .. ' ' .. since then return say(op, 'missing') end
  call('HSET', RECORD, 'admitted', op.arg)
end

-- The last terms are kept in parsed form, as a batch repeats them.
local parsed, verb, kind, ms, permits, permit, manner, arg

-- One operation's error, such as OOM, must not stop the others.
local function run(index, terms)
  if terms ~= parsed then
    verb, kind, ms, permits, permit, manner, arg = string.match(terms, '^(%a+) (%a+) (%d+) (%d+) (%d+) (%a+) (.*)$')
    parsed, ms, permits, permit = terms, tonumber(ms), tonumber(permits), tonumber(permit)
  end
  local op = {
    index = index, key = KEYS[KEY + index], value = ARGV[VALUE + index],
    kind = kind, ms = ms, permits = permits, permit = permit, manner = manner, arg = arg,
  }
  local ok, failure = pcall(verbs[verb], op)
  if not ok then say(op, 'error', type(failure) == 'table' and failure.err or tostring(failure)) end
end

for _, index in ipairs(left) do
  if index <= releases then
    run(index, 'release exclusive 0 0 0 polite ')
  elseif way == 'keep' then
    run(index, 'keep exclusive ' .. ttl .. ' 0 0 polite ')
  else
    run(index, 'acquire exclusive ' .. ttl .. ' 0 0 ' .. way .. ' ')
  end
end
for index = plain + 1, operations do
  run(index, ARGV[VALUE + operations + index - plain])
end
return reply
