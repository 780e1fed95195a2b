-- `source:stacks`: the tables of a profile, from the samples that a plugin has decoded.
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"

local NO_STACK = "[no stack]"

-- The base unit, and how many of these make one.
-- stylua: ignore
local UNITS = {
  nanoseconds = { "s", 1e9 }, microseconds = { "s", 1e6 }, milliseconds = { "s", 1e3 },
  seconds = { "s" }, ns = { "s", 1e9 }, us = { "s", 1e6 }, ms = { "s", 1e3 }, bytes = { "B" },
  count = { "" }, none = { "" },
}

---@return fun(names: string[]): string # joins the names, and remembers its work
local function new_folder()
  local stacks, escaped = {}, {}
  return function(names)
    if stacks[names] then return stacks[names] end
    local parts = {}
    for depth, name in ipairs(names) do
      -- Outside brackets, a `;` would end the name.
      escaped[name] = escaped[name]
        or name:gsub("%b[]", ""):find ";" and name:gsub(";", ":")
        or name
      parts[depth] = escaped[name]
    end
    stacks[names] = parts[1] and table.concat(parts, ";") or NO_STACK
    return stacks[names]
  end
end

---@param metric table
---@param fold fun(names: string[]): string
---@return table[] # a row for each distinct stack
local function rows_of(metric, fold)
  local rows, by_stack, base = {}, {}, UNITS[metric.unit] or { metric.unit or "" }
  for _, sample in ipairs(metric) do
    local stack = fold(sample.stack)
    local row = by_stack[stack]
    if not row then
      row = { stack = stack, count = 0, metric = metric.metric, unit = base[1] }
      rows[#rows + 1], by_stack[stack] = row, row
    end
    row.count = row.count + sample.count
    row.samples = sample.samples and (row.samples or 0) + sample.samples
    row.calls = sample.calls and (row.calls or 0) + sample.calls
  end
  for _, row in ipairs(rows) do
    row.count = base[2] and row.count / base[2] or row.count
  end
  return rows
end

---@param metrics table[]
---@return moonstat.Tables
return function(metrics)
  errors.expect(metrics, "table", "the metrics")
  local rows, fold = {}, new_folder()
  for _, metric in ipairs(metrics) do
    list.extend(rows, rows_of(metric, fold))
  end
  local first = rows[1] or {}
  local nothing =
    { stack = {}, count = 0, samples = first.samples and 0, calls = first.calls and 0 }
  -- A metric with no samples can still be asked for, but a file with none is not a run.
  for _, metric in ipairs(metrics) do
    if rows[1] and not metric[1] then
      list.extend(rows, rows_of({ nothing, metric = metric.metric, unit = metric.unit }, fold))
    end
  end
  local more = first.samples and "samples" or first.calls and "calls" or nil
  local stacks = frames.from_rows(rows, { columns = { "stack", "count", "metric", "unit", more } })
  local function measurements()
    return stacks
      :derive({ benchmark = "stack:match '^.*;(.*)' or stack" })
      :group_by("benchmark", "metric", "unit")
      :summarize({ { "count", "sum", as = "value" } })
      :derive { better = expression.literal "lower" }
  end
  return { main = "stacks", stacks = stacks, measurements = measurements }
end
