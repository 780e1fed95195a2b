-- `moonstat run --on slurm` against a real Slurm. Each run adds a line to the file `log`, which
-- tells what happened without asking moonstat.
local Cluster = require "system.cluster"
local lfs = require "lfs"
local support = require "support"

local RUN = "timeout 100 moonstat run trial.lua"
local SUBMIT = RUN .. " --on slurm"

-- One run for each `n`. It logs `n` and the version, and then does `afterwards`.
local function counting(count, options)
  options = options or {}
  local values = {}
  for n = 1, count do
    values[n] = n
  end
  return ([[
    return require("moonstat").experiment {
      name = "trial", repetitions = 1, params = { n = { %s } }, slurm = { %s },
      configs = { { name = "only", command = { "sh", "-c", %q, "{n}" } } },
      teardown = { "touch", "torn-down" }, %s
    }]]):format(
    table.concat(values, ", "),
    options.slurm or "",
    ("echo %s$0 | tee -a log; %s"):format(options.version or "", options.afterwards or ""),
    options.more or ""
  )
end

local function sorted_lines(content)
  local lines = {}
  for line in content:gmatch "[^\n]+" do
    lines[#lines + 1] = line
  end
  table.sort(lines)
  return lines
end

local function numbered(count, prefix)
  local lines = {}
  for n = 1, count do
    lines[n] = (prefix or "") .. n
  end
  table.sort(lines)
  return lines
end

local obstacle = Cluster.obstacle()
if obstacle then return pending("experiments on Slurm (" .. obstacle .. ")") end

describe("an experiment on Slurm", function()
  local cluster, folder

  local function shell(line) return cluster:shell(line, folder) end
  local function await(line) cluster:await(line, folder) end
  local function declare(source) support.write(folder .. "/trial.lua", source) end
  local function exists(name) return lfs.attributes(folder .. "/" .. name) ~= nil end
  local function log() return sorted_lines(shell("cat log").stdout) end

  local function expect(status, result, ...)
    assert.are.equal(status, result.status, result.stderr)
    for _, fragment in ipairs { ... } do
      assert.matches(fragment, result.stderr, 1, true)
    end
    return result
  end

  local function query(sql, store)
    local line = ("sqlite3 %s %s"):format(store or "trial.db", support.quote(sql))
    return sorted_lines(expect(0, shell(line)).stdout)
  end

  local function current_output()
    return query [[SELECT stdout FROM runs JOIN points ON points.id = point
      WHERE status = 'ok' AND position IS NOT NULL]]
  end

  -- A field of each task that was ever submitted from the folder.
  local function tasks(field)
    local line = "squeue -h --array --states=all -o '%%Z|%s' | grep -F \"$PWD|\" | cut -d'|' -f2-"
    return sorted_lines(shell(line:format(field)).stdout)
  end

  local function await_queued(count) await(("test $(squeue -h --array | wc -l) = %d"):format(count)) end
  local function set_gate(state)
    expect(0, shell("scontrol update PartitionName=gated State=" .. state))
  end

  -- Starts a submitter in the background.
  local function start(flags)
    local line = [[rm -f pid status messages
      (timeout 100 sh -c 'echo $$ > pid; exec moonstat run trial.lua --on slurm %s' 2> messages
       echo $? > status) > /dev/null 2>&1 &]]
    shell(line:format(flags or ""))
  end

  local function finish(signal)
    if signal then shell(("kill -%s $(cat pid)"):format(signal)) end
    await "test -s status"
    local status = tonumber(support.slurp(folder .. "/status"))
    return { status = status, stderr = support.slurp(folder .. "/messages") }
  end

  -- Leaves tasks waiting at the gate, with no submitter.
  local function leave_queued(count)
    start()
    await(("test $(grep -c submitted messages) = %d"):format(math.ceil(count / 5)))
    return finish "INT"
  end

  -- Gives a prefix for a line of shell, with which `script` wraps one of Slurm's commands.
  local function wrap(name, script)
    local real, wrappers = shell("command -v " .. name).stdout:match "[^\n]+", support.folder()
    support.write(wrappers .. "/" .. name, ("#!/bin/sh\nreal=%s\n%s\n"):format(real, script))
    shell(("chmod +x %s/%s"):format(wrappers, name))
    return ("PATH=%s:$PATH "):format(wrappers)
  end

  setup(function() cluster = Cluster.start() end)
  teardown(function()
    if cluster then cluster:stop() end
  end)

  before_each(function()
    folder = support.folder() .. "/it's 100%j done"
    assert(lfs.mkdir(folder))
    set_gate "DOWN"
  end)

  after_each(function()
    shell "test -s pid && ! test -s status && kill -KILL $(cat pid); scancel --me"
    await_queued(0)
  end)

  it("gives the same runs as here, in arrays that fit MaxArraySize", function()
    declare [==[
      local moonstat = require "moonstat"
      local plain = moonstat.config {
        name = "plain",
        command = { "sh", "-c", [[printf '%s%s' "$0" "$MARK"; printf '\0\377' >&2]], "{word}" },
        env = { MARK = "!" },
      }
      local function note(config, params)
        assert(io.open("log", "a")):write(params.word .. "\n"):close()
      end
      return moonstat.experiment {
        name = "trial", repetitions = 2,
        params = { word = { "two words", [[it's "$HOME"]], "100%\\é" } },
        configs = { plain, plain:with { name = "set up", setup = note, env = { MARK = "??" } } },
        collectors = {
          moonstat.collect.output(function(printed) return { length = #printed } end),
          { name = "own", after = function(run) return { ["third (ms)"] = run.repetition / 3 } end },
        },
      }]==]
    expect(0, shell(SUBMIT), "submitted 5 rounds", "submitted 1 round", "12 runs made")
    local home = [[it's "$HOME"]]
    assert.are.same({ "100%\\é", "100%\\é", home, home, "two words", "two words" }, log())
    assert.are.same(sorted_lines "0\n1\n2\n3\n4\n0", tasks "%K")
    assert.are.same(
      tasks "%i",
      query "SELECT task FROM runs GROUP BY task, round HAVING count(*) = 2"
    )
    assert.is_false(exists "trial.db-work")
    assert.are.same(
      { "two words!|10.0|00FF", "two words??|11.0|00FF" },
      query [[SELECT DISTINCT stdout, value, hex(stderr) FROM runs JOIN samples ON run = runs.id
        WHERE metric = 'length' AND stdout LIKE 'two%']]
    )

    expect(0, shell(RUN .. " --store here.db"))
    local everything = [[
      SELECT fingerprint, repetition, status, quote(stdout), hex(stderr), typeof(stderr), source,
        benchmark, metric, unit, better, iif(source = 'process', value >= 0, quote(value)),
        host, quote(cores), quote(memory)
      FROM runs JOIN points ON points.id = point JOIN samples ON run = runs.id
        JOIN machines ON machines.id = machine]]
    assert.are.equal(12 * 6, #query(everything))
    assert.are.same(query(everything, "here.db"), query(everything))
    expect(0, shell(SUBMIT), "12 runs reused", "0 runs made")
    assert.are.equal(6, #tasks "%i")
  end)

  it("makes duets, and new rounds of the baseline beside an edited config", function()
    local source = [[
      return require("moonstat").experiment {
        name = "trial", repetitions = 2, command = { shell = "echo {name} >> log" },
        configs = { { name = "a" }, { name = "b", version = %d }, { name = "c" } },
      }]]
    declare(source:format(1))
    expect(0, shell(SUBMIT .. " --duet"), "submitted 2 rounds", "6 runs made")
    declare(source:format(2))
    expect(0, shell(SUBMIT .. " --duet"), "submitted 2 rounds", "4 runs made")
    assert.are.same({ "a", "a", "a", "a", "b", "b", "b", "b", "c", "c" }, log())
    assert.are.same(
      { "1|3|1", "2|3|1", "3|2|1", "4|2|1" },
      query "SELECT round, count(*), count(DISTINCT task) FROM runs GROUP BY round"
    )
    assert.are.same({}, query "SELECT 1 FROM samples WHERE metric = 'time'")
  end)

  it("reads the output with a plugin that --plugin names", function()
    support.write(
      folder .. "/own.lua",
      [[
      return { name = "own", read = function()
        return require("moonstat").frame { { metric = "answer", value = 42 } }
      end }]]
    )
    declare(counting(1, { more = 'collectors = { require("moonstat").collect.output "own" }' }))
    expect(0, shell(SUBMIT .. " --plugin own.lua"))
    assert.are.same({ "42.0" }, query "SELECT value FROM samples WHERE metric = 'answer'")
  end)

  it("hands its options to sbatch", function()
    local slurm = [[partition = "gated", time = "0:07:00", cpus_per_task = 2, exclusive = true,
      contiguous = false, comment = "it's $a b", at_once = 2, arguments = { "--nice=17" }]]
    declare(counting(3, { slurm = slurm }))
    leave_queued(3)
    local job = shell("scontrol show job $(squeue -h -o %F)").stdout
    for _, setting in ipairs {
      "Partition=gated",
      "TimeLimit=00:07:00",
      "CPUs/Task=2",
      "OverSubscribe=NO",
      "Contiguous=0",
      "Comment=it's $a b",
      "ArrayTaskThrottle=2",
      "Nice=17",
      "Requeue=0",
    } do
      assert.matches(setting, job, 1, true)
    end
  end)

  it("gives Slurm's reason for a refusal, and leaves nothing waiting", function()
    declare(counting(2, { slurm = 'partition = "nowhere"' }))
    expect(2, shell(SUBMIT), "Slurm refused the runs", "invalid partition specified: nowhere")
    assert.is_false(exists "trial.db-work")
    declare(counting(2, { slurm = 'arguments = { "--no-such-option" }' }))
    expect(2, shell(SUBMIT), "Slurm refused the runs", "--no-such-option")
    expect(0, shell(RUN), "2 runs made")
  end)

  -- A real limit needs an accounting database.
  it("keeps within a limit on submitted jobs", function()
    declare(counting(6))
    local limited = wrap(
      "sbatch",
      [[
      last=$(echo "$*" | sed 's/.*--array=0-\([0-9]*\).*/\1/')
      [ $(($(squeue -h --array | wc -l) + last + 1)) -gt 3 ] || exec $real "$@"
      echo "sbatch: error: QOSMaxSubmitJobPerUserLimit" >&2; exit 1]]
    )
    expect(0, shell(limited .. SUBMIT), "3 rounds must wait", "QOSMaxSubmitJob", "6 runs made")
    assert.are.same(numbered(6), log())
  end)

  it("gathers the earlier arrays when a later one is permanently rejected", function()
    declare(counting(7))
    local once = wrap("sbatch", 'mkdir used && exec $real "$@"; echo "out of credit" >&2; exit 1')
    expect(2, shell(once .. SUBMIT), "Slurm refused the runs", "out of credit")
    assert.are.equal(5, #current_output())
    assert.are.same(log(), current_output())
  end)

  it("follows an array whose sbatch reply was lost", function()
    declare(counting(2))
    expect(0, shell(wrap("sbatch", '$real "$@" > /dev/null; exit 1') .. SUBMIT), "2 runs made")
    assert.are.same(numbered(2), log())
  end)

  it("leaves its tasks at Ctrl-C, keeps a local run out, and follows them later", function()
    declare(counting(7, { slurm = 'partition = "gated"' }))
    expect(130, leave_queued(7), "the tasks go on in Slurm")
    assert.is_false(exists "torn-down")
    local filters = "SQUEUE_STATES=running SQUEUE_ACCOUNT=other SQUEUE_NAMES=other "
    expect(2, shell(filters .. RUN), "the store is busy: Slurm still has 7 tasks")
    expect(2, shell(wrap("squeue", "exit 1") .. SUBMIT), "cannot tell what became of the tasks")
    start()
    await "grep -q 'following 7 rounds' messages"
    set_gate "UP"
    expect(0, finish(), "7 runs made")
    assert.are.same(numbered(7), log())
    assert.are.equal(7, #tasks "%i")
    assert.is_true(exists "torn-down")
  end)

  it("makes each run once, however often the submitter is killed", function()
    declare(counting(23))
    local function kill_at(script)
      expect(
        137,
        shell(
          wrap("sbatch", script)
            .. "sh -c 'echo $$ > victim; exec moonstat run trial.lua --on slurm'; exit $?"
        )
      )
    end
    kill_at "kill -KILL $(cat victim)"
    kill_at '$real "$@"; kill -KILL $(cat victim)'
    math.randomseed(6)
    for round = 1, 20 do
      shell(
        ("timeout -s KILL %.3f moonstat run trial.lua --on slurm"):format(
          0.01 + math.random() * round / 30
        )
      )
    end
    math.randomseed()
    expect(0, shell(SUBMIT))
    await_queued(0)
    assert.are.same(numbered(23), log())
    assert.are.same(numbered(23), current_output())
    assert.are.equal(23, #tasks "%i")
    assert.is_false(exists "trial.db-work")
  end)

  it("counts cancelled tasks as missing, even if their program exits with 0", function()
    local afterwards = [[trap "exit 0" TERM
      if [ ! -e again ] && ! mkdir first; then sleep 100 & touch stuck; wait; fi]]
    declare(counting(3, { slurm = "at_once = 1", afterwards = afterwards }))
    start()
    await "test -e stuck"
    shell "scancel --me --state=pending; scancel --me"
    expect(1, finish(), "a task was lost: cancelled", "1 run made, 2 lost or cancelled")
    assert.are.same({ "ok" }, query "SELECT status FROM runs")
    declare(counting(3, { afterwards = afterwards }))
    expect(0, shell("touch again; " .. SUBMIT), "1 run reused", "submitted 2 rounds")
    assert.are.same(numbered(3), current_output())
  end)

  it("keeps failed and timed-out runs with their reasons, and tries them again", function()
    declare [[
      return require("moonstat").experiment {
        name = "trial", repetitions = 1,
        configs = {
          { name = "sound", command = { "true" } },
          { name = "broken", command = { shell = "echo no luck >&2; exit 3" }, retries = 1, warmup = 1 },
          { name = "slow", command = { "sleep", "100" }, timeout = 0.2 },
        },
      }]]
    expect(1, shell(SUBMIT), "a warm-up run failed", "timed out after", "1 run made, 2 failed")
    local broken = "broken|failed|exit status 3: no luck"
    assert.are.same(
      { broken, broken, "slow|timeout|timed out after", "sound|ok|" },
      query [[SELECT config, status, iif(status = 'timeout', substr(reason, 1, 15), reason)
        FROM runs JOIN points ON points.id = point]]
    )
    assert.are.same({ "1" }, query "SELECT count(DISTINCT run) FROM samples")
    expect(1, shell(SUBMIT), "submitted 1 round", "1 run made, 2 failed")
  end)

  it("cancels the tasks of a definition that has changed", function()
    declare(counting(3, { slurm = 'partition = "gated"', version = "old" }))
    leave_queued(3)
    declare(counting(3, { version = "new" }))
    expect(0, shell(SUBMIT), "cancelling 3 tasks", "3 runs made")
    assert.are.same(numbered(3, "new"), log())
    assert.are.same(numbered(3, "new"), current_output())
    assert.is_false(exists "trial.db-work")
    assert.is_true(exists "torn-down")
  end)

  it("runs no task whose definition or input changed while it waited", function()
    local more = 'inputs = { "data{n}" }, exclude = function(_, at) return at.n == %d end'
    shell "touch data1 data2"
    declare(counting(2, { slurm = 'partition = "gated"', more = more:format(0) }))
    leave_queued(2)
    shell "echo changed > data1"
    declare(counting(2, { more = more:format(2) }))
    set_gate "UP"
    await_queued(0)
    assert.are.same({}, log())
    expect(0, shell(RUN), "0 runs reused")
    assert.are.same({ "1" }, current_output())
  end)

  it("cancels just the picked tasks at --rerun", function()
    declare(counting(4, { slurm = 'partition = "gated"' }))
    leave_queued(4)
    start "--rerun --only n=2 --only n=3"
    await "grep -q 'submitted 2 rounds' messages"
    set_gate "UP"
    expect(0, finish(), "cancelling 2 tasks", "2 runs made")
    expect(0, shell(SUBMIT))
    assert.are.same(numbered(4), log())
    assert.are.same(numbered(4), current_output())
    assert.are.same({ "4" }, query "SELECT count(*) FROM runs")
  end)

  -- A 95% interval of the median needs six samples, since 2 / 2^5 > 0.05 > 2 / 2^6.
  it("adds runs for --until, and seldom asks for the queue", function()
    declare [[
      return require("moonstat").experiment {
        name = "trial", repetitions = 4,
        configs = { { name = "only", command = { shell = "echo ran >> log" } } },
        collectors = { { name = "own", after = function() return { score = 7 } end } },
      }]]
    local counted, before = wrap("squeue", 'echo asked >> asked; exec $real "$@"'), os.time()
    local result = shell(counted .. SUBMIT .. " --until 1% --metric score")
    expect(0, result, "submitted 4 rounds", "submitted 2 rounds", "6 runs made")
    assert.is_true(#sorted_lines(shell("cat asked").stdout) <= 2 + (os.time() - before) / 2)
    assert.are.equal(6, #log())
    assert.are.same(numbered(6), query "SELECT repetition FROM runs")
  end)
end)
