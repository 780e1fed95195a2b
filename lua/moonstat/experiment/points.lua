-- The points of an experiment: each config at each combination of parameters, with all filled in.
local canonical = require "moonstat.experiment.canonical"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local keys = require "moonstat.experiment.keys"
local list = require "moonstat.util.list"
local placeholders = require "moonstat.experiment.placeholders"
local units = require "moonstat.util.units"

local points = {}

---@class moonstat.Point
---@field config moonstat.Config
---@field params table<string, moonstat.Value>
---@field parameters string the same, as JSON
---@field label string such as "gzip level=9"
---@field command string[]
---@field env table<string, string|false>
---@field folder string?
---@field stdin string?
---@field inputs string[]
---@field cpus integer[]?
---@field timeout number?
---@field step_timeout number?
---@field setup (string[]|function)[]
---@field teardown (string[]|function)[]
---@field definition string JSON of all that decides its results, but for the content of files
---@field files table<string, string> by path, the hash of its program and of each input
---@field source table<string, string> the same for each file of source, if its command builds
---@field method moonstat.Method?
---@field may_change boolean? its files are not checked before each run
---@field id integer its row in the store
---@field build string? a hash of the steps that build it, and of its revision
---@field revision moonstat.Revision?
---@field declared moonstat.Point at a revision: the same in the user's tree
---@field external table<string, string>? at a revision: the `files` that this does not decide
---@field borrowed table<string, string[]> at a revision: by input that it lacks, the user's files

local MAX_POINTS, MAX_CPUS = 1000000, 1024

---@param params table<string, moonstat.Value[]>
---@return table[] # the last name in the alphabet varies fastest
function points.grid(params)
  local combinations = { {} }
  for _, name in ipairs(list.sorted_keys(params)) do
    if #combinations * #params[name] > MAX_POINTS then
      errors.misuse "the parameters have more than a million combinations"
    end
    local longer = {}
    for _, combination in ipairs(combinations) do
      for _, value in ipairs(params[name]) do
        longer[#longer + 1] = list.merge(combination, { [name] = value })
      end
    end
    combinations = longer
  end
  return combinations
end

---@param cpus any
---@param lookup moonstat.Lookup?
---@return integer[]?
local function cpu_list(cpus, lookup)
  if not cpus then return nil end
  local joined = table.concat(placeholders.words(list.of(cpus), lookup, "'cpus'"), ",")
  local numbers = {}
  for range in (joined .. ","):gmatch "%s*(.-)%s*," do
    local first, last = range:match "^(%d+)%-(%d+)$"
    first = math.tointeger(first or range:match "^%d+$")
    last = math.tointeger(last) or first
    if not first or last < first or last >= MAX_CPUS then
      errors.misuse(("'cpus' should be like 2, { 2, 3 } or \"0,2-3\", not '%s'"):format(joined))
    end
    for cpu = first, last do
      numbers[#numbers + 1] = cpu
    end
  end
  return numbers
end

---@param timeout number|string|false|nil
---@param what string
---@return number?
function points.seconds(timeout, what)
  if not timeout then return nil end
  local digits, unit = tostring(timeout):match "^([%d.e+-]+) *(.*)$"
  local number = digits and core.parse_number(digits)
  unit = unit ~= "" and unit or "s"
  if not number or number <= 0 or units.public.base(unit) ~= "s" then
    errors.misuse(("%s should be seconds, or like \"2 min\", not '%s'"):format(what, timeout))
  end
  return units.public.convert(number --[[@as number]], unit, "s")
end

---@param steps moonstat.Steps|false|nil
---@param lookup moonstat.Lookup?
---@param what string
---@return (string[]|function)[]
function points.steps(steps, lookup, what)
  if not steps or type(steps) == "table" and next(steps) == nil then return {} end
  local is_list = type(steps) == "table" and ("table function"):find(type(steps[1]))
  if
    is_list and not list.is(steps --[[@as table]])
  then
    errors.misuse(what .. " should be a list with no nil in it")
  end
  return list.map(
    is_list and steps --[[@as table]] or { steps },
    function(step)
      return type(step) == "function" and step or placeholders.command(step, lookup, what)
    end
  )
end

---@param env any a table, a function, or a list of those in which later ones win
---@param resolve fun(value: any): any, moonstat.Lookup?
---@return table<string, string|false>
local function variables_of(env, resolve)
  local given, lookup = resolve(env)
  errors.expect(given or nil, "table|nil", "'env'")
  local variables = {}
  for _, layer in ipairs(given or {}) do
    if type(layer) == "string" then errors.misuse "'env' should be like { NAME = \"value\" }" end
    variables = list.merge(variables, variables_of(layer, resolve))
  end
  for name, value in pairs(given or {}) do
    if type(name) == "string" then
      if not name:find "^[^=%z]+$" then
        errors.misuse(("'%s' is not a valid variable name"):format(name))
      end
      variables[name] = value and placeholders.word(value, lookup, name)
    end
  end
  return variables
end

---@param experiment moonstat.Experiment
---@param config moonstat.Config
---@param params table
---@param used table<string, true> gets the names of the fields that are read
---@return moonstat.Point
local function new_point(experiment, config, params, used)
  local watched = setmetatable({}, {
    __index = function(_, key)
      used[key] = true
      return config[key]
    end,
    __pairs = function() return pairs(config) end,
  })
  local own = list.without(list.sorted_keys(config), list.sorted_keys(keys.CONFIG))
  local function lookup(name)
    if params[name] ~= nil then return params[name] end
    if name ~= "with" and watched[name] ~= nil then return watched[name] end
    local known = list.union(list.sorted_keys(params), { "name" }, own)
    local message, hint = errors.unknown("placeholder", name, known)
    errors.misuse(
      ("in config '%s', %s"):format(config.name, message),
      ("%s; write {{%s}} for the text {%s}"):format(hint, name, name)
    )
  end
  -- What a function gives is taken as it is.
  local function resolve(value)
    if type(value) == "function" then return value(watched, list.merge(params)), nil end
    return value, lookup
  end
  local function word(key)
    local value, filling = resolve(config[key])
    return value and placeholders.word(value, filling, ("'%s'"):format(key)) or nil
  end
  local label = { config.name }
  for _, name in ipairs(list.sorted_keys(params)) do
    label[#label + 1] = name .. "=" .. placeholders.format(params[name], name)
  end
  local command, command_lookup = resolve(config.command or nil)
  local inputs, inputs_lookup = resolve(config.inputs)
  local point = {
    command = placeholders.command(
      command,
      command_lookup,
      ("the command of '%s'"):format(label[1])
    ),
    env = variables_of(config.env, resolve),
    folder = word "folder",
    stdin = word "stdin",
    inputs = placeholders.words(list.of(inputs or nil), inputs_lookup, "'inputs'"),
    cpus = cpu_list(resolve(config.cpus)),
    setup = points.steps(config.setup, lookup, "'setup'"),
    teardown = points.steps(config.teardown, lookup, "'teardown'"),
  }
  local fields = {}
  for _, name in ipairs(own) do
    fields[name] = config[name]
  end
  local definition = list.merge(point, {
    fields = fields,
    experiment_setup = experiment.setup,
    warmup = config.warmup or 0,
    collectors = config.collectors or {},
  })
  return list.merge(point, {
    config = config,
    params = params,
    parameters = canonical(params),
    label = table.concat(label, " "),
    timeout = points.seconds(config.timeout, "'timeout'"),
    step_timeout = experiment.step_timeout,
    definition = canonical(definition),
  })
end

---@param name string
local function no_lookup(name)
  errors.misuse(("the experiment's own steps run once, so they have no {%s}"):format(name))
end

---@param build moonstat.Steps|string|nil a string is a line of shell, taken as it is
---@return (string[]|function)[]
function points.build_steps(build)
  if type(build) == "string" then return points.steps({ shell = build }, nil, "'build'") end
  return points.steps(build, no_lookup, "'build'")
end

---@param experiment moonstat.Experiment
---@return moonstat.Point[]
local function expand(experiment)
  points.build_steps(experiment.build)
  experiment.step_timeout = points.seconds(experiment.step_timeout, "the steps' time limit")
  experiment.setup = points.steps(experiment.setup, no_lookup, "'setup'")
  experiment.teardown = points.steps(experiment.teardown, no_lookup, "'teardown'")
  local all, used, combinations = {}, {}, points.grid(experiment.params or {})
  for _, config in ipairs(experiment.configs) do
    if not config.command then
      keys.check_own_fields(config, used)
      errors.misuse(("config '%s' has no command"):format(config.name))
    end
    for _, params in ipairs(combinations) do
      if not (experiment.exclude and experiment.exclude(config, list.merge(params))) then
        all[#all + 1] = new_point(experiment, config, params, used)
      end
    end
  end
  for _, config in ipairs(experiment.configs) do
    keys.check_own_fields(config, used)
  end
  if #all == 0 then errors.misuse "'exclude' leaves out every point" end
  return all
end

-- Kept apart from the experiment, whose fields are public.
local expanded = setmetatable({}, { __mode = "k" })

---An experiment's points. They are worked out once, so its functions are called once for each.
---@param experiment moonstat.Experiment
---@return moonstat.Point[]
function points.of(experiment)
  expanded[experiment] = expanded[experiment] or expand(experiment)
  return expanded[experiment]
end

---@param experiment moonstat.Experiment
---@param only string[]
---@return table<string, table<string, true>> # the wanted values of `config` and of parameters
local function wanted_values(experiment, only)
  local choices = list.merge(experiment.params, {
    config = list.map(experiment.configs, function(config) return config.name end),
  })
  local wanted = {}
  for _, item in ipairs(only) do
    local name, value = item:match "^([%w_]+)=(.*)$"
    if not name or list.set(choices.config)[item] then
      name, value = "config", item
    end
    if not choices[name] then
      errors.misuse(errors.unknown("parameter", name, list.sorted_keys(experiment.params or {})))
    end
    local known = list.map(
      choices[name],
      function(choice) return placeholders.format(choice, name) end
    )
    local fitting = list.filter(
      known,
      function(choice) return core.matches_wildcard(choice, value) end
    )
    if #fitting == 0 then errors.misuse(errors.unknown(name, value, known)) end
    wanted[name] = list.merge(wanted[name], list.set(fitting))
  end
  return wanted
end

---The points that `--only` picks, and the baseline's at the same parameters.
---@param experiment moonstat.Experiment
---@param only string[] names of configs, and `PARAMETER=VALUE`; `*` stands for anything
---@return moonstat.Point[] picked
---@return moonstat.Point[] with_baseline
function points.pick(experiment, only)
  local wanted = wanted_values(experiment, only)
  local picked = list.filter(points.of(experiment), function(point)
    for name, values in pairs(wanted) do
      local value = name == "config" and point.config.name or point.params[name]
      if not values[placeholders.format(value, name)] then return false end
    end
    return true
  end)
  if #picked == 0 then errors.misuse "the experiment excludes every point that was picked" end
  local is_picked = list.set(picked)
  local settings = list.set(list.map(picked, function(point) return point.parameters end))
  local function is_needed(point)
    return is_picked[point]
      or settings[point.parameters] and point.config.name == experiment.baseline
  end
  return picked, list.filter(points.of(experiment), is_needed)
end

return points
