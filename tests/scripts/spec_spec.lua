local support = require "support"

local corpus_it = support.with_corpus(it, pending)
local NATIVE, TRACED = "scripts/examples/spec/native.csv", "scripts/examples/spec/traced.csv"

-- A file in the early layout, with one table. Its rows may leave out the peak cells.
local function early(rows, setting, name)
  local header = { "Benchmark" }
  for _, tune in ipairs { "Base", "Peak" } do
    local cells = '"@ %s","Est. @ Run Time","Est. @ Ratio","@ Selected","@ Status"'
    header[#header + 1] = cells:format(setting or "Ref Time"):gsub("@", tune)
  end
  local content = "valid,1\n%s\n%s\n\nSPECint_base2006,--\n\nFlags\n401.bzip2,-O2\n"
  return support.file(content:format(table.concat(header, ","), table.concat(rows, "\n")), name)
end

local function edited(path, pattern, replacement)
  return support.file((support.slurp(path):gsub(pattern, replacement)))
end

local function spec(...)
  local result = support.run("spec", "--to", "csv", ...)
  assert.are.equal(0, result.status, result.stderr)
  return support.read_text(result.stdout, { from = "csv" }), result.stderr
end

describe("the spec-cpu plugin", function()
  it("gives the selected and the full results, and the scores", function()
    local selected = support.read(NATIVE)
    assert.are.same({
      benchmark = "605.mcf_s",
      tune = "base",
      threads = 4,
      iteration = 2,
      time = 500,
      ratio = 9.442,
      status = "S",
    }, support.row(selected, { benchmark = "605.mcf_s", tune = "base" }))
    assert.are.same({ true, "ref" }, { selected.meta.valid, selected.meta.workload })
    assert.are.equal(20, #support.read(NATIVE, { table = "full" }))
    local score = support.read(NATIVE, { table = "scores" })[1]
    support.near(score.published, score.recomputed, 1e-6)
  end)

  it("measures each iteration, gives a failure no value, and is silent on valid,0", function()
    local samples = support.measurements(TRACED)
    assert.are.same({ {}, false }, { samples.warnings, samples.meta.valid })
    assert.are.same({ "tune", "threads" }, samples.meta.parameters)
    assert.are.equal(19, #samples)
    assert.are.same({ 548, 550 }, support.values(samples:where "benchmark == '605.mcf_s'", "value"))
    local failed = support.row(samples, { benchmark = "602.gcc_s" })
    assert.are.same({ error = "run error (RE)" }, { error = failed.error, value = failed.value })
  end)

  it("selects for each tune in a one-table file, and measures nothing of NR", function()
    local path = early {
      "429.mcf,90,9,10,1,S,90,5,18,0,S",
      "429.mcf,90,8,11,0,S,90,6,15,1,S",
      "403.gcc,80,3,,0,NR",
    }
    local selected = support.read(path)
    assert.are.same({ 9, 6 }, support.values(selected, "time"))
    assert.are.same({ {}, true }, { selected.warnings, selected.meta.estimated })
    assert.are.same({ 9, 5, 8, 6 }, support.values(support.measurements(path), "value"))
  end)

  it("warns of malformed rows and of a truncated file", function()
    local damaged =
      support.read(early { "429.mcf,90,9x,10,1,S", "403.gcc,80,3", "473.astar,70,7,10,1,S" })
    assert.are.same({ "473.astar" }, support.values(damaged, "benchmark"))
    assert.are.same({ 3, 4 }, { damaged.warnings[1].line, damaged.warnings[2].line })
    assert.matches("no scores", support.read(edited(NATIVE, '"Selected.*', "")).warnings[1].message)
  end)

  it(
    "rejects two results in one file",
    function() support.raises("a second result", support.read_text, support.slurp(NATIVE):rep(2)) end
  )
end)

describe("moonstat spec", function()
  it("divides times by name, and lists what the mean excludes", function()
    local ratios, said = spec(NATIVE, TRACED)
    assert.are.same({ "benchmark", "traced" }, ratios:names())
    assert.are.same({ benchmark = "deepsjeng_s", traced = 1.25 }, ratios[1])
    assert.are.same({ benchmark = "gcc_s" }, ratios[3])
    support.near(
      (1.6 * 1.1 * 1.45 * 1.8 * 1.15 * 1.25 * 1.35 * 1.05 * 1.1) ^ (1 / 9),
      ratios[11].traced
    )
    assert.matches("traced.csv: SPEC marked this run as invalid.*excludes.*gcc_s", said)
  end)

  it("takes every column's mean over the same benchmarks", function()
    local base = early { "403.gcc,,2,,1,S", "429.mcf,,4,,1,S", "473.astar,,1,,1,S" }
    local whole =
      early({ "473.astar,,3,,1,S", "429.mcf,,2,,1,S", "403.gcc,,200,,1,S" }, nil, "a.csv")
    local part = early({ "429.mcf,,8,,1,S", "473.astar,,4,,1,S", "403.gcc,,1,,1,VE" }, nil, "b.csv")
    assert.are.same(
      { benchmark = "mean", a = 1.75, b = 3 },
      spec(base, whole, part, "--mean", "arithmetic")[4]
    )
  end)

  it("excludes by name or number, and reports a name that no file has", function()
    local ratios, said = spec(NATIVE, NATIVE, "--exclude", "602.gcc_s,xz_s,nope")
    assert.are.equal(9, #ratios)
    assert.are.equal("moonstat: warning: no file has nope to exclude\n", said)
  end)

  it("compares by rate where the copy counts differ", function()
    local ratios, said = spec(
      early({ "429.mcf,8,10,80,1,S" }, "# Copies"),
      early({ "429.mcf,2,5,40,1,S" }, "# Copies")
    )
    assert.are.equal(2, ratios[1].input)
    assert.matches("rates are compared", said)
    ratios = spec(
      early({ "429.mcf,8,10,--,1,S" }, "# Copies"),
      early({ "429.mcf,2,5,--,1,S" }, "# Copies")
    )
    assert.are.equal(2, ratios[1].input)
  end)

  it("picks peak, and separates files with one stem", function()
    local function run(peak)
      return early({ ("429.mcf,,9,,1,S,,%d,,1,S"):format(peak) }, nil, "r.csv")
    end
    local ratios = spec(run(2), run(4), run(6), "--tune", "peak")
    local names = ratios:names()
    assert.are.same({ 2, 3 }, { ratios[1][names[2]], ratios[1][names[3]] })
  end)

  it("recomputes one file's score, from a pipe too", function()
    local results, said = spec(NATIVE)
    assert.are.same({ "SPECspeed2017_int_base", "" }, { results[11].benchmark, said })
    support.near(results[11].published, results[11].ratio, 1e-6)
    assert.matches(
      "SPECspeed2017_int_base",
      support.shell("gzip -c " .. NATIVE .. " | moonstat spec -").stdout
    )
    assert.matches(
      "does not match the ratios",
      select(2, spec(edited(NATIVE, "int_base,", "int_base,1")))
    )
  end)

  it("gives no score for part of a suite", function()
    for _, path in ipairs { TRACED, edited(NATIVE, "602.gcc[^\n]*\n", "") } do
      local results, said = spec(path)
      assert.are.equal(0, #results:where "benchmark:find '_s$' == nil")
      assert.matches("no score", said)
    end
    assert.are.equal("geomean", spec(NATIVE, "--exclude", "gcc_s")[10].benchmark)
  end)

  it("rejects other input", function()
    for message, words in pairs {
      ["no table of SPEC"] = { "scripts/examples/perf/gzip-9.csv" },
      ["no base results"] = { support.file "" },
      ["no peak results"] = { NATIVE, "--tune", "peak" },
    } do
      local result = support.run("spec", table.unpack(words))
      assert.are.equal(2, result.status)
      assert.matches(message, result.stderr)
    end
  end)

  corpus_it("gives the means of the overhead study", function()
    for _, case in ipairs {
      { "native", "inscount_opt3_tls", 2.084535 },
      { "native", "inscount_manual", 1.922201 },
      { "native", "alignment_opt0", 43.832957 },
      { "native", "alignment_opt3", 11.860981 },
      { "native", "memtrace_opt0", 52.916518 },
      { "native", "memtrace_opt3", 27.376492 },
      { "inscount_opt3_tls", "inscount_opt0", 47.601669 },
      { "inscount_opt3_tls", "inscount_opt0_bb", 7.794166 },
      { "alignment_opt3", "alignment_opt0", 3.737281 },
      { "memtrace_opt3", "memtrace_opt0", 1.936345 },
    } do
      local path = support.corpus "spec-cpu2006/thesis/%s.csv"
      local ratios = spec(
        path:format(case[1]),
        path:format(case[2]),
        "--mean=arithmetic",
        "--exclude=xalancbmk,libquantum,omnetpp,gcc"
      )
      assert.is_near(case[3], ratios[8][case[2]], 5e-7)
    end
  end)

  corpus_it("gives each file's own base score", function()
    for _, folder in ipairs { "spec-cpu2006", "spec-cpu2017" } do
      for _, path in ipairs(support.corpus_files(folder)) do
        local published = support.slurp(path):match "\nSPEC[%w_]*base%d*,([%d.]+)"
        assert.is_near(tonumber(published), spec(path):tail(1)[1].ratio, 1e-6)
        assert.are.same({}, support.measurements(path).warnings)
      end
    end
  end)
end)
