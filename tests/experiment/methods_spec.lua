-- `--duet` and `--instructions`.
local Lab = require "lab"
local support = require "support"

local function metrics(lab)
  return support.values(lab:samples():select("metric"):distinct():sort "metric", "metric")
end

local function compared(lab, flags) return support.read_text(lab:run("--to json " .. flags).stdout) end

describe("--duet", function()
  local TWO = [[repetitions = 2, configs = { { name = "a" }, { name = "b" } }, ]]

  it("runs the configs at once on one core, between their steps", function()
    -- Each waits for the other, so they can only end if they run together.
    local lab = Lab.new(TWO .. [[timeout = 10, command = { "./meet", "{name}" }]])
    lab:program(
      "meet",
      [[grep Cpus_allowed_list /proc/self/status; echo >> $1
      until cmp -s a b; do sleep 0.01; done; until test $(cat a b | wc -l) -ge 2; do :; done]]
    )
    lab:run "--duet"
    assert.matches("^Cpus_allowed_list:%s+%d+%s*$", lab:sql "SELECT DISTINCT stdout FROM runs")
    assert.are.same({ 1, 1, 2, 2 }, lab:column("runs", "round"))
  end)

  it("judges cpu, and keeps no other time", function()
    local lab = Lab.new(TWO .. [[collectors = { collect.output "go" }, metrics = { "time" },
      command = { "echo", "BenchmarkSum 1000 250 ns/op 8 MB/s 3 allocs/op" }]])
    lab:says("its own times are left out", "--duet")
    assert.are.same({ "allocs/op", "cpu", "max_rss", "system", "user" }, metrics(lab))
    assert.are.same({ "cpu" }, support.values(compared(lab, "--duet"), "metric"))
    lab:says("'time' cannot be judged with --duet", "--duet --metric time", 2)
  end)

  it("is never mixed with ordinary runs", function()
    local lab = Lab.new(TWO .. [[command = { "true" }]])
    lab:run()
    lab:says("0 runs reused, 4 to make", "--duet")
    assert.are.equal(4, #lab:table "runs")
    lab:says "4 runs reused"
    lab:says("cannot be combined", "--duet --instructions", 2)
  end)

  it("repeats both when one is retried", function()
    local lab = Lab.new [[repetitions = 1, retries = 1, configs = {
      { name = "a", command = { shell = "echo >> log" } },
      { name = "b", command = { shell = "test -e once || ! touch once" } } }]]
    lab:run "--duet"
    assert.are.equal(2, #lab:lines "log")
    assert.are.equal("1|2", lab:sql "SELECT sum(status = 'failed'), sum(status = 'ok') FROM runs")
  end)

  it("fails where one config's setup replaces the other's program", function()
    local lab = Lab.new [[repetitions = 1, command = { "./program" }, configs = {
      { name = "a", setup = { "cp", "a", "program" } }, { name = "b", setup = { "cp", "b", "program" } } }]]
    lab:program("a", ": a")
    lab:program("b", ": b")
    lab:says("changed by the setup of another config", "--duet", 1)
  end)
end)

describe("--instructions", function()
  -- The PATH holds only the lab, so the machine's own perf and valgrind are out of reach.
  local function run_with_own_tools(lab)
    return lab:shell(
      ('PATH="$PWD" %s run trial.lua --instructions'):format(support.quote(support.program))
    )
  end
  local ONE = [[repetitions = 1, configs = { { name = "a", command = { "/bin/true" } } }]]

  it("names the packages if it has nothing to count with", function()
    local lab = Lab.new(ONE)
    assert.matches("linux%-perf, or valgrind", run_with_own_tools(lab).stderr)
    lab:program("perf", [[echo '<not supported>;;instructions:u;0;100.00;;']])
    assert.matches(
      "perf cannot count them here; install the package valgrind",
      run_with_own_tools(lab).stderr
    )
    assert.is_false(lab:has "trial.db")
  end)

  it("adds up what perf counted on each kind of core, and keeps the times", function()
    local lab = Lab.new(ONE)
    lab:program(
      "perf",
      [[counts='4000;;cpu_core/instructions:u/;750;75.00;;\n2000;;cpu_atom/instructions:u/;250;25.00;;\n'
      if [ $4 = -o ]; then printf "$counts" > "$5"; echo; read end; else printf "$counts"; fi; exit 0]]
    )
    assert.are.equal(0, run_with_own_tools(lab).status)
    assert.are.equal(3000 + 500, lab:value "instructions")
    assert.is_number(lab:value "time")
  end)

  local valgrind_it = support.shell("valgrind --version").status == 0 and it or pending
  valgrind_it("counts children under valgrind, whose times are not kept", function()
    local lab = Lab.new [[repetitions = 1, command = { shell = "./loop {n}; true" },
      configs = { { name = "a", n = 0 }, { name = "b", n = 1000000 } }]]
    -- A turn of the loop is a subtraction and a branch, and at most a comparison between them.
    lab:write(
      "loop.c",
      [[long atol(const char *);
      int main(int c, char **v) { for (long n = atol(v[1]); n; n--) __asm__ volatile(""); }]]
    )
    lab:program("perf", "exit 1")
    local result =
      lab:shell 'cc -O1 -o loop loop.c && PATH="$PWD:$PATH" moonstat run trial.lua --instructions'
    assert.are.equal(0, result.status, result.stderr)
    assert.are.same({ "instructions" }, metrics(lab))
    local more = lab:value("instructions", { config = "b" })
      - lab:value("instructions", { config = "a" })
    assert.is_true(more > 1.99e6 and more < 3.01e6, tostring(more))
  end)
end)
