local moonstat = require "moonstat"
local support = require "support"
local terminal = require "moonstat.render.chart.terminal"
local text = require "moonstat.util.text"
local text_layout = require "moonstat.render.chart.text_layout"

-- Each row is { name, depth, total, base_total }.
local function tree_of(rows, unit)
  local named = {}
  for index, row in ipairs(rows) do
    named[index] = { name = row[1], depth = row[2], total = row[3], base_total = row[4] }
  end
  return moonstat.frame(named):with_meta { units = { total = unit } }
end

-- By tooltip, a box's left edge and width on the 700 pixels of a graph, its level and its colour.
local function boxes_of(chart)
  local boxes, top = {}, nil
  local pattern = '<rect x="(%S+)" y="(%S+)" width="(%S+)" height="17" fill="(%S+)"><title>(.-)<'
  for x, y, width, fill, tooltip in chart:svg():gmatch(pattern) do
    top = top or y
    boxes[tooltip] = { x - 10, width + 0.5, (y - top) / 18, fill }
  end
  return boxes
end

local function position(box) return { table.unpack(assert(box), 1, 3) } end

local PLAIN =
  { { "main", 0, 80 }, { "parse", 1, 40 }, { "lex", 2, 10 }, { "draw", 1, 20 }, { "gc", 0, 20 } }

describe("a flame graph", function()
  it("puts each path under its parent, as wide as its total", function()
    local boxes = boxes_of(moonstat.chart.flame(tree_of(PLAIN, "ms")))
    assert.are.same({ 0, 700, 0 }, position(boxes["all: 100 ms (100%)"]))
    assert.are.same({ 0, 70, 3 }, position(boxes["lex: 10.0 ms (10.0%)"]))
    assert.are.same({ 280, 140, 2 }, position(boxes["draw: 20.0 ms (20.0%)"]))
    assert.are.same({ 560, 140, 1 }, position(boxes["gc: 20.0 ms (20.0%)"]))
  end)

  it("shows paths that are gone or new, in opposite colours", function()
    local rows =
      { { "main", 0, 60, 40 }, { "old", 1, 0, 20 }, { "fresh", 1, 30, 0 }, { "same", 1, 5, 5 } }
    local boxes = boxes_of(moonstat.chart.flame(tree_of(rows, "samples")))
    assert.are.same({ 0, 700, 1, "#ef8a62" }, boxes["main: 40 samples → 60 samples (+50%)"])
    assert.are.same({ 0, 140, 2, "#2166ac" }, boxes["old: 20 samples → 0 samples (gone)"])
    assert.are.same({ 140, 210, 2, "#b2182b" }, boxes["fresh: 0 samples → 30 samples (new)"])
    assert.are.same({ 350, 70, 2, "#e8e8e8" }, boxes["same: 5 samples → 5 samples (±0%)"])
  end)

  it("widens a parent that is less than its children, and keeps its total", function()
    local rows = { { "main", 0, 10 }, { "a", 1, 10 }, { "b", 1, 10 }, { "other", 0, 30 } }
    local boxes = boxes_of(moonstat.chart.flame(tree_of(rows)))
    assert.are.same({ 0, 280, 1 }, position(boxes["main: 10 (25.0%)"]))
    assert.are.same({ 140, 140, 2 }, position(boxes["b: 10 (25.0%)"]))
  end)

  it("merges slivers without losing their amount, and keeps a wide path that comes last", function()
    local rows = { { "main", 0, 100000 } }
    for index = 1, 50000 do
      rows[index + 1] = { "f" .. index, 1, 1 }
    end
    rows[#rows + 1] = { "wide", 1, 25000 }
    local chart = moonstat.chart.flame(tree_of(rows))
    local boxes = boxes_of(chart)
    assert.are.same({ 0, 175, 2 }, position(boxes["wide: 25,000 (25.0%)"]))
    assert.are.same({ 175, 350, 2 }, position(boxes["(50,000 narrow paths): 50,000 (50.0%)"]))
    assert.is_true(#chart:svg() < 3000 and #moonstat.report("x"):chart(chart):html() < 600000)
  end)

  it("truncates a very deep tree, and says so", function()
    local rows = {}
    for depth = 0, 20000 do
      rows[depth + 1] = { "f" .. depth, depth, 1 }
    end
    local svg = moonstat.chart.flame(tree_of(rows)):svg()
    assert.matches(">f499<.*", svg)
    assert.is_nil(svg:find ">f500<")
    assert.matches("Deeper levels are left out", svg)
  end)

  it("keeps every label inside its box, and every line inside the terminal", function()
    local rows = {}
    for index = 1, 30 do
      rows[index] = { ("W日é\27"):rep(index % 7) .. "x", 0, index ^ 3, index % 3 * index ^ 3 }
    end
    local chart, box, labels = moonstat.chart.flame(tree_of(rows)), nil, 0
    for _, shape in ipairs(require "moonstat.render.chart.layout"(chart.model).shapes) do
      if shape.kind == "rect" then
        box = shape
      elseif box.tooltip then
        labels = labels + 1
        assert.is_true(shape.x + text_layout.width(shape.text) <= box.x + box.width, shape.text)
      end
    end
    assert.is_true(labels > 5)
    for width = 24, 200, 11 do
      for line in terminal(chart.model, { width = width }):gmatch "[^\n]+" do
        assert.is_true(text.width(line) <= width and not line:find "\27", line)
      end
    end
  end)

  it("draws in the terminal", function()
    local lines = {
      "[all···································]",
      "[main··························][gc····]",
      "[parse·········][draw··]",
      "[··]",
      "The full width is 100 ms.",
    }
    local model = moonstat.chart.flame(tree_of(PLAIN, "ms")).model
    assert.are.equal(table.concat(lines, "\n"), terminal(model, { width = 40 }))
  end)

  it("shades merged paths in the terminal", function()
    local rows = { { "main", 0, 200 } }
    for index = 1, 100 do
      rows[index + 1] = { "f" .. index, 1, 1 }
    end
    local drawn = terminal(moonstat.chart.flame(tree_of(rows)).model, { width = 40 })
    assert.matches("\n" .. ("░"):rep(20) .. "\n", drawn, 1, true)
  end)

  it("is written in every format, with names as text", function()
    local chart = moonstat.chart.flame(tree_of { { "</script><b>&\255", 0, 1 } }, { title = "<b>" })
    for extension, magic in pairs { svg = "<svg", pdf = "%PDF", png = "\137PNG", html = "<!DO" } do
      local path = support.folder() .. "/flame." .. extension
      chart:write(path)
      local content = support.slurp(path)
      assert.are.equal(magic, content:sub(1, 4))
      assert.is_true(magic:sub(1, 1) ~= "<" or utf8.len(content) ~= nil and not content:find "<b>")
    end
  end)

  it("rejects what is not a tree", function()
    local flame = moonstat.chart.flame
    support.raises("row 2, of depth 2", flame, tree_of { { "a", 0, 1 }, { "b", 2, 1 } })
    support.raises("cannot show the total -1", flame, tree_of { { "a", 0, -1 } })
    support.raises("column 'total' holds", flame, tree_of { { "a", 0, "much" } })
    support.raises("nothing to draw", flame, tree_of { { "a", 0, 0 } })
    support.raises("nothing to draw", flame, tree_of(PLAIN):head(0))
    support.raises("depth", flame, tree_of(PLAIN):drop "depth")
  end)
end)
