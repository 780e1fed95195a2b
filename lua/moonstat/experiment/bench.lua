-- Command lines and the options of `moonstat bench`, as an experiment.
local capture = require "moonstat.experiment.capture"
local core = require "moonstat.core"
local declare = require "moonstat.experiment"
local errors = require "moonstat.util.errors"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local placeholders = require "moonstat.experiment.placeholders"
local points = require "moonstat.experiment.points"
local process = require "moonstat.util.process"
local shell = require "moonstat.experiment.shell"
local text = require "moonstat.util.text"

local bench = {}

---The flags of `moonstat bench`. It also takes the keys of `moonstat.RunOptions`, except `only`,
---`dry_run` and `on`.
---@class moonstat.BenchOptions
---@field command_name string|string[]? For the commands, in order.
---@field warmup integer? Unmeasured runs of each command.
---@field setup string? A line of shell, before all the runs.
---@field prepare string|string[]? Before each run: one line, or one for each command.
---@field conclude string|string[]? After each run, likewise.
---@field cleanup string? After all the runs.
---@field parameter_list table<string, moonstat.Value[]>? The values of each `{NAME}`.
---@field parameter_scan table<string, number[]>? The least and the greatest value of each.
---@field parameter_step_size number? 1 by default.
---@field min_runs integer? 10 by default.
---@field max_time number|string? Adds no rounds after this time; 10 seconds by default.
---@field timeout number|string? For one run.
---@field step_timeout number|string? For one build, or one of the four steps.
---@field ignore_failure boolean? Measures a command whatever its exit status.
---@field input string? A file for standard input.
---@field data string|string[]? What the commands read, like an experiment's `inputs`.
---@field show_output boolean? Prints what each run has printed.
---@field shell string? Such as "bash --norc", or "none". By default `sh`, if any command needs it.
---@field from string? The format of the results that the commands print, or "none".
---@field [string] any

-- stylua: ignore
bench.OPTIONS = {
  command_name = "string|table", warmup = "integer", setup = "string", prepare = "string|table",
  conclude = "string|table", cleanup = "string", parameter_list = "table", parameter_scan = "table",
  parameter_step_size = "number", min_runs = "integer", max_time = "number|string",
  timeout = "number|string", ignore_failure = "boolean", input = "string", show_output = "boolean",
  shell = "string", from = "string", data = "string|table", step_timeout = "number|string",
}

local MAX_SCAN = 100000
local RESERVED = list.set { "config", "name", "setup", "teardown", "revision" }

---@param name string
---@return string # one that an experiment's parameter may have
local function parameter_name(name) return name:gsub("%-", "_") .. (RESERVED[name] and "_" or "") end

---@param name string
---@param range any
---@param step number?
---@return number[]
local function scan(name, range, step)
  local first, last = table.unpack(list.of(range))
  if not (math.type(first) and math.type(last) and first <= last) then
    errors.misuse(("the scan of '%s' needs two numbers, the smaller first"):format(name))
  elseif not step and (first % 1 ~= 0 or last % 1 ~= 0) then
    errors.misuse "a scan of decimals needs --parameter-step-size"
  end
  step = step or 1
  if step <= 0 or (last - first) / step >= MAX_SCAN then
    errors.misuse(("the step should be positive, and give at most %d values"):format(MAX_SCAN))
  end
  local values = {}
  for index = 0, math.floor((last - first) / step + 1e-9) do
    local value = first + index * step
    -- Rounded to the size of the range, so that three steps of 0.1 make 0.3.
    local digits = 12 - math.ceil(math.log(math.max(-first, last, step), 10))
    if math.type(value) == "float" then
      value = tonumber(("%%.%df"):format(math.min(math.max(digits, 0), 99)):format(value)) or value
    end
    values[index + 1] = math.tointeger(value) or value
  end
  return values
end

---Words become numbers only if all of them would be filled in as they were typed.
---@param values any
---@return any
local function typed(values)
  local numbers = {}
  for index, word in ipairs(list.of(values)) do
    numbers[index] = type(word) == "string" and core.parse_number(word)
    local number = numbers[index]
    if not number or number - number ~= 0 or core.format_number(number) ~= word then
      return values
    end
  end
  return numbers
end

---@param options moonstat.BenchOptions
---@return table<string, moonstat.Value[]> # by the names that were given
local function parameters_of(options)
  local all = {}
  if options.parameter_step_size and not next(options.parameter_scan or {}) then
    errors.misuse "--parameter-step-size needs --parameter-scan"
  end
  for name, values in pairs(options.parameter_list or {}) do
    all[name] = typed(values)
  end
  for name, range in pairs(options.parameter_scan or {}) do
    if all[name] then errors.misuse(("the parameter '%s' is given twice"):format(name)) end
    all[name] = scan(name, range, options.parameter_step_size)
  end
  return all
end

---A line as a template in which only the given parameters are placeholders.
---@param line string
---@param given table<string, any>
---@return string
local function template_of(line, given)
  local function escape(dollar, open, name, close)
    if given[name] and dollar == "" and (#open == 1 or #close == 1) then
      return open .. parameter_name(name) .. close
    end
    return name:find "^[%a_][%w_]*$" and ("%s{%s%s%s}"):format(dollar, open, name, close) or nil
  end
  return (line:gsub("(%$?)({+)([%w_-]+)(}+)", escape))
end

---@param template string
---@param params table
---@return string
local function fill(template, params)
  return placeholders.word(template, function(name) return params[name] end, "a command")
end

---@param commands string[]
---@param given string[]
---@return string[] # all different
local function names_of(commands, given)
  if #given > #commands then errors.misuse "there are more names than commands" end
  local names, taken = {}, {}
  for index, line in ipairs(commands) do
    local name = text.printable(given[index] or line)
    names[index] = taken[name] and ("%s #%d"):format(name, index) or name
    taken[names[index]] = true
  end
  return names
end

---@param option string
---@param options moonstat.BenchOptions
---@param count integer of the commands
---@return string[] # a line for each command, or none
local function lines_of(option, options, count)
  local lines = list.of(options[option])
  if #lines > 1 and #lines ~= count then
    errors.misuse(("give --%s once, or once for each of the %d commands"):format(option, count))
  end
  return setmetatable({}, { __index = function(_, index) return lines[index] or lines[1] end })
end

---@param templates string[]
---@param params table<string, moonstat.Value[]>
---@return boolean
local function all_plain(templates, params)
  local combinations = points.grid(params)
  for _, template in ipairs(templates) do
    for _, combination in ipairs(combinations) do
      if not shell.is_plain(fill(template, combination)) then return false end
    end
  end
  return true
end

---What an experiment cannot say of a bench.
---@class moonstat.BenchPlan
---@field uses_shell boolean
---@field steps (fun(params: table): { setup: string[][], teardown: string[][] })? of a setting, if
---`setup` or `cleanup` has a placeholder; they are otherwise the experiment's

---@param commands string|string[] lines of shell; the first is the baseline
---@param options moonstat.BenchOptions of a run's keys, it heeds `duet` and `instructions`
---@return moonstat.Experiment # named "bench"
---@return moonstat.BenchPlan
function bench.experiment(commands, options)
  commands = list.of(commands)
  if not commands[1] then errors.misuse "no command was given" end
  local given, params = parameters_of(options), {}
  for name, values in pairs(given) do
    params[parameter_name(name)] = values
  end
  local templates = list.map(commands, function(line)
    errors.expect(line, "string", "a command")
    if not line:find "%S" then errors.misuse "a command is empty" end
    return template_of(line, given)
  end)
  -- A shell takes time to start, so either every command pays for one or none does.
  local is_direct = options.shell == "none" or not options.shell and all_plain(templates, params)
  local is_own = options.shell and options.shell ~= "none" and options.shell ~= "default"
  local function in_shell(line)
    local words = is_own and shell.split(options.shell) or { "/bin/sh" }
    list.extend(words, { "-c", line })
    return words
  end
  local function step(line) return line and in_shell(template_of(line, given)) end

  local prepare = lines_of("prepare", options, #commands)
  local conclude, configs = lines_of("conclude", options, #commands), {}
  for index, name in ipairs(names_of(commands, list.of(options.command_name))) do
    configs[index] = {
      name = name,
      command = function(_, values)
        return (is_direct and shell.split or in_shell)(fill(templates[index], values))
      end,
      setup = step(prepare[index]),
      teardown = step(conclude[index]),
    }
  end
  local around, varies = { setup = step(options.setup), teardown = step(options.cleanup) }, false
  for _, words in pairs(around) do
    placeholders.words(words, function()
      varies = true
      return ""
    end, "a step")
  end
  local function steps(values)
    local function filled(words)
      return { words and list.map(words, function(word) return fill(word, values) end) }
    end
    return { setup = filled(around.setup), teardown = filled(around.teardown) }
  end
  local output = capture.collector {
    from = options.from or (options.duet or options.instructions) and "none" or nil,
    show_output = options.show_output,
    ignore_failure = options.ignore_failure,
    steps = varies and around or nil, -- so that a store notices when they change
  }
  local input = options.input ~= "null" and options.input and process.absolute(options.input)
  local may_be_made = options.setup or options.prepare or input and input:find "{"
  if input and not may_be_made and not lfs.attributes(input) then
    errors.input(options.input, nil, "no such file for standard input")
  end
  local experiment = declare.experiment(list.merge(not varies and around or nil, {
    name = "bench",
    configs = configs,
    params = params,
    stdin = input and template_of(input, given) or nil,
    inputs = list.map(list.of(options.data), function(path) return template_of(path, given) end),
    warmup = options.warmup,
    timeout = options.timeout,
    step_timeout = options.step_timeout,
    collectors = { output },
  }))
  for _, point in ipairs(points.of(experiment)) do
    point.may_change = true
  end
  return experiment, { uses_shell = not is_direct, steps = varies and steps or nil }
end

return bench
