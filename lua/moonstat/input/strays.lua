-- Stray words in columns of numbers. One is enough to make a column text, and that is never silent.
local core = require "moonstat.core"
local frames = require "moonstat.frame"
local list = require "moonstat.list"
local text = require "moonstat.text"

local strays = {}

local LARGEST_EXACT, SAMPLE_ROWS = 2 ^ 53, 4096
local LONG_INTEGER = "%f[%w.](" .. ("%d"):rep(16) .. "%d*)%f[^%w.]"

---@class moonstat.Survey
---@field numbers moonstat.Column? with missing cells for the words; nil if there is no number
---@field number_count integer
---@field word_count integer
---@field word string? the first
---@field line integer? where it stands, if a C reader saw it

---@param frame moonstat.Frame
---@param name string of a text column
---@return moonstat.Survey
function strays.survey(frame, name)
  local column, first = frame:column(name), (frame.meta.first_words or {})[name] or {}
  local numbers, number_count, word_count, row =
    core.numbers(column, first.decimal_comma and "," or ".")
  local word = numbers and word_count > 0 and column[row] or nil
  if not numbers then word = require("moonstat.stats").public.first(column) end
  return {
    numbers = numbers,
    number_count = number_count or 0,
    word_count = word_count or #column,
    word = word,
    line = first.line,
  }
end

---Whether a text column is numbers with a few words among them.
---@param survey moonstat.Survey
---@return boolean
function strays.are_few(survey)
  return survey.word_count > 0 and survey.number_count >= survey.word_count
end

---@param name string
---@param survey moonstat.Survey
---@return string
local function describe(name, survey)
  local others = survey.word_count > 1
      and (" (and %s)"):format(text.count(survey.word_count - 1, "more word"))
    or ""
  return ("%s in column '%s' is not a number%s"):format(text.names { survey.word }, name, others)
end

---The column as numbers. Its words become missing with a warning, unless it is mostly words.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@param name string
---@return moonstat.Column
function strays.as_numbers(source, frame, name)
  local column = frame:column(name)
  if column.type == "boolean" then
    source:fail(nil, ("column '%s' holds booleans, not numbers"):format(name))
  end
  if column.type ~= "text" then return column end
  local survey = strays.survey(frame, name)
  if not survey.word then return survey.numbers or core.empty_column(#column) end
  if not strays.are_few(survey) then
    source:fail(
      survey.line,
      ("column '%s' holds text such as %s, not numbers"):format(name, text.names { survey.word })
    )
  end
  source:warn(survey.line, describe(name, survey) .. ", and counts as missing")
  return survey.numbers
end

---An integer in the head of the file that a column of doubles holds only approximately.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@param name string
---@return string? digits
local function rounded_integer(source, frame, name)
  local column = frame:select(name):head(SAMPLE_ROWS):column(name)
  local range = require("moonstat.stats").public.describe(column, { "min", "max" })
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

---Makes the columns that must be numeric so, and points out the stray words in the others.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@param numeric string[]
---@return moonstat.Frame
function strays.settle(source, frame, numeric)
  local converted, required = {}, list.set(numeric)
  for _, name in ipairs(frame:names()) do
    if required[name] then
      converted[name] = strays.as_numbers(source, frame, name)
    elseif (frame.meta.first_words or {})[name] and frame:column(name).type == "text" then
      local survey = strays.survey(frame, name)
      if strays.are_few(survey) then
        source:note(describe(name, survey) .. ", so the column is text", survey.line)
      end
    elseif frame:column(name).type == "real" then
      local digits = rounded_integer(source, frame, name)
      local message = "integers such as %s in column '%s' are rounded; --text keeps their digits"
      if digits then source:note(message:format(digits, name)) end
    end
  end
  return frames.with(frame, converted)
end

return strays
