-- What `--profile` adds to the report of a result.
local draw_text = require "moonstat.render.chart.terminal"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local reports = require "moonstat.render.report"
local text = require "moonstat.util.text"
local units = require("moonstat.util.units").public

local SHOWN_ROWS, TEXT_WIDTH = 10, 100

---@param diff moonstat.ProfileDiff
---@return moonstat.Frame
local function table_of(diff)
  local rows = diff.functions:head(SHOWN_ROWS)
  local unit = rows.meta.units.base --[[@as string]]
  local function shown(amount) return units.format(amount, unit) end
  local lines = {}
  for row, number in rows:rows() do
    lines[number] = {
      ["function"] = text.truncate(text.printable(row.name), 80),
      base = shown(row.base),
      new = shown(row.new),
      change = (row.change > 0 and "+" or "") .. shown(row.change),
      verdict = row.verdict or "",
    }
  end
  local meta = { right = list.set { "base", "new", "change" } }
  return frames.from_rows(
    lines,
    { columns = { "function", "base", "new", "change", "verdict" }, meta = meta }
  )
end

---A result that is shown with the functions that changed, and the flame graph.
---@param result moonstat.Frame with a view
---@param diff moonstat.ProfileDiff?
---@return moonstat.Frame
return function(result, diff)
  if not diff then return result end
  local own_view = assert(result.meta.view)
  local notes = list.union({ diff.functions.meta.footnote }, diff.notes)
  local function view(frame, form)
    local passages = own_view(frame, form)
    if not passages then return nil end
    local added = { { heading = diff.title }, { frame = table_of(diff) } }
    added[3] = notes[1] and { items = notes }
    if form == "markdown" then
      table.insert(added, { verbatim = draw_text(diff.flame.model, { width = TEXT_WIDTH }) })
    end
    local place = 1
    while passages[place] and not passages[place].fold do
      place = place + 1
    end
    for offset, passage in ipairs(added) do
      table.insert(passages, place + offset - 1, passage)
    end
    return passages
  end
  local section = reports.section.of(result) or reports.PLAIN
  local function add(page, frame)
    section.add(page, frame)
    page
      :heading(diff.title)
      :text(table.concat(notes, "\n\n"))
      :table(table_of(diff))
      :chart(diff.flame)
  end
  return reports.section.put(result, list.merge(section, { add = add })):with_meta { view = view }
end
