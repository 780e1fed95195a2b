local Axes = require "moonstat.render.chart.axes"
local layout = require "moonstat.render.chart.layout"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local moonstat = require "moonstat"
local scales = require "moonstat.render.chart.scales"
local scenes = require "scenes"
local support = require "support"
local terminal = require "moonstat.render.chart.terminal"
local text = require "moonstat.util.text"
local text_layout = require "moonstat.render.chart.text_layout"

local chart, frame = moonstat.chart, moonstat.frame
local corpus_it = support.with_corpus(it, pending)

local shapes, texts, tick = scenes.shapes, scenes.texts, scenes.tick
local assert_at, checked_layout = scenes.assert_at, scenes.checked_layout

local function forest(entries, options)
  local rows = list.map(
    entries,
    function(entry)
      return list.merge({ metric = "time", baseline = "old", candidate = "new" }, entry)
    end
  )
  return chart.forest(frame(rows), options)
end

-- A chart of each kind, from rows of `name`, `group`, `step` and `time_s`.
local function every_kind(rows, options)
  local data = frame(rows)
  local function with(own) return list.merge(options, own) end
  local ratios = list.map(
    rows,
    function(row) return { benchmark = row.name, ratio = row.time_s > 0 and row.time_s or 1 } end
  )
  return {
    chart.bars(data, with { x = "name", y = "time_s", by = "group" }),
    chart.bars(data, with { x = "group", y = "time_s", by = "name", stacked = true }),
    chart.box(data, with { x = "name", y = "time_s" }),
    chart.lines(data, with { x = "step", y = "time_s", by = "name", ideal = true }),
    chart.lines(data, with { x = "time_s", y = "step" }),
    chart.histogram(data, with { x = "time_s", by = "group" }),
    chart.cdf(data, with { x = "time_s", by = "name" }),
    chart.heatmap(data, with { x = "name", y = "group", value = "time_s" }),
    chart.heatmap(data, with { x = "group", y = "name", value = "time_s" }),
    chart.timeline(data, with { start = "step", finish = "time_s", label = "name", by = "group" }),
    forest(ratios, options),
  }
end

local function rows_of(values, name_of)
  local rows = {}
  for step, value in ipairs(values) do
    local name = name_of and name_of(step) or "b" .. step
    rows[step] = { name = name, group = "g" .. step % 3, step = step, time_s = value }
  end
  return rows
end

local function count_to(last)
  local numbers = {}
  for number = 1, last do
    numbers[number] = number
  end
  return numbers
end

local function template_name(number)
  local padding = ("std::basic_string<char, std::char_traits<char>>, "):rep(3)
  return ("void sort<%sTile<%d>, %sLane<%d>, %sint>(int)"):format(
    padding,
    number // 7,
    padding,
    number % 7,
    padding
  )
end

describe("a chart's marks", function()
  it("put bars, error bars and the reference line at their values, in a suitable unit", function()
    local data = frame {
      { name = "a", time_us = 2000, least = 1000, most = 3000 },
      { name = "b", time_us = -4000 },
    }
    local options = { x = "name", y = "time_us", low = "least", high = "most", reference = 1000 }
    local scene = checked_layout(chart.bars(data, options))
    local up, down = shapes(scene, "rect", "a: ")[1], shapes(scene, "rect", "b: ")[1]
    assert.equal("a: 2.00 ms (1.00 ms to 3.00 ms)", up.tooltip)
    assert.is_true(list.set(texts(scene))["time (ms)"])
    assert_at(tick(scene, "2").y, up.y)
    assert_at(tick(scene, "0").y, up.y + up.height)
    assert_at(tick(scene, "0").y, down.y)
    assert_at(tick(scene, "−4").y, down.y + down.height)
    assert_at(tick(scene, "a").x, up.x + up.width / 2)
    local stem = shapes(scene, "path", "a: ")[1].lines[1]
    assert_at(tick(scene, "1").y, stem[2])
    assert_at(tick(scene, "3").y, stem[4])
    assert_at(tick(scene, "1").y, shapes(scene, "path", "baseline")[1].lines[1][2])
  end)

  it("stack gains above zero and losses below", function()
    local data = frame {
      { x = "a", part = "p", y = 2 },
      { x = "a", part = "q", y = -1 },
      { x = "a", part = "r", y = 3 },
    }
    local scene =
      checked_layout(chart.bars(data, { x = "x", y = "y", by = "part", stacked = true }))
    local last = shapes(scene, "rect", "a, r")[1]
    assert_at(tick(scene, "5").y, last.y)
    assert_at(tick(scene, "2").y, last.y + last.height)
    assert_at(tick(scene, "0").y, shapes(scene, "rect", "a, q")[1].y)
  end)

  it("hatch the series past the last colour", function()
    local options = { x = "group", y = "time_s", by = "name" }
    local scene = checked_layout(chart.bars(frame(rows_of(count_to(7))), options))
    assert.equal(shapes(scene, "rect", "b1:")[1].fill, shapes(scene, "rect", "b7:")[1].fill)
    assert.same({ 0, 1 }, { #shapes(scene, "path", "b1:"), #shapes(scene, "path", "b7:") })
  end)

  it("follow logarithmic axes, with a dashed ideal", function()
    local data = frame { { n = 1, rate = 10 }, { n = 4, rate = 20 }, { n = 64, rate = 100 } }
    local options = { x = "n", y = "rate", log_x = true, log_y = true, ideal = true }
    local scene = checked_layout(chart.lines(data, options))
    local last = shapes(scene, "circle", "n 64")[1]
    assert_at(tick(scene, "64").x, last.x)
    assert_at(tick(scene, "100").y, last.y)
    assert_at((tick(scene, "1").x + last.x) / 2, tick(scene, "8").x)
    local ideal = shapes(scene, "path", "ideal")[1]
    local decade = last.y - tick(scene, "10").y
    assert.is_table(ideal.dashes)
    assert_at(last.y + decade * math.log(6.4, 10), ideal.lines[1][#ideal.lines[1]])
  end)

  it("span a band between the bounds", function()
    local data = frame { { x = 1, y = 20, a = 10, b = 30 }, { x = 2, y = 40, a = 30, b = 50 } }
    local scene = checked_layout(chart.lines(data, { x = "x", y = "y", low = "a", high = "b" }))
    local outline = shapes(scene, "path", "interval")[1].lines[1]
    for corner, label in ipairs { "30", "50", "30", "10" } do
      assert_at(tick(scene, label).y, outline[2 * corner])
    end
  end)

  it("draw a box between the quartiles, and keep rare outliers among many points", function()
    local scene = checked_layout(chart.box(frame(rows_of { 10, 20, 30, 40, 50 }), { y = "time_s" }))
    local box = shapes(scene, "rect", "median")[1]
    assert_at(tick(scene, "40").y, box.y)
    assert_at(tick(scene, "20").y, box.y + box.height)
    assert.equal(5, #shapes(scene, "circle"))
    local values = list.union(count_to(3000), { 7000, 8000, 9000 })
    scene = checked_layout(chart.box(frame(rows_of(values)), { y = "time_s" }))
    assert.equal(1, #shapes(scene, "circle", "8,000 s"))
  end)

  it("count samples in a histogram, and climb to one in a CDF", function()
    local samples = { 10, 11, 12, 30 }
    local scene = checked_layout(chart.histogram(samples, { bins = 2 }))
    assert_at(tick(scene, "3").y, shapes(scene, "rect", "10 to 20: 3 samples")[1].y)
    assert_at(tick(scene, "1").y, shapes(scene, "rect", "20 to 30: 1 sample")[1].y)
    scene = checked_layout(chart.cdf(samples))
    local steps, bottom, top =
      shapes(scene, "path", "10 to 30")[1].lines[1], tick(scene, "0").y, tick(scene, "1.0").y
    assert_at(tick(scene, "30").x, steps[13])
    assert_at(bottom + 0.75 * (top - bottom), steps[14])
    assert_at(top, steps[16])
  end)

  it("colour a heat map from dark to light, and leave a missing cell empty", function()
    local data = frame {
      { x = "a", y = "p", rss_MiB = 10 },
      { x = "b", y = "p", rss_MiB = 30 },
      { x = "a", y = "q", rss_MiB = 50 },
    }
    local scene = checked_layout(chart.heatmap(data, { x = "x", y = "y", value = "rss_MiB" }))
    local fills = list.map(shapes(scene, "rect", "MiB"), function(cell) return cell.fill end)
    assert.same({ "#440154", "#21918c", "#fde725" }, fills)
    assert.is_true(list.set(texts(scene))["rss (MiB)"])
  end)

  it("show verdicts by shape too, and clip an infinite interval with an arrow", function()
    local scene = checked_layout(forest {
      { benchmark = "a", ratio = 2, ratio_low = 1, ratio_high = math.huge, verdict = "worse" },
      { benchmark = "b", ratio = 0.5, verdict = "same" },
    })
    local same, interval, marker =
      shapes(scene, "circle", "b: ")[1], table.unpack(shapes(scene, "path", "a: "))
    assert_at(tick(scene, "0.5").x, same.x)
    assert_at(tick(scene, "b").y, same.y)
    assert_at(tick(scene, "1").x, interval.lines[1][1])
    assert.equal(2, #interval.lines)
    assert.not_equal(same.fill, marker.fill)
  end)

  it("keep the nanoseconds of large timestamps, and separate ranges that overlap", function()
    local epoch = 1700000000000000000
    local data = frame {
      { name = "first", from_ns = epoch + 1, to_ns = epoch + 61 },
      { name = "second", from_ns = epoch + 41, to_ns = epoch + 101 },
      { name = "third", from_ns = epoch + 61, to_ns = epoch + 81 },
    }
    local scene =
      checked_layout(chart.timeline(data, { start = "from_ns", finish = "to_ns", label = "name" }))
    local first, second, third = table.unpack(shapes(scene, "rect", ", from"))
    assert.equal("second: 60.0 ns, from 40.0 ns", second.tooltip)
    assert_at(tick(scene, "40").x, second.x)
    assert.is_true(second.y >= first.y + first.height)
    assert_at(first.y, third.y)
  end)
end)

describe("a chart's labels", function()
  local EDGE_CASES = {
    ["one point"] = { 3 },
    ["constant data"] = { 5, 5, 5 },
    ["zeros"] = { 0, 0 },
    ["negative values"] = { -3, -0.002, -70 },
    ["a huge range"] = { 1e-200, 1, 1e200 },
    ["a tiny range"] = { 1e6, 1e6 + 1e-4, 1e6 + 2e-4 },
    ["rounding noise"] = { 0.3, 0.1 + 0.2 },
  }
  for name, values in pairs(EDGE_CASES) do
    it("neither overlap nor leave the canvas with " .. name, function()
      for _, options in ipairs {
        {},
        { width = 100, height = 50 },
        values[1] > 0 and { log_x = true, log_y = true } or nil,
      } do
        for _, drawn in ipairs(every_kind(rows_of(values), options)) do
          assert.is_true(#texts(checked_layout(drawn)) >= 3)
        end
      end
    end)
  end

  it("neither overlap nor leave the canvas with 50 names, short or long, at any size", function()
    local long = template_name(1)
    local titled = { title = long, x_label = long, y_label = long, width = 320, height = 200 }
    for _, rows in ipairs { rows_of(count_to(50)), rows_of(count_to(50), template_name) } do
      for _, options in ipairs { {}, titled, { width = 1500, height = 900 } } do
        for _, drawn in ipairs(every_kind(rows, options)) do
          assert.is_true(#texts(checked_layout(drawn)) >= 3)
        end
      end
    end
  end)

  it("show where long names differ, and keep each whole in its tooltip", function()
    local data = frame(rows_of(count_to(50), template_name))
    local labels =
      shapes(checked_layout(chart.bars(data, { x = "name", y = "time_s" })), "text", "void sort")
    assert.equal(50, #list.union(list.map(labels, function(label) return label.text end)))
    assert.equal(template_name(23), labels[23].tooltip)
    assert.matches("Lane<2>", labels[23].text, 1, true)
  end)

  it("are never truncated inside a grapheme cluster, in cells or in pixels", function()
    local name = ("e\u{301}"):rep(40)
    assert.equal(("e\u{301}"):rep(6) .. "…" .. ("e\u{301}"):rep(3), text.truncate(name, 10))
    for pixels = 60, 120 do
      local label = text.truncate(name, pixels, text_layout.width)
      assert.equal("…", (label:gsub("e\u{301}", "")))
      assert.is_true(text_layout.width(label) <= pixels)
    end
  end)

  it("keep the requested size if they fit", function()
    for _, drawn in ipairs(every_kind(rows_of { 4, 5, 6 }, { width = 500, height = 400 })) do
      local scene = checked_layout(drawn)
      assert.same({ 500, 400 }, { scene.width, scene.height })
    end
  end)

  corpus_it("do not overlap with real kernels and benchmarks", function()
    local kernels = support.read(support.corpus "nsys-stats/cuda-gpu-kern-sum-julia.csv")
    local scene = checked_layout(chart.bars(kernels, { x = "Name", y = "Total Time (ns)" }))
    assert.equal(#kernels:distinct "Name", #shapes(scene, "rect", ": "))
    local times =
      support.measurements(support.corpus "benchstat/crc-old.txt"):where "metric == 'time'"
    scene = checked_layout(
      chart.box(times, { x = { "poly", "size" }, y = "value", by = "align", log_y = true })
    )
    assert.equal(#times, #shapes(scene, "circle"))
  end)
end)

describe("a chart's ticks", function()
  -- stylua: ignore
  local FACTORS = {
    [""] = 1, p = 1e-12, n = 1e-9, ["µ"] = 1e-6, m = 1e-3, k = 1e3, M = 1e6, G = 1e9, T = 1e12,
    P = 1e15, Ki = 2 ^ 10, Mi = 2 ^ 20, Gi = 2 ^ 30, Ti = 2 ^ 40, Pi = 2 ^ 50,
  }

  -- The value that a reader takes from a label and the title of its axis.
  local function read(label, title, unit)
    local digits, prefix = label:gsub("−", "-"):gsub(",", ""):match "^([-%d.e]+) ?(.*)"
    local shared = title:match "%((.*)%)" or ""
    return tonumber(digits)
      * FACTORS[prefix:gsub(unit .. "$", "")]
      * FACTORS[shared:gsub(unit .. "$", "")]
  end

  it("are at their values in the terminal, with the unit in the title", function()
    local data = frame { { name = "a", time_ms = 40 } }
    local drawn = terminal(chart.bars(data, { x = "name", y = "time_ms" }).model, { width = 52 })
    local axis, labels, title = drawn:match "\n(.-)\n(.-)\n(.*)"
    assert.equal("  └" .. ("┬" .. ("─"):rep(9)):rep(4) .. "┬", axis) -- 41 cells, 1 ms apart
    assert.equal("   0         10        20        30        40", labels)
    assert.matches("^ +time %(ms%)$", title)
  end)

  it("are labelled with their values, for any range and unit", function()
    for _, unit in ipairs { "", "s", "B", "Hz", "ops/s" } do
      for power = -16, 22 do
        for _, ratio in ipairs { -3, 1.0001, 1.3, 5, 9, 70, 1e4, 1e11 } do
          for _, log in ipairs { false, ratio > 0 } do
            local extent = scales.extent(
              { label = "y", unit = unit, log = log },
              { binary = power % 2 == 0 }
            )
            extent:include(1.7 * 10 ^ power, 1.7 * 10 ^ power * ratio)
            local scale = extent:scale(300, Axes.Y_TICKS)
            assert.is_true(
              #scale.ticks >= 2 and scale.low <= extent.low and scale.high >= extent.high
            )
            for _, mark in ipairs(scale.ticks) do
              support.near(mark.value, read(mark.label, scale.title, unit))
            end
          end
        end
      end
    end
  end)
end)

describe("a chart's file", function()
  local ODD_NAME = '<b a="1">&\27[1m\0\255\u{FFFF}\u{1FFFE}'
  local function odd_charts()
    return every_kind(
      rows_of({ 4, 5 }, function(step) return ODD_NAME .. step end),
      { title = ODD_NAME }
    )
  end

  local function written(drawn, name)
    local path = support.folder() .. "/" .. name
    drawn:write(path)
    return support.slurp(path)
  end

  it("keeps a user's text as text in SVG, with classes and no ids", function()
    for _, drawn in ipairs(odd_charts()) do
      local svg = written(drawn, "chart.svg")
      assert.equal(drawn:svg(), svg)
      assert.matches("&lt;b a=&quot;1&quot;&gt;&amp;\\x1b[1m\\x00ÿ\u{FFFD}\u{FFFD}", svg, 1, true)
      assert.is_number(utf8.len(svg))
      for _, unwanted in ipairs { "<b ", "[\0-\9\11-\31]", " id=", "<style" } do
        assert.is_nil(svg:find(unwanted))
      end
      for _, wanted in ipairs { "viewBox", "<title>", '"paper"', '"ink"', '"ink-line"' } do
        assert.matches(wanted, svg, 1, true)
      end
    end
  end)

  it("is a PDF, or a PNG at twice the size", function()
    for _, drawn in ipairs(odd_charts()) do
      local scene, png = layout(drawn.model), written(drawn, "chart.PNG")
      assert.same(
        { "\137PNG", 2 * scene.width, 2 * scene.height, 25 },
        { (">c4xxxxxxxxxxxxI4I4"):unpack(png) }
      )
      assert.matches("^%%PDF%-.*%%%%EOF%s*$", written(drawn, "chart.pdf"))
    end
  end)

  it("holds 2,000 rows within the size that a PNG can have", function()
    local drawn = forest(
      list.map(
        count_to(2000),
        function(number)
          return { benchmark = "b" .. number, ratio = 0.5 + number / 2000, verdict = "same" }
        end
      ),
      { width = 240 }
    )
    assert.equal(2000, #shapes(checked_layout(drawn), "circle", "ratio"))
    local height = (">I4"):unpack(written(drawn, "tall.png"), 21)
    assert.is_true(height > 2000 * 14 and height <= 32767)
  end)

  it("is rejected with an unknown extension, in a missing folder, or over an input", function()
    local drawn, folder = chart.cdf { 1, 2 }, support.folder()
    support.raises(".svg, .pdf, .png or .html", drawn.write, drawn, folder .. "/chart.gif")
    assert.is_nil(lfs.attributes(folder .. "/chart.gif"))
    support.raises("cannot write", drawn.write, drawn, folder .. "/none/chart.svg")
    local input = support.file("a,b\n1,2\n", "data.svg")
    support.read(input, { from = "csv" })
    support.raises("one of the inputs", drawn.write, drawn, input)
    assert.equal("a,b\n1,2\n", support.slurp(input))
  end)
end)

describe("bars for bargraph.pl", function()
  it("start a logarithmic axis below the least value", function()
    local rows = frame { { name = "a", time = 0.004 }, { name = "b", time = 30 } }
    local path = support.folder() .. "/bars.perf"
    chart.bars(rows, { x = "name", y = "time", log_y = true }):write(path)
    local least = tonumber(support.slurp(path):match "\nmin=([^\n]*)")
    assert.is_true(0 < least and least < 0.004)
  end)
end)

describe("a chart's options", function()
  it("are rejected where they would mislead", function()
    local data = frame { { x = "a", time_ms = 1, low_us = 900, high_us = 1100 } }
    local function rejects(message, options)
      support.raises(message, chart.bars, data, list.merge({ x = "x", y = "time_ms" }, options))
    end
    rejects("go together", { high = "high_us" })
    rejects("is in us, but its axis is in ms", { low = "low_us", high = "high_us" })
    rejects("from 1 to 100,000", { width = math.huge })
    rejects("needs numbers", { y = "x" })
  end)
end)
