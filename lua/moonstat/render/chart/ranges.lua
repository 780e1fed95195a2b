-- For `chart.auto`: the columns of a timeline, found by their names.
local columns = require "moonstat.frame.columns"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local list = require "moonstat.util.list"
local samples = require "moonstat.render.chart.samples"
local text = require "moonstat.util.text"
local units = require("moonstat.util.units").public

local col = expression.column

local LANES = { "pid", "tid", "hart", "thread", "strm", "stream", "lane" }

---The column with the first of these names, in any letter case and with any unit.
---@param frame moonstat.Frame
---@param names string[]
---@return string?
local function find(frame, names)
  for _, wanted in ipairs(names) do
    for _, name in ipairs(frame:names()) do
      if units.split_header(name):lower() == wanted then return name end
    end
  end
end

---@param frame moonstat.Frame
---@param name string
---@return string?
local function unit_of(frame, name)
  local declared = (frame.meta.units or {})[name]
  return type(declared) == "string" and declared or select(2, units.split_header(name))
end

---A hart's regions or transfers use the simulator's time, or cycles where the times are zero.
---@param frame moonstat.Frame
---@param options table
---@return moonstat.Frame
local function hart_regions(frame, options)
  local is_timed = frame:has "tend" and #frame:where(col("tend"):gt(0)) > 0
  options.start, options.finish = is_timed and "tstart" or "start", is_timed and "tend" or "end"
  options.x_label = options.x_label or is_timed and "time" or "cycles"
  if not frame:has(options.start) then errors.misuse "there is nothing to draw: all times are 0" end
  options.by, options.label = options.by or "hart", options.label or "(name)"
  local name = frame:has "region" and col("region"):map(function(id) return "region " .. id end)
  return frame
    :derive({ ["(name)"] = name or expression.literal "transfer" })
    :with_meta { units = { tstart = "ns" } }
end

---@param frame moonstat.Frame
---@param options table
---@return moonstat.Frame # with the column `(end)`, in the unit of the start
local function with_ends(frame, options)
  local finish = options.finish or find(frame, { "end", "finish", "stop" })
  local other = finish or find(frame, { "duration", "dur", "cpu" })
  if not (options.start and other) then
    errors.misuse(
      "a timeline needs a start, and an end or a duration",
      "name them with --start and --finish; the columns are " .. text.names(frame:names())
    )
  end
  local from, to = unit_of(frame, other), unit_of(frame, options.start)
  local amount = col(other) * (from and to and units.convert(1, from, to) or 1)
  options.finish = "(end)"
  return frame:derive { ["(end)"] = finish and amount or col(options.start) + amount }
end

---@param frame moonstat.Frame
---@param options table
---@return moonstat.Frame, moonstat.ChartOptions
return function(frame, options)
  if not options.start and frame:has "hart" and frame:has "tstart" then
    frame = hart_regions(frame, options)
  else
    options.start = options.start or find(frame, { "start", "begin", "ts" })
    frame = with_ends(frame, options)
  end
  frame = samples.with_short_files(frame)
  local lanes = list.map(LANES, function(name) return find(frame, { name }) or "" end)
  options.by = options.by
    or list.filter(
      list.union({ "file" }, lanes),
      function(name) return frame:has(name) and #frame:group_by(name) > 1 end
    )
  options.depth = options.depth or find(frame, { "depth", "lvl", "level" })
  options.label = options.label
    or find(frame, { "name", "label" })
    or list.filter(
      frame:names(),
      function(name) return not columns.is_numeric(frame:column(name)) end
    )[1]
  return frame, options
end
