-- One pass over a file. It gives records: the cells of `counters`, and `metric`, `metric_value` and
-- `group`. Lines that are not perf's are counted for one note.
local moonstat = require "moonstat"
local names = require "moonstat.plugins.perf-stat.names"

local col = moonstat.col

---@class perf.Reading
---@field source moonstat.Source
---@field wanted table<string, true>? The cells to decode; nil for all.
---@field with_metrics boolean Whether records with no event are wanted.
---@field unterminated integer? The head's last line, if the file ends there with no line feed.
---@field package skipped integer
---@field package first_skipped integer?
local Reading = {}
Reading.__index = Reading

local SMALL_FILE = 8192
local LARGE_HEAD = 60000 -- a full head is shorter than 64 KiB by its carriage returns

-- What perf says besides its counts.
local REMARKS = {
  "^%s*$",
  "^Some events weren't counted",
  "^%s+echo %d > /proc/sys/kernel/nmi_watchdog",
  "^%s+perf stat %.%.%.",
  "^The events in group usually have to be",
  "^Events %a+abled",
}

-- The timestamp has a point in every locale, so it is read as two integers.
Reading.STAMP = "(%d+)%.(" .. names.NANOSECONDS .. ")"
-- stylua: ignore
local FIELDS = {
  { "second", type = "integer" }, { "nanosecond", type = "integer" }, { "id", type = "text" },
  { "name", type = "text" }, { "metric", type = "text" },
  { "metric_value", type = "number", missing = { "-" } },
}

---@param source moonstat.Source
---@param columns string[]?
---@param with_metrics boolean
---@return perf.Reading
function Reading.new(source, columns, with_metrics)
  local wanted = columns and { event = true, value = true, group = true, file = true }
  for _, name in ipairs(columns or {}) do
    wanted[name] = true
  end
  local reading = { source = source, wanted = wanted, with_metrics = with_metrics, skipped = 0 }
  if #source.head < LARGE_HEAD and source.head:find("%S", -1) then
    reading.unterminated = select(2, source.head:gsub("\n", "")) + 1
  end
  return setmetatable(reading, Reading)
end

---@param name string
---@return boolean
function Reading:wants(name) return not self.wanted or self.wanted[name] ~= nil end

---@param frame moonstat.Frame
---@param name string
---@return boolean # whether there is such a column, with something in it
function Reading.has_cells(frame, name)
  return frame:has(name) and frame:column(name).type ~= "empty"
end

---@param frame moonstat.Frame
---@param name string
---@return moonstat.Column # each row's cell of the row above; the first row's is its own
function Reading.above(frame, name)
  local cells = frame:select(name)
  return cells:head(1):concat(cells:head(math.max(#cells - 1, 0))):column(name)
end

---@param number integer
function Reading:warn(number)
  self.source:warn(number, "skipped: a truncated or malformed line of perf output")
end

---Warns of a line that is perf's but cannot be trusted, or counts one that is not perf's.
---@param line string
---@param number integer
---@param signs string[] patterns that show it to be perf's
---@return false
function Reading:skip(line, number, signs)
  for _, pattern in ipairs(REMARKS) do
    if line:find(pattern) then return false end
  end
  local is_perfs = line:find("^ *" .. Reading.STAMP)
    or line:find "<not [cs]"
    or number == self.unterminated and line:find "^ *[%d<]"
  for _, pattern in ipairs(signs) do
    is_perfs = is_perfs or line:find(pattern)
  end
  if is_perfs then
    self:warn(number)
  else
    self.skipped, self.first_skipped = self.skipped + 1, self.first_skipped or number
  end
  return false
end

---@param signs string[]
---@param within string?
---@return moonstat.Rule # for the lines that no other rule takes
function Reading:other_lines(signs, within)
  local function call(captures, number) self:skip(captures[1], number, signs) end
  return { pattern = "^(%s*%S.*)", within = within, call = call }
end

---Reports the skipped lines.
function Reading:finish()
  if self.skipped == 0 then return end
  local lines = self.skipped == 1 and "1 line that is" or self.skipped .. " lines that are"
  self.source:note(("skipped %s not from perf"):format(lines), self.first_skipped)
end

---A rule from pieces, each of which is a pattern and then the fields that it captures.
---Compiling takes longer than reading a small file, which gets no rule that `needs` what it lacks.
---@param ... table
---@return moonstat.Rule?
function Reading:rule(...)
  local rule, head = { pattern = "", fields = {} }, self.source.head
  for _, piece in ipairs { ... } do
    if piece.needs and #head < SMALL_FILE and not head:find(piece.needs) then return nil end
    rule.pattern = rule.pattern .. piece[1]
    table.move(piece, 2, #piece, #rule.fields + 1, rule.fields)
  end
  return rule
end

---@param text string
---@return table? # the id, and the name of a group of metrics
local function parse_id(text)
  local cells, rest = names.id((text:gsub("^summary%W*", ""):gsub("%d+[.,]%d+%%%W*$", "")))
  cells.group = rest:match "^%s*(%u[%w_]+ ?%(?[%w_]*%)?)%s*$"
  cells.group = cells.group and cells.group:match "^.*%S"
  return (cells.group or not rest:find "%w") and cells or nil
end

---Reads by rules. What has few distinct texts, such as a counter's unit, event and cgroup, is
---captured whole, and each text is parsed once. A record is `invalid` if a parser gives nil.
---@param rules moonstat.Rule[]
---@param decimal string
---@param columns string[] to read, besides those of every form
---@param parsers table<string, fun(text: string): table?> by column; they give cells
---@return moonstat.Frame
function Reading:match(rules, decimal, columns, parsers)
  columns = { "second", "id", "value", "name", "heading", "line", table.unpack(columns) }
  if self.with_metrics then columns = { "metric", "metric_value", table.unpack(columns) } end
  if self:wants "interval" or self:wants "run" then table.insert(columns, "nanosecond") end
  local records = self.source:match {
    rules = rules,
    fields = FIELDS,
    decimal = decimal,
    columns = columns,
    line = "line",
  }
  local cells, invalid = {}, nil
  if Reading.has_cells(records, "second") then
    cells.interval = records:has "nanosecond" and (col "second" * 1e9 + col "nanosecond") / 1e9
      or col "second"
  end
  parsers.id = parse_id
  for column, parse in pairs(parsers) do
    local parsed, found = {}, {}
    local texts = Reading.has_cells(records, column) and records:select(column):distinct()
    for _, text in pairs(texts and texts:column(column):values() or {}) do
      parsed[text] = parse(text) or { invalid = true }
      for name in pairs(parsed[text]) do
        found[name] = found[name] or col(column):map(function(key) return parsed[key][name] end)
      end
    end
    invalid = invalid and found.invalid and invalid | found.invalid or invalid or found.invalid
    for name, cell in pairs(found) do
      cells[name] = self:wants(name) and cell or nil
    end
  end
  cells.invalid = invalid
  for _, name in ipairs { "event", "interval", table.unpack(columns) } do
    if not cells[name] and not records:has(name) then cells[name] = moonstat.literal(nil) end
  end
  return records:derive(cells):drop("second", records:has "nanosecond" and "nanosecond" or {})
end

---Skips the records that only have the shape of perf's.
---@param records moonstat.Frame
---@param foreign moonstat.Expression? picks some that are not perf's, besides the invalid ones
---@param certain moonstat.Expression picks those that are perf's, even if invalid
---@return moonstat.Frame
function Reading:valid(records, foreign, certain)
  local skipped = records:has "invalid" and (foreign and col "invalid" | foreign or col "invalid")
    or foreign
  if not skipped then return records end
  local malformed = records:where(skipped & certain)
  for row in malformed:select("line"):rows() do
    self:warn(row.line)
  end
  self:count(records:where(skipped & ~certain))
  return records:where(~skipped)
end

---Counts the lines of some records as not perf's.
---@param records moonstat.Frame
function Reading:count(records)
  if #records == 0 then return end
  self.skipped = self.skipped + #records
  self.first_skipped = math.min(self.first_skipped or math.maxinteger, records[1].line)
end

---Groups each counter, or name of a group, with the further metrics directly below it.
---@param records moonstat.Frame
---@return moonstat.Frame # with `lead`, the line of that record
function Reading.with_leads(records)
  local leads = col "event" | col("line"):gt(col "lead" + 1)
  if records:has "group" then leads = leads | col "group" end
  return records
    :derive({ lead = Reading.above(records, "line") })
    :derive({ lead = leads & col "line" })
    :fill_down "lead"
end

return Reading
