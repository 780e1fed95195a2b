-- Stray words in columns of numbers. One is enough to make a column text, and that is never silent.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local quantities = require "moonstat.input.quantities"
local stats = require "moonstat.stats.describe"
local text = require "moonstat.util.text"

local strays = {}

local LARGEST_EXACT, SAMPLE_ROWS = 2 ^ 53, 4096
local LONG_INTEGER = "%f[%w.](" .. ("%d"):rep(16) .. "%d*)%f[^%w.]"

---@param source moonstat.Source
---@param name string
---@return moonstat.Wording
local function wording_of(source, name) return source.log.cell_formats[name] or {} end

---@param source moonstat.Source
---@param frame moonstat.Frame
---@param name string of a text column
---@return moonstat.ParsedNumbers? # nil unless it has as many numbers as words
function strays.survey(source, frame, name)
  local survey = quantities.survey(frame:column(name), wording_of(source, name))
  return survey and survey.number_count >= survey.non_numeric_count and survey or nil
end

---@param frame moonstat.Frame
---@param name string
---@param survey moonstat.ParsedNumbers
---@return string
local function describe(frame, name, survey)
  local others = survey.non_numeric_count > 1
      and (" (and %s)"):format(text.count(survey.non_numeric_count - 1, "more word"))
    or ""
  local word = text.names { frame:column(name)[survey.non_numeric_row] }
  return ("%s in column '%s' is not a number%s"):format(word, name, others)
end

---The line of a column's first word. A reader knows only that of its first cell that is no plain
---number, so where those are many, it is counted on from there as if each row were a line.
---@param frame moonstat.Frame
---@param name string
---@param survey moonstat.ParsedNumbers
---@return integer?
local function line_of_word(source, frame, name, survey)
  local wording = wording_of(source, name)
  local plain = wording.line and core.numbers(frame:column(name), wording.decimal)
  local first = plain and plain.non_numeric_row
  if not first and wording.line then first = core.where(frame:column(name))[1] end
  if first == survey.non_numeric_row then return wording.line end
  return wording.has_row_per_line and first and wording.line + survey.non_numeric_row - first or nil
end

---The column as numbers. Its words become missing with a warning, unless it is mostly words.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@param name string
---@return moonstat.Column numbers
---@return moonstat.Column? units if its cells have any
---@return moonstat.ParsedNumbers?
function strays.as_numbers(source, frame, name)
  local column, wording = frame:column(name), wording_of(source, name)
  if column.type == "boolean" then
    source:fail(nil, ("column '%s' holds booleans, not numbers"):format(name))
  end
  if column.type ~= "text" then return column end
  local survey = quantities.survey(column, wording)
  local word = column[survey and survey.non_numeric_row or core.where(column)[1] or 0]
  if not survey and not word then return core.empty_column(#column) end
  if not survey or survey.number_count < survey.non_numeric_count then
    local message = ("column '%s' holds text such as %s, not numbers"):format(
      name,
      text.names { word }
    )
    local has_comma = tostring(word):find "^[-+]?[%d.,]*%d[.,]%d"
    source:fail(wording.line, message, has_comma and "--decimal names the decimal mark" or nil)
  end
  ---@cast survey moonstat.ParsedNumbers
  local doubt, hint, is_toss_up = quantities.doubt(survey, column, name, wording)
  if is_toss_up then
    source:fail(wording.line, doubt --[[@as string]], hint)
  end
  if doubt then source:note(("%s (%s)"):format(doubt, hint), wording.line) end
  if survey.non_numeric_row then
    local message = describe(frame, name, survey) .. ", and counts as missing"
    source:warn(line_of_word(source, frame, name, survey), message)
  end
  return survey.numbers, survey.units.type == "text" and survey.units or nil, survey
end

---@param frame moonstat.Frame
---@param name string
---@return moonstat.Column? # the unit that a column's cells had, as a scalar
function strays.noted_unit(frame, name)
  local unit = (frame.meta.units or {})[name]
  return type(unit) == "string" and columns.scalar(unit) or nil
end

---@param own moonstat.Column? units that stood in the cells
---@param declared moonstat.Column those of a header or of another column
---@return moonstat.Column
function strays.prefer(own, declared)
  return own and core.choose(own, own, declared, math.max(#own, #declared)) or declared
end

---An integer in the head of the file that a column of doubles holds only approximately.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@param name string
---@return string? digits
local function rounded_integer(source, frame, name)
  local column = frame:select(name):head(SAMPLE_ROWS):column(name)
  local range = stats.describe(column, { "min", "max" })
  if not range.max or math.max(range.max, -range.min) < LARGEST_EXACT then return nil end
  local held = {}
  for row = 1, #column do
    held[math.abs(column[row] or 0)] = true
  end
  for digits in source.head:gmatch(LONG_INTEGER) do
    local nearest = tonumber(digits .. ".0")
    if held[nearest] and ("%.0f"):format(nearest) ~= digits then return digits end
  end
end

---@param survey moonstat.ParsedNumbers?
---@return string
local function mixture(survey)
  local spellings = survey and columns.distinct(survey.units) or {}
  local lacking = survey and survey.unitless_count > 0 and " and numbers without a unit" or ""
  return text.names(spellings) .. lacking
end

---Makes the columns that must be numeric so, and points out the stray words in the others.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@param numeric string[]
---@return moonstat.Frame
function strays.settle(source, frame, numeric)
  local converted, units, required = {}, {}, list.set(numeric)
  for _, name in ipairs(frame:names()) do
    if required[name] then
      local numbers, own_units, survey = strays.as_numbers(source, frame, name)
      if own_units and survey then
        numbers, units[name] = quantities.in_one_unit(survey) --[[@as moonstat.Column]]
      end
      converted[name] = numbers
        or source:fail(nil, ("column '%s' mixes %s"):format(name, mixture(survey)))
    elseif wording_of(source, name).line and frame:column(name).type == "text" then
      local survey = strays.survey(source, frame, name)
      if survey and survey.non_numeric_row then
        local message = describe(frame, name, survey) .. ", so the column is text"
        source:note(message, line_of_word(source, frame, name, survey))
      end
    elseif frame:column(name).type == "real" then
      local digits = rounded_integer(source, frame, name)
      local message = "integers such as %s in column '%s' are rounded; --text keeps their digits"
      if digits then source:note(message:format(digits, name)) end
    end
  end
  frame = frames.with(frame, converted)
  return next(units) and frame:with_meta { units = list.merge(frame.meta.units, units) } or frame
end

return strays
