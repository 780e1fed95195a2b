-- The output formats `trace` and `folded`.
local cjson = require "cjson"
local moonstat = require "moonstat"
local support = require "support"

local NS = { start = "ns", duration = "ns" }

local function ranges_of(rows, units)
  for index, row in ipairs(rows) do
    row.name, row.start, row.duration = row[1], row[2], row[3]
    row[1], row[2], row[3] = nil, nil, nil
    rows[index] = row
  end
  return moonstat.frame(rows):with_meta { units = units }
end

-- Each event as "name phase ts dur", with the numbers as written in the file.
local function events_of(trace)
  local events = {}
  for name, phase, ts, rest in trace:gmatch '"name":"(%w+)","ph":"(%a)"[^\n]-"ts":([%d.]+)([^\n]*)' do
    events[#events + 1] = table.concat({ name, phase, ts, rest:match '"dur":([%d.]+)' }, " ")
  end
  assert.are.equal("table", type(cjson.decode(trace).traceEvents))
  return events
end

-- By the name of each range, its process and thread: their names, or else their numbers.
local function lanes_of(trace)
  local names, lanes = {}, {}
  for _, event in ipairs(cjson.decode(trace).traceEvents) do
    local process = ("%d"):format(event.pid)
    local thread = ("%d.%d"):format(event.pid, event.tid)
    if event.ph == "M" then
      names[event.name == "process_name" and process or thread] = event.args.name
    else
      lanes[event.name] = (names[process] or process) .. " | " .. (names[thread] or thread)
    end
  end
  return lanes
end

local function run_script(code)
  return support.run(support.file('local moonstat = require "moonstat"\n' .. code, "script.lua"))
end

describe("the output format trace", function()
  it("writes microseconds to the nanosecond, from seconds by default", function()
    local ranges = ranges_of { { "a", 1.000000001, 0.00000205 }, { "b", 86400, 0 } }
    assert.are.same(
      { "a X 1000000.001 2.05", "b X 86400000000 0" },
      events_of(ranges:format "trace")
    )
    ranges = ranges_of({ { "a", 3, 1500 } }, { start = "ms", duration = "ns" })
    assert.are.same({ "a X 3000 1.5" }, events_of(ranges:format "trace"))
  end)

  it("counts from the first start where a double would lose digits, or below 0", function()
    local date = 1700000000123456789
    local trace = ranges_of({ { "b", date + 1, 2 }, { "a", date, 7 } }, NS):format "trace"
    assert.are.same({ "a X 0 0.007", "b X 0.001 0.002" }, events_of(trace))
    assert.are.equal("1700000000123456789", cjson.decode(trace).otherData.origin)
    trace = ranges_of({ { "a", -5, 1 }, { "b", 5, 1 } }, NS):format "trace"
    assert.are.same({ "a X 0 0.001", "b X 0.01 0.001" }, events_of(trace))
  end)

  it("puts parents before their children, whatever the order of the rows", function()
    local ranges = ranges_of({
      { "leaf", 0, 1000, depth = 2 },
      { "inner", 0, 2000, depth = 1 },
      { "outer", 0, 2000, depth = 0 },
    }, NS)
    assert.are.same(
      { "outer X 0 2", "inner X 0 2", "leaf X 0 1" },
      events_of(ranges:format "trace")
    )
  end)

  it("keeps the nesting of ranges whose starts are dates in seconds", function()
    local rows = {}
    for index = 0, 99 do -- a double near this date is off by up to 119 ns
      local start = 1700000000 + index / 1000
      table.insert(rows, { "outer", start, 0.001 })
      table.insert(rows, { "inner", start + 0.0003, 0.0007 })
    end
    local events = cjson.decode(ranges_of(rows):format "trace").traceEvents
    local function whole(microseconds) return math.floor(microseconds * 1000 + 0.5) end
    local previous_end = 0
    assert.are.equal(200, #events)
    for index = 1, 200, 2 do
      local outer, inner = events[index], events[index + 1]
      assert.is_true(whole(outer.ts) >= previous_end and math.abs(outer.dur - 1000) < 0.5)
      previous_end = whole(outer.ts + outer.dur)
      assert.is_true(
        whole(inner.ts + inner.dur) <= previous_end and math.abs(inner.dur - 700) < 0.5
      )
    end
  end)

  it("makes a range that straddles another asynchronous", function()
    local ranges = ranges_of({ { "a", 0, 2000 }, { "b", 1000, 1001 }, { "c", 2000, 1000 } }, NS)
    assert.are.same(
      { "a X 0 2", "b b 1", "b e 2.001", "c X 2 1" },
      events_of(ranges:format "trace")
    )
  end)

  it("keeps ids that are numbers, and names the others", function()
    local function lanes(rows) return lanes_of(ranges_of(rows):format "trace") end
    assert.are.same({ a = "7 | 7.9" }, lanes { { "a", 0, 1, pid = 7, tid = 9, file = "x" } })
    assert.are.same(
      { a = "GPU | stream 1", b = "GPU | stream 2", c = "CPU | stream 1" },
      lanes {
        { "a", 0, 2, pid = "GPU", tid = "stream 1" },
        { "b", 1, 2, pid = "GPU", tid = "stream 2" },
        { "c", 1, 2, pid = "CPU", tid = "stream 1" },
      }
    )
    assert.are.same(
      { a = "x: process 7 | thread 1099511627776", b = "y: process 7 | thread 9" },
      lanes {
        { "a", 0, 1, pid = 7, tid = 1 << 40, file = "x" },
        { "b", 0, 1, pid = 7, tid = 9, file = "y" },
      }
    )
  end)

  it("keeps any name as text", function()
    local name = '"},{"ph":"X"\n\\\0日本'
    local trace = ranges_of({ { name, 0, 1, tid = name } }):format "trace"
    assert.are.same({ [name] = "1 | " .. name }, lanes_of(trace))
  end)

  it("warns of ranges that it leaves out, and is valid with none", function()
    local result = run_script [[
      moonstat.frame({ { name = "a", start = 1 }, { name = "b", start = 1, duration = -1 },
        { name = "c", start = math.huge, duration = 1 } }):write("-", { to = "trace" })]]
    assert.are.same({}, cjson.decode(result.stdout).traceEvents)
    assert.matches("leaves out 3 ranges", result.stderr)
  end)

  it("rejects unsuitable columns", function()
    local function rejects(message, frame) support.raises(message, frame.format, frame, "trace") end
    rejects("lacks 'duration'", moonstat.frame { { name = "a", start = 1 } })
    rejects("column 'start' holds", ranges_of { { "a", "noon", 1 } })
    rejects("column 'start' is in B", ranges_of({ { "a", 1, 1 } }, { start = "B" }))
    rejects("too large", ranges_of { { "a", 1, 1e30 } })
  end)
end)

describe("the output format folded", function()
  local function stack_of(...)
    local rows = {}
    for index, name in ipairs { ... } do
      rows[index] = { name = name, parent = index > 1 and index - 1 or nil, amount = 3 }
    end
    local tree = moonstat.frame(rows):tree { parent = "parent", name = "name", amount = "amount" }
    return tree:format "folded"
  end

  it(
    "undoes the escapes of a path",
    function() assert.are.equal("a/b;c\\;\\/d;e\\\\f 3\n", stack_of("a/b", "c\\", "\\/d", "e\\\\f")) end
  )

  it("keeps names from breaking a stack, a line or a count", function()
    assert.are.equal("a:b;c  d;(unnamed);e 3\n", stack_of("a;b", "c\r\nd", "", " e "))
    assert.are.equal("_#1;#2;step_1.5;batch_7 3\n", stack_of("#1", "#2", "step 1.5", "batch 7"))
  end)

  it("adds up a path's rows, and says that times are in nanoseconds", function()
    local result = run_script [[
      moonstat.frame({ { path = "a", self = 0.1 }, { path = "a/b", self = 1.5e-6 },
        { path = "a", self = 0.2 }, { path = "c", self = 0 }, { path = "d", self = -1 } })
        :with_meta({ units = { self = "ms" } }):write("-", { to = "folded" })]]
    assert.are.equal("a 300000\na;b 2\n", result.stdout)
    assert.matches("are in ns", result.stderr)
    assert.matches("leave out 1 path", result.stderr)
  end)

  it("keeps counts exact, and warns when it rounds one", function()
    local large = moonstat.frame { { path = "a", self = (1 << 53) + 1 } }
    assert.are.equal("a 9007199254740993\n", large:format "folded")
    local result =
      run_script 'io.write(moonstat.frame({ { path = "a", self = 2.6 } }):format "folded")'
    assert.are.equal("a 3\n", result.stdout)
    assert.matches("round 1 weight", result.stderr)
  end)

  it("gives a command without the columns an error, and no file", function()
    local path = support.folder() .. "/out.folded"
    local result = support.run("read", support.file "a,b\n1,2\n", "-o", path)
    assert.are.equal(2, result.status)
    assert.matches("needs the columns 'path', 'self'", result.stderr)
    assert.is_nil(io.open(path))
  end)
end)

describe("exports of the workflows", function()
  local function written(name, ...)
    local path = support.folder() .. "/" .. name
    local result = support.run(select(1, ...), "-o", path, select(2, ...))
    assert.are.equal(0, result.status, result.stderr)
    return support.slurp(path), result.stderr
  end

  it("nvtx writes its ranges, and self times that add up to the root's", function()
    local folder = "scripts/examples/cvcuda/process1"
    local root = cjson.decode((written("x.Trace.json", "nvtx", folder))).traceEvents[1]
    assert.are.same({ "run_sample", 108000, 5200 }, { root.name, root.dur, root.tid })
    local sum = 0
    for weight in written("x.folded", "nvtx", folder):gmatch " (%d+)\n" do
      sum = sum + weight
    end
    assert.are.equal(108000000, sum)
    assert.are.equal(2, support.run("nvtx", folder, "--batches", folder, "--to", "trace").status)
  end)

  it("harts writes a thread for each hart", function()
    local trace = written("x.trace.json", "harts", "scripts/examples/snitch")
    local events = cjson.decode(trace).traceEvents
    assert.are.equal(8, #events)
    assert.are.same({ "hart_10", events[8].tid }, { events[7].args.name, events[7].tid })
    assert.are.same({ "region_0", 0.01, 0.399 }, { events[8].name, events[8].ts, events[8].dur })
    local transfers = written("x.folded", "harts", "scripts/examples/snitch", "--dma")
    assert.are.equal("hart_10;transfer 64\n", transfers)
  end)

  it("harts uses cycles where the times are 0, and says so", function()
    local dump = support.file('[{"tstart":0,"tend":0,"start":5,"end":25}]', "hart_00002_perf.json")
    local stacks, notes = written("x.folded", "harts", dump)
    assert.are.equal("hart_2;region_0 20\n", stacks)
    assert.matches("a cycle is written as a nanosecond", notes)
  end)
end)
