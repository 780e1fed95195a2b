-- `moonstat.read` and `moonstat.measurements`: from paths to one frame.
local columns = require "moonstat.columns"
local core = require "moonstat.core"
local diagnostics = require "moonstat.diagnostics"
local evaluate = require "moonstat.expression.evaluate"
local expression = require "moonstat.expression"
local formats = require "moonstat.input.formats"
local frames = require "moonstat.frame"
local list = require "moonstat.list"
local paths = require "moonstat.input.paths"
local problem = require "moonstat.problem"
local sources = require "moonstat.input.source"
local strays = require "moonstat.input.strays"
local tables = require "moonstat.input.tables"
local text = require "moonstat.text"

local read = {}

---@class moonstat.ReadOptions
---@field from string? The format; otherwise it is detected from the content.
---@field table string? The table; "measurements", or the main one by default.
---@field columns string[]? Only these columns, in this order. The others are not even decoded.
---@field optional string[]? With `columns`, more columns to keep if the files have them.
---@field sort string|string[]? Sorts the rows, as `frame:sort` does.
---@field where moonstat.Formula? Only the rows for which this holds.
---@field filter (fun(line: string, number: integer): string?)? Rewrites or drops each line first.
---@field text string|string[]? Columns that keep their spelling, whatever they look like.
---@field keys string|string[]? Columns that keep it where a number would lose it, like 1.10.
---@field numbers string|string[]? Columns that must be numeric; a stray word gets a warning.
---@field metric string|string[]? Only these metrics of the measurements.
---@field param string|string[]? The parameters of a plain table, in place of a guess.
---@field lower string|string[]? Metrics for which lower is better.
---@field higher string|string[]? Metrics for which higher is better.
---@field argument string? The name for a column that tells which argument each row came from.
---@field strict boolean? Makes any warning an error.
---@field quiet boolean? Keeps warnings and notes off standard error; they are still in the frame.
---@field threads integer? How many threads to read on; all cores by default.

local NAMES = "string|table"
-- stylua: ignore
local OPTIONS = {
  from = "string", table = "string", columns = NAMES, optional = NAMES, sort = NAMES, where = "string|table|function",
  filter = "function", text = NAMES, keys = NAMES, numbers = NAMES, metric = NAMES, param = NAMES,
  lower = NAMES, higher = NAMES, argument = "string", strict = "boolean", quiet = "boolean",
  threads = "integer",
}

---One call, with what it has learnt so far.
---@class moonstat.Job
---@field options moonstat.ReadOptions
---@field table string?
---@field conditions (moonstat.Expression|function)[] all must hold
---@field condition_columns string[]
---@field needed string[] the columns that some file must have
---@field wanted string[]? the columns to ask plugins for; nil for all
---@field seen table<string, true> the columns that some file has had
---@field first { source: moonstat.Source, plugin: moonstat.Plugin, names: string[] }?
---@field many boolean the rows need to say which file they are from
---@field settings moonstat.SourceSettings

---@param options moonstat.ReadOptions
---@return moonstat.Job
local function new_job(options)
  local where = options.where and evaluate.compile(options.where)
  local by_row = type(where) == "function"
  local used = where and not by_row and expression.columns(where --[[@as table]]) or {}
  local keys = list.union(list.of(options.keys), list.of(options.param))
  local sorted = list.map(list.of(options.sort), function(key) return (key:gsub("^%-", "")) end)
  local needed = list.union(list.of(options.columns), used, sorted, list.of(options.numbers))
  return {
    options = options,
    table = options.table or options.metric and "measurements" or nil,
    conditions = by_row and { where } or where and expression.conjuncts(where --[[@as table]]) or {},
    condition_columns = used,
    needed = list.union(needed, list.of(options.keys)),
    wanted = options.columns and not by_row and list.union(needed, list.of(options.optional))
      or nil,
    seen = {},
    many = false,
    -- A key that a condition uses stays a number, or comparing it would be an error.
    settings = { text = list.set(list.of(options.text)), keys = list.set(list.without(keys, used)) },
  }
end

---Applies conditions to one file's rows. A column that only other files have is missing here.
---@param job moonstat.Job
---@param frame moonstat.Frame
---@param conditions (moonstat.Expression|function)[]
---@return moonstat.Frame
local function filter_rows(job, frame, conditions)
  for _, name in ipairs(frame:names()) do
    job.seen[name] = true
  end
  local all = conditions[1]
  for index = 2, #conditions do
    all = all & conditions[index]
  end
  if not all then return frame end
  return frames.padded(frame, job.condition_columns):where(all):select(frame:names())
end

---Keeps the user's spelling where a plugin made the column in Lua, as far as that is possible.
---@param job moonstat.Job
---@param frame moonstat.Frame
---@return moonstat.Frame
local function force_text(job, frame)
  for name in pairs(job.settings.text) do
    if frame:has(name) and frame:column(name).type ~= "text" then
      frame = frame:derive { [name] = expression.node("tostring", expression.column(name)) }
    end
  end
  return frame
end

---@param job moonstat.Job
---@param source moonstat.Source
---@param plugin moonstat.Plugin
---@return moonstat.Frame
local function read_table(job, source, plugin)
  local request = { table = job.table ~= "main" and job.table or nil, columns = job.wanted }
  local frame = tables.pick(tables.offer(source, plugin, plugin.read(source, request)), job.table)
  return strays.settle(source, force_text(job, frame), list.of(job.options.numbers))
end

---Whether a condition is about the table beneath the measurements, such as `Lvl == 0`.
---@param condition moonstat.Expression|function
---@param frame moonstat.Frame
---@return boolean
local function is_about_table(condition, frame)
  if type(condition) == "function" then return false end
  local used = expression.columns(condition)
  return #list.without(used, frames.MEASUREMENT_COLUMNS) > 0
    and #list.without(used, frame:names()) == 0
end

---@param job moonstat.Job
---@param source moonstat.Source
---@param plugin moonstat.Plugin
---@return moonstat.Frame measurements
---@return table conditions those still to be applied
local function read_measurements(job, source, plugin)
  local measurements = require "moonstat.measurements"
  local mapping = plugin.measurements or {}
  local request = {
    measurements = true,
    table = mapping.table,
    columns = mapping.columns and list.union(mapping.columns, job.condition_columns),
  }
  local offer = tables.offer(source, plugin, plugin.read(source, request))
  local given = offer.entries.measurements ~= nil
  local frame = force_text(job, tables.pick(offer, given and "measurements" or mapping.table))
  local early = list.filter(
    job.conditions,
    function(condition) return is_about_table(condition, frame) end
  )
  frame = filter_rows(job, frame, early)
  if mapping.map and not given then
    local mapped =
      tables.check_frame(source, plugin, mapping.map(frame, source), "the measurements")
    frame = mapped:with_meta(list.merge(frame.meta, mapped.meta))
  elseif not given then
    frame =
      require "moonstat.convention"(source, frame, job.options.param and list.of(job.options.param))
  end
  return measurements.normalise(source, frame), list.without(job.conditions, early)
end

---@param job moonstat.Job
---@param input moonstat.Input
---@param source moonstat.Source
---@param frame moonstat.Frame
---@return moonstat.Frame
local function label_rows(job, input, source, frame)
  local labels, names = {}, {}
  local function add(name, value)
    names[#names + 1], labels[name] = name, columns.constant(value, #frame)
  end
  if job.options.argument then add(job.options.argument, core.as_utf8(input.argument)) end
  local asked = list.set(list.union(job.wanted, job.needed)).file
  if
    job.table ~= "measurements" and (asked and not frame:has "file" or job.many and not job.wanted)
  then
    add(frame:has "file" and "input_file" or "file", core.as_utf8(source.path))
  end
  return frames.with(frame, labels, names):select(list.union(names, frame:names()))
end

---@param job moonstat.Job
---@param input moonstat.Input
---@param source moonstat.Source
---@return moonstat.Frame? # nil for a file in a folder that no plugin knows
local function read_file(job, input, source)
  local _ <close> = problem.while_reading(source.path)
  local plugin = job.options.from and formats.named(job.options.from)
  if not source.head:find "%S" and #source.head < 4096 then
    if #source.log.warnings == 0 then source:note "the file is empty: nothing was recorded" end
    return frames.new({}, {}, 0)
  end
  plugin = plugin or formats.detect(source)
  if not plugin and input.found then return nil end
  if not plugin then formats.fail_unknown(source) end
  ---@cast plugin moonstat.Plugin
  local frame, conditions
  if job.table == "measurements" then
    frame, conditions = read_measurements(job, source, plugin)
  else
    frame, conditions = read_table(job, source, plugin), job.conditions
  end
  job.first = job.first or { source = source, plugin = plugin, names = frame:names() }
  return filter_rows(job, label_rows(job, input, source, frame), conditions)
end

---All the columns of the first file, though only some were read: those of its head are enough.
---@param job moonstat.Job
---@return string[]
local function available_columns(job)
  local first = assert(job.first)
  if not job.wanted or job.table == "measurements" then return first.names end
  local everything = list.merge(job, { options = {} })
  everything.wanted = nil
  local sampled, frame = pcall(read_table, everything, sources.sample(first.source), first.plugin)
  if not sampled or #frame:names() == 0 then
    sampled, frame = pcall(read_table, everything, first.source, first.plugin)
  end
  return list.union(sampled and frame:names() or nil, first.names)
end

---Raises if a column was asked for that no file has.
---@param job moonstat.Job
local function check_columns(job)
  if not job.first then return end
  local reads_all = not job.wanted and job.table ~= "measurements"
  for _, name in ipairs(list.union(job.needed, reads_all and list.of(job.options.text) or nil)) do
    if not job.seen[name] then
      local available = available_columns(job)
      if #available > 0 then
        problem.input(job.first.source.path, nil, problem.unknown("column", name, available))
      end
    end
  end
end

---@param job moonstat.Job
---@param input moonstat.Input
---@return moonstat.Source
local function open(job, input)
  local source = sources.open(input.path, job.settings)
  return job.options.filter and sources.filtered(source, job.options.filter) or source
end

---Where a column is text in one file and numbers in another, reads that one again as text, so that
---`1.10` does not become `1.1`. A pipe cannot be read again.
---@param job moonstat.Job
---@param parts moonstat.Frame[]
---@param inputs moonstat.Input[] of the parts
local function reconcile(job, parts, inputs)
  local textual, settings = {}, job.settings
  for _, part in ipairs(#parts > 1 and parts or {}) do
    for _, name in ipairs(part:names()) do
      textual[name] = textual[name] or part:column(name).type == "text" or nil
    end
  end
  for index, part in ipairs(next(textual) and parts or {}) do
    local clashing = list.filter(part:names(), function(name)
      local kind = part:column(name).type
      return textual[name] and kind ~= "text" and kind ~= "empty"
    end)
    if #clashing > 0 and inputs[index].regular then
      job.settings = list.merge(settings, { text = list.merge(settings.text, list.set(clashing)) })
      parts[index] = read_file(job, inputs[index], open(job, inputs[index]))
      job.settings = settings
    end
  end
end

---@param job moonstat.Job
---@param inputs moonstat.Input[]
---@param log { warnings: moonstat.Warning[], notes: moonstat.Warning[] }
---@return moonstat.Frame[]
local function read_files(job, inputs, log)
  local progress <close> = diagnostics.progress()
  job.settings.progress = progress.update
  local parts, taken, unknown, readable = {}, {}, {}, {}
  for index, input in ipairs(inputs) do
    local source = open(job, input)
    local part = read_file(job, input, source)
    parts[#parts + 1] = part
    table.insert(part and taken or unknown, part and input or input.path)
    readable[input.argument] = readable[input.argument] or part ~= nil
    for kind, entries in pairs(log) do
      table.move(source.log[kind], 1, #source.log[kind], #entries + 1, entries)
    end
    if progress.update then progress.update(text.count(#inputs, "file"), index, #inputs) end
  end
  for _, input in ipairs(inputs) do
    if not readable[input.argument] then
      problem.input(
        input.argument,
        nil,
        "no file in the folder is of a known format",
        "'moonstat formats' lists them"
      )
    end
  end
  if #unknown > 0 then
    local message = "passed over %s of no known format: %s"
    table.insert(
      log.notes,
      { message = message:format(text.count(#unknown, "file"), text.names(unknown, 3)) }
    )
  end
  reconcile(job, parts, taken)
  return parts
end

---@param count integer?
---@return table # closing it restores the count
local function use_threads(count)
  if count and count < 1 then problem.misuse "the number of threads should be at least 1" end
  local before = core.threads()
  core.threads(count and math.min(count, 1024))
  return setmetatable({}, { __close = function() core.threads(count and before) end })
end

---@param options any read options, or a parsed command line
---@return moonstat.ReadOptions
local function checked(options)
  local is_command_line = type(options) == "table" and type(options.with) == "function"
  return problem.check_options(is_command_line and options:with {} or options, OPTIONS)
end

---Reads files, folders or globs into one frame. With several files, a `file` column tells them
---apart. Warnings go to standard error, and stay in the frame.
---@param arguments string|string[] "-" is standard input
---@param options (moonstat.ReadOptions|moonstat.Options)?
---@return moonstat.Frame
function read.read(arguments, options)
  options = checked(options)
  local _ <close> = use_threads(options.threads)
  local job, inputs = new_job(options), paths.expand(arguments)
  job.many = #inputs > 1 or not inputs[1].named
  if options.metric and job.table ~= "measurements" then
    problem.misuse(
      "a metric picks among measurements, not among a table's rows",
      "use --where for those"
    )
  end
  local log = { warnings = {}, notes = {} }
  local frame = frames.concat(read_files(job, inputs, log))
  if job.table == "measurements" then
    frame = require("moonstat.measurements").finish(frame, options)
  end
  frame = filter_rows(job, frame, {})
  check_columns(job)
  frame = frames.padded(frame, job.needed)
  if options.sort then frame = frame:sort(options.sort) end
  if options.columns then
    local present = list.filter(
      list.of(options.optional),
      function(name) return frame:has(name) end
    )
    local kept = list.union({ options.argument }, list.of(options.columns), present)
    frame = frames.padded(frame, kept):select(kept)
  end
  local first = log.warnings[1]
  if options.strict and first then
    problem.input(first.file, first.line, (first.message:gsub("^skipped: ", "")))
  end
  if not options.quiet then diagnostics.report(log.warnings, log.notes) end
  frame.meta.first_words = nil
  frame.warnings, frame.notes = log.warnings, log.notes
  return frame
end

---Reads files as measurements: the one shape that every format maps to.
---@param arguments string|string[]
---@param options (moonstat.ReadOptions|moonstat.Options)?
---@return moonstat.Frame
function read.measurements(arguments, options)
  return read.read(arguments, list.merge(checked(options), { table = "measurements" }))
end

return read
