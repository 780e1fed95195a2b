local moonstat = require "moonstat"
local support = require "support"

local measure = support.measure_text

local function cells(frame, ...) return support.rows(frame:select(...)) end

describe("a plain table's measurements", function()
  it("have the standard columns, with the parameters after the benchmark", function()
    local frame = measure "value,mode,benchmark\n1.5,fast,a\n"
    assert.are.same({
      "benchmark",
      "mode",
      "metric",
      "value",
      "unit",
      "better",
      "file",
      "run",
      "statistic",
      "count",
      "error",
    }, frame:names())
    assert.are.same({ "mode" }, frame.meta.parameters)
    assert.are.same(
      { { benchmark = "a", mode = "fast", metric = "value", value = 1.5, better = "lower" } },
      support.rows(frame:drop "file")
    )
    assert.are.same({}, frame.notes)
  end)

  it("are of the benchmark `default`, never of the file's name", function()
    local path = support.file("value\n1\n", "quick.csv")
    assert.are.same(
      { { benchmark = "default", file = path } },
      cells(support.measurements(path), "benchmark", "file")
    )
  end)

  it("take each numeric column for a metric, in the unit of its header", function()
    local frame =
      measure "benchmark,threads,iteration,time_ms,RSS (MiB),rate [MB/s],items_per_second,score,blob\na,4,1,47.81,2,3,9,7,8\n"
    assert.are.same({ "threads" }, frame.meta.parameters)
    assert.are.same({
      { metric = "time", value = 0.04781, unit = "s", better = "lower" },
      { metric = "RSS", value = 2 * 1024 * 1024, unit = "B", better = "lower" },
      { metric = "rate", value = 3e6, unit = "B/s", better = "higher" },
      { metric = "items_per_second", value = 9, unit = "/s", better = "higher" },
      { metric = "score", value = 7, better = "higher" },
      { metric = "blob", value = 8 },
    }, cells(frame, "metric", "value", "unit", "better"))
    assert.matches("parameters 'threads'; metrics 'time_ms'", frame.notes[1].message, 1, true)
  end)

  it(
    "do not take time_min for minutes",
    function()
      assert.are.same(
        { { metric = "time_min", value = 2 } },
        cells(measure "name,time_min\na,2\n", "metric", "value", "unit")
      )
    end
  )

  it("follow `param` in place of the guess", function()
    local frame = measure("host,width,stride,cycles\nh,8,2,100\n", { param = { "stride" } })
    assert.are.same({ "stride" }, frame.meta.parameters)
    assert.are.same({ "width", "cycles" }, support.values(frame, "metric"))
    assert.are.same({}, frame.notes)
    support.raises(
      "unknown column 'strde'; did you mean 'stride'?",
      measure,
      "stride,x\n1,2\n",
      { param = "strde" }
    )
  end)

  it("convert a unit column row by row, in any letter case of the headers", function()
    local frame = measure "Metric,Value,Unit\ntime,1500,us\ntime,2,s\nspeed,2,KiB/s\nfrobs,3,frob\n"
    assert.are.same({
      { value = 0.0015, unit = "s", better = "lower" },
      { value = 2, unit = "s", better = "lower" },
      { value = 2048, unit = "B/s", better = "higher" },
      { value = 3, unit = "frob", better = "lower" },
    }, cells(frame, "value", "unit", "better"))
  end)

  it("rename a parameter that would clash with an output column", function()
    local frame = measure "n,file,time_s\n10,a.txt,1\n"
    assert.are.same({ "param.n", "param.file" }, frame.meta.parameters)
    assert.are.same(
      { { ["param.n"] = 10, ["param.file"] = "a.txt" } },
      cells(frame, "param.n", "param.file")
    )
  end)

  it("keep parameters apart that only their spelling tells apart", function()
    assert.are.same(
      { "1.1", "1.10" },
      support.values(measure "version,value\n1.1,1\n1.10,2\n", "version")
    )
    assert.are.same(
      { "1.1", "1.10" },
      support.values(measure("lib,value\n1.1,1\n1.10,2\n", { param = "lib" }), "lib")
    )
  end)

  it("keep them apart in JSON too, in any letter case", function()
    local frame = measure '[{"Version":1.1,"value":1},{"Version":1.10,"value":2}]'
    assert.are.same({ "1.1", "1.10" }, support.values(frame, "Version"))
  end)

  it("refuse a column that only the table beneath them has", function()
    for _, option in ipairs { "columns", "numbers", "sort" } do
      support.raises("unknown column 'time_s'", measure, "time_s\n1\n2\n", { [option] = "time_s" })
    end
  end)

  it("take a numeric key for a parameter, never for a metric", function()
    local frame = measure("stride,time_s\n2,1\n", { keys = "stride" })
    assert.are.same({ { stride = 2, metric = "time" } }, cells(frame, "stride", "metric"))
    support.raises("no column holds numbers", measure, "time_s\n1\n2\n", { keys = "time_s" })
  end)

  it("can be grouped by a parameter under the name that the file gives it", function()
    local frame = measure("n,value\n10,1\n10,3\n20,5\n", { keys = "n" })
    assert.are.same(
      { { ["param.n"] = 10, n = 2, mean = 2 }, { ["param.n"] = 20, n = 1, mean = 5 } },
      support.rows(moonstat.summary(frame, { by = "n", stats = { "n", "mean" } }))
    )
  end)

  it("keep a metric that has a non-numeric cell, and warn with its line", function()
    local frame = measure "benchmark,time_s\na,1\na,timeout\na,3\n"
    assert.are.same({ 1, nil, 3 }, support.values(frame, "value"))
    assert.are.equal(3, frame.warnings[1].line)
    assert.matches(
      "'timeout' in column 'time_s' is not a number",
      frame.warnings[1].message,
      1,
      true
    )
  end)

  it(
    "take numbers in quotes for the metric if there is no other",
    function()
      assert.are.same(
        { 1.5, 2 },
        support.values(measure '[{"name":"a","t":"1.5"},{"name":"a","t":2}]', "value")
      )
    end
  )

  it(
    "may decline a direction that the unit suggests",
    function()
      assert.are.same(
        { nil, "lower" },
        support.values(measure "value,unit,better\n1,B,none\n2,B,lower\n", "better")
      )
    end
  )

  it(
    "give no value where the benchmark failed",
    function()
      assert.are.same(
        { { value = 1 }, { error = "crashed" } },
        cells(measure "value,error\n1,\n0,crashed\n", "value", "error")
      )
    end
  )

  it(
    "are refused where nothing was measured",
    function()
      support.raises(
        "no column holds numbers to measure",
        measure,
        "name,kind\na,b\nc,d\n",
        { from = "csv" }
      )
    end
  )

  it("read back the same after they are written out", function()
    local first = measure "benchmark,threads,run,time_ms,blob\na,4,1,1.5,7\na,8,2,2.5,8\n"
    for _, form in ipairs { "csv", "json", "jsonl" } do
      assert.are.same(support.rows(first), support.rows(measure(first:format(form))))
    end
  end)
end)

describe("choosing among measurements", function()
  local TABLE = "benchmark,time_ms,score\na,1,2\n"

  it("picks metrics by their names or their headers", function()
    assert.are.same({ "time" }, support.values(measure(TABLE, { metric = "time" }), "metric"))
    assert.are.same({ "time" }, support.values(measure(TABLE, { metric = "time_ms" }), "metric"))
    assert.are.same(
      { "time", "score" },
      support.values(measure(TABLE, { metric = "score,time" }), "metric")
    )
    support.raises(
      "unknown metric 'scroe'; did you mean 'score'?",
      measure,
      TABLE,
      { metric = "scroe" }
    )
  end)

  it(
    "overrides directions",
    function()
      assert.are.same(
        { "higher", "lower" },
        support.values(measure(TABLE, { lower = "score", higher = "time" }), "better")
      )
    end
  )
end)

describe("moonstat.summary", function()
  local HEADER = "benchmark,metric,value,unit,statistic,count\n"

  local function summary(content, options)
    options.quiet = true
    return support.rows(moonstat.summary(measure(content), options):drop("metric", "unit"))
  end

  it("never takes an aggregate for a sample", function()
    local content = HEADER
      .. "a,time,1,s,,\na,time,3,s,,\na,time,100,s,mean,2\na,time,50,s,stdev,2\n"
    assert.are.same(
      { { benchmark = "a", n = 2, missing = 0, mean = 2, max = 3 } },
      summary(content, { stats = { "n", "missing", "mean", "max" } })
    )
  end)

  it("shows aggregates as they are given where there is nothing else", function()
    local content = HEADER .. "a,time,5,s,mean,10\na,time,0.5,s,stdev,10\nb,time,1,s,,\n"
    assert.are.same({
      { benchmark = "a", n = 10, mean = 5, stdev = 0.5 },
      { benchmark = "b", n = 1, mean = 1, median = 1 },
    }, summary(content, { stats = { "n", "mean", "stdev", "median" } }))
  end)

  it("pools only the aggregates that can be pooled", function()
    local content = HEADER
      .. "a,time,1,s,mean,30\na,time,5,s,mean,10\na,time,1,s,median,30\na,time,5,s,median,10\na,time,9,s,max,30\na,time,7,s,max,10\n"
    assert.are.same(
      { { benchmark = "a", n = 40, mean = 2, max = 9 } },
      summary(content, { stats = { "n", "mean", "median", "max" } })
    )
  end)

  it("trims both ends of each run, in file order", function()
    local content = "run,value\n1,100\n2,200\n1,1\n2,3\n1,2\n2,300\n1,400\n"
    assert.are.same(
      { { benchmark = "default", n = 3, sum = 6 } },
      summary(content, { stats = { "n", "sum" }, trim = 1 })
    )
  end)

  it("keeps a series that trimming has emptied, in its place", function()
    local content = "benchmark,value\nshort,1\nlong,9\nlong,2\nlong,9\n"
    assert.are.same({
      { benchmark = "short", n = 0, missing = 0 },
      { benchmark = "long", n = 1, missing = 0, sum = 2 },
    }, summary(content, { stats = { "n", "missing", "sum" }, trim = 1 }))
  end)
end)

describe("the context of a read", function()
  local function context_of(content, options)
    return require("moonstat.input.read").reading.of(support.measure_text(content, options))
  end

  it("names the numeric parameters that were guessed", function()
    local content = "os,n,heap_size,time_ms\nlinux,1,1000,5\n"
    assert.are.same({ "heap_size", "param.n" }, context_of(content).guessed_parameters)
    assert.are.same({ "param.n" }, context_of(content, { keys = "heap_size" }).guessed_parameters)
    assert.are.same({}, context_of(content, { param = "n" }).guessed_parameters)
  end)

  it("names the metrics whose direction is the default", function()
    local content = "metric,value,unit\nfoo,1,\nbar,1,\nbaz,1,ms\naccuracy,1,\n"
    assert.are.same({ foo = true, bar = true }, context_of(content).assumed_directions)
    assert.are.same({ bar = true }, context_of(content, { lower = "foo" }).assumed_directions)
    assert.are.same({ foo = true }, context_of(content, { metric = "foo" }).assumed_directions)
    assert.are.same({}, context_of("metric,value,better\nfoo,1,lower\n").assumed_directions)
    assert.is_false(context_of(content).chosen_metrics)
    assert.is_true(context_of(content, { metric = "foo" }).chosen_metrics)
  end)

  it("is there for a script's frame", function()
    local frame = moonstat.frame { { threads = 1, value = 2 } }
    local mapped = require("moonstat.input.measurements").of_frame(frame, { quiet = true })
    local context = require("moonstat.input.read").reading.of(mapped)
    assert.are.same({ "threads" }, context.guessed_parameters)
    assert.are.same({ value = true }, context.assumed_directions)
  end)
end)

describe("a direction", function()
  local NAMES = {
    higher = "accuracy Precision recall f1_score roc_auc cache_hit_rate coverage power_efficiency "
      .. "gpuUtilization tokens/s tokens_per_second error_free_ops success_rate",
    lower = "val_loss perplexity error_rate cost_per_token power energy cache_hit_latency "
      .. "errors/s failures_per_second cache_misses/s page-faults/s timeouts/s retries/s drops/s "
      .. "failed_ops/s dropped_frames_per_sec",
  }
  for better, names in pairs(NAMES) do
    it("is " .. better .. " by name, on every route", function()
      for name in names:gmatch "%S+" do
        for _, content in ipairs {
          ("benchmark,%s\na,2\n"):format(name),
          ("metric,value\n%s,2\n"):format(name),
          ("BenchmarkA 10 2 %s\n"):format(name),
        } do
          assert.are.equal(better, support.measure_text(content)[1].better, content)
        end
      end
    end)
  end

  it("is lower for a rate of failures, whether the unit or the name has them", function()
    local content = "metric,value,unit\na,1,errors/s\nretries,1,/s\nmemory,1,MB/s\nhits,1,ms\n"
    local better = support.values(support.measure_text(content), "better")
    assert.are.same({ "lower", "lower", "higher", "lower" }, better)
  end)
end)
