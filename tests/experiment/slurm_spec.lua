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
local function refusal(folder, variables)
  local line = '%s PATH="$PWD" %s run trial.lua --on slurm'
  local result = support.shell(line:format(variables or "", support.quote(support.program)), folder)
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

  local function without_controller(slurm)
    local folder = project(slurm)
    for _, name in ipairs { "sbatch", "squeue" } do
      support.write(folder .. "/" .. name, "#!/bin/sh\necho no controller >&2; exit 1\n")
    end
    support.shell("chmod +x sbatch squeue", folder)
    return folder
  end

  it("refuses a cluster that only sbatch would hear of", function()
    local folder = without_controller ""
    for _, others in ipairs { "", "SLURM_CLUSTERS=near" } do
      assert.matches("with SBATCH_CLUSTERS", refusal(folder, "SBATCH_CLUSTERS=far " .. others))
    end
    assert.matches("does not answer", refusal(folder, "SBATCH_CLUSTERS=far SLURM_CLUSTERS=far"))
  end)

  it("takes options that only look like those that it refuses", function()
    local words = '"--cluster-constraint=x", "--wait-all-nodes=1", "-pMain", "-vAJoe", "-H"'
    assert.matches("does not answer", refusal(without_controller("arguments = {" .. words .. "}")))
  end)

  it("says that Slurm does not answer before the set-up, and allows a local run", function()
    local folder = without_controller ""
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
    { 'arguments = { "--cluster=other" }', "submitted with '%-%-clusters'" },
    { 'arguments = { "--clu", "other" }', "submitted with '%-%-clusters'" },
    { 'arguments = { "--job=name" }', "submitted with '%-%-job%-name'" },
    { 'arguments = { "-M", "other" }', "submitted with '%-M'" },
    { 'arguments = { "-vHMother" }', "submitted with '%-M'" },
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
