-- Reports in CSV, TSV and JSON format: finding their headers, and describing them to the C readers.
local reports = require "moonstat.plugins.nsys.reports"

local records = {}

---The cells of a line that could be a header, which has no cell that starts with a digit.
---@param line string
---@return string[]? headers, string? separator
function records.csv_header(line)
  local separator = line:match "[,\t;]"
  if not separator or line:find '[,\t;][ "]*%d' or line:find '^[%s"]*[%d{[]' then return nil end
  local headers = {}
  for cell in line:gmatch("[^" .. separator .. "]+") do
    headers[#headers + 1] = cell:match '^[%s"]*(.*[^%s"])'
  end
  return headers, separator
end

---@param line string
---@param separator string
---@return integer # the number of its cells
function records.width(line, separator)
  return select(2, line:gsub('"[^"]*"', ""):gsub(separator, "")) + 1
end

---The keys of the first record of an array, if that record is flat.
---@param text string the start of the array
---@return string[]?
function records.json_header(text)
  if not text:find '^%s*%[%s*{%s*"' then return nil end
  local headers, seen = {}, {}
  local unescaped = text:gsub("\\.", "__")
  for start, finish, colon, nested in unescaped:gmatch '()"[^"]*"()%s*(:?)%s*([%[{]?)' do
    if colon ~= "" then
      local quoted = text:sub(start --[[@as integer]], finish - 1)
      local decoded, key = pcall(require("cjson").decode, quoted)
      if not decoded and key == "not enough memory" then error(key, 0) end
      if nested ~= "" or not decoded then return nil end
      if seen[key] then break end
      headers[#headers + 1], seen[key] = key, true
    end
  end
  return headers
end

---@param headers string[]
---@return moonstat.Field[]
local function fields_of(headers)
  local fields, seen = {}, {}
  for _, header in ipairs(headers) do
    local kind = reports.kind(header)
    if not seen[header] then
      fields[#fields + 1] = {
        header,
        type = kind == "name" and "text" or kind,
        missing = kind == "name" and { "" } or kind ~= "number" and { "", "None" } or nil,
      }
    end
    seen[header] = true
  end
  return fields
end

---@param source moonstat.Source
---@param section nsys.Section
---@param options { columns: string[]?, skip: integer?, mend: moonstat.Mend? }
---@return moonstat.Frame
function records.read(source, section, options)
  local fields, columns = fields_of(section.headers), options.columns
  if section.form == "json" then
    return (source:json { fields = fields, others = true, columns = columns })
  end
  return source:csv {
    fields = fields,
    others = true,
    columns = columns,
    separator = section.separator,
    decimal = section.separator == "," and "." or nil,
    header = true,
    skip = options.skip or 0,
    mend = options.mend,
  }
end

return records
