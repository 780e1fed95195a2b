-- A `cargo bench` log, in which libtest's lines and Criterion's may alternate.
local cjson = require "cjson"
local moonstat = require "moonstat"

---@class moonstat.CargoLog
---@field source moonstat.Source
---@field results table[]
---@field ignored table[]
---@field number integer of the current line
---@field previous string? the last line that was not blank
---@field target string? the executable that is running
---@field started table? the benchmark that has begun and has no result yet
---@field last table? the estimate that the lines which follow it describe
---@field failed boolean? a failure of this target has its row
local Log = {}
Log.__index = Log

local INTERVAL = "^%[([%d.]+) +(%S+) +([%d.]+) +(%S+) +([%d.]+) +(%S+)%]"

---@param text string? with commas between the thousands
---@return number?
local function grouped(text) return text and tonumber((text:gsub(",", ""))) end

---@param row table
function Log:add(row)
  row.file, row.target = self.source.path, self.target
  self.failed = self.failed or row.error ~= nil
  self.results[#self.results + 1] = row
  self.started, self.last = nil, nil
end

---Gives an error row to the benchmark that began and did not end, if there is one.
function Log:abandon()
  local started = self.started
  if started then self:add { name = started.name, error = started.error or "did not finish" } end
end

---@param name string
function Log:start(name)
  if self.started and self.started.name == name then return end
  self:abandon()
  self.started = { name = name }
end

---@param name string
---@param text string what follows `bench:`
function Log:bench(name, text)
  local median, unit, deviation = text:match "^%s*([%d,.]+) (%S+)/iter %(%+/%- ([%d,.]+)%)"
  if not grouped(median) then
    self.source:warn(self.number, "skipped: the result of the benchmark cannot be read")
    return self:add { name = name, error = "unreadable result" }
  end
  local rate = grouped(text:match "= ([%d,.]+) MB/s")
  self:add {
    name = name,
    median = grouped(median),
    unit = unit,
    deviation = grouped(deviation),
    throughput = rate,
    throughput_unit = rate and "MB/s",
  }
end

---@param name string
---@param outcome string what follows the dots, which is the benchmark's own output if it prints
function Log:test(name, outcome)
  self:start(name)
  if outcome:find "bench:" then
    self:bench(name, outcome:match "bench:(.*)")
  elseif outcome:find "^FAILED" then
    self:add { name = name, error = "FAILED" }
  elseif outcome:find "^ignored" then
    self.ignored[#self.ignored + 1] = { file = self.source.path, name = name }
    self.started = nil
  elseif outcome:find "^ok%f[%W]" then
    self.started = nil
  end
end

---@param line string
function Log:event(line)
  local decoded, event = pcall(cjson.decode, line)
  if not decoded and event == "not enough memory" then error(event, 0) end
  if not decoded then return self.source:warn(self.number, "skipped: not valid JSON") end
  if type(event.name) ~= "string" then return end
  if event.type == "bench" then
    local median, rate = tonumber(event.median), tonumber(event.mib_per_second)
    if not median then return self:bench(event.name, "") end
    self:add {
      name = event.name,
      median = median,
      unit = "ns",
      deviation = tonumber(event.deviation),
      throughput = rate,
      throughput_unit = rate and "MB/s", -- the key says MiB, but libtest divides by a million
    }
  elseif event.event == "started" then
    self.started = { name = event.name } -- tests run concurrently, so none is abandoned here
  elseif event.type == "test" and event.event ~= "timeout" then
    self.started = nil
    self:test(event.name, event.event == "failed" and "FAILED" or tostring(event.event))
  end
end

---@param text string what follows `Benchmarking`
function Log:progress(text)
  local name, count = text:match "^(.*): Collecting (%d+) samples"
  name = name or text:match "^(.*): Warming up for " or text:match "^(.*): Analyzing$"
  if name then
    self:start(name)
    self.started.samples = tonumber(count) or self.started.samples
  elseif text:find ": Profiling for " then
    self.started = nil
  end
end

---@param name string empty where a long name stands alone on the line before
---@param text string the interval, whose three numbers each have their own unit
function Log:estimate(name, text)
  if name == "" then name = self.started and self.started.name or self.previous or "default" end
  self:start(name)
  local low, low_unit, middle, unit, high, high_unit = text:match(INTERVAL)
  local function bound(value, own_unit)
    local number = tonumber(value)
    if not number or own_unit == unit then return number end
    local converted, result = pcall(moonstat.units.convert, number, own_unit, unit)
    return converted and result or nil
  end
  local row = { name = name, estimate = tonumber(middle), unit = unit }
  row.low, row.high = bound(low, low_unit), bound(high, high_unit)
  if not (row.low and row.estimate and row.high) then return self:bench(name, "") end
  row.samples = self.started.samples
  self:add(row)
  self.last = row
end

---The lines under one of Criterion's estimates.
---@param line string
function Log:detail(line)
  local last = self.last --[[@as table]]
  local rate, unit = select(3, (line:match "^thrpt: +(.*)" or ""):match(INTERVAL))
  if rate and not last.throughput then
    last.throughput, last.throughput_unit = tonumber(rate), unit
  end
  last.samples = tonumber(line:match "^Found %d+ outliers among (%d+)") or last.samples
end

---@param line string Cargo's, which names the executable
function Log:enter(line)
  self:abandon()
  self.target = line:match "deps[/\\]([^/\\]-)%-%x+[.exe]*%)?$" or line:match "^Running (.*)"
  self.failed = false
end

---@param line string without the space around it
function Log:take(line)
  local name, outcome = line:match "^test (.-)%f[ ] +%.%.%. ?(.*)"
  if name then return self:test(name, outcome) end
  if line:find '^{ ?"type"' then return self:event(line) end
  local timed = line:find("time:", 1, true)
  if timed then
    name, outcome = line:match "^(.-)time: +(%[%-?[%d.Nainf]+ .*)"
    name = name and (name:match "^.*[^ ]" or "")
    if name then return self:estimate(name, outcome) end
  end
  if line:find "^Benchmarking " then
    self:progress(line:sub(#"Benchmarking " + 1))
  elseif line:find "^Running .*deps[/\\]" then
    self:enter(line)
  elseif line:find "^error: bench failed" or line:find "^error: could not compile" then
    self:abandon()
    if not self.failed then
      self:add { name = self.target, error = line:match "^error: ([^,]*)" }
    end
  elseif line:find "bench: +[%d,.]+ %S+/iter" and not self.started then
    self.source:warn(self.number, "skipped: a result without a name")
  elseif self.started and self.source:check_crash(self.number, line) then
    self.started.error = self.started.error or line:match "panicked"
  elseif self.started and (line:find "bench: +%d" or line == "FAILED" or line == "ok") then
    self:test(self.started.name, line)
  elseif self.last then
    self:detail(line)
  end
end

---@param source moonstat.Source
---@param results table[] gets a row for each benchmark
---@param ignored table[] gets a row for each test that was not run
return function(source, results, ignored)
  local log = setmetatable({ source = source, results = results, ignored = ignored }, Log)
  for text, number in source:lines() do
    log.number = number
    -- On a terminal, Criterion writes over its line of progress.
    for piece in text:gsub("\27%[[%d;]*[mK]", ""):gmatch "[^\r]+" do
      local line = piece:gsub("^%d+%-%d+%-%d+T[%d:.]+Z ", ""):match "%f[^%s\0].*%S"
      if line then
        log:take(line)
        log.previous = line
      end
    end
  end
  log:abandon()
end
