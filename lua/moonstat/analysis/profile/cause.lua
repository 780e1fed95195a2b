-- The sentence below a diff, which names the deepest function that explains most of the change.
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local outline = require "moonstat.analysis.profile.outline"
local text = require "moonstat.util.text"
local units = require("moonstat.util.units").public

local cause = {}

local col, MOST, NEARLY_ALL = expression.column, 0.5, 0.9

---@param totals moonstat.Frame with the `change` in each name's total
---@param net number the change of the whole
---@return moonstat.Frame # the names that explain most of it
function cause.candidates(totals, net) return totals:where((col "change" / net):gt(MOST)) end

---@param amount number
---@param side moonstat.Frame whose unit it is in
---@return string
local function signed(amount, side)
  local shown = outline.in_units(frames.from_rows { { size = math.abs(amount) } }, { "size" }, side)
  local size, unit = shown[1].size, shown.meta.units.size --[[@as string]]
  local sign = amount < 0 and "-" or "+"
  if unit == "samples" then return sign .. text.count(math.floor(size + 0.5), "sample") end
  return sign .. units.format(size, unit)
end

---@param totals moonstat.Frame with `name`, `change`, `depth` and `significant`
---@param net number
---@param side moonstat.Frame
---@param options moonstat.FlatOptions
---@return string
function cause.describe(totals, net, side, options)
  local causes = cause.candidates(totals, net):where(col "significant"):sort("-depth", "name")
  if #causes == 0 then
    return ("No function explains most of the change of %s beyond noise."):format(signed(net, side))
  end
  local function part(row)
    local place = options.callers and ("the calls from '%s'"):format(row.name)
      or row.name == "[self]" and ("'%s' itself"):format(options.callees)
      or ("'%s' and what it calls"):format(row.name)
    return ("%s (%s)"):format(place, signed(row.change, side))
  end
  local sentence = ("Most of the change of %s is in %s"):format(signed(net, side), part(causes[1]))
  local caller = causes:where((col "change" / net):ge(NEARLY_ALL))[1]
  if caller and caller.name ~= causes[1].name and caller.depth > 0 then
    sentence = ("%s, and nearly all in %s"):format(sentence, part(caller))
  end
  return sentence .. "."
end

---A footnote alone shows only on a terminal, but the cause belongs in a log too.
---@param rows moonstat.Frame
---@param form string
---@return moonstat.Passage[]?
function cause.view(rows, form)
  if form ~= "table" or not rows.meta.footnote then return nil end
  return { { frame = rows:with_meta { footnote = false } }, { text = rows.meta.footnote } }
end

return cause
