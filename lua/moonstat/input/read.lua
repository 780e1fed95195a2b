-- `moonstat.read` and `moonstat.measurements`: from paths to one frame.
local Query = require "moonstat.input.query"
local context = require "moonstat.input.context"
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
---@field separator string? The field separator of a table; detected by default.
---@field decimal "."|","? The decimal mark of a table; detected by default.
---@field text string|string[]? Columns to read as text, whatever they look like.
---@field keys string|string[]? Columns to read as text if numbers would alter them, as with 1.10.
---@field numbers string|string[]? Columns that must be numeric; a non-numeric cell gets a warning.
---@field metric string|string[]? Only these metrics of the measurements.
---@field param string|string[]? The parameters of a plain table; guessed by default.
---@field file_params string? Parameters from the end of each path: `"{mode}/t{threads}.csv"`.
---@field lower string|string[]? Metrics for which lower is better.
---@field higher string|string[]? Metrics for which higher is better.
---@field argument string? The name for a column that says which argument each row came from.
---@field archived boolean? Of a store, all its history in order; `store.snapshot` names the points.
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
  separator = "string", decimal = "string", archived = "boolean",
}

read.reading = context.attachment

---The state of a pass over the inputs.
---@class moonstat.ReadState
---@field query moonstat.Query
---@field log { warnings: moonstat.Warning[], notes: moonstat.Warning[] }
---@field files table[] those that were read
---@field parts moonstat.Frame[]
---@field reopen (fun(): moonstat.FileBatch|false)[] by part; false for a pipe
---@field pending { plugin: moonstat.Plugin, inputs: moonstat.Input[], names: table }?

---@param state moonstat.ReadState
---@param source moonstat.Source
local function merge_log(state, source)
  list.extend(state.log.warnings, source.log.warnings)
  list.extend(state.log.notes, source.log.notes)
end

---@param query moonstat.Query
---@param input moonstat.Input
---@return moonstat.Source
local function open(query, input)
  local source = sources.open(input.path, query.settings, query.options.filter)
  return input.preamble and sources.skip_lines(source, input.preamble) or source
end

---The plugin for a file, and the part of the file that it is for.
---@param input moonstat.Input
---@param source moonstat.Source
---@return moonstat.Plugin?, moonstat.Source
local function detect(input, source)
  local plugin = formats.detect(source)
  if plugin and plugin.name ~= "csv" then return plugin, source end
  input.preamble = preamble.above_table(source, source.head)
    or not plugin and not input.in_folder and preamble.above_results(source)
    or nil
  if not input.preamble then return plugin, source end
  source = sources.skip_lines(source, input.preamble)
  return formats.detect(source), source
end

---@param query moonstat.Query
---@param plugin moonstat.Plugin
---@param inputs moonstat.Input[]
---@param source moonstat.Source? the one input, if it is open already
---@return moonstat.FileBatch
local function new_batch(query, plugin, inputs, source)
  local function opened(input)
    local own = source or open(query, input)
    sources.keep_timestamps(own, plugin.timestamps)
    return own
  end
  if #inputs == 1 and plugin.read then
    return { plugin = plugin, inputs = inputs, source = opened(inputs[1]) }
  end
  local many = many_sources.new(inputs, query.settings, opened, not query.options.filter)
  return { plugin = plugin, inputs = inputs, source = many.collective, many = many }
end

---@param state moonstat.ReadState
---@param plugin moonstat.Plugin
---@param inputs moonstat.Input[]
---@param source moonstat.Source?
local function read_batch(state, plugin, inputs, source)
  local batch = new_batch(state.query, plugin, inputs, source)
  table.insert(state.parts, state.query:read(batch))
  table.insert(
    state.reopen,
    function() return inputs[1].regular and new_batch(state.query, plugin, inputs) end
  )
  if batch.many then
    for _, opened in ipairs(batch.many:opened()) do
      merge_log(state, opened)
    end
  end
  merge_log(state, batch.source)
end

---@param state moonstat.ReadState
local function read_pending(state)
  local pending = state.pending
  state.pending = nil
  if pending then read_batch(state, pending.plugin, pending.inputs) end
end

---Reads a file, or queues it with others that its plugin can read in one batch.
---@param state moonstat.ReadState
---@param input moonstat.Input
---@return boolean known false for a file in a folder that no plugin detects
local function add_input(state, input)
  local options = state.query.options
  local plugin = options.from and formats.named(options.from)
  local can_batch = input.regular and not options.filter
  local source = not (plugin and plugin.read_many and can_batch) and open(state.query, input) or nil
  if source and sources.is_blank(source) then
    merge_log(state, source)
    return true
  end
  if source and not plugin then
    plugin, source = detect(input, source)
  end
  if not plugin then
    ---@cast source moonstat.Source
    sources.find_crashes(source)
    if not input.in_folder then formats.fail_unknown(source) end
    list.extend(state.log.warnings, source.log.warnings)
    return false
  end
  ---@cast plugin moonstat.Plugin
  table.insert(state.files, { file = input.name, argument = input.argument, format = plugin.name })
  if options.file_params and not input.parameters then
    local message = ("the end of the path does not match '%s'"):format(options.file_params)
    errors.input(
      input.name,
      nil,
      message,
      "every file must match; use a quoted glob to select those that do"
    )
  end
  -- A batch identifies its files by name, so a repeated name starts a new batch.
  local pending = state.pending
  if pending and (pending.plugin ~= plugin or not can_batch or pending.names[input.name]) then
    read_pending(state)
  end
  if plugin.read_many and can_batch then
    state.pending = state.pending or { plugin = plugin, inputs = {}, names = {} }
    state.pending.names[input.name] = true
    table.insert(state.pending.inputs, input)
  else
    read_batch(state, plugin, { input }, source)
  end
  return true
end

---Where a column is text in one file and numbers in another, reads that one again as text, so that
---`1.10` does not become `1.1`, nor `none` missing.
---@param state moonstat.ReadState
local function reconcile_types(state)
  if #state.parts < 2 then return end
  local query, textual = state.query, {}
  for _, part in ipairs(state.parts) do
    for _, name in ipairs(part:names()) do
      if part:column(name).type == "text" then textual[name] = true end
    end
  end
  if not next(textual) then return end
  local settings, standard = query.settings, list.set(frames.MEASUREMENT_COLUMNS)
  for index, part in ipairs(state.parts) do
    local conflicting = list.filter(part:names(), function(name)
      local kind = part:column(name).type
      return textual[name] and kind ~= "text" and not (kind == "empty" and standard[name])
    end)
    query.settings =
      list.merge(settings, { text = list.merge(settings.text, list.set(conflicting)) })
    local batch = #conflicting > 0 and state.reopen[index]()
    if batch then state.parts[index] = query:read(batch) end
  end
  query.settings = settings
end

---@param state moonstat.ReadState
---@param inputs moonstat.Input[]
local function read_inputs(state, inputs)
  local progress <close> = diagnostics.progress()
  state.query.settings.progress = progress.update
  local unknown, readable, label = {}, {}, text.count(#inputs, "file")
  for index, input in ipairs(inputs) do
    local known = add_input(state, input)
    if not known then unknown[#unknown + 1] = input.name end
    readable[input.argument] = readable[input.argument] or known
    if progress.update and #inputs > 1 then progress.update(label, index, #inputs) end
  end
  read_pending(state)
  for _, input in ipairs(inputs) do
    if not readable[input.argument] then
      local message = "no file in the folder is of a known format"
      errors.input(input.argument, nil, message, formats.unknown_hint())
    end
  end
  if #unknown > 0 then
    local message = "skipped %s of no known format: %s"
    table.insert(
      state.log.notes,
      { message = message:format(text.count(#unknown, "file"), text.names(unknown, 3)) }
    )
  end
  reconcile_types(state)
end

---Empty files, and a folder's files of no known format, are skipped. But one with the same
---extension as the results is more likely a corrupt result, and a gate must know of it.
---@param state moonstat.ReadState
---@param inputs moonstat.Input[]
---@return moonstat.Warning[]
local function find_corrupt(state, inputs)
  local function extension_of(name) return name:match "%.[^./]*$" or "" end
  local seen, extensions, corrupt = {}, {}, {}
  for _, input in ipairs(state.files) do
    seen[input.file], extensions[extension_of(input.file)] = true, true
  end
  for _, warning in ipairs(state.log.warnings) do
    seen[warning.file or ""] = true
  end
  for _, input in ipairs(inputs) do
    if not seen[input.name] and extensions[extension_of(input.name)] then
      corrupt[#corrupt + 1] = { message = input.name .. " is named like a result, but holds none" }
    end
  end
  return corrupt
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
    errors.misuse("a metric selects measurements, not the rows of a table", "use --where for those")
  end
  return options
end

---Reads files, folders or globs into one frame. With several files, a `file` column says which
---each row is from. Warnings go to standard error, and stay in the frame.
---@param arguments string|string[] "-" is standard input
---@param options (moonstat.ReadOptions|moonstat.Options)?
---@return moonstat.Frame
function read.read(arguments, options)
  options = read.check_options(options)
  local _ <close> = use_threads(options.threads)
  local inputs = paths.expand(arguments)
  if options.file_params then paths.apply_template(options.file_params, inputs) end
  local query = Query.new(options, #inputs > 1 or not inputs[1].named)
  local log = { warnings = {}, notes = {} }
  local state = { query = query, log = log, parts = {}, reopen = {}, files = {} }
  read_inputs(state, inputs)
  local frame = context.attach(query:finish(state.parts):with_meta { inputs = state.files }, {
    arguments = list.union(list.map(inputs, function(input) return input.argument end)),
    argument_column = options.argument,
    corrupt = find_corrupt(state, inputs),
  }, query.guesses, options)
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
