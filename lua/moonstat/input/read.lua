-- `moonstat.read` and `moonstat.measurements`: from paths to one frame.
local Job = require "moonstat.input.job"
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local formats = require "moonstat.input.formats"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local many_sources = require "moonstat.input.many"
local paths = require "moonstat.input.paths"
local preamble = require "moonstat.input.preamble"
local sources = require "moonstat.input.readers"
local text = require "moonstat.util.text"

local read = {}

---@class moonstat.ReadOptions
---@field from string? The format; otherwise it is detected from the content.
---@field table string? The table; "measurements", or the main one by default.
---@field columns string[]? Only these columns, in this order. The others are not even decoded.
---@field optional string[]? With `columns`, more columns to keep if the files have them.
---@field sort string|string[]? Sorts the rows, as `frame:sort` does.
---@field where moonstat.Formula? Only the rows for which this holds.
---@field filter (fun(line: string, number: integer): string?)? Rewrites or drops each line first.
---@field separator string? Between the cells of a table, in place of a guess.
---@field decimal "."|","? The decimal mark of a table, in place of a guess.
---@field text string|string[]? Columns that keep their spelling, whatever they look like.
---@field keys string|string[]? Columns that keep it where a number would lose it, like 1.10.
---@field numbers string|string[]? Columns that must be numeric; a stray word gets a warning.
---@field metric string|string[]? Only these metrics of the measurements.
---@field param string|string[]? The parameters of a plain table, in place of a guess.
---@field file_params string? Parameters from the end of each path: `"{mode}/t{threads}.csv"`.
---@field lower string|string[]? Metrics for which lower is better.
---@field higher string|string[]? Metrics for which higher is better.
---@field argument string? The name for a column that tells which argument each row came from.
---@field strict boolean? Makes any warning an error.
---@field quiet boolean? Keeps warnings and notes off standard error; they are still in the frame.
---@field threads integer? How many threads to read on; all cores by default.

local NAMES = "string|table"
-- stylua: ignore
local OPTIONS = {
  from = "string", table = "string", columns = NAMES, optional = NAMES, sort = NAMES,
  where = "string|table|function", filter = "function", text = NAMES, keys = NAMES,
  numbers = NAMES, metric = NAMES, param = NAMES, file_params = "string", lower = NAMES,
  higher = NAMES, argument = "string", strict = "boolean", quiet = "boolean", threads = "integer",
  separator = "string", decimal = "string",
}

---What a gate, and a comparison of the arguments, need to know of a read.
---@class moonstat.ReadContext
---@field arguments string[] their labels, also of those that gave no row
---@field argument_column string? the column that tells each row's argument
---@field corrupt moonstat.Warning[] files that are named like results, but hold none

---@type moonstat.Attachment<moonstat.ReadContext>
read.reading = frames.attachment()

---The state of a pass over the inputs.
---@class moonstat.Pass
---@field job moonstat.Job
---@field log { warnings: moonstat.Warning[], notes: moonstat.Warning[] }
---@field taken table[] the files that were read
---@field parts moonstat.Frame[]
---@field again (fun(): moonstat.Unit|false)[] by part; false where a pipe cannot be read again
---@field waiting { plugin: moonstat.Plugin, inputs: moonstat.Input[], names: table }? a batch

---@param pass moonstat.Pass
---@param source moonstat.Source
local function keep_log(pass, source)
  list.extend(pass.log.warnings, source.log.warnings)
  list.extend(pass.log.notes, source.log.notes)
end

---@param job moonstat.Job
---@param input moonstat.Input
---@return moonstat.Source
local function open(job, input)
  local source = sources.open(input.path, job.settings, job.options.filter)
  return input.preamble and sources.below(source, input.preamble) or source
end

---The plugin for a file, and the part of the file that it is for.
---@param input moonstat.Input
---@param source moonstat.Source
---@return moonstat.Plugin?, moonstat.Source
local function detect(input, source)
  local plugin = formats.detect(source)
  if plugin and plugin.name ~= "csv" then return plugin, source end
  input.preamble = preamble.above_table(source, source.head)
    or not plugin and not input.found and preamble.above_results(source)
    or nil
  if not input.preamble then return plugin, source end
  source = sources.below(source, input.preamble)
  return formats.detect(source), source
end

---@param job moonstat.Job
---@param plugin moonstat.Plugin
---@param inputs moonstat.Input[]
---@param source moonstat.Source? the one input, if it is open already
---@return moonstat.Unit
local function unit_of(job, plugin, inputs, source)
  local function opened(input)
    local own = source or open(job, input)
    sources.keep_timestamps(own, plugin.timestamps)
    return own
  end
  if #inputs == 1 and plugin.read then
    return { plugin = plugin, inputs = inputs, source = opened(inputs[1]) }
  end
  local many = many_sources.new(inputs, job.settings, opened, not job.options.filter)
  return { plugin = plugin, inputs = inputs, source = many.collective, many = many }
end

---@param pass moonstat.Pass
---@param plugin moonstat.Plugin
---@param inputs moonstat.Input[]
---@param source moonstat.Source?
local function read_unit(pass, plugin, inputs, source)
  local unit = unit_of(pass.job, plugin, inputs, source)
  table.insert(pass.parts, pass.job:read(unit))
  table.insert(
    pass.again,
    function() return inputs[1].regular and unit_of(pass.job, plugin, inputs) end
  )
  for _, opened in ipairs(unit.many and unit.many:opened() or {}) do
    keep_log(pass, opened)
  end
  keep_log(pass, unit.source)
end

---@param pass moonstat.Pass
local function read_waiting(pass)
  local waiting = pass.waiting
  pass.waiting = nil
  if waiting then read_unit(pass, waiting.plugin, waiting.inputs) end
end

---Reads a file, or keeps it waiting for others that its plugin can read at the same time.
---@param pass moonstat.Pass
---@param input moonstat.Input
---@return boolean known false for a file in a folder that no plugin knows
local function take_input(pass, input)
  local options = pass.job.options
  local plugin = options.from and formats.named(options.from)
  local can_wait = input.regular and not options.filter
  local source = not (plugin and plugin.read_many and can_wait) and open(pass.job, input) or nil
  if source and sources.is_blank(source) then
    keep_log(pass, source)
    return true
  end
  if source and not plugin then
    plugin, source = detect(input, source)
  end
  if not plugin and input.found then return false end
  if not plugin then
    formats.fail_unknown(source --[[@as moonstat.Source]])
  end
  ---@cast plugin moonstat.Plugin
  table.insert(pass.taken, { file = input.name, argument = input.argument, format = plugin.name })
  if options.file_params and not input.parameters then
    local message = ("the path does not end like '%s'"):format(options.file_params)
    errors.input(input.name, nil, message, "every file must fit; a quoted glob picks those that do")
  end
  -- A batch tells its files apart by name, so one that comes again starts another.
  local waiting = pass.waiting
  if waiting and (waiting.plugin ~= plugin or not can_wait or waiting.names[input.name]) then
    read_waiting(pass)
  end
  if plugin.read_many and can_wait then
    pass.waiting = pass.waiting or { plugin = plugin, inputs = {}, names = {} }
    pass.waiting.names[input.name] = true
    table.insert(pass.waiting.inputs, input)
  else
    read_unit(pass, plugin, { input }, source)
  end
  return true
end

---Where a column is text in one file and numbers in another, reads that one again as text, so that
---`1.10` does not become `1.1`, nor `none` missing.
---@param pass moonstat.Pass
local function reconcile(pass)
  local job, textual = pass.job, {}
  for _, part in ipairs(#pass.parts > 1 and pass.parts or {}) do
    for _, name in ipairs(part:names()) do
      textual[name] = textual[name] or part:column(name).type == "text" or nil
    end
  end
  local settings, standard = job.settings, list.set(frames.MEASUREMENT_COLUMNS)
  for index, part in ipairs(next(textual) and pass.parts or {}) do
    local clashing = list.filter(part:names(), function(name)
      local kind = part:column(name).type
      return textual[name] and kind ~= "text" and not (kind == "empty" and standard[name])
    end)
    job.settings = list.merge(settings, { text = list.merge(settings.text, list.set(clashing)) })
    local unit = #clashing > 0 and pass.again[index]()
    if unit then pass.parts[index] = job:read(unit) end
  end
  job.settings = settings
end

---@param pass moonstat.Pass
---@param inputs moonstat.Input[]
local function read_inputs(pass, inputs)
  local progress <close> = diagnostics.progress()
  pass.job.settings.progress = progress.update
  local unknown, readable, label = {}, {}, text.count(#inputs, "file")
  for index, input in ipairs(inputs) do
    local known = take_input(pass, input)
    unknown[#unknown + 1] = not known and input.name or nil
    readable[input.argument] = readable[input.argument] or known
    if progress.update and #inputs > 1 then progress.update(label, index, #inputs) end
  end
  read_waiting(pass)
  for _, input in ipairs(inputs) do
    if not readable[input.argument] then
      local message = "no file in the folder is of a known format"
      errors.input(input.argument, nil, message, formats.advice())
    end
  end
  if #unknown > 0 then
    local message = "passed over %s of no known format: %s"
    table.insert(
      pass.log.notes,
      { message = message:format(text.count(#unknown, "file"), text.names(unknown, 3)) }
    )
  end
  reconcile(pass)
end

---Empty files, and a folder's files of no known format, are passed over. But one that ends like
---the results is more likely a result that was ruined, and a gate must know of it.
---@param pass moonstat.Pass
---@param inputs moonstat.Input[]
---@return moonstat.Warning[]
local function find_ruined(pass, inputs)
  local function ending_of(name) return name:match "%.[^./]*$" or "" end
  local seen, endings, ruined = {}, {}, {}
  for _, input in ipairs(pass.taken) do
    seen[input.file], endings[ending_of(input.file)] = true, true
  end
  for _, warning in ipairs(pass.log.warnings) do
    seen[warning.file or ""] = true
  end
  for _, input in ipairs(inputs) do
    if not seen[input.name] and endings[ending_of(input.name)] then
      ruined[#ruined + 1] = { message = input.name .. " is named like a result, but holds none" }
    end
  end
  return ruined
end

---@param count integer?
---@return table # closing it restores the count
local function use_threads(count)
  if count and count < 1 then errors.misuse "the number of threads should be at least 1" end
  local before = core.threads()
  core.threads(count and math.min(count, 1024))
  return setmetatable({}, { __close = function() core.threads(count and before) end })
end

---@param options any read options, or a parsed command line
---@return moonstat.ReadOptions
function read.check_options(options)
  local is_command_line = type(options) == "table" and type(options.with) == "function"
  options = errors.check_options(is_command_line and options:with {} or options, OPTIONS)
  if options.decimal and not options.decimal:find "^[.,]$" then
    errors.misuse(("the decimal mark should be '.' or ',', not '%s'"):format(options.decimal))
  end
  if options.metric and (options.table or "measurements") ~= "measurements" then
    errors.misuse(
      "a metric picks among measurements, not among a table's rows",
      "use --where for those"
    )
  end
  return options
end

---Reads files, folders or globs into one frame. With several files, a `file` column tells them
---apart. Warnings go to standard error, and stay in the frame.
---@param arguments string|string[] "-" is standard input
---@param options (moonstat.ReadOptions|moonstat.Options)?
---@return moonstat.Frame
function read.read(arguments, options)
  options = read.check_options(options)
  local _ <close> = use_threads(options.threads)
  local inputs = paths.expand(arguments)
  if options.file_params then paths.apply_template(options.file_params, inputs) end
  local job = Job.new(options, #inputs > 1 or not inputs[1].named)
  local log = { warnings = {}, notes = {} }
  local pass = { job = job, log = log, parts = {}, again = {}, taken = {} }
  read_inputs(pass, inputs)
  local frame = read.reading.put(job:finish(pass.parts):with_meta { inputs = pass.taken }, {
    arguments = list.union(list.map(inputs, function(input) return input.argument end)),
    argument_column = options.argument,
    corrupt = find_ruined(pass, inputs),
  })
  diagnostics.report(log.warnings, log.notes, options)
  return frames.with_log(frame, log.warnings, log.notes)
end

---Reads files as measurements: the one shape that every format maps to.
---@param arguments string|string[]
---@param options (moonstat.ReadOptions|moonstat.Options)?
---@return moonstat.Frame
function read.measurements(arguments, options)
  return read.read(arguments, list.merge(read.check_options(options), { table = "measurements" }))
end

return read
