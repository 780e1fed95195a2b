-- A folder with an experiment in it, for the specs of `moonstat run`.
local assert = require "luassert"
local support = require "support"

local Lab = {}
Lab.__index = Lab

local FILE = [[
local moonstat = require "moonstat"
local collect = moonstat.collect
%s
return moonstat.experiment { name = "trial",
%s
}]]

-- `await CONDITION` waits for a line of shell to succeed, and gives up after 20 seconds.
local AWAIT = [[
await() { n=0; until eval "$1"; do n=$((n + 1)); [ $n -lt 2000 ] || exit 99; sleep 0.01; done; }
]]

-- `keys` is Lua: the keys of the experiment except its name. `prelude` comes before it.
function Lab.new(keys, prelude)
  return setmetatable({ folder = support.folder() }, Lab):declare(keys, prelude)
end

function Lab:declare(keys, prelude)
  self:write("trial.lua", FILE:format(prelude or "", keys))
  return self
end

function Lab:write(name, content) support.write(self.folder .. "/" .. name, content) end

function Lab:program(name, lines)
  self:write(name, "#!/bin/sh\n" .. lines .. "\n")
  self:shell("chmod +x " .. name)
end

function Lab:lines(name)
  local lines = {}
  for line in io.lines(self.folder .. "/" .. name) do
    lines[#lines + 1] = line
  end
  return lines
end

function Lab:has(name) return self:shell("test -e " .. name).status == 0 end

function Lab:shell(line) return support.shell(AWAIT .. line, self.folder) end

-- Runs the experiment, and checks the exit status, which is 0 by default.
function Lab:run(flags, status)
  local result = self:shell("timeout 60 moonstat run trial.lua " .. (flags or ""))
  assert.are.equal(status or 0, result.status, result.stderr)
  return result
end

-- Asserts that running says this on standard error.
function Lab:says(fragment, flags, status)
  local result = self:run(flags, status)
  assert.matches(fragment, result.stderr, 1, true)
  return result
end

function Lab:table(name) return support.read(self.folder .. "/trial.db", { table = name }) end

function Lab:column(name, column) return support.values(self:table(name), column) end

function Lab:samples() return support.measurements(self.folder .. "/trial.db") end

-- The value of the one sample of this metric that has these cells.
function Lab:value(metric, cells)
  cells = cells or {}
  cells.metric = metric
  return support.row(self:samples(), cells).value
end

-- What SQLite's own shell answers.
function Lab:sql(query)
  local result = self:shell("sqlite3 trial.db " .. support.quote(query))
  assert.are.equal(0, result.status, result.stderr)
  return (result.stdout:gsub("\n$", ""))
end

-- Asserts that these many processes, whose ids are in the file `pids`, have ended or soon do.
function Lab:assert_ended(count)
  assert.are.equal(count, #self:lines "pids")
  local wait = [[for p in $(cat pids); do await "! grep -qs '^State:.[^Z]' /proc/$p/status"; done]]
  assert.are.equal(0, self:shell(wait).status, "a process was left behind")
end

return Lab
