local moonstat = require "moonstat"
local support = require "support"

local corpus_it, values = support.with_corpus(it, pending), support.values

local function by_name(path, options)
  local rows = {}
  local flat = moonstat.profile.flat(moonstat.profile.read(path, options))
  for index = 1, #flat do
    rows[flat[index].name] = flat[index]
  end
  return rows
end

describe("perf script", function()
  it("joins frames root first, and weighs them by their periods", function()
    local samples = support.read(support.file(table.concat({
      "# captured on: Monday",
      "Web Content 2 71/72 [003] 5.25:     300 cycles:u: ",
      "\t  11 operator+(A const&) (inlined)",
      "\t  12 f(int (*)(int))+0x1a (/opt/my app/a.out (deleted))",
      "\t  13 [unknown] (/lib/libc.so.6)  ",
      "",
      "cc1 9 5.4: PERF_RECORD_COMM exec: cc1:9/9",
      "cc1 9 5.5: 2000000 cpu-clock: ",
      "\t  14 La/B;::outer->La/C;::inner+0x4 (/tmp/perf-9.map)",
      "",
      "cc1 9 5.75: 7 cycles:u: ",
      "",
      "     cc1 9 6.0: 5 cycles:u:  7f10 main+0x4 (/bin/cc1)",
      "cc1 9 [000] 6.5: sched:sched_switch: prev_comm=cc1 prev_pid=9",
      "\tffff schedule+0x2 ([kernel.kallsyms])",
      "",
    }, "\n")))
    assert.same({}, samples.warnings)
    assert.same({
      "libc.so.6;f(int (*)(int));operator+(A const&)",
      "La/B::outer;La/C::inner",
      "[no stack]",
      "main",
      "schedule",
    }, values(samples, "stack"))
    assert.same({ 300, 0.002, 7, 5, 1 }, values(samples, "count"))
    assert.same(
      { "Web Content 2", "sched:sched_switch" },
      { samples[1].command, samples[5].metric }
    )
  end)

  it("keeps stacks whole across the blocks of a large file", function()
    local frames = ("\t  1f inner+0x1 (/a)\n"):rep(400) .. "\t  2f main+0x2 (/a)\n\n"
    local samples = support.read(support.file(("a 1 1.5: 3 cycles: \n" .. frames):rep(600)))
    assert.equal(600, #samples)
    assert.same(
      { "main" .. (";inner"):rep(400) },
      values(samples:select("stack"):distinct(), "stack")
    )
  end)

  it("has each command as a root", function()
    local sample = " 1 1.5: 3 cycles: \n\t  1f f+0x1 (/a)\n\n"
    local rows = by_name(support.file("a" .. sample .. "b" .. sample .. "a" .. sample))
    assert.same({ 6, 3, 9 }, { rows.a.total, rows.b.total, rows.f.self })
  end)

  it("says why perf.data cannot be read", function()
    local done, failure = pcall(moonstat.read, support.file("PERFILE2\0\0\0\0", "perf.data"))
    assert.is_false(done)
    assert.matches("'perf'", tostring(failure))
  end)

  corpus_it("has the totals of other tools", function()
    for name, total in pairs {
      ["cpp-stacks-std-function"] = 80567950,
      forks = 0.561561561,
      ["go-stacks"] = 0.00125,
      ["java-inline"] = 0.22222222,
      ["simple-with-header"] = 0.136136136,
      ["simple-with-pid"] = 137,
      ["single-line-stacks"] = 2,
    } do
      local samples = support.read(support.corpus("perf-script/" .. name .. ".txt"))
      assert.same({}, samples.warnings)
      assert.near(total, moonstat.stats.sum(samples:column "count"), 1e-12)
    end
  end)

  corpus_it("agrees with perf report", function()
    local rows, checked = by_name(support.corpus "perf-script/kit-base.txt"), 0
    local report = support.slurp(support.corpus "perf-script/kit-base.children.stdout")
    for total, own, name in report:gmatch "([%d.]+)%% +[%d.]+%% +(%d+) [^\n]*%] ([%a_]%S*)\n" do
      assert.near(own * 0.002004008, rows[name].self, 1e-12)
      assert.near(tonumber(total), 100 * rows[name].total / (148 * 0.002004008), 0.006)
      checked = checked + 1
    end
    assert.is_true(checked > 10)
  end)
end)
