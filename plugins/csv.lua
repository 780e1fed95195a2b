-- Any table of separated values that no tool's plugin claims.
local moonstat = require "moonstat"

local SAMPLE_SIZE = 4096
local MISSING = { na = true, ["n/a"] = true, nan = true, none = true, null = true, ['""'] = true }

---@param path string
---@return boolean
local function is_named_as_table(path)
  local name = path:sub(-8):lower()
  return (name:find "%.[ct]sv$" or name:find "%.[ct]sv%.gz$" or name:find "%.[ct]sv%.zst$") ~= nil
end

---@param sample string
---@return boolean # whether nearly every line after the first is one number
local function is_list_of_numbers(sample)
  local numbers, others = 0, 0
  for line in sample:gmatch "[^\n]+" do
    if tonumber((line:gsub(",", "."))) then
      numbers = numbers + 1
    elseif not line:find "^#" and not MISSING[line:lower()] then
      others = others + 1
    end
  end
  return numbers > 0 and others <= 1 + numbers // 3
end

---Whether the separators are punctuation: a space follows each, and phrases lie between them.
---@param sample string
---@param separator string
---@return boolean
local function is_prose(sample, separator)
  if separator ~= "," and separator ~= ";" or sample:find(separator .. "%S") then return false end
  local cells, words = 0, select(2, sample:gsub("%S+", ""))
  for cell in sample:gmatch("[^\n" .. separator .. "]+") do
    if tonumber(cell) then return false end
    cells = cells + 1
  end
  return words >= 2 * cells
end

---@param sample string
---@return any # whether a line is a rule, as under the header of a Markdown or box-drawn table
local function has_rule(sample)
  return sample:find "\n[ |:]*%-%-+[ :]*|[-:| ]*\n"
    or sample:find "\n *|[ :]*%-[-:| ]*%-[-:| ]*\n"
    or sample:find "\n *%+[-=][-=+]+%+ *\n"
end

---@param head string
---@param path string
---@return boolean
local function detect(head, path)
  if head:find("\0", 1, true) then return false end
  local is_named = is_named_as_table(path)
  local is_first_line_data = head:find '^"?%w' and not head:find '^"?sep='
  if is_named and is_first_line_data then return true end
  local dialect = moonstat.sniff_csv(head)
  if not dialect or is_named then return dialect ~= nil end
  local sample = head:sub(1, SAMPLE_SIZE)
  if dialect.separator == "|" and has_rule(head) then return false end
  if #dialect.names == 1 then return is_list_of_numbers(sample) end
  if sample:find "[\1-\8\14-\25]" or is_prose(sample, dialect.separator) then return false end
  local is_header_alone = dialect.row_count == 1 and dialect.titles == 0
  if is_header_alone then return not sample:find ", " end
  return dialect.row_count > math.max(1, dialect.titles / 4) and dialect.regularity >= 0.6
end

---@type moonstat.Mend
local function skip_comment(line)
  if line:find "^%s*#" then return false end
end

---@type moonstat.Plugin
return {
  name = "csv",
  description = "A table separated by commas, tabs, semicolons or pipes",
  priority = 10,
  detect = detect,
  read = function(source, request)
    return source:csv { columns = request.columns, mend = skip_comment }
  end,
}
