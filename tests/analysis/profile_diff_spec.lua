local cjson = require "cjson"
local moonstat = require "moonstat"
local support = require "support"

local profile, values, near = moonstat.profile, support.values, support.near

-- One side, with a run for each text; commas separate its lines.
local function side(...)
  local folder = support.folder()
  for run, stacks in ipairs { ... } do
    support.write(("%s/%d.folded"):format(folder, run), stacks:gsub(",", "\n") .. "\n")
  end
  return profile.read(folder, { quiet = true }), folder
end

local function diff(base, new, options)
  options = options or {}
  options.quiet = true
  return profile.flat(side(base), side(new), options)
end

local function by_name(rows, column)
  local found = {}
  for row in rows:rows() do
    found[row.name] = row[column]
  end
  return found
end

describe("a diff of totals", function()
  local BASE = "main;check;a 100,main;check;b 100,main;check;c 100,main;draw;a 500"
  local NEW = "main;check;a 300,main;check;b 300,main;check;c 300,main;draw;a 500"

  it("ranks a function without self time first, before its callers", function()
    local rows = diff(BASE, NEW, { total = true })
    assert.are.same({ "check", 300, 900 }, { rows[1].name, rows[1].base, rows[1].new })
    assert.are.same({ 1, "main" }, { rows[1].share, rows[2].name })
  end)

  it("names a cause where a side's one run allows no test", function()
    local rows = profile.flat(side(BASE), side(NEW, NEW .. ",main 1"), { quiet = true })
    assert.matches("is in 'check'", rows.meta.footnote)
  end)

  it("words the cause for callers, and for a function's own time", function()
    assert.matches("in the calls from 'check'", diff(BASE, NEW, { callers = "a" }).meta.footnote)
    assert.matches("in 'a' itself", diff(BASE, NEW, { callees = "a" }).meta.footnote)
  end)

  it("names the deepest function that explains most of the change", function()
    assert.are.equal(
      "Most of the change of +600 samples is in 'check' and what it calls (+600 samples).",
      diff(BASE, NEW).meta.footnote
    )
    assert.matches(
      "of %-1,000 samples is in 'a' .*%(%-600 samples%), and nearly all in 'f'",
      diff("m;f;a 700,m;f;b 500", "m;f;a 100,m;f;b 100").meta.footnote
    )
  end)

  it("says so once below a table in a pipe, and never in CSV", function()
    local base, new = select(2, side(BASE)), select(2, side(NEW))
    local function count(form)
      return select(2, support.run("profile", base, new, "--to", form).stdout:gsub("Most of", ""))
    end
    assert.are.same({ 1, 0 }, { count "table", count "csv" })
  end)

  it("tests totals over runs", function()
    local base, new = {}, {}
    for run = 1, 6 do
      base[run] = ("m;f;a %d,m;f;b 100,m;g 50"):format(100 + run)
      new[run] = ("m;f;a %d,m;f;b 150,m;g 50"):format(150 + run)
    end
    local rows = profile.flat(side(table.unpack(base)), side(table.unpack(new)), { total = true })
    assert.are.same({ "f", 100, "worse" }, { rows[1].name, rows[1].change, rows[1].verdict })
    assert.matches("is in 'f'", rows.meta.footnote)
  end)
end)

describe("sampling error", function()
  it("covers 12 samples against 11, but not 200 against 100", function()
    local rows = diff("m;a 11", "m;a 12")
    near(1.95996 * math.sqrt(23) + 1, rows[1].error, 1e-4)
    assert.is_false(rows[1].significant)
    assert.matches("^No function", rows.meta.footnote)
    assert.is_true(diff("m;a 100", "m;a 200")[1].significant)
  end)

  it("comes from counts, and never from weights", function()
    local rows = diff("m;a 2750000,m;b 250000", "m;a 3000000,m;b 250000")
    near(250000 * (1.95996 * math.sqrt(23) + 1), rows[1].error, 1e-4)
    assert.is_false(diff("m;a 2750001,m;b 250000", "m;a 3000000,m;b 250000"):has "error")
  end)
end)

describe("names across builds", function()
  it("match where only a generated part differs", function()
    for old, new in pairs {
      ["Plan$$Lambda$41/1200345.apply"] = "Plan$$Lambda$43/9876001.apply",
      ["Plan$$Lambda/0x00007f01.apply"] = "Plan$$Lambda/0x00007fa2.apply",
      ["app::run::h0123456789abcdef"] = "app::run::hfedcba9876543210",
      ["scan.isra.0"] = "scan.constprop.1.isra.2",
      ["scan"] = "scan.llvm.1234567",
      ["[unknown 0x7f12]"] = "[unknown 0x55aa]",
    } do
      local rows = diff(("m;%s 200,m;parse 100"):format(old), ("m;%s 200,m;parse 150"):format(new))
      assert.are.same({ parse = 50, [new] = 0 }, by_name(rows, "change"))
    end
  end)

  it("stay apart where they are distinct functions", function()
    assert.are.equal(2, #diff("m;sha1 5", "m;sha256 5"))
    assert.are.equal(3, #diff("m;f.isra.0 5,m;f.isra.1 7", "m;f.isra.2 5"))
    assert.are.same(
      { ["m.func1"] = 0, ["m.func2"] = -7 },
      by_name(diff("m;m.func1 5,m;m.func2 7", "m;m.func1 5"), "change")
    )
    assert.are.equal(3, #profile.flat(side("m.func1 5", "m.func2 5"), (side("x 1", "x 1"))))
  end)

  it("are told apart by what they call, and matched between the runs of a side", function()
    local function run(first, address)
      local stacks = "m;P$$Lambda$%d/%d.run;a 10,m;P$$Lambda$%d/%d.run;b 90"
      return stacks:format(first, address, first + 1, address + 1)
    end
    local rows =
      profile.flat(side(run(1, 10), run(1, 20)), side(run(2, 30), run(2, 40)), { total = true })
    assert.are.same({ 0, 0, 0, 0, 0 }, values(rows, "change"))
  end)

  it("match a root that is only the program's name", function()
    local tree = profile.tree(side "old;main;f 5,gc 1", (side "new;main;f 8,gc 1"))
    assert.are.same({ new = 3, main = 3, f = 3, gc = 0 }, by_name(tree, "change"))
    assert.are.equal(4, #profile.tree(side "old;f 5", (side "new;g 8")))
  end)
end)

describe("callers and callees", function()
  local STACKS = "m;a;f 1,m;a;f;x 2,m;b;f;x;y 4,m;b;f;z;f;x 8,m;x 16"

  it("split one name's total", function()
    local callers = profile.flat(side(STACKS), nil, { callers = "f" })
    assert.are.same({ a = 3, b = 12, z = 8 }, by_name(callers, "total"))
    near(12 / 15, callers[1].share)
    local callees = profile.flat(side(STACKS), nil, { callees = "f" })
    assert.are.same({ x = 14, z = 8, ["[self]"] = 1 }, by_name(callees, "total"))
    near(14 / 15, callees[1].share)
  end)

  it("split its change, even if a side lacks it", function()
    local rows = diff("m;a 1", STACKS, { callers = "y*" })
    assert.are.same({ x = 4 }, by_name(rows, "change"))
    assert.are.same(
      { y = 4, ["[self]"] = 26 },
      by_name(diff("m 1", STACKS, { callees = "x" }), "new")
    )
  end)

  it("are flags, as is the order", function()
    local _, folder = side(STACKS)
    local function first(...)
      return cjson.decode(support.run("profile", folder, "--to", "json", ...).stdout)[1].name
    end
    assert.are.same({ "m", "m", "a", "a", "b" }, {
      first "--total",
      first("--sort", "total"),
      first("--sort", "+total"),
      first("--sort", "name"),
      first("--callers", "f"),
    })
    assert.matches("no name is 'q'", support.run("profile", folder, "--callees", "q").stderr)
    assert.matches("several names", support.run("profile", folder, "--callees", "*").stderr)
  end)
end)

describe("the page", function()
  it("draws the table's statistic, whatever one run does, and names it", function()
    local base, base_folder = side("m;f 100", "m;f 100", "m;f 5000,m;rare 9")
    local new, new_folder = side("m;f 130", "m;f 130", "m;f 130")
    local tree = profile.tree(base, new, { stat = "median" })
    assert.are.same({ m = 30, f = 30, rare = 0 }, by_name(tree, "change"))
    local function page(...)
      return support.run("profile", base_folder, new_folder, "--to", "html", ...).stdout
    end
    assert.matches("f: 100 samples → 130 samples.*are the median of.*as the median of", page())
    assert.matches("are the mean of.*as the mean of", page "--tree")
    base_folder = select(2, side("t1;f 5", "t2;f 5", "t3;f 5"))
    new_folder = select(2, side("t4;f 5", "t5;f 5", "t6;f 5"))
    assert.matches("are the mean of", page())
  end)
end)
