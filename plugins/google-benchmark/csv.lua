-- The CSV reporter. The description of the machine may appear above the header, and files that were
-- joined have several headers.
local runs = require "moonstat.plugins.google-benchmark.runs"

local TEXT = { name = true, time_unit = true, label = true, error_message = true }

---@param header string[]
---@param cells string[]
---@return table? row, string? fault
local function parse(header, cells)
  local row = {}
  for index, cell in ipairs(cells) do
    local name = header[index]
    if cell ~= "" then
      if not name then return nil, "more cells than the header has" end
      if name == "error_occurred" then
        row[name] = cell:lower() == "true"
      else
        row[name] = TEXT[name] and cell or runs.number(cell)
        if not row[name] then return nil, ("%s is '%s', not a number"):format(name, cell) end
      end
    end
  end
  if not row.name then return nil, "no name" end
  -- The row of a failed run ends before the counters.
  if #cells < #header and row.error_occurred == nil then
    return nil, "fewer cells than the header has"
  end
  if row.error_occurred == false and row.error_message then
    row.skipped, row.skip_message, row.error_message = true, row.error_message, nil
  end
  return row
end

---@param source moonstat.Source
---@return moonstat.Frame
return function(source)
  local rows, header = {}, nil
  for cells, number in source:rows() do
    local first = cells[1] or ""
    if first == "name" and cells[2] == "iterations" then
      header = cells
    elseif header and #cells > 1 and not first:find "^Load Average: " then
      local row, problem = parse(header, cells)
      rows[#rows + 1] = row or source:warn(number, "skipped: " .. problem)
    end
  end
  return runs.frame(rows)
end
