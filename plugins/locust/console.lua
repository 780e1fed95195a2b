-- The tables that Locust prints. It repeats the statistics while it runs, so only the last of each
-- run count, and the percentiles that follow them end the run.
local moonstat = require "moonstat"

local NAME, NUMBER = { "name", type = "text" }, "[ |]+([%d.]+)"
local COUNTS = "^%s*(%S.-) +(%d+) +(%d+) ?%([%d.]+%%%)"
-- stylua: ignore
local RULES = {
  { pattern = "Name +# reqs +# fails", count = "table", enter = "statistics" },
  { pattern = "Name +(.*%d%%.*)", context = { "header" }, enter = "percentiles" },
  { pattern = COUNTS .. NUMBER:rep(5), within = "statistics",
    fields = { NAME, "requests", "errors", "mean", "min", "max", "median", "throughput" } },
  { pattern = COUNTS .. " +([%d.]+)%s*$", within = "statistics", -- the total of old versions
    fields = { NAME, "requests", "errors", "throughput" } },
  { pattern = "%d%([%d.]+%%%) ", within = "statistics", warn = "this row of statistics is incomplete" },
  { pattern = "^%s*(%S.* %d+)%s*$", within = "percentiles", fields = { { "cells", type = "text" } } },
  { pattern = "Error report", enter = false },
}

---@param text string
---@return string[]
local function words_of(text)
  local words = {}
  for word in text:gmatch "%S+" do
    words[#words + 1] = word
  end
  return words
end

---@param source moonstat.Source
---@return moonstat.Frame # a row for each request of each run
return function(source)
  local lines = source:match { rules = RULES, unmatched = "ignore" }
  local last, rows, by_name = lines:tail(1)[1], {}, {}
  if not last then source:fail(nil, "Locust's tables are empty") end
  local ends = lines:where(("cells or table == %d"):format(last.table)):distinct "table"
  local final = lines:join(ends:select("table"):group_by({}):number "run", "table")
  if #final < #lines then
    source:note "tables that no percentiles follow are taken as progress, and left out"
  end
  ---@type table<any, any>
  local names = words_of "name requests errors mean min max median throughput run"
  for line in final:rows() do
    if line.name then
      line.name = table.concat(words_of(line.name), " ")
      rows[#rows + 1], by_name[line.name] = line, line
    else
      local headers, cells = words_of((line.header:gsub("# reqs", "reqs"))), words_of(line.cells)
      local start = #cells - #headers
      local row = by_name[table.concat(cells, " ", 1, math.max(start, 0)):gsub("^None ", "")] or {}
      for index, header in ipairs(headers) do
        row[header] = tonumber(cells[start + index] or "")
        if header ~= "reqs" and not names[header] then
          names[header], names[#names + 1] = true, header
        end
      end
    end
  end
  return moonstat.frame(rows, { columns = { table.unpack(names) } })
end
