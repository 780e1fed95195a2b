-- Normalises both of NVBench's layouts to one list of states, with numbers taken out of their
-- strings.
local moonstat = require "moonstat"

local states = {}

---@class nvbench.Summary
---@field name string The tag, or the title in 2021.
---@field tag string
---@field hint string?
---@field data table<string, number|string>

---@class nvbench.State
---@field benchmark string
---@field device integer?
---@field axes table<string, number|string> By column name.
---@field skip_reason string? Set if the state was skipped.
---@field summaries nvbench.Summary[]

---@class nvbench.Run
---@field states nvbench.State[]
---@field axes string[]
---@field devices table[]

local NAMED = { name = "text", value = "cell" }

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

-- An axis with one of these names would overwrite a column of the tables.
local TAKEN = {}
for name in
  ([[benchmark device is_skipped skip_reason metric value unit better file run statistic count
  error]]):gmatch "%S+"
do
  TAKEN[name] = true
end

---The objects of a list, or those of an object in the order of their keys, which become `name`.
---@param collection any
---@return table[]
local function entries(collection)
  local keys, found = {}, {}
  if type(collection) == "table" then
    for key, entry in pairs(collection) do
      if type(entry) == "table" then keys[#keys + 1] = key end
    end
  end
  table.sort(keys)
  for index, key in ipairs(keys) do
    found[index] = collection[key]
    if type(key) == "string" then found[index].name = key end
  end
  return found
end

---@param source moonstat.Source
---@param entry table with `type` and `value`
---@param owner string
---@return number|string|nil # nil for the "inf" that is the noise of too few samples
local function value_of(source, entry, owner)
  local value = source:check_shape(entry, NAMED, owner).value
  if type(value) == "number" then return value end
  if type(value) ~= "string" then return nil end
  if entry.type ~= "int64" and entry.type ~= "float64" then return value end
  local number = tonumber(value)
  if not number and not (value:find "^-?inf$" or value:find "^-?nan$") then
    source:warn(nil, ("%s: '%s' is not a number"):format(owner, value))
  end
  return number
end

---@param source moonstat.Source
---@param summary table
---@param benchmark string
---@return nvbench.Summary
local function summary_of(source, summary, benchmark)
  local name, data = tostring(summary.tag or summary.name), {}
  for _, entry in ipairs(entries(summary.tag and summary.data or summary)) do
    data[entry.name or "value"] = value_of(source, entry, benchmark .. ", " .. name)
  end
  local hint = data.hint or summary.hint
  return { name = name, tag = TAGS_OF_2021[name] or name, hint = hint, data = data }
end

---@param source moonstat.Source
---@param benchmark string
---@param state table
---@param axes string[] the names so far, which is added to
---@return nvbench.State
local function state_of(source, benchmark, state, axes)
  local device = math.tointeger(tonumber(state.device))
  local result = { benchmark = benchmark, device = device, axes = {}, summaries = {} }
  for _, axis in ipairs(entries(state.axis_values)) do
    local name = TAKEN[axis.name] and "param." .. axis.name or tostring(axis.name)
    result.axes[name] = value_of(source, axis, benchmark .. ", " .. name) or axis.value
    axes[#axes + 1] = name
  end
  for index, summary in ipairs(entries(state.summaries)) do
    result.summaries[index] = summary_of(source, summary, benchmark)
  end
  if state.is_skipped then result.skip_reason = tostring(state.skip_reason or "") end
  return result
end

---@param names string[]
---@return string[]
local function distinct(names)
  local found, seen = {}, {}
  for _, name in ipairs(names) do
    if not seen[name] then found[#found + 1] = name end
    seen[name] = true
  end
  return found
end

---Makes an axis numbers if that loses nothing in any state, and text otherwise.
---@param list nvbench.State[]
---@param name string
local function unify_axis_type(list, name)
  local has_text, has_fraction, has_huge = false, false, false
  for _, state in ipairs(list) do
    local value = state.axes[name] or 0
    local number = tonumber(value)
    has_text = has_text or not number or tostring(number) ~= tostring(value)
    has_fraction = has_fraction or math.type(number or 0) == "float"
    has_huge = has_huge or (math.type(number or 0) == "integer" and math.abs(number or 0) > 1 << 53)
  end
  local convert = (has_text or (has_fraction and has_huge)) and tostring or tonumber
  for _, state in ipairs(list) do
    state.axes[name] = state.axes[name] and convert(state.axes[name])
  end
end

---@param source moonstat.Source
---@return nvbench.Run
function states.read(source)
  local document = source:document()
  if type(document) ~= "table" or type(document.benchmarks) ~= "table" then
    source:fail(nil, "there is no list of 'benchmarks'")
  end
  local list, axes = {}, {}
  for _, benchmark in ipairs(entries(document.benchmarks)) do
    local name = tostring(benchmark.name or "default")
    if not benchmark.states then source:warn(nil, ("'%s' has no states"):format(name)) end
    for _, state in ipairs(entries(benchmark.states)) do
      list[#list + 1] = state_of(source, name, state, axes)
    end
  end
  axes = distinct(axes)
  for _, name in ipairs(axes) do
    unify_axis_type(list, name)
  end
  local devices = source:check_shape(entries(document.devices), { { ["*"] = "cell" } }, "devices")
  return { states = list, axes = axes, devices = devices }
end

---Adds what names the state to a row.
---@param state nvbench.State
---@param row table
---@return table row
function states.label(state, row)
  row.benchmark, row.device = state.benchmark, state.device
  for name, value in pairs(state.axes) do
    row[name] = value
  end
  return row
end

---A row for each state, and a column for each axis and summary.
---@param run nvbench.Run
---@return moonstat.Frame
function states.frame(run)
  local rows, names = {}, { "benchmark", "device", table.unpack(run.axes) }
  table.move({ "is_skipped", "skip_reason" }, 1, 2, #names + 1, names)
  for index, state in ipairs(run.states) do
    ---@type table<string, any>
    local row = { is_skipped = state.skip_reason ~= nil, skip_reason = state.skip_reason }
    for _, summary in ipairs(state.summaries) do
      row[summary.name] = summary.data.value or summary.data.filename
      names[#names + 1] = summary.name
    end
    rows[index] = states.label(state, row)
  end
  return moonstat.frame(rows, { columns = distinct(names) })
end

return states
