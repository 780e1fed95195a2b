-- Declaring an experiment. What a program gets is checked by what it prints.
local Lab = require "lab"
local moonstat = require "moonstat"
local support = require "support"

local AWKWARD = { "a b", "it's", '"q"', "$HOME", "`id`", "*", "", "x;y", "a\nb", "{v}", "-n", "%1" }

local function declare(fields, config)
  config = config or {}
  config.name, config.command = config.name or "a", config.command or { "true" }
  fields.name, fields.configs = fields.name or "trial", fields.configs or { config }
  return moonstat.experiment(fields)
end

local function printed(keys, prelude)
  local lab = Lab.new("repetitions = 1, " .. keys, prelude)
  lab:run()
  return lab:table "output"
end

describe("a value", function()
  local quoted = {}
  for index, value in ipairs(AWKWARD) do
    quoted[index] = ("%q"):format(value)
  end
  for name, command in pairs {
    ["a list"] = [[{ "printf", "<%s>", "{v}", "x{v}" }]],
    ["a line of shell"] = [[{ shell = "printf '<%s>' {v} x{v} | cat" }]],
    ["a function's command"] = [[function(_, p) return { "printf", "<%s>", p.v, "x" .. p.v } end]],
    ["a variable"] = [[{ shell = 'printf "<%s>" "$V" "x${V}"' }, env = { V = "{v}" }]],
  } do
    it("stays one argument in " .. name, function()
      local keys = "params = { v = { %s } }, configs = { { name = 'a', command = %s } }"
      local output = printed(keys:format(table.concat(quoted, ", "), command))
      for _, value in ipairs(AWKWARD) do
        assert.are.equal(
          ("<%s><x%s>"):format(value, value),
          support.row(output, { v = value }).stdout
        )
      end
    end)
  end

  it("is refused within the shell's quotes, where it would not", function()
    for _, line in ipairs { "echo '{v}'", 'echo "{v}"', "echo `echo {v}`" } do
      local fields = { params = { v = { "a` b" } } }
      support.raises("{v} stands within quotes", declare, fields, { command = { shell = line } })
    end
  end)

  it("gives its items if it is a list, and doubled braces are text", function()
    local output = printed [[configs = {
      { name = "a", flags = { "-x", "y z" }, command = { "printf", "<%s>", "{flags}", "{{flags}}" } } }]]
    assert.are.equal("<-x><y z><{flags}>", output[1].stdout)
  end)

  it("keeps its type and spelling in the store", function()
    local output = printed [[params = { v = { "1.10", "007" }, run = { 0.1 }, on = { false } },
      configs = { { name = "a", command = { "echo", "{v}", "{run}", "{on}" } } }]]
    local row = support.row(output, { v = "1.10", ["param.run"] = 0.1, on = false })
    assert.are.equal("1.10 0.1 false\n", row.stdout)
  end)
end)

describe("a config", function()
  it("derives others, and stays as it was", function()
    local output = printed(
      [[env = { C = "all" }, configs = { a, a:with { name = "b", env = { A = false, B = 3 } } }]],
      [[local a = moonstat.config {
          name = "a", env = { A = 1, B = 2 }, command = { shell = "echo {name} ${A-unset} $B $C" } }]]
    )
    assert.are.equal("a 1 2 all\n", support.row(output, { config = "a" }).stdout)
    assert.are.equal("b unset 3 all\n", support.row(output, { config = "b" }).stdout)
  end)

  it("finds its program and its input from its folder", function()
    local lab = Lab.new [[repetitions = 1,
      configs = { { name = "a", folder = "sub", stdin = "in", command = { "./show" } } }]]
    lab:shell "mkdir sub; echo given > sub/in; echo near > sub/near"
    lab:program("sub/show", "cat - near")
    lab:run()
    assert.are.same({ "given\nnear\n" }, lab:column("output", "stdout"))
  end)
end)

describe("the grid", function()
  it("has every combination that is not excluded", function()
    local lab = Lab.new [[repetitions = 1, params = { n = { 1, 2 }, m = { "x", "y" } },
      command = { shell = "echo {name}{n}{m} >> log" },
      configs = { { name = "a" }, { name = "b", small = true } },
      exclude = function(config, params) return config.small and params.n > 1 end]]
    lab:run()
    assert.are.equal("a1x\na1y\na2x\na2y\nb1x\nb1y\n", lab:shell("sort log").stdout)
  end)
end)

describe("a mistake", function()
  for _, case in ipairs {
    { "did you mean 'repetitions'?", { repetitons = 3 } },
    { "did you mean 'params'?", { parms = {} } },
    { "unknown key 'timout' in config 'a'; did you mean 'timeout'?", {}, { timout = 1 } },
    { "did you mean 'folder'?", {}, { cwd = "x" } },
    { "did you mean 'env'?", {}, { enviroment = {} } },
    { "'params' belongs to the experiment", {}, { params = {} } },
    { "did you mean 'size'?", { params = { size = { 1 } } }, { command = { "x", "{szie}" } } },
    { "did you mean 'after'?", { collectors = { { name = "c", aftr = print } } } },
    { "a command is a list of arguments", {}, { command = "gzip -9" } },
    { "with no nil in it", {}, { command = { "x", nil, "y" } } },
    { "with no nil in it", { setup = { { "x" }, nil, { "y" } } } },
    { "unknown config 'b'", { baseline = "b" } },
    { "two configs are named 'a'", { configs = { { name = "a" }, { name = "a" } } } },
    { "config 'a' has no command", { configs = { { name = "a" } } } },
    { "'repetitions' should be at least 1", { repetitions = 0 } },
    { "'timeout' should be seconds", { timeout = "2 MB" } },
    { "'cpus' should be like", { cpus = "3-1" } },
    { "should be a list of values", { params = { n = 3 } } },
    { "has a value twice", { params = { n = { 1, 1.0 } } } },
    { "has a value twice", { params = { n = { 1, "1" } } } },
    { "is not UTF-8", { params = { n = { "\xFF" } } } },
    { "both a parameter and a field", { params = { n = { 1 } } }, { n = 2 } },
    { "leaves out every point", { exclude = function() return true end } },
    { "is not a valid file name", { name = "../x" } },
  } do
    it(
      "is reported: " .. case[1],
      function() support.raises(case[1], declare, case[2], case[3]) end
    )
  end

  it("names its file, before anything runs", function()
    local lab = Lab.new [[setup = { "touch", "ran" }, warmpu = 1,
      configs = { { name = "a", command = { "touch", "ran" } } }]]
    lab:says("trial.lua: unknown experiment key 'warmpu'; did you mean 'warmup'?", "", 2)
    assert.are.equal("trial.lua\n", lab:shell("ls").stdout)
    lab:write("trial.lua", "return {}")
    lab:says("does not return an experiment", "", 2)
  end)

  it("is not seen in a field that the command uses", function()
    assert.has_no.errors(
      function() declare({}, { input = "x", command = { "cat", "{input}" } }) end
    )
  end)
end)

describe("new experiment", function()
  it("writes one that runs", function()
    local line = "moonstat new experiment first && moonstat run first.lua --only lines=5000"
    local result = support.shell(line, support.folder())
    assert.are.equal(0, result.status, result.stderr)
    assert.matches("numeric → general", result.stdout, 1, true)
  end)
end)
