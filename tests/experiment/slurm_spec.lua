-- What `moonstat run --on slurm` does with no cluster; tests/system/slurm_check.lua has one.
local support = require "support"

local function project(slurm)
  local source = [[
    local trial = require("moonstat").experiment {
      name = "trial", slurm = { %s }, setup = function() io.open("set-up", "w"):close() end,
      configs = { { name = "only", command = { "/bin/true" } } },
    }
    return trial]]
  return support.file(source:format(slurm), "trial.lua"):match "^(.*)/"
end

-- The PATH holds only the project, so no real Slurm is ever reached.
local function refusal(folder)
  local line = 'PATH="$PWD" %s run trial.lua --on slurm'
  local result = support.shell(line:format(support.quote(support.program)), folder)
  assert.are.equal(2, result.status, result.stderr)
  assert.are.equal("", result.stdout)
  return result.stderr
end

describe("run --on slurm", function()
  it("says that Slurm is missing before it creates anything", function()
    local folder = project ""
    local message = refusal(folder)
    assert.matches("Slurm is not available: there is no 'sbatch' on the PATH", message, 1, true)
    assert.matches("leave out --on slurm", message, 1, true)
    assert.are.equal("trial.lua\n", support.shell("ls -A", folder).stdout)
  end)

  it("says that Slurm does not answer before the set-up, and allows a local run", function()
    local folder = project ""
    for _, name in ipairs { "sbatch", "squeue" } do
      support.write(folder .. "/" .. name, "#!/bin/sh\necho no controller >&2; exit 1\n")
    end
    support.shell("chmod +x sbatch squeue", folder)
    assert.matches("Slurm does not answer: no controller", refusal(folder), 1, true)
    assert.are.equal(1, support.shell("test -e set-up", folder).status)
    assert.are.equal(0, support.shell('PATH="$PWD:$PATH" moonstat run trial.lua', folder).status)
  end)

  for _, case in ipairs {
    { 'partiton = "short"', "unknown slurm key 'partiton'.*partition" },
    { '["cpus-per-task"] = 2', "unknown slurm key 'cpus%-per%-task'.*cpus_per_task" },
    { "time = { 10 }", "slurm key 'time'" },
    { "at_once = 0", "'at_once' should be at least 1" },
    { 'arguments = "--hold"', "slurm key 'arguments'" },
    { 'arguments = { "--clusters=other" }', "submitted with '%-%-clusters'" },
    { 'arguments = { "-Jname" }', "submitted with '%-J'" },
  } do
    it("refuses " .. case[1], function()
      local folder = project(case[1])
      local message = refusal(folder)
      assert.matches("trial.lua:1:", message, 1, true)
      assert.matches(case[2], message)
      assert.are.equal("trial.lua\n", support.shell("ls -A", folder).stdout)
    end)
  end
end)
