-- Numbers as ncu prints them: with the thousands separators and decimal mark of the user's locale.
local moonstat = require "moonstat"

local col = moonstat.col

local SPACERS = { " ", "'", "\u{A0}", "\u{202F}", "\u{2019}" }
local ABSENT = { ["n/a"] = true, ["N/A"] = true, ["(!) n/a"] = true, nan = true, ["-nan"] = true }
local OTHER_MARK = { ["."] = ",", [","] = "." }
-- Lists of ids, in which a comma is not part of a number.
local LISTS = { "Enabled TPC IDs", "launch__tpc_enabled" }

---The cell without its list of instances, and without unambiguous thousands separators.
---@param cell string
---@return string
local function bare(cell)
  cell = cell:match "^(.-) [({].*[)}]$" or cell
  for _, spacer in ipairs(SPACERS) do
    cell = cell:gsub(spacer .. "(%d%d%d)", "%1")
  end
  return cell
end

---@param digits string
---@param decimal string the decimal mark
---@return number?
local function parse(digits, decimal)
  local whole, rest = digits:match("^(-?%d[%d" .. OTHER_MARK[decimal] .. "]*)(.*)$")
  if not whole then return nil end
  if whole:find "[.,]" then
    -- Groups of two are Indian: 12,34,567.
    local leading = whole:match "^-?[1-9]%d?%d?(.*)[.,]%d%d%d$"
    if not leading or leading:gsub("[.,]%d%d%d?", "") ~= "" then return nil end
  end
  if not rest:find("^[" .. decimal .. "eE]") and rest ~= "" then return nil end
  return tonumber(whole:gsub("[.,]", "") .. rest:gsub("^,", "."))
end

---The decimal mark that the file's cells prove, and whether they prove both.
---@param readings table<string, table<string, number>> each cell's value by decimal mark
---@return string? mark, boolean mixed
local function proven_mark(readings)
  local point, comma = false, false
  for _, reading in pairs(readings) do
    point = point or (reading["."] ~= nil and not reading[","])
    comma = comma or (reading[","] ~= nil and not reading["."])
  end
  if point and comma then return nil, true end
  return point and "." or comma and "," or nil, false
end

---@param frame moonstat.Frame
---@param names string[]
---@return table<string, table<string, number>> readings each cell's value by decimal mark
local function readings_of(frame, names)
  local readings = {}
  for _, name in ipairs(names) do
    local cells = frame:column(name)
    for index = 1, #cells do
      local cell = cells[index]
      if cell and not readings[cell] then
        local digits = bare(cell)
        readings[cell] = { ["."] = parse(digits, "."), [","] = parse(digits, ",") }
      end
    end
  end
  return readings
end

---Chooses each cell's value. Where nothing proves the decimal mark, three digits after a mark are
---thousands, since ncu prints two decimals.
---@param readings table<string, table<string, number>>
---@return table<string, number> values, table<string, string> doubts
local function resolve_values(readings)
  local mark, mixed = proven_mark(readings)
  local values, warnings = {}, {}
  for cell, reading in pairs(readings) do
    local point, comma = reading["."], reading[","]
    values[cell] = reading[mark] or point or comma
    if point and comma and point ~= comma and not mark then
      values[cell] = math.type(point) == "integer" and point or comma
      if mixed or cell:find "%." then
        warnings[cell] = ("'%s' is read as %s, but its separator may be a decimal mark"):format(
          cell,
          values[cell]
        )
      end
    elseif not values[cell] and cell:find "^-?%d" then
      warnings[cell] = ("'%s' is not a number"):format(cell)
    end
  end
  return values, warnings
end

---Turns the named columns into numbers. Text values move to the column `Metric Text`.
---@param source moonstat.Source
---@param frame moonstat.Frame with `line`
---@param names string[]
---@return moonstat.Frame
return function(source, frame, names)
  local is_list = col("Metric Name"):is_in(LISTS)
  local counted = frame:where(~is_list)
  local values, warnings = resolve_values(readings_of(counted, names))
  local formulas = {}
  for _, name in ipairs(names) do
    for row in counted:where(col(name):map(function(cell) return warnings[cell] end)):rows() do
      -- Without a unit, it may well be text, such as a device's name.
      if row["Metric Unit"] or values[row[name]] then source:warn(row.line, warnings[row[name]]) end
    end
    formulas[name] = col(name):map(function(cell) return values[cell] end)
  end
  formulas["Metric Text"] = col(names[#names]):map(
    function(cell) return not values[cell] and not ABSENT[cell] and cell or nil end
  )
  return frame:derive(formulas)
end
