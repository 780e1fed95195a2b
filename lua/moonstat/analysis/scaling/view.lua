-- A scaling study for people: its tables and its chart.
local chart = require "moonstat.render.chart"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local units = require("moonstat.util.units").public

local view = {}

local col = expression.column

view.RATIOS = { "speedup", "speedup_low", "speedup_high", "efficiency" }
view.FITS = { "serial", "contention", "coherency", "peak" }

---@class moonstat.Sweep
---@field x string
---@field keys string[] of a series
---@field is_weak boolean?

---@type moonstat.Attachment<moonstat.Sweep>
view.sweep = frames.attachment()

---@param result moonstat.Frame
---@param sweep moonstat.Sweep
---@return string[]
local function varying_keys(result, sweep)
  return list.filter(
    list.without(sweep.keys, { "unit" }),
    function(key) return #result:distinct(key) > 1 end
  )
end

---@param rows moonstat.Frame
---@param keys string[]
---@param names string[]
---@param cells_of fun(row: table): table a text or false for each name
---@return moonstat.Frame # without the columns that are empty
local function table_of(rows, keys, names, cells_of)
  local lines, is_used = {}, {}
  for row, number in rows:rows() do
    lines[number] = {}
    for _, key in ipairs(keys) do
      lines[number][key] = row[key]
    end
    for index, cell in ipairs(cells_of(row)) do
      lines[number][names[index]], is_used[names[index]] = cell or "", is_used[names[index]] or cell
    end
  end
  local shown = list.union(keys, list.filter(names, function(name) return is_used[name] end))
  return frames.from_rows(lines):select(shown):with_meta { right = list.set(names) }
end

---@param share number?
---@return string|false
local function percent(share) return share ~= nil and units.format(100 * share, "%") end

---The speed-up that Amdahl's law approaches, over the series' first point as in the table.
---@param row table
---@param x string
---@return string
local function limit_of(row, x)
  if row.serial <= 0 then return "none" end
  if row.serial >= 1 then return "no gain" end
  local first = row[x] * row.efficiency / row.speedup
  return units.format((row.serial + (1 - row.serial) / first) / row.serial) .. "×"
end

---@param result moonstat.Frame
---@param form string
---@return moonstat.Passage[]?
function view.passages(result, form)
  local sweep = view.sweep.of(result)
  if not sweep or form ~= "table" and form ~= "markdown" then return nil end
  local wanted = list.union(sweep.keys, { sweep.x, "n", "value" }, view.RATIOS, view.FITS)
  if #result == 0 or table.concat(result:names(), "\0") ~= table.concat(wanted, "\0") then
    return nil
  end
  local keys = varying_keys(result, sweep)
  local metric = list.set(keys).metric and "value" or result[1].metric
  local names =
    { metric, sweep.is_weak and "scaled speed-up" or "speed-up", "95% interval", "efficiency" }
  local points = table_of(
    result,
    list.union(keys, { sweep.x, "n" }),
    names,
    function(row)
      return {
        units.format(row.value, row.unit),
        ("%.2f×"):format(row.speedup),
        row.speedup_low ~= nil and ("%.2f … %.2f"):format(row.speedup_low, row.speedup_high),
        percent(row.efficiency),
      }
    end
  )
  local name = not list.set(keys).benchmark and result[1].benchmark or "default"
  local heading = ("%s scaling over %s"):format(sweep.is_weak and "Weak" or "Strong", sweep.x)
    .. (name ~= "default" and ": " .. name or "")
  local passages = { { heading = heading }, { frame = points } }
  local fitted = result:where(col "serial"):distinct(sweep.keys)
  if #fitted == 0 then return passages end
  names = { "Amdahl: serial", "limit", "USL: contention", "coherency", "peak at" }
  local fits = table_of(
    fitted,
    keys,
    names,
    function(row)
      return {
        percent(row.serial),
        limit_of(row, sweep.x),
        percent(row.contention),
        row.coherency ~= nil and ("%.3g"):format(row.coherency),
        row.coherency ~= nil and (row.peak and ("%.0f"):format(row.peak) or "none"),
      }
    end
  )
  return list.union(passages, { { heading = "Fits" }, { frame = fits } })
end

---@param result moonstat.Frame
---@param options moonstat.FigureOptions?
---@return moonstat.Chart
function view.chart(result, options)
  frames.expect(result, "the scaling study")
  local sweep = view.sweep.of(result) or errors.misuse "the frame should come from moonstat.scaling"
  local keys, workers = varying_keys(result, sweep), result:sort(sweep.x):column(sweep.x)
  local scale = col "efficiency" / col "speedup"
  local rows = result:derive {
    ["(least)"] = col "speedup_low" * scale,
    ["(most)"] = col "speedup_high" * scale,
  }
  local is_wide = workers[#workers] >= 16 * workers[1]
  local common = { x = sweep.x, by = keys[1] and keys or nil, log_x = is_wide, error_bars = true }
  local speedup = chart.lines(
    rows,
    list.merge(common, {
      y = "speedup",
      low = "speedup_low",
      high = "speedup_high",
      ideal = true,
      log_y = is_wide,
      y_label = sweep.is_weak and "scaled speed-up" or "speed-up",
      fit = #result:where(col "contention") == #result and "usl" or nil,
    })
  )
  local efficiency = chart.lines(
    rows,
    list.merge(common, {
      y = "efficiency",
      low = "(least)",
      high = "(most)",
      reference = 1,
      y_limits = { 0 },
    })
  )
  return chart.figure({ speedup, efficiency }, options)
end

return view
