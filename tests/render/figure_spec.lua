local list = require "moonstat.util.list"
local moonstat = require "moonstat"
local scenes = require "scenes"
local support = require "support"

local chart, frame = moonstat.chart, moonstat.frame
local laid_out, texts, tick, assert_at =
  scenes.checked_layout, scenes.texts, scenes.tick, scenes.assert_at

local function table_of(names, ...)
  return frame(list.map({ ... }, function(cells)
    local row = {}
    for index, name in ipairs(names) do
      row[name] = cells[index]
    end
    return row
  end))
end

local function guides(drawn, role)
  return list.filter(drawn.model.series, function(series) return series.role == role end)
end

local function ends(series)
  return { series.x[1], series.y[1], series.x[#series.x], series.y[#series.y] }
end

local function count(scene, label)
  return #list.filter(texts(scene), function(shown) return shown == label end)
end

local function colour(drawn, name) return scenes.shapes(laid_out(drawn), "path", name)[1].stroke end

---What a script says on standard error. It has `chart`, and `rows` from the CSV text.
local function notes_of(script, content)
  local folder = support.folder()
  support.write(folder .. "/data.csv", content)
  local start = 'local moonstat = require "moonstat"\n'
    .. 'local chart, rows = moonstat.chart, moonstat.read "data.csv"\n'
  support.write(folder .. "/draw.lua", start .. script)
  local result = support.shell("moonstat draw.lua", folder)
  assert.are.equal(0, result.status, result.stderr)
  return result.stderr
end

local function plot(flags, content)
  local folder = support.folder()
  support.write(folder .. "/data.csv", content)
  local result = support.shell("moonstat plot data.csv -o chart.svg " .. flags, folder)
  assert.are.equal(0, result.status, result.stderr)
  return result.stderr, support.slurp(folder .. "/chart.svg")
end

-- stylua: ignore
local SWEEP = table_of({ "host", "code", "threads", "time_s" },
  { "near", "omp", 1, 8 }, { "near", "omp", 4, 9 }, { "near", "mpi", 1, 20 }, { "near", "mpi", 4, 6 },
  { "far", "omp", 1, 80 }, { "far", "omp", 4, 30 })
local NEAR = SWEEP:where "host == 'near'"
local function lines(rows, options)
  return chart.lines(rows, list.merge({ x = "threads", y = "time_s", by = "code" }, options))
end

describe("ideal scaling", function()
  it("falls for a time, even one that rises, from each series' own start", function()
    local found = guides(lines(NEAR, { ideal = true }), "ideal")
    assert.are.same({ { 1, 8, 4, 2 }, { 1, 20, 4, 5 } }, list.map(found, ends))
  end)

  it(
    "is level for a time under weak scaling",
    function()
      assert.are.same({ 1, 8, 4, 8 }, ends(guides(lines(NEAR, { ideal = "weak" }), "ideal")[1]))
    end
  )

  it("rises for a rate, even one that falls", function()
    local rates = table_of({ "threads", "throughput" }, { 2, 10 }, { 8, 7 })
    local drawn = chart.lines(rates, { x = "threads", y = "throughput", ideal = true })
    assert.are.same({ 2, 10, 8, 40 }, ends(guides(drawn, "ideal")[1]))
  end)

  it("says when it cannot tell a cost from a rate, and follows --lower", function()
    local runs = "threads,run,zeit\n1,1,8\n1,2,8\n4,1,3\n4,2,3\n"
    assert.matches("'zeit' is taken for a rate", (plot("--ideal", runs)))
    assert.not_matches("taken for a rate", (plot("--ideal --lower zeit", runs)))
  end)

  it("is not left out in silence, and nor is a fit", function()
    assert.matches(
      "only for lines or points",
      (plot("--kind bars --x a --y b --ideal", "a,b\n1,1\n"))
    )
    local named = chart.lines(SWEEP, { x = "host", y = "time_s", fit = "linear" })
    assert.is_nil(named.model.series[1].only)
  end)
end)

describe("points", function()
  local BENT = table_of({ "a", "b" }, { 10, 1 }, { 30, 2 }, { 20, 5 }, { 20, 9 })

  it("are joined in row order on request, and none is averaged", function()
    local series = chart.lines(BENT, { x = "a", y = "b", row_order = true }).model.series[1]
    assert.are.same({ { 10, 30, 20, 20 }, { 1, 2, 5, 9 } }, { series.x, series.y })
    assert.are.same({ 1, 7, 2 }, chart.lines(BENT, { x = "a", y = "b" }).model.series[1].y)
  end)

  it("get the curve that they lie on", function()
    local cubes = table_of({ "a", "b" }, { 1, 2 }, { 2, 16 }, { 4, 128 })
    local curve = guides(chart.scatter(cubes, { x = "a", y = "b", fit = "power" }), "fit")[1]
    for index, x in ipairs(curve.x) do
      assert.is_near(2 * x ^ 3, curve.y[index], 1e-9)
    end
    local times = table_of({ "threads", "time_s" }, { 1, 100 }, { 2, 55 }, { 8, 21.25 })
    curve = guides(chart.lines(times, { x = "threads", y = "time_s", fit = "amdahl" }), "fit")[1]
    for index, x in ipairs(curve.x) do
      assert.is_near(10 + 90 / x, curve.y[index], 1e-9)
    end
  end)

  it("get a parabola far from zero too", function()
    local far = table_of({ "a", "b" }, { 1e9, 4 }, { 1e9 + 1, 1 }, { 1e9 + 2, 0 }, { 1e9 + 5, 9 })
    local curve = guides(chart.scatter(far, { x = "a", y = "b", fit = "quadratic" }), "fit")[1]
    for index, x in ipairs(curve.x) do
      assert.is_near((x - 1e9 - 2) ^ 2, curve.y[index], 1e-6)
    end
  end)

  it("that lack a coordinate are counted", function()
    local notes = plot("--kind scatter --x a --y b", "a,b\n1,1\n,5\n3,\n4,\n")
    assert.matches("1 row with no 'a'.*2 rows with no 'b'", notes)
  end)

  it("lie under roofs that meet at the ridge", function()
    local drawn = chart.roofline(BENT, { x = "a", y = "b", peak = 100, bandwidth = { DRAM = 20 } })
    local slope, level = table.unpack(list.map(guides(drawn, "roof"), ends))
    assert.are.same({ 5, 100, 5, 100 }, { slope[3], slope[4], level[1], level[2] })
    assert.is_near(20, slope[2] / slope[1], 1e-9)
    assert.are.equal(1, count(laid_out(drawn), "DRAM"))
  end)

  it("of several layers share the axes", function()
    local far = table_of({ "a", "b" }, { 100, 900 })
    local scene = laid_out(chart.layers {
      chart.lines(BENT, { x = "a", y = "b" }),
      chart.scatter(far, { x = "a", y = "b" }),
    })
    assert.is_true(tick(scene, "100").x > tick(scene, "80").x)
    assert.is_true(tick(scene, "800").y < tick(scene, "400").y)
  end)
end)

describe("an axis", function()
  it("has the given ticks, and reference lines at them", function()
    local options = { y_ticks = { "7 s", 15 }, reference = { goal = "7000 ms", worst = 15 } }
    local scene = laid_out(lines(NEAR, options))
    assert_at(tick(scene, "7 s").y, scenes.shapes(scene, "path", "goal")[1].lines[1][2])
    assert_at(tick(scene, "15 s").y, scenes.shapes(scene, "path", "worst")[1].lines[1][2])
  end)

  it("counts what its limits cut off", function()
    local notes = plot("--kind scatter --x a --y b --y-limits 0,4", "a,b\n1,1\n2,5\n3,9\n")
    assert.matches("cut off 2 values", notes)
  end)

  it("counts stacks, reference lines and later layers that it cuts off", function()
    local stack = "a,part,b\nx,p,5\nx,q,-2\nx,r,3\n"
    local notes = plot("--stacked --x a --y b --by part --y-limits=-3,7 --reference 9", stack)
    assert.matches("cut off 1 value\n.*cut off 1 reference line", notes)
    local layers = [[chart.layers {
      chart.scatter(rows, { x = "a", y = "a", log_y = true, y_limits = { false, 10 } }),
      chart.lines(rows, { x = "a", y = "b" }),
    }]]
    assert.matches("cut off 2 values", notes_of(layers, "a,b\n1,-1\n2,5\n3,50\n"))
  end)

  it("shows no cap of an error bar at a limit that it passes", function()
    local rows = table_of({ "a", "b", "low", "high" }, { "x", 9, 8, 12 })
    local options = { x = "a", y = "b", low = "low", high = "high", y_limits = { 0, 10 } }
    local scene = laid_out(chart.bars(rows, options))
    local stem, cap, other = table.unpack(scenes.shapes(scene, "path", "x: 9")[1].lines)
    assert_at(tick(scene, "10").y, stem[4])
    assert_at(tick(scene, "8").y, cap[2])
    assert.is_nil(other)
  end)

  it("draws no reference line at a limit that it passes, in the terminal either", function()
    local function bars(reference)
      local options = { x = "code", y = "time_s", y_limits = { 0, 40 }, reference = reference }
      return tostring(chart.bars(NEAR, options))
    end
    assert.matches("┊", bars(30))
    assert.not_matches("┊", bars(50))
  end)

  it("has round ticks in one style", function()
    local sizes = table_of({ "size (B)", "count" }, { 1000, 1000 }, { 1e7, 1e6 })
    local options = { x = "size (B)", y = "count", log_x = true, log_y = true }
    local shown = table.concat(texts(laid_out(chart.lines(sizes, options))), "|")
    assert.matches("|10k|100k|", shown)
    assert.not_matches("[.,]", shown)
  end)
end)

describe("panels", function()
  it("share one legend and one range", function()
    local scene = laid_out(lines(SWEEP, { facet = "host", width = "7in" }))
    assert.are.same({ 672, 1, 1 }, { scene.width, count(scene, "omp"), count(scene, "80") })
    assert_at(tick(scene, "near").y, tick(scene, "far").y)
    assert.are.equal(1, count(scene, "20"))
  end)

  it("have ranges of their own on request, and come in the given order", function()
    local scene = laid_out(lines(SWEEP, { facet = "host", share = "x", order = { "far" } }))
    assert.is_true(tick(scene, "far").x < tick(scene, "near").x)
    assert.are.equal(1, count(scene, "15"))
  end)

  it("of several metrics get no log axis from the gap between their units", function()
    local sweep = "n,time (ms),mem (MiB)\n1,100,50\n2,50,100\n4,25,200\n"
    local path = support.write(support.folder() .. "/sweep.csv", sweep)
    local result = support.shell("moonstat plot --x n --facet metric " .. path)
    assert.matches("time %(ms%).*\n +n\n.*mem %(MiB%)", result.stdout)
    assert.not_matches("log scale", result.stdout)
  end)

  it("with no value are named, and the others drawn", function()
    local notes = plot("--kind lines --x a --y b --facet p", "p,a,b\nu,1,1\nu,2,2\nv,1,\n")
    assert.matches("panels with no value: 'v'", notes)
  end)

  it("agree on the order of categories, on bins and on colours of cells", function()
    local rows = table_of(
      { "p", "a", "b" },
      { 1, "u", 0 },
      { 1, "v", 2 },
      { 2, "v", 2 },
      { 2, "u", 8 }
    )
    local function second(drawn) return drawn.model.panels[2] end
    assert.are.same(
      { "u", "v" },
      second(chart.bars(rows, { x = "a", y = "b", facet = "p" })).categories
    )
    local bins = second(chart.histogram(rows, { x = "b", facet = "p", bins = 2 }))
    assert.are.same({ { 0, 4, 8 }, { 1, 1 } }, { bins.edges, bins.series[1].y })
    local scene = laid_out(chart.heatmap(rows, { x = "a", y = "p", value = "b", facet = "p" }))
    local function fill(cell) return scenes.shapes(scene, "rect", cell)[1].fill end
    assert.are.equal(fill "1, v: 2", fill "2, v: 2")
  end)

  it("may be charts of different kinds, and stay legible in one column", function()
    local bars = chart.bars(NEAR, { x = "threads", y = "time_s", by = "code" })
    local scene = laid_out(chart.figure({ lines(NEAR), bars }, { width = "3.3in", columns = 1 }))
    assert.are.equal(1, count(scene, "mpi"))
    for _, shape in ipairs(scenes.shapes(scene, "text")) do
      assert.is_true(shape.size >= 10)
    end
  end)
end)

describe("a series", function()
  it("keeps its colour whatever the row order and its company", function()
    local first = lines(NEAR)
    assert.are_not.equal(colour(first, "omp"), colour(first, "mpi"))
    assert.are.equal(colour(first, "omp"), colour(lines(NEAR:sort "code"), "omp"))
    assert.are.equal(colour(first, "omp"), colour(lines(SWEEP:where "host == 'far'"), "omp"))
  end)

  it("takes a given colour, and refuses one that is none", function()
    assert.are.equal("#112233", colour(lines(NEAR, { colours = { omp = "#123" } }), "omp"))
    support.raises("colour", lines, NEAR, { colours = { 'red" onload="x' } })
  end)

  it("by a number takes a colour by that number", function()
    local drawn = lines(NEAR, { x = "code", by = "threads", colours = { [4] = "#123456" } })
    assert.are.equal("#123456", colour(drawn, "threads=4"))
  end)

  it("has a colour of its own, and only one, under a shared legend", function()
    local rows = table_of(
      { "left", "right", "threads", "time_s" },
      { "l", "r", 1, 1 },
      { "l", "r", 2, 2 }
    )
    local left, right = lines(rows, { by = "left" }), lines(rows, { by = "right" })
    for _, both in ipairs { chart.figure { left, right }, chart.layers { left, right } } do
      assert.are_not.equal(colour(both, "l"), colour(both, "r"))
    end
    local given = lines(rows, { by = "left", colours = { l = "#123456" } })
    assert.are.equal("#123456", colour(chart.figure { left, given }, "l"))
    assert.are_not.equal("#123456", colour(left, "l"))
  end)

  it("is never pooled with another that would read the same", function()
    local rows =
      frame { { lto = "on", threads = 1, time_s = 1 }, { pgo = "on", threads = 1, time_s = 3 } }
    local series = lines(rows, { by = { "lto", "pgo" } }).model.series
    assert.are.same({ "lto=on", "pgo=on" }, list.map(series, function(one) return one.name end))
  end)

  it("whose name the font lacks is reported", function()
    local script = 'chart.bars(rows, { x = "a", y = "b" }):write "chart.png"'
    -- No font has a character that Unicode has not assigned.
    assert.matches("the font lacks characters of 'x", notes_of(script, "a,b\nx\u{378},1\n"))
    assert.not_matches("font", notes_of(script, "a,b\nПривет,1\n"))
  end)

  it("past the twelfth is left out by plot, with a note", function()
    local rows = { "name,a,b" }
    for number = 1, 30 do
      rows[number + 1] = ("s%02d,1,%d\ns%02d,2,%d"):format(number, number, number, 2 * number)
    end
    local notes, picture =
      plot("--kind lines --x a --y b --by name", table.concat(rows, "\n") .. "\n")
    assert.matches("12 of 30", notes)
    assert.matches("s12", picture)
    assert.not_matches("s13", picture)
  end)
end)
