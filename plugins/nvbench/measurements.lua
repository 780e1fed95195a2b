-- NVBench's states as measurements.
local moonstat = require "moonstat"
local read_samples = require "moonstat.plugins.nvbench.samples"
local states = require "moonstat.plugins.nvbench.states"

local COLD_GPU, CPU_ONLY = "nv/cold/time/gpu", "nv/cpu_only/time/cpu"
local UNITS =
  { duration = "s", item_rate = "/s", byte_rate = "B/s", percentage = "%", frequency = "Hz" }

---@param state nvbench.State
---@return table<string, number> # by tag
local function numbers_of(state)
  local numbers = {}
  for _, summary in ipairs(state.summaries) do
    if type(summary.data.value) == "number" then numbers[summary.tag] = summary.data.value end
  end
  return numbers
end

---@param numbers table<string, number>
---@param tag string
---@return number? # the number of samples in the tag's measurement: cold, batch or CPU only
local function count_of(numbers, tag)
  return numbers[(tag:match "^nv/[^/]+" or "") .. "/sample_size"]
end

---@param source moonstat.Source
---@param state nvbench.State
---@param mean number
---@return number[]?
local function samples_of(source, state, mean)
  for _, summary in ipairs(state.summaries) do
    if summary.tag:find "^nv/json/bin:.*sample_times$" then
      return read_samples(source, summary.data, mean)
    end
  end
  return nil
end

---The aggregates of one timing, whose tags all start with the stem.
---@param add fun(row: table)
---@param numbers table<string, number>
---@param stem string
---@param metric string
local function add_timing(add, numbers, stem, metric)
  local count = count_of(numbers, stem)
  local function add_statistic(name, value)
    if not value then return end
    add { metric = metric, value = value, unit = "s", statistic = name, count = count }
  end
  local mean, noise = numbers[stem .. "/mean"], numbers[stem .. "/stdev/relative"]
  add_statistic("mean", mean)
  add_statistic("stdev", numbers[stem .. "/stdev/absolute"] or (noise and noise * mean))
  for _, name in ipairs { "median", "min", "max" } do
    add_statistic(name, numbers[stem .. "/" .. name])
  end
end

---A bandwidth, or a summary of the benchmark's own. The rest describe the run, not the kernel.
---@param add fun(row: table)
---@param numbers table<string, number>
---@param summary nvbench.Summary
local function add_other(add, numbers, summary)
  local tag, unit = summary.tag, UNITS[summary.hint]
  local is_bandwidth = tag:find "^nv/[^/]+/bw/" ~= nil
  local is_own = not tag:find "^nv/" and not summary.data.short_name
  if not (is_bandwidth or is_own) then return end
  add {
    metric = tag,
    value = unit == "%" and numbers[tag] * 100 or numbers[tag],
    unit = unit or (summary.hint == "bytes" and "B" or nil),
    better = is_bandwidth and "higher" or nil,
    statistic = is_bandwidth and "mean" or nil,
    count = count_of(numbers, tag),
  }
end

---@param source moonstat.Source
---@param state nvbench.State
---@param add fun(row: table)
local function add_results(source, state, add)
  local numbers = numbers_of(state)
  if not next(numbers) then return add { metric = "time", error = "no results" } end
  local main = numbers[COLD_GPU .. "/mean"] and COLD_GPU or CPU_ONLY
  local mean = numbers[main .. "/mean"]
  local times = mean and samples_of(source, state, mean)
  for _, time in ipairs(times or {}) do
    add { metric = "time", value = time, unit = "s" }
  end
  if mean and not times then add_timing(add, numbers, main, "time") end
  for _, summary in ipairs(state.summaries) do
    local stem = summary.tag:match "^(nv/[^/]+/time/[^/]+)/mean$"
    if numbers[summary.tag] and not stem then
      add_other(add, numbers, summary)
    elseif numbers[summary.tag] and stem ~= main then
      add_timing(add, numbers, stem, stem)
    end
  end
end

---@param source moonstat.Source
---@param run nvbench.Run
---@return moonstat.Frame
return function(source, run)
  local rows = {}
  for _, state in ipairs(run.states) do
    local function add(row) rows[#rows + 1] = states.label(state, row) end
    local reason = state.skip_reason
    if not reason then
      add_results(source, state, add)
    elseif reason:find "^Unexpected error" then
      -- NVBench records an exception as a skip.
      add { metric = "time", error = reason:match "[^\n]*" }
    else
      source:note(("states of '%s' were skipped: %s"):format(state.benchmark, reason))
    end
  end
  local parameters = { "device", table.unpack(run.axes) }
  local names = { "benchmark", "metric", "value", "unit", "better", "statistic", "count", "error" }
  table.move(parameters, 1, #parameters, #names + 1, names)
  return moonstat.frame(rows, { columns = names }):with_meta { parameters = parameters }
end
