-- A script's command line, and what its common flags do: to reading, and to writing the result.
local arguments = require "moonstat.cli.arguments"
local core = require "moonstat.core"
local destination = require "moonstat.util.destination"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local flags = require "moonstat.cli.flags"
local formats = require "moonstat.input.formats"
local forms = require "moonstat.render.forms"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"

local command = {}

---A parsed command line, by flag name with `_` for `-`. It can be passed as the options of
---`moonstat.read`, which then follows the common flags.
---@class moonstat.Options
---@field files string[] The arguments.
---@field package reading moonstat.ReadOptions
---@field package writing moonstat.WriteOptions
---@field [string] any
local Options = {}

local metatable = { __index = Options }

-- The result that was last written; and the options of a gate whose comment is still to be written.
local written, comment_due

---Options for `moonstat.read`: those that the common flags ask for, and these.
---@param more moonstat.ReadOptions
---@return moonstat.ReadOptions
function Options:with(more) return list.merge(self.reading, more) end

---The format that the result will be written in; "table" is the human-readable one.
---@return moonstat.Form
function Options:form() return forms.for_path(self.output, self.to) end

---While set, `options` passes it the definition and does not return; this is how help is collected.
---@type fun(definition: moonstat.Command)?
command.inspector = nil

---What may be paths on the command line, other than the output's.
---@param options moonstat.Options
---@param parts table<moonstat.Flag, moonstat.FlagParts>
---@return string[]
local function paths_named(options, parts)
  local words, paths = list.union(options.files), {}
  for _, own in pairs(parts) do
    local takes_path = own.value and (own.value:find "FILE" or own.value:find "PATH")
    if takes_path and own.key ~= "output" then list.extend(words, list.of(options[own.key])) end
  end
  for _, word in ipairs(list.map(words, tostring)) do
    list.extend(paths, { word, word:match "=(.*)" }) -- LABEL=PATH
  end
  return paths
end

---Acts on the common flags that apply to the whole run, and checks the output before any work.
---@param options moonstat.Options
local function apply_common(options)
  local reading = options.reading
  if reading.threads == 0 then arguments.fail "--threads takes at least 1" end
  diagnostics.strict = reading.strict or false
  core.threads(reading.threads and math.min(reading.threads, 1024))
  for _, path in ipairs(options.plugin or {}) do
    formats.register(path)
  end
  local conditions = reading.where --[[@as string[]?]]
  if conditions then
    local joined = "(" .. table.concat(conditions, ") and (") .. ")"
    reading.where = #conditions == 1 and conditions[1] or joined
    options.where = reading.where
  end
  forms.check(options:form(), options.writing)
end

---Parses the script's command line: the common flags, and the script's own.
---@param definition moonstat.Command?
---@param words string[]? the script's arguments by default
---@return moonstat.Options
function command.options(definition, words)
  definition = definition or {}
  errors.expect(definition, "table", "the command's definition")
  for key in pairs(definition) do
    if type(key) == "string" then
      errors.check_options({ [key] = definition[key] }, {
        description = "string",
        files = "string",
        examples = "table",
        common = "boolean",
        gate = "boolean",
        without = "table",
        form = "string",
      }, "key")
    end
  end
  if command.inspector then command.inspector(definition) end
  local values, parts = arguments.parse(definition, words or arg or {})
  local options = setmetatable(list.merge({ reading = {}, writing = {} }, values), metatable)
  local is_input, is_output = list.set(flags.INPUT), list.set(flags.OUTPUT)
  for flag, own in pairs(parts) do
    local key = own.key
    if is_input[flag] and key ~= "plugin" then options.reading[key] = values[key] end
    if is_output[flag] and key ~= "output" then options.writing[key] = values[key] end
  end
  if options.output then
    options.to = options.to or forms.of_extension(options.output) or definition.form
    destination.check(options.output, paths_named(options, parts))
  end
  comment_due = definition.gate and options.to == "markdown" and options
  apply_common(options)
  return options
end

---Writes a result where and how the command line says: a table on standard output by default.
---@param result moonstat.Frame|moonstat.Report
---@param options moonstat.Options
function command.output(result, options)
  local is_report = (getmetatable(result) or {}).__name == "moonstat.report"
  if not is_report then frames.expect(result, "the result") end
  errors.expect(options, "table", "the options")
  local path = options.output or "-"
  destination.check(path)
  local writing = list.merge(options.writing, { to = options.to, raw_text = options.raw_text })
  result:write(path, not is_report and writing or nil)
  written, comment_due = result, nil
end

---Ends a script whose result may have a gate: says on standard error what the gate found, and
---exits with its status unless that is 0.
---@param result moonstat.Frame? a comparison or a history
---@param options moonstat.Options
function command.finish(result, options)
  errors.expect(options, "table", "the options")
  local gate = result and result.meta.gate
  if not (result and gate) then return end
  local is_shown = options:form() == "table"
    and not options.output
    and rawequal(written, result)
    and result.meta.view
  for _, reason in ipairs(is_shown and {} or gate.reasons) do
    diagnostics.note("the gate failed: " .. reason)
  end
  if not is_shown or gate.outcome ~= "passed" or gate.removed > 0 then
    diagnostics.print(text.printable(gate.headline))
  end
  if gate.status ~= 0 then os.exit(gate.status, true) end
end

---A CI job posts its comment whatever happens, and must not find none, or that of an earlier job.
---@param message string why the command ends without a result
function command.report_failure(message)
  local options = comment_due
  if not options then return end
  local passages = { { heading = "The command failed: there is no result." }, { items = {} } }
  for line in message:sub(1, 8000):gmatch "[^\n]+" do
    table.insert(passages[2].items, line:match "^%s*(.*)")
  end
  command.output(frames.from_rows({}):with_meta { view = function() return passages end }, options)
end

return command
