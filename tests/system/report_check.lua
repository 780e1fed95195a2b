-- The report in headless Chromium. A probe is added to the page, uses it as a reader would, and
-- leaves what it saw in the document.
local browse = require "system.browser"
local support = require "support"

local HOSTILE = "<img src=x onerror=document.title='hacked'></script><b>"

local PROBE = [[
<script>
const box = document.querySelector(".table"), body = box.querySelector("tbody");
const names = () => Array.from(body.rows).filter(row => !row.hidden).map(row => row.cells[0].textContent);
const click = name => Array.from(box.querySelectorAll("th button")).find(button => button.textContent === name).click();
const seen = { rows: body.rows.length, first: names()[0], title: document.title };
click("base");
seen.least = names()[0];
click("base");
seen.greatest = names()[0];
box.querySelector("input").value = "WORSE time";
box.querySelector("input").dispatchEvent(new Event("input"));
seen.filtered = names();
seen.count = box.querySelector("output").textContent;
seen.markup = document.querySelectorAll("main img, main b").length;
seen.tooltips = Array.from(document.querySelectorAll("svg title"), title => title.textContent);
seen.requests = performance.getEntriesByType("resource").length;
seen.overflow = document.documentElement.scrollWidth > window.innerWidth;
seen.paper = getComputedStyle(document.body).backgroundColor;
seen.chart_ink = getComputedStyle(document.querySelector("svg text.ink")).fill;
const result = document.createElement("pre");
result.id = "seen";
result.textContent = encodeURIComponent(JSON.stringify(seen));
document.body.replaceChildren(result);
</script>
]]

-- 2,000 benchmarks from 1 µs to 2 ms, of which two become slower.
local function make_report()
  local lines = { "benchmark,side,time_us" }
  for index = 1, 2000 do
    local name = index == 7 and HOSTILE or "bench" .. index
    local factor = index == 7 and 3 or index == 1500 and 2 or 1
    for sample = 1, 5 do
      local time = index * (1 + sample / 10000)
      lines[#lines + 1] = ("%s,old,%s\n%s,new,%s"):format(name, time, name, time * factor)
    end
  end
  local path = support.folder() .. "/report.html"
  local result = support.run(
    "report",
    support.file(table.concat(lines, "\n") .. "\n"),
    "--by",
    "side",
    "-o",
    path
  )
  assert.are.equal(0, result.status, result.stderr)
  return support.slurp(path)
end

local function brightness(colour)
  local red, green, blue = colour:match "(%d+), (%d+), (%d+)"
  return (red + green + blue) / 765
end

describe("a report of 2,000 benchmarks in Chromium", function()
  local light, dark

  setup(function()
    local page = make_report()
    light, dark = browse(page, PROBE, "light"), browse(page, PROBE, "dark")
  end)

  it(
    "shows every row, the worst first, within the window",
    function()
      assert.are.same({ 2000, HOSTILE, false }, { light.rows, light.first, light.overflow })
    end
  )

  it(
    "sorts by value and not by text, in both directions",
    function() assert.are.same({ "bench1", "bench2000" }, { light.least, light.greatest }) end
  )

  it("filters by words, and counts what is left", function()
    assert.are.same({ "bench1500", HOSTILE }, light.filtered)
    assert.are.equal("2 of 2000 rows", light.count)
  end)

  it("keeps a name as text, in tables and in the charts' tooltips", function()
    assert.are.same({ 0, "Performance report" }, { light.markup, light.title })
    assert.matches(HOSTILE, table.concat(light.tooltips, "\n"), 1, true)
  end)

  it("makes no request", function() assert.are.equal(0, light.requests) end)

  it("has dark text on a light background, and the reverse in a dark theme", function()
    assert.is_true(brightness(light.paper) > 0.9 and brightness(light.chart_ink) < 0.3)
    assert.is_true(brightness(dark.paper) < 0.2 and brightness(dark.chart_ink) > 0.7)
  end)
end)
