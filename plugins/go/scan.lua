-- One pass over Go's benchmark format: https://go.dev/design/14313-benchmark-format
local read_in_bulk = require "moonstat.plugins.go.bulk"

local scan = {}

local NOT_FINITE = { NaN = 0 / 0, Inf = math.huge, ["+Inf"] = math.huge, ["-Inf"] = -math.huge }

---@param word string
---@return number?
local function read_value(word) return tonumber(word) or NOT_FINITE[word] end

---What the results of one name under one configuration share.
---@class go.Case
---@field name string
---@field configuration table<string, string>
---@field error string?

---@class go.Report
---@field cases go.Case[]
---@field results table[] values by unit; the other keys hold a space, which no unit can
---@field with_nan table[] those of the results that have a NaN
---@field repeats moonstat.Frame[]? more results, whose `row number` places them among those
---@field units string[] in the order of appearance
---@field keys string[] of the configuration, in the order of appearance
---@field unit_metadata table<string, table<string, string>>

---@class go.Scanner: go.Report
---@field source moonstat.Source
---@field configuration table<string, string>
---@field case_ids table<string, integer> by name, under the present configuration
---@field known_units table<string, true>
---@field known_keys table<string, true>
---@field started { name: string, line: integer }? a name that waits for its numbers
---@field announced string? the name that -v printed last
---@field log string? the line before, if a benchmark logged it
---@field unexplained go.Case? a failure on the line before
---@field failed boolean? whether this package has an error row
---@field crash boolean? whether the present line shows one
local Scanner = {}
Scanner.__index = Scanner

---@param source moonstat.Source
---@return go.Scanner
local function new_scanner(source)
  local scanner = { source = source, cases = {}, results = {}, units = {}, keys = {} }
  scanner.unit_metadata, scanner.configuration, scanner.case_ids = {}, {}, {}
  scanner.known_units, scanner.known_keys, scanner.with_nan = {}, {}, {}
  return setmetatable(scanner, Scanner)
end

---Cases share their configuration, so a change makes a new one.
---@param key string
---@param value string?
function Scanner:configure(key, value)
  if self.configuration[key] == value then return end
  local changed = {}
  for name, old in pairs(self.configuration) do
    changed[name] = old
  end
  changed[key] = value
  self.configuration, self.case_ids = changed, {}
  if not self.known_keys[key] then
    self.known_keys[key], self.keys[#self.keys + 1] = true, key
  end
end

---@param name string
---@return integer
function Scanner:add_case(name)
  self.cases[#self.cases + 1] = { name = name, configuration = self.configuration }
  return #self.cases
end

---@param result table
---@param text string
function Scanner:learn_units(result, text)
  for unit in text:gmatch "%S+" do
    if result[unit] and not self.known_units[unit] then
      self.known_units[unit], self.units[#self.units + 1] = true, unit
    end
  end
end

---Takes `iterations value unit [value unit]...`, all or nothing.
---@param name string
---@param text string
---@param number integer
---@return boolean
function Scanner:add_result(name, text, number)
  local iterations, position = text:match "^%s*(%d+)%s+()%S"
  if not iterations then return false end
  local result = { ["case id"] = 0, ["at line"] = number, ["run for"] = tonumber(iterations) }
  local known_units, has_new_unit, has_nan = self.known_units, false, false
  repeat
    local word, unit, following = text:match("^(%S+)%s+(%S+)%s*()", position)
    local value = word and read_value(word)
    if not value or result[unit] then return false end
    if not known_units[unit] then
      if tonumber(unit) then return false end
      has_new_unit = true
    end
    result[unit], position, has_nan = value, following, has_nan or value ~= value
  until position > #text
  if has_new_unit then self:learn_units(result, text) end
  local id = self.case_ids[name] or self:add_case(name)
  self.case_ids[name], result["case id"] = id, id
  self.results[#self.results + 1] = result
  if has_nan then self.with_nan[#self.with_nan + 1] = result end
  return true
end

---@param name string
---@param reason string?
---@param number integer
---@return go.Case
function Scanner:add_failure(name, reason, number)
  local id = self:add_case(name)
  self.cases[id].error = reason or "failed"
  self.results[#self.results + 1] = { ["case id"] = id, ["at line"] = number }
  self.started, self.failed = nil, true
  return self.cases[id]
end

---Gives up waiting for the numbers of a name.
function Scanner:abandon()
  local started = self.started
  if not started then return end
  self.source:warn(started.line, ("skipped: %s has no readable result"):format(started.name))
  self.started = nil
end

---Go prints the name and a tab, runs the benchmark, and then prints the numbers, so that whatever
---the benchmark prints comes between them.
---@param name string
---@param rest string
---@param number integer
function Scanner:take_named(name, rest, number)
  if self.started then self:abandon() end
  if self:add_result(name, rest, number) then return end
  if rest:find "^ *\t" or rest:find "^%s+%d" or rest:find "%d ns/op" then
    self.started = { name = name, line = number }
    self:take_other(rest:match "^%s*(.*)", number)
  elseif not rest:find "%S" then
    self.announced = name
  end
end

---Numbers without a name belong to the one that waits, if they have Go's own tab.
---@param line string
---@param number integer
function Scanner:take_numbers(line, number)
  local started = self.started
  if started and line:find "^ *%d+ *\t" and self:add_result(started.name, line, number) then
    self.started = nil
  elseif not started then
    self.source:warn(number, "skipped: a result without a benchmark's name at the start")
  end
end

---@param line string
---@param number integer
---@return boolean # whether the line tells how a benchmark or a package ended
function Scanner:take_outcome(line, number)
  local outcome, name = line:match "^%s*%-%-%- (%u+): (Benchmark%S*)"
  local running = self.started and self.started.name or self.announced
  if outcome == "FAIL" then
    self.unexplained = self:add_failure(name, self.log, number)
  elseif outcome == "SKIP" then
    self.source:note(name .. " was skipped", number)
    self.started = nil
  elseif self.crash then
    if running then self:add_failure(running, line, number) end
    self.announced = nil
  elseif line:find "^FAIL%s+%S" or line:find "^ok%s+%S+%s+[%d(]" then
    local package = line:match "^FAIL%s+(%S+)"
    if package and not self.failed then
      self:configure("pkg", package)
      self:add_failure(running or package, line:match "%[(.*)%]" or "the package failed", number)
    end
    self:abandon()
    self.failed, self.announced = nil, nil
  else
    return false
  end
  return true
end

---@param line string
function Scanner:take_setting(line)
  local unit, metadata = line:match "^Unit%s+(%S+)(.*)"
  if unit then
    self.unit_metadata[unit] = self.unit_metadata[unit] or {}
    for key, value in metadata:gmatch "(%S+)=(%S+)" do
      self.unit_metadata[unit][key] = value
    end
  end
  local key, value = line:match "^(%l[^%s%u:]*):%f[%s\0]%s*(.*)"
  value = value and (value:match "^.*%S" or "")
  if key then self:configure(key, value ~= "" and value or nil) end
end

---@param line string
---@param number integer
function Scanner:take_other(line, number)
  local log, unexplained = line:match "^%s+%S+%.go:%d+: (.+)", self.unexplained
  self.unexplained = nil
  if log then
    if unexplained then unexplained.error = log end
  elseif line:find "^ *%d+ *\t *%S+ %S" or line:find "%d%s+[%d.]+ ns/op" then
    self:take_numbers(line, number)
  elseif not self:take_outcome(line, number) and not self.started then
    self:take_setting(line)
  end
  self.log = log
end

---@param line string
---@param number integer
function Scanner:take(line, number)
  self.crash = self.source:check_crash(number, line)
  local name, rest = line:match "^(Benchmark%f[^%l]%S*)(.*)"
  if not name then return self:take_other(line, number) end
  self.log, self.unexplained = nil, nil
  self:take_named(name, rest, number)
end

---A file truncated within its last unit would otherwise seem to have a new metric.
function Scanner:drop_truncated_unit()
  local last, unit = self.results[#self.results], self.units[#self.units]
  local previous = self.results[#self.results - 1]
  if not previous or not last[unit] or previous[unit] then return end
  for whole in pairs(previous) do
    if self.known_units[whole] and not last[whole] and whole:sub(1, #unit) == unit then
      self.source:warn(last["at line"], ("skipped: the value in '%s' seems truncated"):format(unit))
      last[unit] = nil
      return
    end
  end
end

---@return go.Report
function Scanner:finish()
  self:abandon()
  self:drop_truncated_unit()
  return self
end

---@param source moonstat.Source
---@return go.Report
function scan.text(source)
  local scanner = new_scanner(source)
  scanner.repeats = read_in_bulk(source, scanner, read_value)
  return scanner:finish()
end

---Reads `go test -json`, whose events carry the same text in pieces.
---@param source moonstat.Source
---@return go.Report
function scan.events(source)
  local scanner, unfinished, last_line = new_scanner(source), {}, 0
  local fields = { { "Package", type = "text" }, { "Output", type = "text" } }
  for event in source:jsonl({ fields = fields, line = "line" }):rows() do
    local package = event.Package or ""
    local text = (unfinished[package] or "") .. (event.Output or "")
    local position = 1
    for line, following in text:gmatch "([^\n]*)\n()" do
      scanner:take(line, event.line)
      position = following
    end
    unfinished[package], last_line = text:sub(position), event.line
  end
  for _, text in pairs(unfinished) do
    scanner:take(text, last_line)
  end
  return scanner:finish()
end

return scan
