-- airspeed velocity: a file for each commit, machine and environment, in versions 1 and 2. The
-- units and the names of parameters are in benchmarks.json, in the folder above.
local cjson = require "cjson"
local moonstat = require "moonstat"

-- stylua: ignore
local SHAPE = {
  commit_hash = "text", date = "finite", env_name = "text", params = {}, results = {},
  result_columns = { "text" }, benchmark_version = {},
}
---The metric and the unit, by the first word of a benchmark's function.
-- stylua: ignore
local KINDS = {
  time = { "time", "s" }, timeraw = { "time", "s" }, mem = { "memory", "B" }, peakmem = { "peak_memory", "B" },
}
local TYPES = { time = KINDS.time, memory = KINDS.mem, peakmemory = KINDS.peakmem }
local COLUMNS =
  { "benchmark", "commit", "date", "result", "unit", "q_25", "q_75", "repeat", "error" }
local LAYOUT = {
  parameters = { "*", "machine", "environment", "version" },
  annotations = { "commit", "date" },
  columns = COLUMNS,
}

---@param value any
---@return table
local function table_of(value) return type(value) == "table" and value or {} end

---@param value any
---@return string?
local function text_of(value) return type(value) == "string" and value or nil end

local cache = {} -- every file of a folder needs the same large document

---@param source moonstat.Source
---@return table<string, any> # by benchmark
local function definitions_of(source)
  local path = source.path:gsub("[^/]*$", "../benchmarks.json", 1)
  local file <close> = io.open(path)
  local text = file and file:read "a" or "{}"
  if cache.text ~= text then cache = { text = text, pcall(cjson.decode, text) } end
  if not cache[1] then source:warn(nil, path .. " is corrupt, so units come from the names") end
  return table_of(cache[2])
end

---A result of either version, by the names of version 2's columns.
---@param document table
---@param name string
---@return table
local function entry_of(document, name)
  local given, entry = document.results[name], {}
  for index, column in ipairs(document.result_columns or {}) do
    entry[column] = table_of(given)[index]
  end
  if document.result_columns then return entry end
  entry = type(given) == "table" and given or { result = given }
  entry.version = table_of(document.benchmark_version)[name]
  for _, key in ipairs { "q_25", "q_75", "repeat" } do
    entry["stats_" .. key] = {}
    for index, stats in ipairs(table_of(entry.stats)) do
      entry["stats_" .. key][index] = table_of(stats)[key]
    end
  end
  return entry
end

---Every combination of the parameters, with the last varying fastest.
---@param lists any[]
---@param names any[] those of today's benchmark, which may have had others
---@return table[]
local function combinations(lists, names)
  local all = { {} }
  for position, values in ipairs(lists) do
    local longer, name = {}, #names == #lists and text_of(names[position]) or "param" .. position
    for _, earlier in ipairs(all) do
      for _, value in ipairs(table_of(values)) do
        local combination =
          { [name] = tostring(value):gsub("^u?'(.*)'$", "%1"):gsub(" at 0x%x+", "") .. "" }
        for key, own in pairs(earlier) do
          combination[key] = own
        end
        longer[#longer + 1] = combination
      end
    end
    all = longer
  end
  return all
end

---@param source moonstat.Source
---@return table
local function read_results(source)
  local document = source:check_shape(source:document(), SHAPE)
  if not (document.results and document.commit_hash and document.date) then
    source:fail(nil, "expected asv's 'results', 'commit_hash' and 'date'")
  end
  if math.abs(document.date) > 1e15 then source:fail(nil, "the 'date' is out of range") end
  if not document.result_columns then -- a failure is a null member, which `document` leaves out
    local decoded, whole = pcall(cjson.decode, source:text():match "{.*}")
    if not decoded then source:fail(nil, "invalid JSON: " .. whole) end
    document.results = whole.results
  end
  local definitions, names, results = definitions_of(source), {}, {}
  for name in pairs(document.results) do
    names[#names + 1] = tostring(name)
  end
  table.sort(names)
  local date = os.date("!%Y-%m-%dT%H:%M:%SZ", math.floor(document.date / 1000))
  local environment = document.env_name or source.path:match "%x%x%x%x%x%x%x%x%-([^/]*)%.json"
  for _, name in ipairs(names) do
    local entry, definition = entry_of(document, name), table_of(definitions[name])
    local word = name:match("[^.]*$"):gsub("^PeakMem", "peakmem"):match "^%a%l*" or ""
    local kind = KINDS[word:lower()]
      or TYPES[definition.type]
      or { "value", text_of(definition.unit) }
    local unit = kind[2] ~= "unit" and kind[2] or nil
    local lists, count = table_of(entry.params), 1
    for _, values in ipairs(lists) do
      source:check_shape(table_of(values), { "cell" }, "a parameter of " .. name)
      count = count * (#table_of(values) + 0.0)
    end
    if count ~= (type(entry.result) == "table" and #entry.result or count) or count > 1e6 then
      source:fail(nil, ("the results of '%s' do not match its parameters"):format(name))
    end
    for index, parameters in ipairs(combinations(lists, table_of(definition.param_names))) do
      local function number(cell) return tonumber(type(cell) == "table" and cell[index] or cell) end
      local value, samples = number(entry.result), table_of(entry.samples)[index]
      local failure = not value and "the benchmark failed" or nil
      -- stylua: ignore
      local row = {
        benchmark = name, commit = document.commit_hash, date = date, result = value, unit = unit, error = failure,
        q_25 = number(entry.stats_q_25), q_75 = number(entry.stats_q_75), ["repeat"] = number(entry.stats_repeat),
      }
      local metric = { kind[1], unit = unit, samples = value }
      if kind[1] == "time" then
        metric.samples = type(samples) == "table"
            and source:check_shape(samples, { "number" }, name)
          or nil
        metric.median, metric.p25, metric.p75, metric.count =
          value, row.q_25, row.q_75, row["repeat"]
      end
      if value == value then -- NaN is a skipped benchmark
        -- stylua: ignore
        results[#results + 1] = {
          benchmark = name, parameters = parameters, metrics = { metric }, error = failure, row = row,
          commit = row.commit, date = date, machine = table_of(document.params).machine,
          environment = environment, version = text_of(entry.version) and entry.version:sub(1, 8),
        }
      end
    end
  end
  local measurements, rows = source:measurements(results, LAYOUT)
  return { results = rows, measurements = measurements }
end

---@param head string
---@param path string
---@return string? # the others are claimed so that a whole folder can be read
local function kind_of(head, path)
  local function has(key) return head:find('"' .. key .. '"%s*:') end
  if not head:find "^%s*{" then return nil end
  if has "result_columns" or has "commit_hash" and has "requirements" and has "params" then
    return "results"
  end
  -- Version 1 has no fixed order of keys, and its results may fill the head.
  if head:find '^%s*{%s*"results"%s*:%s*{' and path:find "%x%x%x%x%x%x%x%x%-[^/]*py%d[^/]*$" then
    return "results"
  end
  if path:find "benchmarks%.json$" and has "param_names" and has "code" then return "benchmarks" end
  return path:find "machine%.json$" and has "machine" and has "version" and "machine" or nil
end

return {
  name = "asv",
  description = "airspeed velocity's results, or their whole folder",
  keywords = { '"commit_hash"', '"results"', "benchmarks.json", "machine.json" },
  detect = kind_of,
  history = { point = "commit", order = "date" },
  read = function(source)
    local kind = kind_of(source.head, source.path) or "results"
    local none = moonstat.frame({}, { columns = { "benchmark" } })
    local tables = kind == "results" and read_results(source)
      or { results = none, measurements = none }
    tables.main = function() return source:read_as "json" end
    return tables
  end,
}
