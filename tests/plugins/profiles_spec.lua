local moonstat = require "moonstat"
local support = require "support"

local profile, near = moonstat.profile, support.near
local corpus_it = support.with_corpus(it, pending)

local function read(path, metric) return profile.read(path, { quiet = true, metric = metric }) end

local function by_name(path, metric)
  local rows, flat = {}, profile.flat(read(path, metric))
  for _, row in ipairs(support.rows(flat)) do
    rows[row.name] = row
  end
  return rows, flat.meta.units.self
end

local function amounts(row) return { row.self, row.total } end

-- Functions as { name, self, callee, cost, callee, cost ... }.
local function callgrind(functions)
  local lines = { "events: Ir" }
  for _, entry in ipairs(functions) do
    lines[#lines + 1] = ("fn=%s\n1 %d"):format(entry[1], entry[2])
    for index = 3, #entry, 2 do
      lines[#lines + 1] = ("cfn=%s\ncalls=1 1\n1 %d"):format(entry[index], entry[index + 1])
    end
  end
  return support.file(table.concat(lines, "\n") .. "\n")
end

describe("a profile with metrics", function()
  local CSV = "stack,count,metric,unit,samples\na;b,2,cpu,s,20\na,1,cpu,s,10\na;b,4096,heap,B,1\n"

  it("shows one at a time, in its unit", function()
    local path = support.file(CSV)
    local rows, unit = by_name(path)
    assert.are.same({ 1, 3, 30, "s" }, { rows.a.self, rows.a.total, rows.a.n, unit })
    rows, unit = by_name(path, "heap")
    assert.are.same({ 4096, "B" }, { rows.a.total, unit })
    support.raises("unknown metric 'wall'", read, path, "wall")
    support.raises("cannot be compared", profile.flat, read(path), read(path, "heap"))
  end)
end)

describe("a table as a profile", function()
  it("needs numbers for its amounts and times", function()
    for name, csv in pairs {
      count = "stack,count\na,x\n",
      samples = "stack,count,samples\na,1,x\n",
      calls = "stack,count,calls\na,1,x\n",
      start_ns = "name,start_ns,duration_ns\na,x,1\n",
    } do
      local path = support.file(csv)
      support.raises(("%s: column '%s' should hold numbers"):format(path, name), read, path)
    end
  end)

  it("may have stacks that look like numbers", function()
    local rows = by_name(support.file "stack,count\n10,2\n30,1\n")
    assert.are.same({ 2, 1 }, { rows["10"].self, rows["30"].self })
  end)
end)

describe("callgrind", function()
  it("keeps exact totals, and few paths, where there are 2^40", function()
    local functions = { { "main", 0, "a1", 400000, "b1", 400000 } }
    for level = 1, 40 do
      local half = (40 - level) * 5000
      for _, side in ipairs { "a", "b" } do
        functions[#functions + 1] =
          { side .. level, 10000, "a" .. level + 1, half, "b" .. level + 1, half }
      end
    end
    local path = callgrind(functions)
    assert.is_true(#read(path) < 100000)
    local rows = by_name(path)
    for level = 1, 40 do
      assert.are.same({ 10000, (41 - level) * 10000 }, amounts(rows["b" .. level]))
    end
  end)

  it("counts a cycle once", function()
    -- main > a > b > a > leaf, each with a cost of 10.
    local rows = by_name(callgrind {
      { "main", 10, "a", 40 },
      { "a", 20, "b", 30, "leaf", 10 },
      { "b", 10, "a", 20 },
      { "leaf", 10 },
    })
    assert.are.same({ 10, 50 }, amounts(rows.main))
    assert.are.same({ 20, 40 }, amounts(rows.a))
    assert.are.same({ 10, 10 }, amounts(rows.leaf))
  end)

  it(
    "ignores spaces after a name",
    function()
      assert.are.equal(
        5,
        by_name(support.file "events: Ir \nfn=(1) a \n1 2\nfn=(1) \n1 3\n").a.self
      )
    end
  )

  it("warns of costs that are missing", function()
    local short = support.read_text "events: Ir\nfn=a\n1 5\ntotals: 9\n"
    assert.matches("add up to 5", short.warnings[1].message)
    local cut = support.read_text "creator: callgrind-3\nevents: Ir\nfn=a\n1 5\n"
    assert.matches("truncated", cut.warnings[1].message)
  end)

  corpus_it("agrees with callgrind_annotate, and with Xdebug's lines", function()
    local rows = by_name(support.corpus "callgrind/kit-base.out")
    assert.are.same({ 9900078, 9900841 }, amounts(rows.tokenize))
    assert.are.same({ 38903201, 8278128 }, { rows.main.total, rows.rank.total })
    near(0.02112195, by_name(support.corpus "xdebug/cachegrind.out.v3")["{main}"].total, 1e-9)
  end)
end)

describe("pprof", function()
  local function written()
    local path = support.folder() .. "/out.pb.gz"
    local folded = support.file("main;net/http.Get 300\nmain;a\\b 2\nmain 1\n", "in.folded")
    profile.tree(read(folded), nil, { paths = true }):write(path)
    return path
  end

  it("is written and read back", function()
    local rows, unit = by_name(written())
    assert.are.same({ 1, 303 }, amounts(rows.main))
    assert.are.same({ 300, 2, "samples" }, { rows["net/http.Get"].self, rows["a\\b"].self, unit })
  end)

  it(
    "refuses a truncated file",
    function() support.raises("truncated or damaged", support.read_text, "\n\4\8\1\16\2\18\9\8") end
  )

  it("keeps bytes that look like the ends of lines", function()
    local strings = "\50\0\50\3cpu\50\5count"
    local stacks = support.read_text("\72\13\n\4\8\1\16\2\18\2\16\13" .. strings)
    assert.are.equal(13, stacks[1].count)
  end)

  corpus_it("agrees with go tool pprof -top", function()
    local rows = by_name(support.corpus "pprof/go-cpu.pb.gz")
    near(0.23, rows["strings.Fields"].self, 1e-9)
    near(0.30, rows["strings.Fields"].total, 1e-9)
    rows = by_name(support.corpus "pprof/go-1.26-heap.pb.gz", "alloc_space")
    near(296.92, rows["strings.Fields"].self / 2 ^ 20, 0.005)
  end)
end)

describe("a V8 profile", function()
  local NODES = [[{"nodes":[{"id":1,"callFrame":{"functionName":"(root)"},"children":[2]},
    {"id":2,"callFrame":{"functionName":"","url":"file:///a/b.js","lineNumber":4}},
    {"id":3,"callFrame":{"functionName":"f"},"parent":2}],"startTime":0,"endTime":1000,]]

  it("charges each sample the time until the next", function()
    local rows = by_name(support.file(NODES .. '"samples":[2,3,2],"timeDeltas":[100,500,-200]}'))
    near(400e-6, rows.f.self, 1e-12)
    near(900e-6, rows["(anonymous b.js:5)"].total, 1e-12)
    assert.is_nil(rows["(root)"])
  end)

  it(
    "refuses a sample of no node",
    function()
      support.raises("no node 7", support.read_text, NODES .. '"samples":[7],"timeDeltas":[1]}')
    end
  )

  corpus_it("is read in the nested layout", function()
    local rows = by_name(support.corpus "cpuprofile/node-10-old-tree.cpuprofile")
    near(0.04592, rows["(anonymous)"].total, 1e-9)
  end)
end)

describe("speedscope", function()
  it("adds sampled and evented profiles, each in its unit", function()
    local rows =
      by_name(support.file [=[{"shared":{"frames":[{"name":"a"},{"name":"b"}]},"profiles":[
      {"type":"sampled","unit":"seconds","samples":[[0,1],[0]],"weights":[2,1]},
      {"type":"evented","unit":"milliseconds","events":[{"type":"O","at":0,"frame":0},
        {"type":"O","at":250,"frame":1},{"type":"C","at":750,"frame":1},
        {"type":"C","at":1000,"frame":0}]}]}]=])
    assert.are.same({ 1.5, 4 }, amounts(rows.a))
    assert.are.same({ 2.5, 2.5 }, amounts(rows.b))
  end)
end)

describe("a JFR file", function()
  it("is read from what jfr prints", function()
    local folder = support.folder()
    support.write(folder .. "/a.jfr", "FLR\0\0\2")
    support.write(
      folder .. "/jfr",
      "#!/bin/sh\nprintf 'jdk.ExecutionSample {\\n  stackTrace = [\\n"
        .. "    K.f(int) line: 1\\n    K.main(String[]) line: 2\\n  ]\\n}\\n'\n"
    )
    support.shell("chmod +x jfr && PATH=.:$PATH moonstat read a.jfr -o out.csv", folder)
    assert.matches("K.main;K.f,1,samples", support.slurp(folder .. "/out.csv"), 1, true)
  end)
end)
