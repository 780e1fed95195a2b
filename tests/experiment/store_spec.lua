-- The store of an experiment: what is reused, what survives, and who can read it.
local Lab = require "lab"
local support = require "support"

local TWO = [[repetitions = 2, command = { shell = "echo {name} >> log" },
  configs = { { name = "a" }, { name = "b" } }, ]]

-- The configs that the next `moonstat run` makes runs of.
local function made(lab, flags)
  local before = lab:sql "SELECT count(*) FROM runs"
  lab:run(flags)
  return lab:sql(
    ([[SELECT group_concat(config) FROM (SELECT DISTINCT config
    FROM runs JOIN points ON points.id = point WHERE runs.id > %d ORDER BY config)]]):format(
      before
    )
  )
end

describe("running again", function()
  it("makes only what is missing, and says how old the rest is", function()
    local lab = Lab.new(TWO)
    lab:says "0 runs reused, 4 to make"
    lab:sql "UPDATE runs SET started = strftime('%Y-%m-%dT%H:%M:%SZ', 'now', iif(id = 1, '-3 days', '-5 hours'))"
    lab:says "4 runs reused (5 hours to 3 days old), 0 to make"
    lab:declare((TWO:gsub("= 2", "= 3"))):says ", 2 to make"
    assert.are.equal(6, #lab:lines "log")
  end)

  it("starts over with --rerun, and archives the old runs", function()
    local lab = Lab.new(TWO)
    lab:run()
    lab:says("0 runs reused, 4 to make; 2 older runs archived", "--rerun --only b")
    assert.are.equal("", made(lab))
    assert.are.equal(6, #lab:samples():where "metric == 'time'")
    assert.are.same(
      { "b", "b" },
      support.values(lab:table("history"):where "current == 0", "config")
    )
  end)

  it("uses the store that --store names", function()
    local lab = Lab.new(TWO)
    lab:says("kept in other.db", "--store other.db")
    assert.are.equal("log\nother.db\ntrial.lua\n", lab:shell("ls").stdout)
  end)
end)

describe("a change", function()
  local KEYS = [[repetitions = 1, command = { "true" },
    configs = { { name = "a" }, { name = "b", %s }, { name = "c" } }]]
  local USES_N = "teardown = function() return N end"

  for name, change in pairs {
    ["the command"] = { [[command = { "true", "x" }]] },
    ["a variable"] = { "env = { X = 1 }" },
    ["the folder"] = { "folder = '..'" },
    ["the warm-up"] = { "warmup = 1" },
    ["a field"] = { "size = 1" },
    ["a collector"] = { "collectors = { collect.monitor() }" },
  } do
    it("of " .. name .. " reruns that config and its baseline, and can be undone", function()
      local lab = Lab.new(KEYS:format "")
      lab:run()
      assert.are.equal("a,b", made(lab:declare(KEYS:format(change[1]))))
      assert.are.equal(4, #lab:table "runs")
      assert.are.equal("", made(lab:declare(KEYS:format "")))
      assert.are.equal(3, #lab:table("runs"):where "run <= 3")
    end)
  end

  for _, declaration in ipairs { "local N = %d", "rawset(_G, 'N', %d)" } do
    it("of what a function uses counts: " .. declaration, function()
      local lab = Lab.new(KEYS:format(USES_N), declaration:format(1))
      lab:run()
      assert.are.equal("", made(lab:declare(KEYS:format(USES_N), "\n\n" .. declaration:format(1))))
      assert.are.equal("a,b", made(lab:declare(KEYS:format(USES_N), declaration:format(2))))
    end)
  end

  it("of the experiment's setup reruns all, and of a limit none", function()
    local lab = Lab.new(TWO)
    lab:run()
    assert.are.equal("", made(lab:declare(TWO .. "timeout = 50, retries = 1, seed = 4")))
    assert.are.equal("a,b", made(lab:declare(TWO .. "setup = { 'true' }")))
  end)

  for name, config in pairs {
    ["the program"] = [[command = { "./dir/file" }]],
    ["a program on the path"] = [[command = { "file" }, env = { PATH = "dir" }]],
    ["an interpreter's script"] = [[command = { "sh", "-e", "dir/file" }]],
    ["a program in a pipeline"] = [[command = { shell = "true | X=1 ./dir/file > out" }]],
    ["a program behind wrappers"] = [[command = { "env", "X=1", "nice", "-n1", "dir/file" }]],
    ["a program behind a wrapper, on the path"] = [[command = { "/usr/bin/env", "file" }, env = { PATH = "dir" }]],
    ["a script behind a wrapper"] = [[command = { shell = "timeout 9 sh dir/file" }]],
    ["a program behind any other"] = [[command = { "flock", "lock", "dir/file" }]],
    ["what a step builds, behind a wrapper"] = [[command = { "env", "./built" }, setup = { "cp", "dir/file", "built" }]],
    ["standard input"] = [[stdin = "dir/file"]],
    ["a folder of inputs"] = [[inputs = "dir"]],
    ["a glob of inputs"] = [[inputs = { "dir/f*" }]],
    ["what a step builds"] = [[command = { from .. "/built" }, setup = { "cp", "dir/file", "built" }]],
  } do
    it("of " .. name .. " counts by content", function()
      local lab = Lab.new(KEYS:format(config), "local from = require('lfs').currentdir()")
      lab:shell "mkdir dir"
      lab:program("dir/file", ": 1")
      lab:run()
      lab:shell "touch -d 2001-01-01 dir/file"
      assert.are.equal("", made(lab))
      lab:program("dir/file", ": 2")
      lab:shell "touch -d 2001-01-01 dir/file"
      assert.are.equal("a,b", made(lab))
      assert.are.equal(4, #lab:samples():where "metric == 'time'")
    end)
  end

  for _, setup in ipairs { "false", "{ 'true' }" } do
    it("during the experiment fails the runs that it touches, with setup = " .. setup, function()
      local lab = Lab.new(
        ([[repetitions = 2, configs = { { name = "a", inputs = "data",
        command = { "true" }, setup = %s,
        collectors = { { name = "edit", after = function() os.execute "echo >> data" end } } } }]]):format(
          setup
        )
      )
      lab:says("data: no such input of config 'a'", "", 2)
      lab:write("data", "")
      lab:says("'data' has changed since the experiment began", "", 1)
      assert.are.same({ "ok", "failed" }, lab:column("runs", "status"))
    end)
  end

  it(
    "by a config's own setup fails none",
    function()
      Lab.new(KEYS:format [[stdin = "data", setup = { shell = "echo >> data" }]]):says "3 runs made"
    end
  )
end)

describe("a store", function()
  local lab = Lab.new(TWO .. "params = { n = { 1, 2 } }")
  lazy_setup(function() lab:run() end)

  for command, expected in pairs {
    ["read trial.db --table runs --columns config,n,status --sort config,n --to csv"] = "b,2,ok\nb,2,ok\n",
    ["summary trial.db --metric time --to csv"] = "default,b,2,time,",
    ["compare trial.db --by config --baseline b"] = "b → a",
    ["plot trial.db --metric time"] = "time",
    ["report trial.db -o -"] = "max_rss",
  } do
    it("is read by " .. command, function()
      local result = lab:shell("moonstat " .. command)
      assert.are.equal(0, result.status, result.stderr)
      assert.matches(expected, result.stdout, 1, true)
    end)
  end

  it("describes the machine", function()
    local facts = lab:table("machines")[1]
    assert.are.equal(lab:shell("uname -r").stdout, facts.kernel .. "\n")
    assert.are.equal(tonumber(lab:shell("getconf _NPROCESSORS_ONLN").stdout), facts.cores)
  end)

  local git_it = support.shell("git --version").status == 0 and it or pending
  git_it("has the commit of the experiment's folder", function()
    local other = Lab.new(TWO)
    local commit = other:shell [[mkdir git; mv trial.lua git; cd git; git init -q; git add .
      git -c user.name=n -c user.email=n@example.org commit -qm first; git rev-parse HEAD
      echo >> trial.lua; cd ..; moonstat run git/trial.lua > /dev/null]]
    assert.are.equal(
      commit.stdout:gsub("\n", "|1"),
      other:sql "SELECT git_commit, git_dirty FROM machines"
    )
  end)

  it("keeps the start and the end of long output", function()
    local other =
      Lab.new [[repetitions = 1, configs = { { name = "a", command = { "seq", 200000 } } }]]
    other:run()
    assert.matches("^1\n2\n.* bytes left out%]\n.*\n200000\n$", other:column("output", "stdout")[1])
  end)

  it("of a newer version is refused, and left as it is", function()
    local other = Lab.new(TWO)
    other:run()
    other:sql "PRAGMA user_version = 3"
    local before = support.slurp(other.folder .. "/trial.db")
    for _, command in ipairs { "run trial.lua", "run trial.lua --dry-run", "read trial.db" } do
      local result = other:shell("moonstat " .. command)
      assert.are.equal(2, result.status)
      assert.matches("trial.db: the store is of version 3", result.stderr, 1, true)
    end
    assert.is_true(before == support.slurp(other.folder .. "/trial.db"))
  end)

  it("is not made of another file", function()
    local other = Lab.new(TWO)
    other:says("not a database", "--store trial.lua", 2)
    other:sql "CREATE TABLE mine (x)"
    other:says("not the store of an experiment", "", 2)
    other:run "--store theirs.db"
    other:shell [[sqlite3 theirs.db "UPDATE experiment SET name = 'theirs'"]]
    other:says("belongs to the experiment 'theirs'", "--store theirs.db", 2)
  end)

  it("is busy for a second run, but can be read", function()
    local other = Lab.new [[repetitions = 1, configs = { { name = "a",
      command = { shell = "touch ready; until test -e done; do sleep 0.01; done" } } }]]
    local result = other:shell [[moonstat run trial.lua > /dev/null & await 'test -e ready'
      timeout 20 moonstat run trial.lua; echo $?; moonstat read trial.db > /dev/null; echo $?
      touch done; wait $!; echo $?]]
    assert.are.equal("2\n0\n0\n", result.stdout)
    assert.matches("trial.db: the store is busy", result.stderr, 1, true)
    assert.are.equal(1, #other:table "runs")
  end)
end)

describe("a store survives", function()
  local EACH_ONCE = [[SELECT count(*), count(DISTINCT point || ' ' || repetition), max(repetition),
    (SELECT count(*) FROM samples), (SELECT * FROM pragma_integrity_check) FROM runs]]

  it("kill -9 at random moments, and ends with every round whole", function()
    local lab = Lab.new((TWO:gsub("= 2", "= 50")))
    math.randomseed(6)
    for round = 0, 15 do
      -- The first kills fall in the start, and the others among the runs.
      local begun = round < 5 and "true" or "test -s log"
      local line = [[rm -f log; moonstat run trial.lua & await '%s || ! kill -0 $!'
        sleep %.4f; kill -9 $!; wait; test ! -e trial.db || moonstat read trial.db]]
      local result = lab:shell(line:format(begun, math.random() * (round < 5 and 0.03 or 0.01)))
      assert.are.equal(0, result.status, result.stderr)
    end
    assert.matches("[1-9]%d* runs reused", lab:run().stderr)
    local runs = tonumber(lab:sql "SELECT count(*) FROM runs") -- with those of half-made rounds
    assert.matches(("^%d|%d|%%d+|%d|ok$"):format(runs, runs, 4 * runs), lab:sql(EACH_ONCE))
    local whole = "SELECT count(*) FROM (SELECT 1 FROM runs GROUP BY round HAVING count(*) = 2)"
    assert.are.equal("50", lab:sql(whole))
    assert.is_false(lab:has "trial.db-work")
  end)

  local function fills(name, limited, message)
    it(name, function()
      local lab =
        Lab.new [[repetitions = 20, configs = { { name = "a", command = { "seq", 5000 } } }]]
      local result = lab:shell(limited)
      assert.are.equal(2, result.status, result.stderr)
      assert.matches(message .. ".*the runs so far are safe", result.stderr)
      assert.are.equal("ok", lab:sql "PRAGMA integrity_check")
      assert.matches("[1-9]%d* runs reused", lab:run().stderr)
      assert.are.equal("20|20|20|80|ok", lab:sql(EACH_ONCE))
      assert.are.equal("1", lab:sql "SELECT count(DISTINCT stdout) FROM runs")
    end)
  end

  fills(
    "a limit on its size",
    "trap '' XFSZ; ulimit -f 600; moonstat run trial.lua",
    "trial.db: SQLite"
  )

  -- In a mount namespace of its own, the small disk goes away with the shell.
  local MOUNTED =
    "mkdir disk; unshare -m sh -c 'mount -t tmpfs -o size=400k none disk || exit 1; %s'"
  if support.shell(MOUNTED:format "true", support.folder()).status == 0 then
    local line = "moonstat run trial.lua --store disk/trial.db; s=$?; cp disk/trial.db* .; exit $s"
    fills("a full disk", MOUNTED:format(line), "disk is full")
  else
    pending "a full disk (needs the right to mount)"
  end
end)
