-- `moonstat bisect` on real repositories, whose benchmark prints its result and so takes no time.
local support = require "support"

local BENCH = [[
echo "goos: linux"
echo "BenchmarkSteady 1 $((1000 + $$ % 10)) ns/op"
echo "BenchmarkSort 1 $(($(cat level) + $$ % 10)) ns/op"
]]

-- Commit i, from 0, has the tag ci and the level that `level` gives; "broken" does not build.
local function repository(count, level)
  local folder = support.folder()
  support.write(folder .. "/bench.sh", BENCH)
  local lines =
    { "git init -q -b main . && git config user.name t && git config user.email t@example.invalid" }
  for number = 0, count do
    local commit =
      "echo %s > level && git add -A && git commit -q --allow-empty -m 'change %d' && git tag c%d"
    lines[#lines + 1] = commit:format(level(number), number, number)
  end
  local made = support.shell("set -e; " .. table.concat(lines, "\n"), folder)
  assert.are.equal(0, made.status, made.stderr)
  return folder
end

local function hash(folder, name)
  return (support.shell("git rev-parse " .. name, folder).stdout:gsub("\n", ""))
end

local function bisect(folder, flags)
  local line = "moonstat bisect c0 main --build '! grep broken level' 'sh bench.sh' "
  return support.shell(line .. (flags or ""), folder)
end

describe("moonstat bisect", function()
  it("names the commit and its change, around one that does not build", function()
    local folder = repository(
      12,
      function(number) return number == 6 and "broken" or number >= 9 and 1200 or 1000 end
    )
    local result = bisect(folder)
    assert.are.equal(0, result.status, result.stderr)
    assert.matches(
      "^" .. hash(folder, "c9") .. " is the first bad commit: change 9\n",
      result.stdout
    )
    assert.matches(
      "time of BenchmarkSort: 1%.0%d µs → 1%.2%d µs, %+[12][90]%.%d%%",
      result.stdout
    )
    assert.matches("skipped: %x+ %(change 6%) does not build", result.stderr)
    assert.are.equal("", support.shell("git status --porcelain --ignored", folder).stdout)
  end)

  it("gives the range that broken commits leave, and 1", function()
    local folder = repository(
      6,
      function(number) return number == 3 and "broken" or number > 3 and 2000 or 1000 end
    )
    local result = bisect(folder, "--to csv")
    assert.are.equal(1, result.status)
    local commits = support.read_text(result.stdout, { from = "csv", text = "commit" })
    assert.are.same({ hash(folder, "c3"), hash(folder, "c4") }, support.values(commits, "commit"))
  end)

  it("says when the change does not reproduce, as in a series that was asked for", function()
    local folder = repository(3, function(number) return number > 1 and 2000 or 1000 end)
    local result = bisect(folder, [[--max-runs 13 --where "benchmark == 'BenchmarkSteady'"]])
    assert.are.equal(1, result.status, result.stderr)
    assert.matches("^The change was not reproduced", result.stdout)
  end)

  it("follows first parents, and finds an improvement too", function()
    local folder = repository(2, function() return 2000 end)
    support.shell(
      "git checkout -q -b side c1 && echo 1000 > level && git commit -qam faster && git checkout -q main "
        .. "&& git merge -q --no-ff -m merge side && git tag merge && git commit -q --allow-empty -m later",
      folder
    )
    local result = bisect(folder)
    assert.matches(
      "^" .. hash(folder, "merge") .. " is the first.*%-[45][90]%.%d%%.*it is a merge",
      result.stdout
    )
  end)

  it("resumes after it was killed, with the runs that it had made", function()
    local folder = repository(8, function(number) return number >= 3 and 2000 or 1000 end)
    local count = support.folder() .. "/count"
    local command = ("sh bench.sh; echo >> %s; [ $(wc -l < %s) != 26 ] || kill -9 $(cat %s.pid)"):format(
      count,
      count,
      count
    )
    local line = ("sh -c 'echo $$ > %s.pid; exec \"$@\"' - moonstat bisect c0 main %s"):format(
      count,
      support.quote(command)
    )
    assert.are_not.equal(0, support.shell(line, folder).status)
    assert.matches("^" .. hash(folder, "c3"), support.shell(line, folder).stdout)
    local resumed = #support.slurp(count)
    support.write(count, ("\n"):rep(100))
    assert.are.equal(0, support.shell(line, folder).status)
    assert.is_true(
      resumed <= #support.slurp(count) - 100 + 4,
      "only the round that was cut is made again"
    )
  end)

  it("takes an experiment, and measures only the point that changed", function()
    local folder = repository(4, function(number) return number >= 2 and 2000 or 1000 end)
    support.write(
      folder .. "/suite.lua",
      [[
      local moonstat = require "moonstat"
      return moonstat.experiment {
        name = "suite",
        params = { size = { 1, 2 } },
        command = { shell = "[ {size} = 1 ] && echo 5 || cat level" },
        collectors = { moonstat.collect.output(function(text) return { ["time (ms)"] = tonumber(text) } end) },
        metrics = { "output.time" },
      }
    ]]
    )
    local result =
      support.shell("moonstat bisect c0 main suite.lua --store runs.db --to csv", folder)
    assert.are.equal(0, result.status, result.stderr)
    local row = support.read_text(result.stdout, { from = "csv", text = "commit" })[1]
    assert.are.same({ hash(folder, "c2"), 2, 2 }, { row.commit, row.size, row.ratio })
    local runs = support.read(folder .. "/runs.db", { table = "history" })
    assert.are.equal(20, #runs:where "size == 1")
  end)

  it("says why it cannot start", function()
    local folder = repository(2, function(number) return number == 2 and "broken" or 1000 end)
    assert.matches("%(change 2%) does not build.*broken", bisect(folder).stderr)
    assert.matches(
      "%(change 0%) fails: exit status 1",
      support.shell("moonstat bisect c0 c1 false", folder).stderr
    )
    assert.matches("not an ancestor", support.shell("moonstat bisect c1 c0 true", folder).stderr)
    assert.matches("same commit", support.shell("moonstat bisect c1 c1 true", folder).stderr)
  end)
end)
