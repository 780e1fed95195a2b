-- `moonstat.read` and `moonstat.measurements`: from paths to one frame.
local Query = require "moonstat.input.query"
local batches = require "moonstat.input.batches"
local context = require "moonstat.input.context"
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local formats = require "moonstat.input.formats"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local paths = require "moonstat.input.paths"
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
---@field missing string|string[]? More spellings of a missing cell, such as "timeout" or "-1".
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
  separator = "string", decimal = "string", missing = NAMES, archived = "boolean",
}

read.reading = context.attachment

---Reports a folder's files of no known format. One with the same extension as the results, or an
---empty one, is more likely a corrupt result, and a gate must know of it.
---@param inputs moonstat.Input[]
---@param notes moonstat.Warning[] to add to
---@return moonstat.Warning[] corrupt
local function check_skipped(inputs, notes)
  local skipped = list.filter(inputs, function(input) return not input.plugin end)
  local readable, extensions, unknown, corrupt = {}, {}, {}, {}
  local function extension_of(input) return input.name:match "%.[^./]*$" or "" end
  for _, input in ipairs(skipped[1] and inputs or {}) do
    readable[input.argument] = readable[input.argument] or input.plugin or input.is_blank
    if input.plugin then extensions[extension_of(input)] = true end
  end
  for _, input in ipairs(skipped) do
    if not readable[input.argument] then
      local message = "no file in the folder is of a known format"
      errors.input(input.argument, nil, message, formats.unknown_hint())
    end
    if not input.is_blank then unknown[#unknown + 1] = input.name end
    if not input.warnings and extensions[extension_of(input)] then
      corrupt[#corrupt + 1] = { message = input.name .. " is named like a result, but holds none" }
    end
  end
  if unknown[1] then
    local count, names = text.count(#unknown, "file"), text.names(unknown, 3)
    notes[#notes + 1] = { message = ("skipped %s of no known format: %s"):format(count, names) }
  end
  return corrupt
end

---Reports the files that gave no measurement and no reason. In a folder of results, some only
---describe the others.
---@param parts moonstat.Part[]
local function note_empty(parts)
  local has_rows = {}
  for _, part in ipairs(parts) do
    for _, input in ipairs(#part.frame > 0 and part.inputs or {}) do
      has_rows[input.argument] = true
    end
  end
  for _, part in ipairs(parts) do
    for _, input in ipairs(#part.frame == 0 and part.inputs or {}) do
      if not (has_rows[input.argument] or input.warnings or input.notes) then
        local message = ("read as %s, it holds no measurements"):format(input.plugin.name)
        input.notes = { { file = input.name, message = message } }
      end
    end
  end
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
  local parts = batches.read(query, inputs)
  if query.table == "measurements" and not options.where then note_empty(parts) end
  local warnings, notes, files = {}, {}, {}
  for _, input in ipairs(inputs) do
    list.extend(warnings, input.warnings)
    list.extend(notes, input.notes)
    files[#files + 1] = input.plugin
      and { file = input.name, argument = input.argument, format = input.plugin.name }
  end
  local corrupt = check_skipped(inputs, notes)
  local frame = query:finish(batches.stack(query, parts)):with_meta { inputs = files }
  frame = context.attach(frame, {
    arguments = list.union(list.map(inputs, function(input) return input.argument end)),
    argument_column = options.argument,
    corrupt = corrupt,
  }, query.guesses, options)
  diagnostics.report(warnings, notes, options)
  return frames.with_log(frame, warnings, notes)
end

---Reads files as measurements: the one shape that every format maps to.
---@param arguments string|string[]
---@param options (moonstat.ReadOptions|moonstat.Options)?
---@return moonstat.Frame
function read.measurements(arguments, options)
  return read.read(arguments, list.merge(read.check_options(options), { table = "measurements" }))
end

return read
