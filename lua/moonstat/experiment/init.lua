-- Declaring an experiment: its configs and its keys, checked before anything runs.
local errors = require "moonstat.util.errors"
local keys = require "moonstat.experiment.keys"
local list = require "moonstat.util.list"
local load_script = require "moonstat.util.script"
local percentage = require "moonstat.util.percentage"
local placeholders = require "moonstat.experiment.placeholders"
local points = require "moonstat.experiment.points"
local sbatch = require "moonstat.experiment.sbatch"
local text = require "moonstat.util.text"

local declare = {}

---An argument list with `{name}` placeholders, or `{ shell = "…" }` for one line of `sh`.
---@alias moonstat.CommandLine (string|number)[]|{ shell: string }

---A command or a Lua function of the config and the parameters; or a list of those.
---@alias moonstat.Steps moonstat.CommandLine|function|(moonstat.CommandLine|function)[]

---One way to run the program. Any other field is yours, for placeholders and functions. `command`,
---`env`, `folder`, `stdin`, `inputs` and `cpus` may be functions of the config and the parameters.
---@class moonstat.Config
---@field name string
---@field command moonstat.CommandLine|function?
---@field env table<string, string|number|false>|function? Added to the environment; false removes.
---@field folder string|function? Where it runs; the current folder by default.
---@field stdin string|function? A file for its standard input, which is otherwise empty.
---@field inputs string|string[]|function? Files, folders or globs whose change makes it run again.
---@field cpus integer|integer[]|string|function? Pins it, as in `{ 2, 3 }` or `"2-3"`.
---@field setup moonstat.Steps? Before each run, untimed.
---@field teardown moonstat.Steps? After each run, even one that failed.
---@field collectors moonstat.Collector[]?
---@field repetitions integer?
---@field warmup integer?
---@field timeout number|string?
---@field retries integer?
---@field [string] any
local Config = {}

---Its `command`, `env`, `folder`, `stdin`, `inputs`, `cpus` and `collectors` hold for every config.
---@class moonstat.Experiment
---@field name string The results are kept in `NAME.db`.
---@field configs moonstat.Config[]? By default one, named like the experiment.
---@field params table<string, moonstat.Value[]>? Each config runs at every combination.
---@field exclude (fun(config: moonstat.Config, params: table): any)? True leaves the point out.
---@field repetitions integer? Measured runs of each point; 10 by default.
---@field warmup integer? Unmeasured runs before a point's first; none by default.
---@field timeout number|string? Seconds for one run, or a time such as "2 min".
---@field step_timeout number|string? The same for each command of a build, setup or teardown.
---@field retries integer? Further attempts at a run that fails.
---@field build moonstat.Steps|string? Once in each revision's checkout, or else in place.
---@field setup moonstat.Steps? Once, before the runs.
---@field teardown moonstat.Steps? Once, after everything.
---@field seed integer? Of the order of the runs; 1 by default.
---@field baseline string|moonstat.Config? The first config by default.
---@field metrics string[]? Those to compare at the end; `time` and the collectors' by default.
---@field fail_above moonstat.Limit? Makes the comparison a gate.
---@field report (fun(measurements: moonstat.Frame, comparison: moonstat.Frame?): moonstat.Frame?)?
---Called at the end. A frame that it returns is shown in place of the comparison.
---@field slurm table<string, moonstat.Value>? Options of `sbatch`, with `_` for `-`.
---@field [string] any

-- stylua: ignore
local COLLECTOR_KEYS = {
  name = "string", settings = "table", wrap = "function", before = "function",
  interval = "number", during = "function", after = "function",
}
local MINIMUM = { repetitions = 1, warmup = 0, retries = 0 }

local config_type = { __name = "moonstat.config", __index = Config }
local experiment_type = { __name = "moonstat.experiment" }

---@param collector any
local function check_collector(collector)
  errors.expect(collector, "table", "a collector")
  errors.check_options(collector, COLLECTOR_KEYS, "collector key")
  errors.expect(collector.name, "string", "a collector's name")
  if collector.interval and collector.interval < 0.001 then
    errors.misuse "a collector's interval should be at least 0.001 seconds"
  end
end

---@param fields table
local function check_commands(fields)
  for _, key in ipairs { "command", "setup", "teardown" } do
    if type(fields[key]) == "string" then
      local what = key == "command" and "a command" or ("a command in '%s'"):format(key)
      errors.misuse(
        what .. ' is a list of arguments, as in { "gzip", "-9" }',
        'for a line of shell, write { shell = "gzip -9 < in > out" }'
      )
    end
  end
end

---@param fields table
---@param known table<string, string>
local function check_values(fields, known)
  check_commands(fields)
  for key, types in pairs(known) do
    if fields[key] then errors.expect(fields[key], types, ("'%s'"):format(key)) end
  end
  for key, min in pairs(MINIMUM) do
    if fields[key] and fields[key] < min then
      errors.misuse(("'%s' should be at least %d"):format(key, min))
    end
  end
  if fields.collectors and not list.is(fields.collectors) then
    errors.misuse("'collectors' should be a list", "as in { moonstat.collect.perf() }")
  end
  for _, collector in ipairs(fields.collectors or {}) do
    check_collector(collector)
  end
end

---@param fields moonstat.Config
---@return moonstat.Config
function declare.config(fields)
  errors.expect(fields, "table", "the config")
  for key in pairs(fields) do
    errors.expect(key, "string", "a config's key")
  end
  check_values(fields, keys.CONFIG)
  return setmetatable(list.merge(fields), config_type)
end

---@param base any
---@param changes any
---@return any
local function merge_env(base, changes)
  if changes == nil then return base end
  if not (base and changes) then return changes end
  if type(base) == "table" and type(changes) == "table" then return list.merge(base, changes) end
  return { base, changes } -- layers, which moonstat.experiment.points works out
end

---A config like this one, with some fields changed. `env` is added to, and false unsets a field.
---@param changes table
---@return moonstat.Config
function Config:with(changes)
  errors.expect(changes, "table", "the changes")
  local fields = list.merge(self, changes)
  fields.env = merge_env(self.env, changes.env)
  return declare.config(fields)
end

---@param params table
local function check_params(params)
  for name, values in pairs(params) do
    if type(name) ~= "string" or not name:find "^[%a_][%w_]*$" or name == "config" then
      errors.misuse(("'%s' is not a valid parameter name"):format(name))
    end
    if type(values) ~= "table" or not list.is(values) or #values == 0 then
      errors.misuse(("parameter '%s' should be a list of values"):format(name))
    end
    local formatted = {}
    for index, value in ipairs(values) do
      formatted[index] = placeholders.format(value, ("a value of '%s'"):format(name))
      if not utf8.len(formatted[index]) then
        errors.misuse(("parameter '%s' has a value that is not UTF-8"):format(name))
      end
      if math.type(value) and value - value ~= 0 then
        errors.misuse(("parameter '%s' has a value that is not finite"):format(name))
      end
    end
    if math.min(#list.union(values), #list.union(formatted)) < #values then
      errors.misuse(("parameter '%s' has a value twice"):format(name))
    end
  end
end

---@param fields moonstat.Experiment
---@return moonstat.Config[] # each with what the experiment sets for all
local function complete_configs(fields)
  if not list.is(fields.configs) or #fields.configs == 0 then
    errors.misuse "'configs' should be a list of at least one config"
  end
  local shared, names = { repetitions = 10 }, {}
  for key in pairs(keys.SHARED) do
    shared[key] = fields[key] or shared[key]
  end
  return list.map(fields.configs, function(own)
    local config = declare.config(shared):with(declare.config(own))
    errors.expect(config.name, "string", "a config's name")
    if names[config.name] then errors.misuse(("two configs are named '%s'"):format(config.name)) end
    names[config.name] = true
    for name in pairs(fields.params or {}) do
      if own[name] ~= nil and not keys.SHARED[name] then
        errors.misuse(("'%s' is both a parameter and a field of '%s'"):format(name, config.name))
      end
    end
    if own.collectors then config.collectors = list.union(fields.collectors, own.collectors) end
    config.repetitions = config.repetitions or shared.repetitions
    return config
  end)
end

---@param fields moonstat.Experiment
---@return moonstat.Experiment
function declare.experiment(fields)
  errors.expect(fields, "table", "the experiment")
  check_values(fields, {})
  for key, meant in pairs(list.merge(keys.SYNONYMS, { gate = "fail_above" })) do
    if fields[key] ~= nil then
      errors.misuse(("unknown experiment key '%s'; did you mean '%s'?"):format(key, meant))
    end
  end
  errors.check_options(fields, keys.EXPERIMENT, "experiment key")
  errors.expect(fields.name, "string", "the experiment's name")
  if fields.command and not fields.configs then
    fields = list.merge(fields, { configs = { { name = fields.name } } })
  end
  errors.expect(fields.configs, "table", "'configs'")
  if not fields.name:find "^[%w_\x80-\xFF][%w_.+ \x80-\xFF-]*$" then
    errors.misuse(("'%s' is not a valid file name"):format(fields.name))
  end
  check_params(fields.params or {})
  sbatch.arguments(fields.slurm)
  percentage.parse(fields.fail_above, "fail_above")
  local experiment = list.merge(fields, { configs = complete_configs(fields) })
  local names = list.map(experiment.configs, function(config) return config.name end)
  local baseline = fields.baseline or names[1]
  experiment.baseline = type(baseline) == "table" and baseline.name or baseline
  if not list.set(names)[experiment.baseline] then
    errors.misuse(errors.unknown("config", experiment.baseline, names))
  end
  points.of(experiment) -- so that a mistake in one is reported here
  return setmetatable(experiment, experiment_type)
end

---@param values table<string, moonstat.Value>
---@param is_read table<string, true> gets the names that the experiment asks for
---@return table
local function watched(values, is_read)
  -- The values are within it, so that they count in the definition of a function that uses it.
  return setmetatable({ ["(values)"] = values }, {
    __index = function(_, name)
      is_read[name] = true
      return values[name]
    end,
    __pairs = function()
      for name in pairs(values) do
        is_read[name] = true
      end
      return pairs(values)
    end,
  })
end

---Runs a file that returns an experiment.
---@param path string
---@param variables table<string, moonstat.Value>?
---@return moonstat.Experiment
function declare.load(path, variables)
  local is_read = {}
  local loaded, experiment =
    xpcall(load_script(path), errors.message_handler, path, watched(variables or {}, is_read))
  if not loaded then
    -- `return moonstat.experiment { ... }` is a tail call, which leaves no line to name.
    local has_place = tostring(experiment):find "^[^\n]-:%d+: "
    errors.rethrow(has_place and experiment or text.printable(path) .. ": " .. experiment)
  end
  if getmetatable(experiment) ~= experiment_type then
    errors.input(
      path,
      nil,
      "the file does not return an experiment",
      "it should end with 'return moonstat.experiment { ... }'"
    )
  end
  local known = list.sorted_keys(is_read)
  local unread = list.without(list.sorted_keys(variables or {}), known)[1]
  if unread then
    local message, hint = errors.unknown("variable", unread, known)
    hint = known[1] and hint or "the file reads none; it gets them as in 'local _, variables = ...'"
    errors.input(path, nil, message, hint)
  end
  return experiment
end

return declare
