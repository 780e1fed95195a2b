-- NVBench: the JSON of `--json` and `--jsonbin`, in the layout of 2021 and the later one.
local moonstat = require "moonstat"
local read_samples = require "moonstat.plugins.nvbench.samples"

local COLD_GPU, CPU_ONLY = "nv/cold/time/gpu", "nv/cpu_only/time/cpu"
-- stylua: ignore
local UNITS = {
  duration = "s", item_rate = "/s", byte_rate = "B/s", percentage = "%", frequency = "Hz", bytes = "B",
}
local TAGS_OF_2021 = {
  ["Number of Samples (Cold)"] = "nv/cold/sample_size",
  ["Average CPU Time (Cold)"] = "nv/cold/time/cpu/mean",
  ["CPU Relative Standard Deviation (Cold)"] = "nv/cold/time/cpu/stdev/relative",
  ["Average GPU Time (Cold)"] = "nv/cold/time/gpu/mean",
  ["GPU Relative Standard Deviation (Cold)"] = "nv/cold/time/gpu/stdev/relative",
  ["Number of Samples (Batch)"] = "nv/batch/sample_size",
  ["Average GPU Time (Batch)"] = "nv/batch/time/gpu/mean",
  ["Element Throughput"] = "nv/cold/bw/item_rate",
  ["Average Global Memory Throughput"] = "nv/cold/bw/global/bytes_per_second",
  ["Percent Peak Global Memory Throughput"] = "nv/cold/bw/global/utilization",
}

---The objects of a list, or those of an object in the order of their keys, which become `name`.
---@param collection any
---@return table[]
local function entries(collection)
  local keys, found = {}, {}
  for key, entry in pairs(type(collection) == "table" and collection or {}) do
    if type(entry) == "table" then keys[#keys + 1] = key end
  end
  table.sort(keys)
  for index, key in ipairs(keys) do
    found[index] = collection[key]
    if type(key) == "string" then found[index].name = key end
  end
  return found
end

---@param source moonstat.Source
---@param entry table with `type` and `value`, which is a string even for a number
---@param owner string
---@return number|string|nil # nil for the "inf" that is the noise of too few samples
local function value_of(source, entry, owner)
  local value = source:check_shape(entry, { name = "text", value = "cell" }, owner).value
  if type(value) ~= "string" then return tonumber(value) end
  if entry.type ~= "int64" and entry.type ~= "float64" then return value end
  if not (tonumber(value) or value:find "^-?inf$" or value:find "^-?nan$") then
    source:warn(nil, ("%s: '%s' is not a number"):format(owner, value))
  end
  return tonumber(value)
end

---@param source moonstat.Source
---@param summaries table[] each with `tag`, `hint` and its data
---@return moonstat.Metric[]
local function metrics_of(source, summaries)
  local numbers, file = {}, nil
  for _, summary in ipairs(summaries) do
    numbers[summary.tag] = math.type(summary.value) and summary.value
    file = file or summary.tag:find "^nv/json/bin:.*sample_times$" and summary
  end
  if not next(numbers) then return { { "time", error = "no results" } } end
  local function count_of(tag) return numbers[(tag:match "^nv/[^/]+" or "") .. "/sample_size"] end
  local function timing(name, stem)
    local metric = { name, unit = "s", count = count_of(stem) }
    for _, statistic in ipairs { "mean", "median", "min", "max" } do
      metric[statistic] = numbers[stem .. "/" .. statistic]
    end
    local noise = numbers[stem .. "/stdev/relative"]
    metric.stdev = numbers[stem .. "/stdev/absolute"] or noise and noise * metric.mean
    return metric
  end
  local main = numbers[COLD_GPU .. "/mean"] and COLD_GPU or CPU_ONLY
  local metrics = { numbers[main .. "/mean"] and timing("time", main) }
  if file and metrics[1] then metrics[1].samples = read_samples(source, file, metrics[1].mean) end
  for _, summary in ipairs(summaries) do
    local tag, unit = summary.tag, UNITS[summary.hint]
    local stem, value = tag:match "^(nv/[^/]+/time/[^/]+)/mean$", numbers[tag]
    value = value and unit == "%" and value * 100 or value
    if value and stem and stem ~= main then
      metrics[#metrics + 1] = timing(stem, stem)
    elseif value and tag:find "^nv/[^/]+/bw/" then
      table.insert(
        metrics,
        { tag, unit = unit, better = "higher", mean = value, count = count_of(tag) }
      )
    elseif value and not (tag:find "^nv/" or summary.short_name) then -- the benchmark's own
      metrics[#metrics + 1] = { tag, unit = unit, samples = value }
    end
  end
  return metrics
end

---@param source moonstat.Source
---@param name string
---@param state table
---@param note_column fun(kind: "axes"|"summaries", name: string)
---@return moonstat.Result
local function result_of(source, name, state, note_column)
  source:check_shape(state, { skip_reason = "cell" }, "a state of " .. name)
  local reason = state.is_skipped and tostring(state.skip_reason or "") or nil
  local row = { benchmark = name, is_skipped = reason ~= nil, skip_reason = reason }
  local result = { benchmark = name, device = math.tointeger(tonumber(state.device)), row = row }
  result.parameters, result.summaries = {}, {}
  for _, axis in ipairs(entries(state.axis_values)) do
    local key = tostring(source:check_shape(axis, { name = "text" }, "an axis of " .. name).name)
    result.parameters[key] = value_of(source, axis, name .. ", " .. key) or axis.value
    note_column("axes", key)
  end
  for index, summary in ipairs(entries(state.summaries)) do
    source:check_shape(summary, { tag = "text", name = "text" }, "a summary of " .. name)
    local title, data = tostring(summary.tag or summary.name), { hint = summary.hint }
    for _, entry in ipairs(entries(summary.tag and summary.data or summary)) do
      data[entry.name or "value"] = value_of(source, entry, name .. ", " .. title)
    end
    data.tag, row[title] = TAGS_OF_2021[title] or title, data.value or data.filename
    result.summaries[index] = data
    note_column("summaries", title)
  end
  return result
end

---@param source moonstat.Source
---@return moonstat.Tables
local function read(source)
  local document = source:check_shape(source:document(), {})
  if type(document.benchmarks) ~= "table" then
    source:fail(nil, "there is no list of 'benchmarks'")
  end
  local results = {}
  ---@type table<string, any>
  local names = { axes = { "device" }, summaries = { "benchmark", "is_skipped", "skip_reason" } }
  local function note_column(kind, name)
    if not names[kind][name] then table.insert(names[kind], name) end
    names[kind][name] = name
  end
  for _, benchmark in ipairs(entries(document.benchmarks)) do
    local name =
      tostring(source:check_shape(benchmark, { name = "cell" }, "a benchmark").name or "default")
    if not benchmark.states then source:warn(nil, ("'%s' has no states"):format(name)) end
    for _, state in ipairs(entries(benchmark.states)) do
      results[#results + 1] = result_of(source, name, state, note_column)
    end
  end
  local devices = source:check_shape(entries(document.devices), { { ["*"] = "cell" } }, "devices")
  local layout =
    { parameters = names.axes, instance = true, columns = { table.unpack(names.summaries) } }
  return {
    main = "states",
    devices = function() return moonstat.frame(devices) end,
    states = function()
      local states = select(2, source:measurements(results, layout))
      for name in ("metric value unit better run statistic count error"):gmatch "%S+" do
        if names.axes[name] then states = states:rename { [name] = "param." .. name } end
      end
      local axes = states:drop(layout.columns):names()
      return states:select("benchmark", axes, { table.unpack(layout.columns, 2) })
    end,
    measurements = function()
      for _, result in ipairs(results) do
        local reason = result.row.skip_reason
        result.metrics = not reason and metrics_of(source, result.summaries) or nil
        result.error = reason and reason:match "^Unexpected error[^\n]*" -- an exception is a skip
        if reason and not result.error then
          source:note(("states of '%s' were skipped: %s"):format(result.benchmark, reason))
        end
      end
      return (source:measurements(results, layout))
    end,
  }
end

return {
  name = "nvbench",
  description = "NVBench JSON, with raw samples from its --jsonbin files",
  keywords = { '"devices"', '"states"' },
  detect = function(head)
    if not head:find "^%s*{" then return false end
    -- The benchmarks may lie beyond the head, so any of these keys will do.
    return head:find '"nvbench"%s*:%s*{%s*"'
      or head:find '"type_config_index"%s*:'
      or head:find '"sm_default_clock_rate"%s*:'
      or head:find('"nv/cold/', 1, true)
  end,
  read = read,
}
