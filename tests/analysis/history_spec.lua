-- `moonstat history`, on the kinds of results that people keep.
local lfs = require "lfs"
local moonstat = require "moonstat"
local support = require "support"
local view = require "moonstat.analysis.history.view"

local SAMPLE = "scripts/examples/synthetic-nights.csv"

-- A wobble of up to 1%, whose median over any five nights is 1.
local function wobble(night) return 1 + (night * 2 % 5 - 2) / 200 end

local function since(first, before, after)
  return function(night) return (night >= first and after or before) * wobble(night) end
end

-- A folder with a file for each night. `content` gives its text, and perhaps its name.
local function nights(count, content)
  local folder = support.folder()
  for night = 1, count do
    local body, name = content(night)
    support.write(folder .. "/" .. (name or ("n%d.csv"):format(night)), body)
  end
  return folder
end

local function timed(count, level, header)
  return nights(
    count,
    function(night) return ("benchmark,%s\nsort,%s\n"):format(header or "time_s", level(night)) end
  )
end

local function long_table(header, count, line)
  local lines = { header }
  for night = 1, count do
    lines[night + 1] = line(night)
  end
  return support.file(table.concat(lines, "\n") .. "\n", "all.csv")
end

local function history(results, options)
  options = options or {}
  options.quiet = true
  return moonstat.history(results, options)
end

local function assert_step(result, at, before, after)
  assert.are.equal(1, #result)
  assert.are.equal(at, result[1].at)
  support.near(before, result[1].before)
  support.near(after, result[1].after)
end

local function gate(folder, ...) return support.run("history", folder, "--fail-above", "5%", ...) end

local function assert_fails(result, reason)
  assert.are.equal(1, result.status, result.stdout .. result.stderr)
  assert.matches(reason, result.stdout, 1, true)
end

describe("a history", function()
  it("takes files in natural order, and gives a row for each change", function()
    local result = support.run("history", timed(30, since(11, 10, 12)), "--to", "csv")
    assert.are.equal(
      "benchmark,metric,unit,at,before,after,ratio,test,verdict,earliest,latest,minor\nsort,time,s,n11.csv,10,12,1.2,step,worse,n11.csv,n11.csv,false\n",
      result.stdout
    )
  end)

  it("takes the median of a file's samples", function()
    local folder = nights(
      30,
      function(night) return ("time_s\n1000\n%s\n1\n"):format(since(16, 10, 12)(night)) end
    )
    assert_step(history(folder), "n16.csv", 10, 12)
  end)

  it("goes over gaps and old failures", function()
    local folder = nights(35, function(night)
      local line = night > 20 and "sort,12,"
        or night > 18 and "sort,,crashed"
        or night > 15 and ""
        or "sort,10,"
      return "benchmark,time_s,error\nother,1,\n" .. line .. "\n"
    end)
    local result = history(folder, { fail_above = "5%" })
    assert_step(result, "n21.csv", 10, 12)
    assert.is_true(result.meta.gate.passed)
    assert.matches("errors leave gaps at 2 points", result.meta.advice[1])
  end)

  it("joins formats, and lets a median stand in for samples", function()
    local folder = nights(30, function(night)
      local value = since(16, 10, 12)(night)
      if night % 2 == 0 then return ("benchmark,host,time_s\nsort,a,%s\n"):format(value) end
      local run = '{"name":"sort_%s","run_name":"sort","run_type":"aggregate","aggregate_name":"%s",'
        .. '"repetitions":3,"iterations":3,"real_time":%s,"cpu_time":1,"time_unit":"s"}'
      local runs = run:format("mean", "mean", 99) .. "," .. run:format("median", "median", value)
      return '{"context":{"num_cpus":1},"benchmarks":[' .. runs .. "]}", ("n%d.json"):format(night)
    end)
    assert_step(history(folder), "n16.csv", 10, 12)
  end)

  it("takes a folder of parts as one point", function()
    local root = support.folder()
    for night = 1, 30 do
      local folder = root .. "/night" .. night
      assert(lfs.mkdir(folder))
      support.write(
        folder .. "/a.csv",
        ("benchmark,time_s\na,%s\n"):format(since(16, 10, 12)(night))
      )
      support.write(folder .. "/b.csv", "benchmark,time_s\nb,1\n")
    end
    assert_step(history(root), "night16", 10, 12)
  end)

  it("orders by a column, beside which a commit does not part the series", function()
    local path = long_table(
      "build,commit,time_s",
      30,
      function(line)
        return ("%d,c%x,%s"):format(31 - line, line * 7919, since(16, 10, 12)(31 - line))
      end
    )
    assert_step(history(path, { order = "build" }), 16, 10, 12)
  end)

  it("keeps the rows' order for values that do not sort", function()
    for _, form in ipairs { "%02d/01/2026", "abcde%02d" } do
      local path = long_table(
        "id,time_s",
        30,
        function(night) return form:format(31 - night) .. "," .. since(11, 10, 12)(night) end
      )
      assert_step(history(path, { order = "id" }), form:format(20), 10, 12)
    end
  end)

  local function order_of(ids)
    local path = long_table("id,time_s", #ids, function(line) return ids[line] .. ",1" end)
    local result = history(path, { order = "id" })
    return table.concat(view.timeline.of(result).labels, " "), table.concat(result.meta.advice)
  end

  it("tells decimals from versions", function()
    assert.are.equal("0.250 0.5 0.75", (order_of { "0.250", "0.5", "0.75" }))
    assert.are.equal("1.8 1.9 1.11", (order_of { "1.11", "1.9", "1.8" }))
    assert.are.equal("1.1 1.9 1.10", (order_of { "1.9", "1.10", "1.1" }))
    local order, advice = order_of { "0.5", "0.250", "0.75" }
    assert.are.equal("0.250 0.5 0.75", order)
    assert.matches("could be versions", advice)
  end)

  it("orders times by their zones too", function()
    -- In UTC: 22:00 and 23:00 on the leap day, then 01:00 and 04:00.
    local times = {
      "2024-03-01T03:30:00+05:30",
      "2024-02-29T23:00:00Z",
      "2024-03-01T02:00:00+01:00",
      "2024-02-29T20:00:00-08:00",
    }
    assert.are.equal(
      table.concat(times, " "),
      (order_of { times[3], times[1], times[4], times[2] })
    )
  end)

  it("refuses files whose names would sort wrongly", function()
    local function named(form)
      return nights(12, function(night) return "time_s\n1\n", form:format(night, night * 7919) end)
    end
    support.raises("2025-12-31", history, named "bench_%02d-01-2026.csv")
    support.raises("--git", history, named "bench-abc%d%x.csv")
    for _, form in ipairs { "%d-abcd%x.csv", "2026-01-%02d.csv", "abcdef0-%d.csv", "x-%d-2-2048.csv" } do
      assert.are.equal(12, #view.timeline.of(history(named(form))).labels)
    end
  end)

  it("gives no ratio for a level that crosses zero", function()
    local result = history(timed(30, since(11, -1, 12), "overhead_s"))
    assert_step(result, "n11.csv", -1, 12)
    assert.is_nil(result[1].ratio)
  end)

  it("is the same on any number of threads", function()
    math.randomseed(1)
    local path = long_table(
      "night,benchmark,time_s",
      12000,
      function(line)
        return ("%d,b%d,%s"):format((line - 1) // 200, line % 200, math.random() + line / 30000)
      end
    )
    local function on(threads)
      return support.run("history", path, "--order", "night", "--to", "csv", "--threads", threads).stdout
    end
    assert.matches("worse", on "1")
    assert.are.equal(on "1", on "7")
  end)
end)

describe("a history of commits", function()
  local repository, hashes = support.folder() .. "/it's $HOME", {}
  setup(function()
    assert(lfs.mkdir(repository))
    local made = support.shell(
      "git init -q . && for i in $(seq 30); do git -c user.name=t -c user.email=t@example.invalid "
        .. "commit -q --allow-empty -m $i && git rev-parse HEAD; done",
      repository
    )
    assert.are.equal(0, made.status, made.stderr)
    for hash in made.stdout:gmatch "%x+" do
      hashes[#hashes + 1] = hash
    end
  end)
  local function by_hash(name)
    return nights(
      30,
      function(night)
        return ("time_s\n%s\n"):format(since(11, 10, 12)(night)), name(hashes[night], night)
      end
    )
  end

  it("takes full and short hashes from the names", function()
    local folder = by_hash(
      function(hash, night)
        return night % 2 == 0 and hash .. ".csv" or "bench-" .. hash:sub(1, 8) .. ".csv"
      end
    )
    assert_step(history(folder, { git = repository }), hashes[11]:sub(1, 8), 10, 12)
    support.write(folder .. "/notahash.csv", "time_s\n99\n")
    assert_fails(gate(folder, "--git", repository), "names no commit")
  end)

  it("takes them from a column", function()
    local path = long_table(
      "commit,time_s",
      30,
      function(line) return hashes[31 - line] .. "," .. since(11, 10, 12)(31 - line) end
    )
    assert_step(history(path, { git = repository, order = "commit" }), hashes[11], 10, 12)
  end)

  it("refuses to sort hashes, or to use what is no repository", function()
    local folder = by_hash(function(hash) return hash .. ".csv" end)
    support.raises("--git", history, folder)
    support.raises("cannot list the commits", history, folder, { git = folder .. "/none" })
  end)
end)

describe("the gate of a history", function()
  it("fails from the first night of a regression until it is no longer recent", function()
    for age = 1, 12 do
      local result = history(timed(30 + age, since(31, 10, 12)), { fail_above = "5%" })
      assert.are.same({ "n31.csv" }, support.values(result, "at"))
      assert.are.equal(age > 10, result.meta.gate.passed)
    end
  end)

  it("follows --recent and the limit", function()
    assert_fails(gate(timed(40, since(21, 10, 12)), "--recent", "20"), "+20.0% since n21.csv")
    assert.are.equal(0, gate(timed(40, since(38, 10, 12)), "--recent", "1").status)
    assert.are.equal(0, gate(timed(40, since(34, 10, 10.4))).status)
  end)

  it("refuses flags that would do nothing, or blind it", function()
    local folder = timed(20, since(20, 10, 12))
    assert.matches("hide changes from the gate", gate(folder, "--noise", "50%").stderr)
    assert.matches("only to the gate", support.run("history", folder, "--recent", "3").stderr)
    assert.matches("No change", support.run("history", folder, "--noise", "50%").stdout)
  end)

  it("sees a new regression on top of one that was just accepted", function()
    local folder = timed(
      40,
      function(night) return night == 40 and 15 or since(38, 10, 12)(night) end
    )
    assert_fails(gate(folder, "--recent", "1"), "since n40.csv")
  end)

  it("passes a regression that was mended", function()
    for last = 36, 39 do
      local folder = timed(
        40,
        function(night) return since(31, 10, night > last and 10 or 12)(night) end
      )
      assert.are.equal(0, gate(folder).status)
    end
  end)

  it("passes a return to where a short history has been twice", function()
    local function with(slow)
      local function level(night) return (slow[night] and 13 or 10) * wobble(night) end
      return history(timed(15, level), { fail_above = "5%" }).meta.gate.passed
    end
    assert.is_true(with { [3] = true, [8] = true, [14] = true, [15] = true })
    assert.is_false(with { [3] = true, [14] = true, [15] = true })
  end)

  it("knows which way is worse", function()
    assert_fails(gate(timed(20, since(20, 10, 8), "throughput")), "past the limit")
    assert.are.equal(0, gate(timed(20, since(20, 10, 12), "throughput")).status)
    assert_fails(gate(timed(20, since(20, 10, 12), "widgets")), "no metric has a direction")
    assert_fails(gate(timed(20, since(20, 0, 1), "allocs")), "+∞")
    assert_fails(gate(timed(20, since(20, -10, -8), "overhead_s")), "past the limit")
  end)

  it("does not pass a history that is too short", function()
    assert_fails(gate(timed(4, wobble)), "5 points")
    assert.are.equal(0, gate(timed(5, wobble)).status)
  end)

  for name, content in pairs {
    empty = "",
    ["only a header"] = "benchmark,time_s\n",
    ruined = "\0\1\2\3",
    ["cut short"] = 'benchmark,time_s\nsort,1\n"so',
    ["without a value"] = "benchmark,time_s\nsort,\nother,1\n",
    infinite = "benchmark,time_s\nsort,inf\n",
    ["an error"] = "benchmark,time_s,error\nsort,1,\nother,,crashed\n",
  } do
    it("does not pass when the newest file is " .. name, function()
      local folder = timed(20, wobble)
      support.write(folder .. "/n21.csv", content)
      assert_fails(gate(folder), "The gate failed")
    end)
  end
end)

describe("a change", function()
  it("may lie anywhere in a gap, or where noise blurs it", function()
    local gap = nights(30, function(night)
      local sort = (night < 14 or night > 16) and "sort," .. since(15, 10, 30)(night) or ""
      return "benchmark,time_s\nother,1\n" .. sort .. "\n"
    end)
    assert.are.same(
      { at = "n17.csv", earliest = "n14.csv", latest = "n17.csv" },
      history(gap):select("at", "earliest", "latest")[1]
    )
    local halfway = history(
      timed(30, function(night) return night == 15 and 120 ^ 0.5 or since(15, 10, 12)(night) end)
    )
    assert.are.same(
      { earliest = "n15.csv", latest = "n16.csv" },
      halfway:select("earliest", "latest")[1]
    )
  end)

  it("gets the command that bisects it, where the points have commits", function()
    local path = long_table(
      "day,commit,time_s",
      30,
      function(day) return ("%d,abcdef%02d,%s"):format(day, day, since(16, 10, 12)(day)) end
    )
    assert.matches(
      "moonstat bisect abcdef15 abcdef16\n",
      tostring(history(path, { order = "day" }))
    )
  end)

  it("is minor in a drift", function()
    local drift = history(timed(60, function(night) return (10 + night / 10) * wobble(night) end))
    assert.is_true(#drift > 2)
    assert.are.equal(0, #drift:where "not minor")
  end)

  it(
    "that is large but too brief for a level gets a note",
    function()
      assert.matches(
        "--min-segment 2 shows: sort (+199% at n5.csv)",
        history(timed(20, since(5, 10, 30))).meta.advice[1],
        1,
        true
      )
    end
  )

  it("of most benchmarks at once is put down to the machine", function()
    local function advice(moved)
      local path = long_table("night,benchmark,time_s", 150, function(line)
        local night, number = (line - 1) // 5, line % 5
        return ("%d,b%d,%s"):format(
          night,
          number,
          since(number < moved and 15 or 99, 10, 12)(night)
        )
      end)
      return table.concat(history(path, { order = "night" }).meta.advice)
    end
    assert.matches("4 of 5 benchmarks moved at 15, so the machine probably changed", advice(4))
    assert.not_matches("machine", advice(2))
  end)
end)

describe("small steps that add up", function()
  local folder = timed(
    54,
    function(night) return (night > 42 and 1.04 ^ 2 or night > 30 and 1.04 or 1) * wobble(night) end
  )

  it("get a note, and fail under --since", function()
    local passed = gate(folder)
    assert.are.equal(0, passed.status)
    assert.matches("add up to +8.2% since n30.csv", passed.stdout, 1, true)
    assert_fails(gate(folder, "--since", "n1"), "sort is +8.2% since n31.csv")
    assert.are.equal(0, gate(folder, "--since", "n35.csv").status)
    assert.matches("unknown point 'n99'", gate(folder, "--since", "n99").stderr)
  end)
end)

describe("an accepted slowdown", function()
  local function passes(count, level, at)
    local accept = { { benchmark = "sort", at = at or "n31", reason = "stable sort" } }
    local result =
      history(timed(count, level), { budgets = { default = "5%", accept = accept }, recent = 20 })
    return result.meta.gate.passed, tostring(result)
  end

  it("passes with its reason shown, from its first night", function()
    for _, count in ipairs { 31, 33, 40 } do
      local passed, shown = passes(count, since(31, 10, 12))
      assert.is_true(passed)
      assert.matches("accepted: stable sort", shown)
    end
    local passed, shown = passes(40, since(31, 10, 12), "n20")
    assert.is_false(passed)
    assert.matches("is unused", shown)
  end)

  it("leaves the series watched from its new level", function()
    for _, count in ipairs { 32, 34, 40 } do
      local function level(night) return since(31, 10, night == count and 14 or 12)(night) end
      assert.is_false((passes(count, level)))
    end
  end)

  it(
    "needs a reason",
    function()
      support.raises(
        "'reason'",
        history,
        timed(9, wobble),
        { budgets = { accept = { { at = "n1" } } } }
      )
    end
  )
end)

describe("a history for people", function()
  it("marks each change in a sparkline", function()
    local folder = timed(20, function(night) return night > 12 and 2 or 1 end)
    local line = ("▁"):rep(12) .. "│" .. ("█"):rep(8)
    assert.matches(line, support.run("history", folder).stdout, 1, true)
    assert.matches(
      "| " .. line .. " |",
      support.run("history", folder, "--to", "markdown").stdout,
      1,
      true
    )
  end)

  it("shows only the rows that a script kept", function()
    local result = history(SAMPLE, { order = "date" })
    assert.matches("render", tostring(result))
    assert.not_matches("render", tostring(result:where "verdict == 'worse'"))
  end)

  it("draws a chart and a page, in which names stay text", function()
    local folder, out =
      nights(
        30,
        function(night)
          return ("benchmark,time_s\n<b>x,%s\nflat,0\n"):format(since(11, 10, 12)(night))
        end
      ),
      support.folder()
    local result =
      support.run("history", folder, "-o", out .. "/h.html", "--chart", out .. "/h.svg")
    assert.are.equal(0, result.status, result.stderr)
    local page = support.slurp(out .. "/h.html")
    assert.are.equal(2, select(2, page:gsub("<figure>", "")))
    assert.not_matches("<b>x", page)
    assert.matches(">%+20%.0%%<", page)
    local chart = support.slurp(out .. "/h.svg")
    assert.matches(">&lt;b&gt;x<.*>flat<", chart)
    assert.are.equal(2 * 30, select(2, chart:gsub("<circle", "")))
    assert.matches("<b>x.*●.*flat", support.run("history", folder, "--chart", "-").stdout)
  end)
end)
