-- The cells of a printed table: splitting a line into them, and reading one as a quantity.
local moonstat = require "moonstat"

local units = moonstat.units
local cells = {}

local BASES = { s = true, B = true, Hz = true, J = true, W = true, ["%"] = true, cycles = true }
local MISSING = { [""] = true, ["-"] = true, ["--"] = true, ["—"] = true, ["–"] = true }

---@param word string
---@return boolean
function cells.is_unit(word)
  return BASES[units.base(word)] or word:find "^[%aµ]+/%a+$" ~= nil or word == "x" or word == "×"
end

---@param text string
---@return boolean
function cells.is_missing(text) return MISSING[text] or text:lower():find "^n/?a$" ~= nil end

---@param text string
---@param decimal "."|","
---@return number?, string?
local function number_of(text, decimal)
  if text:find ":.*:" then return nil end -- a time of day
  local value, unit = units.parse(text, decimal)
  if value and (not unit or cells.is_unit(unit)) then return value, unit end
end

---Reads `4.15`, `0.082s (1.00x)`, `4.15 ± 0.03 ms` and `3.65 ms ± 2%`.
---@param text string
---@param decimal "."|","
---@return number? value, string? unit, number? spread in the same unit
function cells.quantity(text, decimal)
  if not text:find "^[-+~]?%.?%d" then return nil end
  text = text:gsub("%(±([^()]*)%)", "±%1"):match "^~?([^(*]*[^(*%s])"
  local left, right = text:match "^(.-) ?± ?(.+)$"
  local value, unit = number_of(left or text, decimal)
  if not (value and right) then return value, unit end
  local spread, own = number_of(right, decimal)
  if not spread then return nil end
  if own == "%" and unit ~= "%" then return value, unit, value * spread / 100 end
  if not (unit and own) then return value, unit or own, spread end
  if units.base(unit) == units.base(own) then
    return value, unit, units.convert(spread, own, unit)
  end
end

---@param text string
---@return boolean
function cells.is_number(text)
  return (cells.quantity(text, ".") or text:find "," and cells.quantity(text, ",")) and true
    or false
end

---The cells between bars, without Markdown's emphasis and links.
---@param line string
---@return string[]
function cells.between_bars(line)
  local found = {}
  line = line:gsub("\\|", "\0"):gsub("^%s*|", ""):gsub("|%s*$", "")
  for cell in (line .. "|"):gmatch "([^|]*)|" do
    cell = (cell:match "%S.*" or ""):match "^.*%S" or ""
    cell = cell:match "^`([^`]*)`$"
      or cell
        :gsub("%[([^][]*)%]%([^()]*%)", "%1")
        :gsub("<br ?/?>", " ")
        :gsub("</?su[bp]>", "")
        :gsub("</?b>", "")
        :gsub("%*%*", "")
        :gsub("`", "")
        :gsub("^([*_]+)(.+)%1$", "%2")
    found[#found + 1] = cell:gsub("%z", "|")
  end
  return found
end

---The cells of an aligned line. A unit, a spread or a remark in brackets stays with its number.
---@param line string
---@param gap integer how many spaces separate cells
---@param first_gap integer? the same for the end of the first cell
---@return string[] cells
---@return integer[] ends where each stops in the line
function cells.between_spaces(line, gap, first_gap)
  local found, ends, is_open = {}, {}, false
  for start, word, stop in line:gmatch "()(%S+)()" do
    local last, spaces = found[#found], start - (ends[#ends] or 0)
    local joins = last
      and (
        is_open
        or spaces < (#found == 1 and first_gap or gap)
        or word == "±"
        or spaces == 1 and word:find "^[(%[]"
        or last:find "%d$"
          and cells.is_number(last)
          and (word:find "^%(" or spaces < 3 and not word:find "^%d" and cells.is_unit(word))
      )
    local index = joins and #found or #found + 1
    found[index], ends[index] = joins and last .. " " .. word or word, stop
    is_open = word == "±" or #found[index] < 80 and found[index]:find "%([^()]*$" ~= nil
  end
  return found, ends
end

return cells
