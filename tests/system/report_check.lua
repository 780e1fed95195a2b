-- The report in headless Chromium, used as a reader would, on a desk and on a phone.
local Browser = require "system.browser"
local moonstat = require "moonstat"
local support = require "support"

local HOSTILE = "<img src=x onerror=document.title='hacked'></script><b>"
local LONG = ("VeryLongNameWithoutSpaces"):rep(4)

local TOOLS = [[
const all = (selector, root = document) =>
  Array.from(root.querySelectorAll(selector)).filter(element => element.getClientRects().length > 0);
const texts = (selector, root) => all(selector, root).map(element => element.textContent);
const tables = all(".filtered.table");
const column = (name, table = tables[0]) =>
  texts(`td:nth-child(${texts("th", table).indexOf(name) + 1})`, table);
const sort = (name, table = tables[0]) => {
  all("th button", table).find(button => button.textContent === name).click();
  return column(name, table);
};
]]

local browser

local function look(body) return browser:run(TOOLS .. body) end

local function page_of(command, lines, ...)
  local path, input =
    support.folder() .. "/page.html", support.file(table.concat(lines, "\n") .. "\n")
  local result = support.run(command, input, "-o", path, ...)
  assert.are.equal(0, result.status, result.stderr)
  return support.slurp(path)
end

-- 2,000 benchmarks from 1 µs to 2 ms, of which two become slower.
local function large_report()
  local lines = { "benchmark,side,time_us" }
  for index = 1, 2000 do
    local name = index == 7 and HOSTILE or "bench" .. index
    local factor = index == 7 and 3 or index == 1500 and 2 or 1
    for sample = 1, 5 do
      local time = index * (1 + sample / 10000)
      lines[#lines + 1] = ("%s,old,%s\n%s,new,%s"):format(name, time, name, time * factor)
    end
  end
  return page_of("report", lines, "--by", "side")
end

-- 36 series over five decades, with ten samples within 1%. "sort size=512" gets 50% slower.
local function sweep_report()
  local lines = { "benchmark,size,side,time_ns" }
  for number, name in ipairs { "sort", "hash", "copy", "scan", "join", LONG } do
    for _, size in ipairs { 8, 64, 512, 4096, 32768, 262144 } do
      for sample = 0, 9 do
        local time = 100 * number * size * (1 + sample / 1000)
        local factor = name == "sort" and size == 512 and 1.5 or 1
        lines[#lines + 1] = ("%s,%d,old,%s"):format(name, size, time)
        lines[#lines + 1] = ("%s,%d,a-candidate-with-a-long-name,%s"):format(
          name,
          size,
          time * factor
        )
        lines[#lines + 1] = ("%s,%d,other,%s"):format(name, size, time)
      end
    end
  end
  return page_of("report", lines, "--by", "side", "--param", "size,side")
end

-- Over 30 nights "fast" goes from 900 µs to 1.8 ms, and "slow" from 2 s to 3 s.
local function history_report()
  local lines = { "benchmark,night,time_ms" }
  for night = 1, 30 do
    local noise, is_after = 1 + night % 3 / 1000, night > 15
    lines[#lines + 1] = ("fast,%d,%s"):format(night, (is_after and 1.8 or 0.9) * noise)
    lines[#lines + 1] = ("slow,%d,%s"):format(night, (is_after and 3000 or 2000) * noise)
    lines[#lines + 1] = ("%s,%d,%s"):format(LONG, night, (is_after and 55 or 50) * noise)
  end
  return page_of("history", lines, "--order", "night")
end

local function charts_report()
  local rows = {}
  for index = 0, 23 do
    rows[#rows + 1] = { name = "kernel" .. index % 4, threads = 1 << index // 4, time = 1 + index }
  end
  local frame, chart = moonstat.frame(rows), moonstat.chart
  return moonstat
    .report("Charts")
    :table(frame)
    :chart(chart.lines(frame, { x = "threads", y = "time", by = "name", title = "Scaling" }))
    :chart(chart.lines(frame, { x = "threads", y = "time", facet = "name" }))
    :chart(chart.bars(frame, { x = "name", y = "time", width = 1600 }))
    :chart(chart.heatmap(frame, { x = "threads", y = "name", value = "time", font_size = 5 }))
    :chart(chart.histogram(frame, { x = "time" }))
    :html()
end

local function brightness(colour)
  local red, green, blue = colour:match "(%d+), (%d+), (%d+)"
  return (red + green + blue) / 765
end

describe("in Chromium,", function()
  local sweep

  setup(function()
    browser, sweep = Browser.start(), sweep_report()
  end)
  teardown(function() browser:stop() end)

  describe("a report of 2,000 benchmarks", function()
    local page

    setup(function() page = large_report() end)
    before_each(function() browser:open(page) end)

    it(
      "shows the worst first, and every row on request",
      function()
        assert.are.same(
          { HOSTILE, "The first 500 of 2,000 rows", 2000 },
          look [[
          const start = [column("benchmark")[0], ...texts("output", tables[0])];
          tables[0].querySelector(".tools button").click();
          return [...start, column("benchmark").length];
        ]]
        )
      end
    )

    it("sorts all its rows by value and not by text, in both directions", function()
      local first = 'sort("base"); return column("benchmark")[0]'
      assert.are.same({ "bench1", "bench2000" }, { look(first), look(first) })
    end)

    it("filters by words, and counts what is left", function()
      browser:type("#filter input", "WORSE time")
      assert.are.same(
        { { HOSTILE, "bench1500" }, { "2 of 2,000 rows" }, { HOSTILE, "bench1500" }, 2 },
        look [[return [column("benchmark"), texts("output", tables[0]), texts(".forest .label"),
          all(".samples figure").length] ]]
      )
    end)

    it("has the samples of its last benchmark", function()
      browser:type("#filter input", "bench2000")
      assert.are.equal(10, look 'return all(".samples circle").length')
    end)

    it("keeps a name as text, in tables and in tooltips, and makes no request", function()
      assert.are.same(
        { 0, "Performance report", 0 },
        look [[return [document.querySelectorAll("main img, td b, .label b, svg b").length,
          document.title, performance.getEntriesByType("resource").length] ]]
      )
      assert.matches(
        HOSTILE,
        look 'return document.querySelector("svg title").textContent',
        1,
        true
      )
    end)
  end)

  it("text is dark on a light background, and the reverse in a dark theme", function()
    local function colours(theme)
      browser:open(charts_report(), { theme = theme })
      local found = look [[return [getComputedStyle(document.body).backgroundColor,
        getComputedStyle(all("svg text.ink")[0]).fill] ]]
      return brightness(found[1]), brightness(found[2])
    end
    local paper, ink = colours "light"
    assert.is_true(paper > 0.9 and ink < 0.3)
    paper, ink = colours "dark"
    assert.is_true(paper < 0.2 and ink > 0.7)
  end)

  for _, width in ipairs { 1280, 390 } do
    describe(("a window of %d pixels"):format(width), function()
      it("holds each page, with no text under 10 pixels", function()
        for _, page in ipairs { sweep, history_report(), charts_report() } do
          browser:open(page, { width = width })
          local seen = look [[
            const size = element => parseFloat(getComputedStyle(element).fontSize)
              * (element.ownerSVGElement?.getScreenCTM().a ?? 1);
            return [Math.min(...all("main *").map(size)), document.documentElement.scrollWidth];
          ]]
          assert.is_true(seen[1] >= 9.999, seen[1])
          assert.is_true(seen[2] <= width, seen[2])
        end
      end)

      it("shows each name, change and verdict without scrolling sideways", function()
        for page, rows in pairs { [sweep] = 72, [history_report()] = 3 } do
          browser:open(page, { width = width })
          local in_view = look [[
            const edge = tables[0].querySelector(".scroll").getBoundingClientRect().right;
            const places = [0, texts("th", tables[0]).indexOf("change"), texts("th", tables[0]).indexOf("verdict")];
            return all("tbody tr", tables[0]).filter(row => places.map(place => row.children[place]).every(cell =>
              cell.getBoundingClientRect().right <= edge && cell.scrollWidth <= cell.clientWidth + 1)).length;
          ]]
          assert.are.equal(rows, in_view)
        end
      end)

      it("spreads the samples of each series over a scale of its own", function()
        browser:open(sweep, { width = width })
        local spans = look [[
          document.querySelector(".samples .tools button").click();
          return all(".samples figure").slice(1).map(figure => {
            const places = all("circle", figure).map(dot => dot.getBoundingClientRect().x);
            return Math.max(...places) - Math.min(...places);
          });
        ]]
        assert.are.equal(35, #spans)
        assert.is_true(math.min(table.unpack(spans)) > 100)
      end)
    end)
  end

  it("one filter finds a series in both tables, the forest plot and the samples", function()
    browser:open(sweep)
    browser:type("#filter input", "hash size=4096")
    local name = "hash size=4096"
    assert.are.same(
      {
        { name, name },
        { name, name, name },
        { name .. " · a-candidate-with-a-long-name", name .. " · other" },
        { name .. " · time (µs)" },
      },
      look [[return [column("benchmark"), column("benchmark", tables.at(-1)),
      texts(".forest .label"), texts(".samples figcaption")] ]]
    )
  end)

  it("the filter fades the other marks of a chart, and hides a chart with none", function()
    browser:open(charts_report())
    browser:type("#filter input", "kernel2")
    local seen = look [[
      const charts = all(".chart"), marks = all(":not(text, .dimmed):has(> title)", charts[2]);
      return [charts.map(chart => all("svg", chart).length), marks.map(mark => mark.textContent.slice(0, 7)),
        texts("#filter output")];
    ]]
    -- The marks are a bar and its interval.
    assert.are.same({ { 1, 1, 1, 1 }, { "kernel2", "kernel2" }, { "1 chart hidden" } }, seen)
  end)

  it("warnings sort, and no filter hides them", function()
    local lines = { "benchmark,time_ms", ("a,1\nb,2\nc,3\nd,4\n"):rep(3) .. "e,1,2", "f,1,2" }
    browser:open(page_of("report", lines))
    browser:type("#filter input", "nothing")
    assert.are.same(
      { 0, { "15", "14" } },
      look [[
      const warnings = all(".appendix")[0];
      sort("line", warnings);
      return [column("benchmark").length, sort("line", warnings)];
    ]]
    )
  end)

  it("a filter that the browser restores is applied", function()
    browser:open(sweep)
    browser:type("#filter input", "worse")
    look "window.isSamePage = true"
    browser:leave_and_return()
    assert.are.same(
      { false, "worse", { "sort size=512" } },
      look 'return ["isSamePage" in window, all("#filter input")[0].value, column("benchmark")]'
    )
  end)

  it(
    "a touch near a mark shows its tooltip within the screen, and one elsewhere hides it",
    function()
      local TOOLTIP = [[
      const { left, right } = document.getElementById("tooltip").getBoundingClientRect();
      return left >= 0 && right <= 390 && texts("#tooltip").join();
    ]]
      browser:open(sweep, { width = 390 })
      browser:tap(".forest circle", -12)
      assert.matches("^sort size=512 .*: ratio 1%.5 ", look(TOOLTIP))
      browser:tap ".samples figure:nth-child(2) circle"
      assert.are.equal("800 ns", look(TOOLTIP))
      browser:tap "h1"
      assert.are.equal("", look(TOOLTIP))
      browser:open(charts_report(), { width = 390 })
      browser:tap ".chart:nth-last-of-type(3) .narrow rect:has(title)"
      assert.matches("^kernel0: 11 ", look(TOOLTIP)) -- the mean of 1, 5, ... 21
    end
  )

  it("every chart has a title", function()
    browser:open(charts_report())
    assert.are.same({
      "Scaling",
      "time by threads",
      "time by name",
      "time by threads and name",
      "Distribution of time",
    }, look 'return texts("figcaption")')
  end)

  it("quantities sort by value: with units, as text, and inside names", function()
    browser:open(history_report())
    assert.are.same({ "901 µs", "50.0 ms", "2.00 s" }, look 'return sort("before")')
    local frame = moonstat.frame {
      {
        size = "2 MiB",
        name = "a rate=0.5",
        block = "read bs=1M",
        version = "1.10",
        time = 2,
        unit = "s",
      },
      {
        size = "512 KiB",
        name = "a rate=0.25",
        block = "read bs=4k",
        version = "1.9",
        time = 30,
        unit = "ms",
      },
      {
        size = "64 B",
        name = "a rate=-1",
        block = "read bs=512",
        version = "1.2",
        time = 400,
        unit = "ns",
      },
    }
    browser:open(frame:with_meta({ units = { time = true } }):format "html")
    assert.are.same({
      { "64 B", "512 KiB", "2 MiB" },
      { "a rate=-1", "a rate=0.25", "a rate=0.5" },
      { "read bs=512", "read bs=4k", "read bs=1M" },
      { "1.2", "1.9", "1.10" },
      { "400 ns", "30.0 ms", "2.00 s" },
    }, look 'return ["size", "name", "block", "version", "time"].map(name => sort(name))')
  end)

  it("changes sort by what is shown, from zero and from a negative base too", function()
    local lines = { "benchmark,side,cost" }
    for name, pair in pairs {
      zero = { 0, 1 },
      double = { 1, 2 },
      half = { 2, 1 },
      below = { -4, -1 },
    } do
      lines[#lines + 1] = ("%s,old,%d\n%s,new,%d\n"):format(name, pair[1], name, pair[2]):rep(8)
    end
    browser:open(page_of("compare", lines, "--by", "side", "--lower", "cost"))
    assert.are.same({ "-50.0%", "+75.0%", "+100%", "+∞" }, look 'return sort("change")')
  end)

  it("a sort of 20,000 rows lays out only the first 500", function()
    local rows = {}
    for index = 1, 20000 do
      rows[index] = { name = "row" .. index * 7919 % 20000 }
    end
    browser:open(moonstat.frame(rows):format "html")
    local names = look 'return sort("name")'
    assert.are.same({ 500, "row0", "row499" }, { #names, names[1], names[500] })
  end)
end)
