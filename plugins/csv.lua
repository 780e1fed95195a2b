local moonstat = require "moonstat"

---@param head string
---@return boolean # whether nearly every line after the first is one number
local function is_list_of_numbers(head)
  local numbers, others = 0, 0
  for line in head:sub(1, 4096):gmatch "[^\n]+" do
    if tonumber((line:gsub(",", "."))) then
      numbers = numbers + 1
    elseif not line:find "^#" then
      others = others + 1
    end
  end
  return numbers > 0 and others <= 1 + numbers // 3
end

---@type moonstat.Plugin
return {
  name = "csv",
  description = "A table with commas, tabs, semicolons or bars between its cells",
  priority = 10,

  detect = function(head, path)
    local dialect = not head:find("\0", 1, true) and moonstat.sniff_csv(head)
    if not dialect then return false end
    if path:lower():gsub("%.gz$", ""):gsub("%.zst$", ""):find "%.[ct]sv$" then return true end
    if #dialect.names == 1 then return is_list_of_numbers(head) end
    -- Prose has commas too, but not the same number on most of its lines.
    local is_whole_head = dialect.row_count == 1 and dialect.titles == 0 and not head:find ", "
    return is_whole_head
      or dialect.row_count > math.max(1, dialect.titles / 4) and dialect.regularity >= 0.6
  end,

  read = function(source, request)
    return source:csv {
      columns = request.columns,
      mend = function(line) return not line:find "^%s*#" and nil end,
    }
  end,
}
