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
      '<tbody[^>]*>\n<tr><td[^>]*>slower</td>.-class="bad.->worse<.->faster</td>.->steady</td>',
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

describe("a report with changes from and to zero", function()
  local function counts(levels)
    local lines = { "benchmark,allocations" }
    for _, name in ipairs { "doubles", "starts", "halves", "stops" } do
      lines[#lines + 1] = ("%s,%d\n"):format(name, levels[name]):rep(6)
    end
    return support.file(table.concat(lines, "\n"), "counts.csv")
  end
  local page = page_of(
    "report",
    counts { doubles = 4, starts = 0, halves = 4, stops = 4 },
    counts { doubles = 8, starts = 1, halves = 2, stops = 0 },
    "--lower",
    "allocations"
  )

  it("has those first among their verdicts, in the table and in the samples", function()
    assert.matches(">starts<.->%+∞<.->doubles<.->stops<.->halves<", page:match "<tbody.-</tbody>")
    assert.matches(">starts ·.->doubles ·.->stops ·.->halves ·", page:match "<h2>Samples.*")
  end)

  it("names what the forest plot leaves out", function()
    local note =
      "leaves out 2 rows with no positive, finite ratio: &#39;starts&#39;, &#39;stops&#39;"
    assert.matches(note, page, 1, true)
  end)
end)

describe("the samples in a report", function()
  local function page_with(lines, options)
    local path = support.file("benchmark,side,size,time_ms\n" .. lines, "samples.csv")
    local samples = moonstat.measurements(path, { param = { "side", "size" }, quiet = true })
    return moonstat.report("Samples"):samples(samples, options):html()
  end

  it("lie at their values on the axis, around their median", function()
    local page, places = page_with "a,x,1,10\na,x,1,50\na,x,1,20\n", {}
    for place in page:gmatch 'cx="([%d.]+)%%"' do
      places[#places + 1] = tonumber(place)
    end
    assert.are.same({ 0, 25, 100 }, places)
    assert.matches('<text x="0.0%%"[^>]*>10<.*<text x="100.0%%"[^>]*>50<', page)
    assert.matches('median 20.0 ms, n = 3<.-<line x1="25.0%%"', page)
  end)

  it("have verdicts, and no side's name as their title, where benchmarks are the sides", function()
    local path =
      support.file("benchmark,time_ms\n" .. ("a,10\na,11\nb,20\nb,21\n"):rep(5), "two.csv")
    local page = page_of("report", path, "--by", "benchmark")
    assert.matches(
      '"label">time %(ms%)</figcaption>.->a: median.->b: median[^<]*</span><b[^>]*>worse<',
      page
    )
  end)

  it("say what is not drawn", function()
    local page = page_with(("many,x,1,1\nmany,x,1,2\n"):rep(150) .. "many,x,1,inf\nonce,x,1,1\n")
    assert.matches("n = 300 (200 drawn, at even ranks)", page, 1, true)
    assert.matches("Left out: 1 series with no repeated samples", page, 1, true)
    assert.matches("Left out: 1 of the samples, for being infinite", page, 1, true)
  end)

  it("are followed by a chart that does not pool benchmarks into one line", function()
    local lines = "a,x,1,1\na,x,2,2\na,y,1,3\na,y,2,4\nb,x,1,10\nb,x,2,20\nb,y,1,30\nb,y,2,40\n"
    local page = page_with(lines, { by = "side" })
    assert.matches("<title>b, y[^<]*40.0 ms<", page)
    assert.not_matches("pools", page)
  end)

  it(
    "need a column that exists",
    function() support.raises("'sid'", page_with, "a,x,1,1\n", { by = "sid" }) end
  )
end)

describe("a chart in a report", function()
  it("says what it leaves out, also as a panel or a layer", function()
    local script = support.file(
      [[
        local moonstat = require "moonstat"
        local chart, frame = moonstat.chart, moonstat.frame { { x = 1, y = 0 }, { x = 2, y = 1 } }
        local points = chart.scatter(frame, { x = "x", y = "y", log_y = true })
        local report = moonstat.report("Notes"):chart(points):chart(chart.layers { points })
        print(report:chart(chart.figure { points }):html())
      ]],
      "notes.lua"
    )
    local result, note =
      support.run(script), "he chart leaves out 1 value that its axis cannot show"
    assert.are.equal(3, select(2, result.stdout:gsub(note, "")))
    assert.matches(note, result.stderr)
  end)
end)

describe("a report of metrics that cannot be drawn", function()
  it("has them in its table, and draws the rest", function()
    local path = support.file(
      "benchmark,metric,value,statistic\na,time,2,\na,endless,inf,\na,peak,7,max\nb,time,inf,\nc,time,3,max\n",
      "odd.csv"
    )
    local page, result = page_of("report", path)
    assert.are.equal(0, result.status, result.stderr)
    assert.are.equal(1, select(2, page:gsub("<figure", "")))
    assert.matches("The chart leaves out 1 infinite value.", page, 1, true)
    assert.matches("The chart leaves out 1 series with no value.", page, 1, true)
    assert.matches("<td>endless<.*no chart of endless", page)
    assert.matches("<td>peak<.*no chart of peak", page)
  end)
end)
