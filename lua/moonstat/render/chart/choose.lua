-- `chart.auto`: the kind of chart that suits a frame, and the columns that the options do not name.
local columns = require "moonstat.frame.columns"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local plots = require "moonstat.render.chart.plots"
local ranges_of = require "moonstat.render.chart.ranges"
local samples = require "moonstat.render.chart.samples"
local stats = require "moonstat.stats.describe"
local text = require "moonstat.util.text"

local col = expression.column

---@class moonstat.AutoOptions: moonstat.ChartOptions
---@field kind string? As `moonstat plot --kind` takes.
---@field quiet boolean? Does not print notes about the choice.

---@class moonstat.Choice
---@field frame moonstat.Frame
---@field options table
---@field kind string?
---@field keys string[] the columns that distinguish series
---@field value string the column of values
---@field note fun(message: string)

local KINDS = {
  "bars",
  "stacked",
  "lines",
  "scatter",
  "box",
  "histogram",
  "cdf",
  "heatmap",
  "forest",
  "timeline",
}
-- stylua: ignore
local SYNONYMS = {
  bar = "bars", clustered = "bars", stack = "stacked", line = "lines", scaling = "lines",
  boxes = "box", boxplot = "box", hist = "histogram", ecdf = "cdf", heat = "heatmap",
  points = "scatter",
}
local NEEDS_SAMPLES = list.set { "box", "histogram", "cdf" }

-- Numbers that only name something, so that a line through them would mean nothing.
local IDENTIFIERS = list.set { "hart", "region", "device", "cpu", "core", "pid", "tid", "id" }
local MAX_SERIES, MIN_BOX_SAMPLES, WIDE_SPAN = 12, 5, 100

---@param frame moonstat.Frame
---@param ... string[]
---@return integer
local function group_count(frame, ...) return #frame:group_by(list.union(...)) end

---The keys that split the rows further than `taken` and the keys before them do.
---@param choice moonstat.Choice
---@param taken string[]
---@return string[]
local function unused_keys(choice, taken)
  taken = list.union(taken, list.of(choice.options.facet))
  local unused, count = {}, group_count(choice.frame, taken)
  for _, key in ipairs(choice.keys) do
    local finer = group_count(choice.frame, taken, unused, { key })
    if finer > count then unused[#unused + 1] = key end
    count = finer
  end
  return unused
end

---@param frame moonstat.Frame
---@param name string
---@return boolean
local function is_quantity(frame, name)
  return columns.is_numeric(frame:column(name))
    and not IDENTIFIERS[name:lower()]
    and #frame:where(col(name)) == #frame
    and group_count(frame, { name }) > 1
end

---The keys that distinguish lines over `x`. A number or a file that `x` determines does not, but
---two benchmarks are never joined by a line.
---@param choice moonstat.Choice
---@param x string
---@return string[]
local function line_keys(choice, x)
  if choice.frame:column(x).type == "text" then return unused_keys(choice, { x }) end
  local unused, frame = list.set(unused_keys(choice, { x })), choice.frame
  return list.filter(list.without(choice.keys, list.of(choice.options.facet)), function(key)
    local is_name = key ~= "file" and not columns.is_numeric(frame:column(key))
    return unused[key] or is_name and group_count(frame, { key }) > 1
  end)
end

---The numeric parameter that gives the fewest lines, and how many it gives.
---@param choice moonstat.Choice
---@return string?, number
local function scaling_parameter(choice)
  local best, fewest = nil, math.huge
  for _, key in ipairs(list.without(choice.keys, samples.named_columns(choice.options))) do
    if is_quantity(choice.frame, key) then
      local by = line_keys(choice, key)
      local lines = group_count(choice.frame, by)
      if lines < fewest and group_count(choice.frame, by, { key }) >= 2 * lines then
        best, fewest = key, lines
      end
    end
  end
  return best, fewest
end

---@param choice moonstat.Choice
---@return string
local function kind_for(choice)
  local frame, options = choice.frame, choice.options
  local x = list.of(options.x)
  if options.value then return "heatmap" end
  if options.stacked then return "bars" end
  if options.row_order or options.fit then return "lines" end
  if options.bins or x[1] == choice.value then return "histogram" end
  if #x == 1 and is_quantity(frame, x[1]) then return "lines" end
  if #x == 0 and select(2, scaling_parameter(choice)) <= MAX_SERIES then return "lines" end
  local groups = frame:group_by(list.union(x, list.of(options.by), choice.keys))
  local sizes = groups:summarize { { choice.value, "n", as = "(size)" } }
  if samples.has_aggregates(frame) or stats.median(sizes:column "(size)") < MIN_BOX_SAMPLES then
    return "bars"
  end
  return #groups == 1 and #x == 0 and "histogram" or "box"
end

---Divides the unused keys between categories and series. Files make series, and so does the last
---key if it has few values and most categories have them all.
---@param choice moonstat.Choice
local function fill_categories(choice)
  local frame, options = choice.frame, choice.options
  local unused = unused_keys(choice, list.union(list.of(options.x), list.of(options.by)))
  if options.x then
    options.by = options.by or unused
    return
  end
  local last = unused[#unused]
  if not options.by and #unused > 1 then
    local rest, count = list.without(unused, { last }), group_count(frame, { last })
    local is_full = group_count(frame, unused) >= 0.75 * count * group_count(frame, rest)
    if options.stacked or count <= MAX_SERIES // 2 and (is_full or last == "file") then
      options.by, unused = { last }, rest
    end
  end
  if #unused == 0 and frame:has "benchmark" and group_count(frame, { "benchmark" }) == 1 then
    unused = { frame[1].benchmark == "default" and frame:has "metric" and "metric" or "benchmark" }
  end
  options.x = unused[1] and unused or list.without(choice.keys, list.of(options.by))[1] or {}
end

---Whether each row is a point, so that none are pooled.
---@param choice moonstat.Choice
---@return boolean?
local function is_by_row(choice) return choice.kind == "scatter" or choice.options.row_order end

---@param choice moonstat.Choice
local function fill_lines(choice)
  local options = choice.options
  options.x = options.x or scaling_parameter(choice)
  if not options.x then
    local subject = choice.kind == "lines" and "lines need" or "a scatter plot needs"
    errors.misuse(subject .. " a numeric parameter that varies", "name a column with --x")
  end
  local keys = line_keys(choice, list.of(options.x)[1])
  if is_by_row(choice) then
    keys = list.filter(choice.keys, function(key)
      local is_name = not columns.is_numeric(choice.frame:column(key)) and key ~= options.label
      return is_name and group_count(choice.frame, { key }) > 1
    end)
  end
  options.by = options.by or list.without(keys, samples.named_columns(options))
end

---@param choice moonstat.Choice
local function fill_heatmap(choice)
  local options = choice.options
  local unused = unused_keys(choice, list.union(list.of(options.x), list.of(options.y)))
  options.y = options.y or table.remove(unused, 1)
  options.x = options.x or unused[1] and unused
  if not (options.x and options.y) then
    errors.misuse("a heat map needs two columns that vary", "name them with --x and --y")
  end
end

---@param choice moonstat.Choice
local function fill_distribution(choice)
  choice.options.by, choice.options.y = choice.options.by or unused_keys(choice, {}), nil
end

-- By kind: what fills in the options, and the option that takes the values.
local FILLERS = {
  bars = { fill_categories, "y" },
  box = { fill_categories, "y" },
  lines = { fill_lines, "y" },
  scatter = { fill_lines, "y" },
  histogram = { fill_distribution, "x" },
  cdf = { fill_distribution, "x" },
  heatmap = { fill_heatmap, "value" },
}

---Files are kept separate whatever the options say; other series that they pool get a note.
---@param choice moonstat.Choice
local function check_pooling(choice)
  local options = choice.options
  local pooled = unused_keys(choice, list.without(samples.named_columns(options), { choice.value }))
  if pooled[#pooled] == "file" then
    local key = choice.kind == "heatmap" and "x" or "by"
    options[key] = list.union({ table.remove(pooled) }, list.of(options[key]))
  end
  if #pooled > 0 then
    choice.note(("the chart pools rows that differ in %s"):format(text.names(pooled)))
  end
end

---Keeps as many series as a reader can tell apart. A stack needs all of its parts.
---@param choice moonstat.Choice
local function limit_series(choice)
  local plot = { frame = choice.frame, options = choice.options, model = {} }
  local names = plots.categorise(plot, "by")
  if #names <= MAX_SERIES or choice.options.stacked then return end
  local message = "the chart shows the first %d of %d series; %s gives the others"
  local remedy = choice.options.facet and "--where" or "--where or --facet"
  diagnostics.note(message:format(MAX_SERIES, #names, remedy))
  local kept = table.move(names, 1, MAX_SERIES, 1, {})
  choice.frame = plot.frame:where(col("(by)"):is_in(kept)):drop "(by)"
end

---Makes an axis logarithmic if its values would otherwise crowd at one end.
---@param choice moonstat.Choice
---@param axis "x"|"y"
local function choose_log_scale(choice, axis)
  local options = choice.options
  local column = type(options[axis]) == "string" and choice.frame:column(options[axis])
  if options["log_" .. axis] ~= nil or not (column and columns.is_numeric(column)) then return end
  -- The span of several metrics, each in its own panel, says nothing about any of them.
  if options[axis] == choice.value and list.set(list.of(options.facet)).metric then return end
  local range = stats.describe(column, { "min", "max", "median" })
  local is_wide = range.min and range.min > 0 and range.max >= WIDE_SPAN * range.min
  local starts_at_zero = tonumber((options[axis .. "_limits"] or {})[1] or "") == 0
  options["log_" .. axis] = is_wide and range.median < range.max / 4 and not starts_at_zero or nil
end

---@param options table
---@return string?
local function named_kind(options)
  errors.expect(options.kind, "string|nil", "option 'kind'")
  local kind = SYNONYMS[options.kind] or options.kind
  if kind and not list.set(KINDS)[kind] then errors.misuse(errors.unknown("kind", kind, KINDS)) end
  options.stacked = options.stacked or kind == "stacked" or nil
  return kind == "stacked" and "bars" or kind
end

---@param frame moonstat.Frame
---@param given moonstat.AutoOptions?
---@return string kind, moonstat.Frame, moonstat.ChartOptions
return function(frame, given)
  frames.expect(frame, "what to draw")
  errors.expect(given, "table|nil", "the options")
  if #frame == 0 then errors.misuse "there is nothing to draw: there are no rows" end
  local options = list.merge(given)
  local kind, note = named_kind(options), options.quiet and function() end or diagnostics.note
  options.kind, options.quiet = nil, nil
  if
    kind == "forest" or not (kind or options.y) and frame:has "ratio" and frame:has "candidate"
  then
    return "forest", frame, options
  elseif kind == "timeline" or not kind and options.start then
    return "timeline", ranges_of(frame, options)
  end

  local choice = { frame = frame, options = options, kind = kind, note = note }
  samples.select(choice)
  if NEEDS_SAMPLES[kind] then samples.drop_aggregates(choice) end
  choice.kind = kind or kind_for(choice)
  if NEEDS_SAMPLES[choice.kind] then samples.drop_aggregates(choice) end
  local fill, value_option = table.unpack(FILLERS[choice.kind])
  fill(choice)
  options[value_option] = choice.value
  if not is_by_row(choice) then check_pooling(choice) end
  if not (NEEDS_SAMPLES[choice.kind] or is_by_row(choice)) then
    samples.reduce_runs(choice, samples.named_columns(options))
  end
  limit_series(choice)
  if value_option == "y" and not options.stacked then choose_log_scale(choice, "y") end
  if fill == fill_lines or value_option == "x" then choose_log_scale(choice, "x") end
  return choice.kind, choice.frame, options
end
