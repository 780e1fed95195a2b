local cjson = require "cjson"
local moonstat = require "moonstat"
local support = require "support"

local profile, values, near = moonstat.profile, support.values, support.near
local corpus_it = support.with_corpus(it, pending)

local function read(path, options)
  options = options or {}
  options.quiet = true
  return profile.read(path, options)
end

local function of_text(content, options) return read(support.file(content), options) end

-- Events as "X name ts dur", "B name ts" and so on; "-" is no name, and more JSON may follow.
local function trace(events)
  local lines = {}
  for index, event in ipairs(events) do
    local phase, name, ts, dur, more = event:match "^(%a) (%S+) (%S+) ?([%d.-]*) ?(.*)$"
    lines[index] = ('{"ph":"%s","ts":%s%s%s%s%s}'):format(
      phase,
      ts,
      name == "-" and "" or (',"name":"%s"'):format(name),
      dur == "" and "" or ',"dur":' .. dur,
      more:find "pid" and "" or ',"pid":1,"tid":1',
      more == "" and "" or "," .. more
    )
  end
  return "[" .. table.concat(lines, ",\n") .. "]\n"
end

-- Self and total by path, in microseconds or samples.
local function amounts(paths)
  local found = {}
  for row in profile.tree(paths, nil, { paths = true }):rows() do
    local function plain(value)
      return paths.meta.units.self == "samples" and value or math.floor(value * 1e9 + 0.5) / 1000
    end
    found[row.path] = { plain(row.self), plain(row.total) }
  end
  return found
end

local function command(...)
  local result = support.run("profile", "--to", "json", ...)
  assert.are.equal(0, result.status, result.stderr)
  return cjson.decode(result.stdout), result.stderr
end

describe("frame:pair", function()
  it("agrees with a plain stack on random marks", function()
    math.randomseed(3)
    local rows, expected, stacks = {}, {}, { {}, {} }
    for number = 1, 3000 do
      local row = { opens = math.random(2) == 1, thread = math.random(2) }
      row.name, rows[number] = ({ "a", "b", "c" })[math.random(4)], row
      local stack = stacks[row.thread]
      for place = row.opens and 0 or #stack, 1, -1 do
        if not row.name or rows[stack[place]].name == row.name then
          expected[number], expected[stack[place]] = stack[place], number
          table.remove(stack, place)
          break
        end
      end
      stack[#stack + 1] = row.opens and number or nil
    end
    local paired = moonstat.frame(rows):pair { opens = "opens", within = "thread", name = "name" }
    assert.are.same(expected, values(paired, "partner"))
  end)
end)

describe("a Chrome trace", function()
  it("nests unsorted complete and paired events, thread by thread", function()
    local paths = of_text(trace {
      "E - 9",
      "X leaf 0 2",
      'X other 1 3 "pid":"GPU 0","tid":"stream 7"',
      "B inner 4",
      'M thread_name 0 "args":{"name":"main"}',
      "i mark 5",
      "X outer 0 10",
    })
    assert.are.same(
      { outer = { 3, 10 }, ["outer/leaf"] = { 2, 2 }, ["outer/inner"] = { 5, 5 }, other = { 3, 3 } },
      amounts(paths)
    )
    assert.are.same({}, paths.warnings)
  end)

  it("keeps the events of an array that is never closed", function()
    local whole = trace { "X a 0 5", "X b 1 2" }
    for _, ending in ipairs { "", ",", ",\n", ',{"ph":"X","na' } do
      for _, start in ipairs { "", '{"traceEvents":' } do
        local paths = of_text(start .. whole:gsub("%]\n$", ending))
        assert.are.same({ a = { 3, 5 }, ["a/b"] = { 2, 2 } }, amounts(paths))
      end
    end
  end)

  it("skips an unmatched end, and says where it is", function()
    local paths = of_text(trace { "B a 0", "E ghost 2", "E a 7", "E - 8" })
    assert.are.same({ a = { 7, 7 } }, amounts(paths))
    assert.are.equal(2, paths.warnings[1].line)
    assert.matches("'ghost' ends, but never began; likewise 1 more", paths.warnings[1].message)
  end)

  it("ends an open range with its caller, or else with the trace", function()
    local paths = of_text(trace { "B a 0", "B lost 2", "E a 7", "B b 7", "X c 8 -1", "X d 9 3" })
    assert.are.same({
      a = { 2, 7 },
      ["a/lost"] = { 5, 5 },
      b = { 1, 5 },
      ["b/c"] = { 1, 4 },
      ["b/c/d"] = { 3, 3 },
    }, amounts(paths))
    assert.matches("'lost' never ends", paths.warnings[1].message)
  end)

  it("skips events without a time, and may have no ranges at all", function()
    local ranges = support.read_text '[{"ph":"X","name":"a","pid":1,"dur":2},{"ph":"i","ts":1}]'
    assert.are.equal(0, #ranges)
    assert.matches("'a' has no time", ranges.warnings[1].message)
    assert.are.equal(0, #support.measure_text '{"traceEvents":[]}')
    local paths = of_text(trace { "B a 1707417525509335", "i - 1707417525509338" })
    assert.are.same({ a = { 3, 3 } }, amounts(paths))
  end)

  it("keeps overlapping async ranges off their threads", function()
    local path = support.file(trace {
      "X work 0 20",
      'b get 1 "cat":"net","id":"0x1"',
      'b get 2 "cat":"net","id":"0x2"',
      'b dns 3 "cat":"net","id":"0x1"',
      'e dns 4 "cat":"net","id":"0x1"',
      'e get 6 "cat":"net","id":"0x1","pid":1,"tid":2',
      'e get 12 "cat":"net","id":"0x2"',
      'b far 0 "id2":{"global":"7"}',
      'e far 30 "id2":{"global":"7"},"pid":2,"tid":2',
    })
    assert.are.same(
      { work = { 20, 20 }, get = { 14, 15 }, ["get/dns"] = { 1, 1 }, far = { 30, 30 } },
      amounts(read(path))
    )
    assert.are.same({ work = { 20, 20 } }, amounts(read(path, { where = "not async" })))
  end)

  it("pairs a plain id across processes, and a local one within each", function()
    local paths = of_text(trace {
      'b request 0 "id":"1"',
      'b own 10 "id2":{"local":"2"}',
      'b other 11 "id2":{"local":"2"},"pid":2,"tid":2',
      'e - 13 "id2":{"local":"2"}',
      'e - 18 "id2":{"local":"2"},"pid":2,"tid":2',
      'e request 100 "id":"1","pid":2,"tid":2',
      "X idle 0 9000",
    })
    assert.are.same(
      { request = { 100, 100 }, own = { 3, 3 }, other = { 7, 7 }, idle = { 9000, 9000 } },
      amounts(paths)
    )
  end)

  it("places a pair of no length by the order of its events", function()
    local events = { "X all 0 20" }
    local order = "B a 1,B last 5,E - 5,E - 5,B gap 5,E - 5,B b 5,B x 5,E - 5,B y 5,E - 5,B c 5"
    for event in (order .. ",E - 7,E - 8"):gmatch "[^,]+" do
      events[#events + 1] = event
    end
    local paths = values(profile.tree(of_text(trace(events)), nil, { paths = true }), "path")
    table.sort(paths)
    assert.are.equal(
      "all all/a all/a/last all/b all/b/c all/b/x all/b/y all/gap",
      table.concat(paths, " ")
    )
  end)

  it("keeps times since 1970 exact, and forgives rounding", function()
    local paths = of_text(trace {
      "X a 1707417525509335 10",
      "X late 1707417525509340 6",
      "X next 1707417525509346 1",
    })
    assert.are.same({ a = { 4, 10 }, ["a/late"] = { 6, 6 }, next = { 1, 1 } }, amounts(paths))
    paths = of_text(trace { "X a 4203669603454.205 0.3", "X b 4203669603454.305 0.2" })
    assert.are.same({ a = { 0.1, 0.3 }, ["a/b"] = { 0.2, 0.2 } }, amounts(paths))
  end)

  it("warns where overlapping children make a self time negative", function()
    local paths = of_text(trace { "X a 0 100", "X b 0 80", "X c 20 80" })
    assert.matches("ranges overlap inside 'a'", paths.warnings[1].message)
  end)

  it("has measurements, and the names of threads", function()
    local path = support.file(trace { "X a 0 5", 'M thread_name 0 "args":{"name":"main"}' })
    local sample = support.measurements(path)[1]
    assert.are.same({ "a", "time", 5e-6 }, { sample.benchmark, sample.metric, sample.value })
    assert.are.same(
      { { pid = 1, tid = 1, thread = "main" } },
      support.rows(support.read(path, { table = "threads" }))
    )
  end)

  it("may be 50,000 calls deep", function()
    local events = {}
    for level = 1, 50000 do
      events[level] = ("X recurse %d %d"):format(2 * level, 4 * (50001 - level))
    end
    local row = profile.flat(of_text(trace(events)))[1]
    assert.are.same({ 50000, 0.2, 0.2 }, { row.n, row.self, row.total })
  end)
end)

describe("folded stacks", function()
  local STACKS = "main;f;g;f 3\nmain;f 2\nmain;h;g 4\nmain;f 1\nidle 5\n"

  it("count a recursive name once", function()
    local flat = profile.flat(of_text(STACKS))
    assert.are.same({ "f", "idle", "g", "main", "h" }, values(flat, "name"))
    assert.are.same({ 6, 5, 4, 0, 0 }, values(flat, "self"))
    assert.are.same({ 6, 5, 7, 10, 4 }, values(flat, "total"))
    assert.are.same({ 3, 1, 2, 4, 1 }, values(flat, "n"))
  end)

  it("split at the last space, and warn of other lines", function()
    local paths =
      of_text "# perf\r\nmain;f(int, a b) 2 1.5\r\n\r\n 4\r\nmain;oops\r\nmain 1\r\nmain 1"
    assert.are.same(
      { main = { 2, 3.5 }, ["main/f(int, a b) 2"] = { 1.5, 1.5 }, ["[no stack]"] = { 4, 4 } },
      amounts(paths)
    )
    assert.are.same({ 1, 5 }, { #paths.warnings, paths.warnings[1].line })
    assert.matches("two counts", of_text("a;b 1 2\na;c 3 4\n").warnings[1].message)
  end)

  it("are not mistaken for CSV, nor CSV for them", function()
    assert.are.equal("folded", support.read_text("a;b 1\na;c 2\n").meta.format)
    assert.are.equal("csv", support.read_text("name;time\nrun 1;2\nrun 2;3\n").meta.format)
  end)

  it("have each leaf's samples for measurements", function()
    local samples = support.measure_text(STACKS)
    assert.are.same({ "f", "g", "idle" }, values(samples, "benchmark"))
    assert.are.same({ 6, 4, 5 }, values(samples, "value"))
  end)

  it("make a tree with the hot path first", function()
    local rows = command(support.file(STACKS), "--tree", "--min-share", "25%")
    local shown = {}
    for index, row in ipairs(rows) do
      shown[index] = row.path .. (row.hot and "*" or "")
    end
    assert.are.same({ "main*", "main/f*", "main/h", "main/h/g", "idle" }, shown)
  end)

  it("are cut by depth and by name", function()
    assert.are.same(
      { main = { 0, 10 }, ["main/f"] = { 6, 6 }, ["main/h"] = { 4, 4 }, idle = { 5, 5 } },
      amounts(of_text(STACKS, { depth = 1 }))
    )
    assert.are.same({ g = { 4, 7 }, ["g/f"] = { 3, 3 } }, amounts(of_text(STACKS, { focus = "g" })))
    assert.are.same(
      { main = { 3, 10 }, ["main/g"] = { 7, 7 } },
      amounts(of_text(STACKS, { hide = { "f", "h", "id*" } }))
    )
    assert.are.same({}, (command(support.file(STACKS), "--focus", "[fg]")))
    assert.are.same({}, (command(support.file(STACKS), "--tree", "--where", "count > 9")))
  end)
end)

describe("the corpus", function()
  corpus_it("reads with no flag, and self times add up to the roots' totals", function()
    for _, folder in ipairs { "chrome-trace", "folded" } do
      for _, path in ipairs(support.corpus_files(folder)) do
        local selfs, roots = 0, 0
        for _, row in ipairs((command(path))) do
          selfs = selfs + row.self
          assert.is_true(row.self >= 0 and row.total >= row.self, path)
        end
        for _, row in ipairs((command(path, "--tree"))) do
          roots = roots + (row.depth == 0 and row.total or 0)
        end
        assert.is_true(roots > 0)
        near(roots, selfs)
      end
    end
  end)

  corpus_it("gives the sums of the files' own counts and durations", function()
    for _, path in ipairs(support.corpus_files "folded") do
      local sum = 0
      for line in io.lines(path) do
        sum = sum + tonumber(line:match "%d+$")
      end
      assert.are.equal(sum, moonstat.stats.sum(profile.flat(read(path)):column "self"))
    end
    local path, sum = support.corpus "chrome-trace/pytorch-rocm.json", 0
    for _, event in ipairs(cjson.decode(support.slurp(path)).traceEvents) do
      sum = sum + (event.name == "aten::addmm" and event.dur or 0)
    end
    near(sum / 1e6, support.row(profile.flat(read(path)), { name = "aten::addmm" }).total)
  end)
end)

describe("two sides", function()
  -- Ranges of { id, parent, path, start, self, duration }, with 2% of noise.
  local function simulate(slowdown)
    local ranges, now = {}, 0
    local function call(parent, name, own, children)
      local range = { id = #ranges + 1, parent = parent, name = name, start = now }
      range.self = math.floor(own * (0.98 + 0.04 * math.random()))
      range.stack = parent and parent.stack .. ";" .. name or name
      ranges[range.id], now = range, now + range.self
      for _, child in ipairs(children or {}) do
        call(range, table.unpack(child))
      end
      range.duration = now - range.start
    end
    for _ = 1, 10 do
      call(nil, "step", 500, {
        { "load", 900, { { "decode", 9000 }, { "copy", 2000 * slowdown } } },
        { "infer", 700, { { "matmul", 20000 }, { "copy", 1000 * slowdown } } },
      })
    end
    return ranges
  end

  local function lines(ranges, spell)
    local all = {}
    for index, range in ipairs(ranges) do
      all[index] = spell(range)
    end
    return all
  end

  local WRITERS = {
    folded = function(ranges)
      return table.concat(
        lines(ranges, function(one) return one.stack .. " " .. one.self end),
        "\n"
      ) .. "\n"
    end,
    chrome = function(ranges)
      return trace(
        lines(
          ranges,
          function(one) return ("X %s %d %d"):format(one.name, one.start, one.duration) end
        )
      )
    end,
    nvtx = function(ranges)
      local header = "Start (ns),End (ns),Duration (ns),DurChild (ns),DurNonChild (ns),Name,PID,TID,"
        .. "Lvl,NumChild,RangeId,ParentId,RangeStack,NameTree\n"
      return header
        .. table.concat(lines(ranges, function(one)
          local times =
            { one.start, one.start + one.duration, one.duration, one.duration - one.self, one.self }
          local rest = (",%s,1,1,0,0,%d,%s,:1,x\n"):format(
            one.name,
            one.id,
            one.parent and one.parent.id or ""
          )
          return table.concat(times, ",") .. rest
        end))
    end,
  }

  for format, write in pairs(WRITERS) do
    it("rank a slowdown in one leaf first, from " .. format, function()
      math.randomseed(8)
      local base, new = support.folder(), support.folder()
      for run = 1, 6 do
        support.write(base .. "/" .. run, write(simulate(1)))
        support.write(new .. "/" .. run, write(simulate(1.3)))
      end
      local rows = command(base, new)
      assert.are.same({ "copy", "worse" }, { rows[1].name, rows[1].verdict })
      near(1.3, rows[1].ratio, 0.02)
      near(1, rows[1].share, 0.2)
      assert.is_true(rows[1].ratio_low > 1.25 and rows[1].ratio_high < 1.35)
      for index = 2, #rows do
        assert.are_not.equal("worse", rows[index].verdict)
      end

      local single, notes = command(base .. "/1", new .. "/1")
      assert.are.same({ "copy" }, { single[1].name, single[1].verdict })
      assert.matches("cannot be distinguished from noise", notes)
      local hot = command(base, new, "--tree")[3]
      assert.are.same({ "step/load/copy", true }, { hot.path, hot.hot })
    end)
  end

  it("count a name that a run lacks as zero, and average unequal sides", function()
    local base, new = support.folder(), support.folder()
    for run, text in ipairs { "m;a 10\nm;old 4\n", "m;a 10\nm;old 4\n", "m;a 10\nm;rare 9\n" } do
      support.write(base .. "/" .. run, text)
    end
    support.write(new .. "/1", "m;a 10\nm;fresh 12\n")
    support.write(new .. "/2", "m;a 10\nm;fresh 12\n")
    local rows = profile.flat(read(base), read(new))
    assert.are.same({ "fresh", "old", "a", "rare" }, values(rows, "name"))
    assert.are.same({ 12, -4, 0, 0 }, values(rows, "change"))
    assert.are.same({ 1.5, -0.5, 0, 0 }, values(rows, "share"))
    assert.are.same({ "added", "removed", "same", "removed" }, values(rows, "verdict"))
    local root = profile.tree(read(base), read(new))[1]
    near(47 / 3, root.base_total)
    near(22, root.total)
  end)

  it("must be of one kind, and profiles", function()
    local stacks, events = support.file "a;b 1\n", support.file(trace { "X a 0 1" })
    for expected, arguments in pairs {
      ["cannot be compared"] = { stacks, events },
      ["this is not a profile"] = { support.file "x,y\n1,2\n" },
      ["there is no profile"] = { support.file "" },
      ["more than two sides"] = { stacks, stacks, stacks },
      ["--alpha and --noise apply only"] = { stacks, "--noise", "5%" },
      ["without --tree"] = { stacks, stacks, "--tree", "--alpha", "0.1" },
      ["have no times"] = { stacks, "-o", support.folder() .. "/x.trace.json" },
    } do
      local result = support.run("profile", table.unpack(arguments))
      assert.are.equal(2, result.status)
      assert.matches(expected, result.stderr, 1, true)
    end
  end)
end)

describe("exports", function()
  local events = { "X a 0 10", "X b/c 1 4", 'b get 2 "id":1', 'e get 20 "id":1' }
  local expected = { a = { 6, 10 }, ["a/b\\/c"] = { 4, 4 }, get = { 18, 18 } }

  local function written(name, flag)
    local path = support.folder() .. "/" .. name
    local result = support.run("profile", support.file(trace(events)), flag or "-o", path)
    assert.are.equal(0, result.status, result.stderr)
    return path
  end

  it("read back as the same tree", function()
    assert.are.same(expected, amounts(read(written "x.trace.json")))
    local stacks = amounts(read(written "x.folded"))
    for path, own in pairs(expected) do
      near(own[1] / 18, stacks[path][1] / stacks.get[1])
    end
  end)

  it("include a flame graph", function()
    assert.matches("<svg.*b/c", support.slurp(written("x.svg", "--chart")))
    assert.matches("<svg.*<table", support.slurp(written "x.html"))
  end)
end)
