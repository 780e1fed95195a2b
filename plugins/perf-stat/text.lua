-- The records of the text format, and what its titles and footers say about each run.
local moonstat = require "moonstat"
local names = require "moonstat.plugins.perf-stat.names"
local text_line = require "moonstat.plugins.perf-stat.text_line"

local STAMPED = "^%s*" .. names.TIMESTAMP .. "%s"
local TRUNCATED_FOOTER = "^  +%d+[.,]%d%d%d%d%d+[ %a]*$"
local FOOTERS = { ["time elapsed"] = "elapsed", user = "user", sys = "sys" }

---@class perf.TextReader
---@field pass perf.Pass
---@field records table[]
---@field runs table[] each with the cells of `runs`, its `times`, and how far it has come
---@field run table the last of them
---@field counter table? the record that further lines continue
---@field waiting table[] records whose percentage may be on a later line
local Reader = {}
Reader.__index = Reader

---Starts a run, unless nothing has happened in the present one.
function Reader:start_run()
  if self.run and not (self.run.command or self.run.elapsed or next(self.run.events)) then
    return
  end
  self.run, self.counter = { run = #self.runs + 1, events = {}, times = {} }, nil
  self.runs[#self.runs + 1] = self.run
end

---@param line string
---@return any taken
function Reader:take_heading(line)
  if line:find "^# started on " then
    self:start_run()
    return true
  end
  local target = line:match "Performance counter stats for (.*):%s*$"
  if not target then
    return line:find "^# +time "
      or line:find "^%s*# Table of indiv"
      or line:find "^%s*# Final result"
  end
  local sums_up = self.run.last_interval and not self.run.command and not self.run.elapsed
  if not sums_up then self:start_run() end
  local command, repeats = target:match "^(.*) %((%d+) runs%)$"
  command = command or target
  self.run.command, self.run.repeats = command:match "^'(.*)'$" or command, tonumber(repeats or "")
  return true
end

---@param line string
---@param number integer
---@return boolean taken
function Reader:take_footer(line, number)
  local run = self.run
  local time = run.repeats and line:match "^%s*([%d.,]+) %([+-][%d.,]+%) #*%s*$"
  if time then
    run.times[#run.times + 1] = names.decimal(time)
    return true
  end
  local figures, what = line:match "^%s*(%d.-) seconds ([%a ]*%a)"
  local name = FOOTERS[what]
  if not name or not (run.command or next(run.events)) or run[name] then return false end
  local seconds = figures:match "^(%S+) %+%- %S+$" or figures
  run[name], run.mark = names.decimal(seconds), seconds:match "[.,]" or run.mark
  if not run[name] then self.pass:warn_malformed(number) end
  return true
end

---Whether a row is perf's. Away from a title, the measured program may print similar lines.
---@param record table
---@return boolean
function Reader:expects(record)
  local run = self.run
  if record.interval or run.command and not run.elapsed then return true end
  if not record.event then return not run.elapsed and next(run.events) ~= nil end
  if run.last_interval and not run.elapsed then return run.events[record.event] end
  local untitled = not run.command and not self.pass.source.head:find("counter stats for", 1, true)
  return untitled and (names.is_event(record.event) or next(run.events) ~= nil and not run.elapsed)
end

---@param record table
---@param number integer
function Reader:add(record, number)
  local run = self.run
  local restarts = record.interval and (run.command or record.interval < (run.last_interval or 0))
  if restarts or run.elapsed then self:start_run() end
  run = self.run
  record.run, record.line, run.last_interval = run.run, number, record.interval or run.last_interval
  if record.event or record.group then
    self.counter, self.waiting = record.event and record, {}
    run.events[record.event or record.group] = true
  elseif self.counter then
    self.counter.variance = record.variance or self.counter.variance
  end
  table.insert(self.waiting, record)
  if record.running then
    for _, earlier in ipairs(self.waiting) do
      earlier.running = record.running
    end
    self.waiting = {}
  end
  record.running = record.running or 100
  if record.event or self.pass.with_metrics then table.insert(self.records, record) end
end

---@param line string
---@return boolean # whether a line that does not parse was probably perf output
function Reader:is_malformed(line)
  if line:find(STAMPED) or line:find "<not [cs]" then return true end
  if not self.run.command or self.run.elapsed then return line:find(TRUNCATED_FOOTER) ~= nil end
  for word in line:gmatch "%S+" do
    if names.is_event(word) then return true end
  end
  return line:find "^%s*%d" ~= nil
    or line:find "^%s.*%s#%s" ~= nil
    or names.id(line:match "^%S*") ~= nil
end

---@param line string
---@param number integer
function Reader:take_line(line, number)
  if not line:find "%S" or self:take_heading(line) then return end
  if (self.run.repeats or line:find(" seconds ", 1, true)) and self:take_footer(line, number) then
    return
  end
  local record, mark = text_line.parse(line)
  if record and record.event then
    local cut = number == self.pass.unterminated_line and not record.metric and not record.running
    if cut and not names.is_event(record.event) and not self.run.events[record.event] then
      record = nil
    end
    if record and (record.unit == "seconds" or record.event == "seconds") then record = nil end
  end
  if record and self:expects(record) then
    self:add(record, number)
    self.run.mark = self.run.mark or mark
  elseif not record and self:is_malformed(line) then
    local gap = self.pass:warn_malformed(number)[1]
    self.counter, self.waiting, gap.run = nil, {}, self.run.run
    if self.pass.with_metrics then table.insert(self.records, gap) end
  else
    self.pass:skip_line(line, number)
  end
end

---The records whose counts agree with the decimal mark of their run: beside 0.5 seconds, the count
---`1,23` has lost a digit.
---@return table[]
function Reader:valid_records()
  local is_valid = {}
  for _, record in ipairs(self.records) do
    local mark = self.runs[record.run].mark
    if record.mark and mark and record.mark ~= mark then
      self.pass:warn_malformed(record.line)
    else
      is_valid[#is_valid + 1], record.mark, record.line = record, nil, nil
    end
  end
  return is_valid
end

---@param pass perf.Pass
---@return moonstat.Frame
return function(pass)
  local reader = setmetatable({ pass = pass, records = {}, runs = {}, waiting = {} }, Reader)
  reader:start_run()
  for line, number in pass.source:lines() do
    reader:take_line(line, number)
  end
  pass.runs, pass.marked = reader.runs, true
  return moonstat.frame(reader:valid_records())
end
