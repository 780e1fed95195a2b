local lfs = require "lfs"
local moonstat = require "moonstat"
local support = require "support"
local corpus_it = support.with_corpus(it, pending)

local RESULT =
  [[{"commit_hash":"%s","env_name":"py3","date":%d,"params":{"machine":"%s"},"requirements":{},
"result_columns":["result","params","version","samples"],"results":{%s},"version":2}]]

describe("asv", function()
  it("reads version 2, with the last parameter varying fastest", function()
    local folder = support.folder()
    lfs.mkdir(folder .. "/m")
    support.write(
      folder .. "/benchmarks.json",
      '{"a.track_x":{"code":"","param_names":["n","kind"],"unit":"ms"}}'
    )
    local results =
      [=["a.track_x":[[1,NaN,null,4],[["1","2"],["'p'","'q'"]],"v"],"a.time_y":[[2],[],"v",[[1,2,6]]]]=]
    support.write(folder .. "/m/r.json", RESULT:format("ab", 0, "m", results))
    local frame = support.measurements(folder)
    assert.are.same({ 1, 2, 6 }, support.values(frame:where "metric == 'time'", "value"))
    assert.are.equal(0.004, support.row(frame, { ["param.n"] = 2, kind = "q" }).value)
    assert.is_string(support.row(frame, { ["param.n"] = 2, kind = "p" }).error)
    assert.are.equal(6, #frame)
  end)

  it("reads version 1", function()
    local frame =
      support.measure_text [[{"commit_hash":"ab","date":0,"params":{},"requirements":{},"version":1,
      "results":{"mem_a":344,"time_b":null,"time_c":NaN,"time_d":{"result":[0.5],"stats":[{"repeat":10}]}}}]]
    assert.are.same({ "mem_a", "time_b", "time_d" }, support.values(frame, "benchmark"))
    assert.are.equal(344, support.row(frame, { unit = "B" }).value)
    assert.is_string(frame[2].error)
    assert.are.equal(0.5, support.row(frame, { statistic = "median", count = 10 }).value)
  end)

  it("is a history in date order, with machines and versions apart", function()
    local folder = support.folder()
    for day = 1, 20 do
      local hash = ("%02x"):format(day * 37 % 256):rep(20)
      local values = { slow = day > 12 and 4 or 2, steady = 9 }
      for machine, value in pairs(values) do
        local results = ('"time_a":[[%g],[],"v"],"time_b":[[%d],[],"%s"]'):format(
          value + day % 3 / 100,
          day > 8 and 5 or 1,
          day > 8
        )
        support.write(
          ("%s/%s-%s.json"):format(folder, hash, machine),
          RESULT:format(hash, day * 86400000, machine, results)
        )
      end
    end
    local changes = moonstat.history(folder, { quiet = true })
    assert.are.equal(1, #changes)
    assert.are.equal(
      "e1e1e1e1e1e1",
      support.row(changes, { benchmark = "time_a", machine = "slow" }).at
    )
  end)

  corpus_it("reads real folders", function()
    local frame = support.measurements(support.corpus "asv/v1")
    assert.are.same({}, frame.warnings)
    frame = frame:where "benchmark == 'time_coordinates.time_latitude' and value"
    support.near(6.594729e-5, frame:sort("-date")[1].value, 1e-6)
    frame =
      support.measurements(support.corpus "asv/v2/axon-cluster/fd6654d6-virtualenv-py3.11.json")
    support.near(2.261e-4, frame[1].value, 1e-5)
  end)

  it("says that a description alone holds no measurements", function()
    for name, text in pairs {
      ["machine.json"] = '{"machine":"m","num_cpu":"4","version":1}',
      ["benchmarks.json"] = '{"a.time_x":{"code":"","param_names":[]}}',
    } do
      local result = support.run("summary", support.file(text, name))
      assert.matches(
        name .. ": note: read as asv, it holds no measurements",
        result.stderr,
        1,
        true
      )
    end
  end)
end)
