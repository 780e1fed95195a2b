local moonstat = require "moonstat"
local support = require "support"

local function side(levels, extra)
  local lines = { "benchmark,time_ms" }
  for index = 1, 8 do
    for _, name in ipairs { "steady", "slower", "faster" } do
      lines[#lines + 1] = ("%s,%s"):format(name, levels[name] * (1 + index / 1000))
    end
  end
  return support.file(table.concat(lines, "\n") .. "\n" .. (extra or ""), "side.csv")
end

local base = side { steady = 1, slower = 1, faster = 1 }
local new = side({ steady = 1, slower = 2, faster = 0.5 }, "broken,1,2\n")

local function page_of(...)
  local path = support.folder() .. "/page.html"
  local arguments = { ... }
  table.move({ "-o", path }, 1, 2, #arguments + 1, arguments)
  local result = support.run(table.unpack(arguments))
  return support.slurp(path), result
end

local function headings(page)
  local found = {}
  for heading in page:gmatch "<h2>(.-)</h2>" do
    found[#found + 1] = heading
  end
  return found
end

describe("a report", function()
  it("has the verdicts first, the worst on top, and then what lies behind them", function()
    local page, result = page_of("report", "old=" .. base, "new=" .. new)
    assert.are.equal(0, result.status)
    assert.are.same({
      "Verdicts: old → new",
      "Summary",
      "Samples",
      "Warnings",
      "Notes on the input",
      "Inputs",
      "Method",
    }, headings(page))
    assert.matches(
      '<tbody>\n<tr><td>slower</td>.-class="bad".->worse<.-<td>faster</td>.-<td>steady</td>',
      page
    )
    assert.matches("the row has 3 fields, not 2", page, 1, true)
    assert.matches("<svg", page, 1, true)
  end)

  it("of one file has no verdicts, and one of an empty file is still a page", function()
    assert.are.same(
      { "Summary", "Samples", "Notes on the input", "Inputs", "Method" },
      headings(page_of("report", base))
    )
    assert.matches("nothing was recorded", (page_of("report", support.file "")), 1, true)
  end)

  it("is written when the gate fails, and says why", function()
    local page, result = page_of("compare", base, new, "--fail-above", "5%")
    assert.are.equal(1, result.status)
    assert.matches("The gate failed: 1 of 3 series got worse by more than 5%.", page, 1, true)
    assert.matches("<ul><li>slower is +100%, past the limit of 5%", page, 1, true)
    assert.matches("Holm", page, 1, true)
  end)

  it("refers to nothing outside itself", function()
    local page = page_of("report", base, new):gsub('xmlns[%w:]*="[^"]*"', "")
    for _, reference in ipairs { "src=", "href=", "url%([^#]", "@import", "https?:" } do
      assert.not_matches(reference, page)
    end
  end)

  it("comes from a script, and keeps its text as text", function()
    local hostile = '<img src=x onerror="alert(1)">&amp;</script>'
    local frame = moonstat.frame { { [hostile] = hostile, n = 1 } }
    local page = moonstat
      .report(hostile)
      :heading(hostile)
      :text("one\nline\n\n" .. hostile)
      :table(frame)
      :method(hostile)
      :html()
    assert.not_matches("<img", page)
    assert.are.equal(
      7,
      select(
        2,
        page:gsub("&lt;img src=x onerror=&quot;alert%(1%)&quot;&gt;&amp;amp;&lt;/script&gt;", "")
      )
    )
    assert.matches("<p>one line</p>", page, 1, true)
  end)

  it("says when a table is truncated", function()
    local rows = {}
    for index = 1, 20001 do
      rows[index] = { n = index }
    end
    assert.matches(
      "Only the first 20,000 of 20,001 rows",
      moonstat.frame(rows):format "html",
      1,
      true
    )
  end)

  it(
    "needs an HTML file to go to",
    function()
      assert.matches("name it with -o report.html", support.run("report", base).stderr, 1, true)
    end
  )
end)

describe("a report of metrics that cannot be drawn", function()
  it("has them in its table, and draws the rest", function()
    local path = support.file(
      "benchmark,metric,value,statistic\na,time,2,\na,endless,inf,\na,peak,7,max\n",
      "odd.csv"
    )
    local page, result = page_of("report", path)
    assert.are.equal(0, result.status, result.stderr)
    assert.are.equal(1, select(2, page:gsub("<svg", "")))
    assert.matches("endless", page)
    assert.matches("peak", page)
  end)
end)
