-- What the readers of the text formats share: numbers, and the table that their rows make.
local moonstat = require "moonstat"

local runs = {}

local NOT_FINITE = { nan = 0 / 0, ["-nan"] = 0 / 0, inf = math.huge, ["-inf"] = -math.huge }

---@param text string
---@return number?
function runs.number(text) return tonumber(text) or NOT_FINITE[(text:gsub("%(ind%)$", ""))] end

---@param rows table[]
---@param index integer
---@param sampled table<string, true>
---@return string? # the name of the benchmark whose aggregates start at this row
local function aggregates_start(rows, index, sampled)
  local row, following = rows[index], rows[index + 1] or {}
  local name = row.name:match "^(.+)_mean$"
  if not name then return nil end
  local continues = following.name == name .. "_median" or following.name == name .. "_stddev"
  local is_aggregate = continues and (sampled[name] or following.iterations == row.iterations)
    or sampled[name] and not following.name
  return is_aggregate and name or nil
end

---Adds `run_name`, `run_type` and `aggregate_name` where only a suffix marks aggregates. They come
---in a block that starts with the mean, which distinguishes them from a benchmark called `BM_mean`.
---@param rows table[]
function runs.mark_aggregates(rows)
  local sampled, block, iterations = {}, nil, nil
  for index, row in ipairs(rows) do
    local started = aggregates_start(rows, index, sampled)
    if started then
      block, iterations = started, row.iterations
    end
    local suffix = block
      and row.name:sub(1, #block + 1) == block .. "_"
      and row.name:sub(#block + 2)
    local family, fit = row.name:match "^(.+)_(%a+)$"
    if (fit == "BigO" or fit == "RMS") and (row.iterations or 0) == 0 then
      row.run_name, row.aggregate_name = family, fit
    elseif suffix and (row.iterations == iterations or suffix == "stddev") then
      row.run_name, row.aggregate_name = block, suffix
    else
      block, sampled[row.name] = nil, true
    end
    row.run_name = row.run_name or row.name
    row.run_type = row.run_type or row.aggregate_name and "aggregate" or "iteration"
  end
end

-- stylua: ignore
local COLUMNS = {
  "name", "run_name", "run_type", "aggregate_name", "iterations", "real_time", "cpu_time",
  "time_unit",
}

---@param rows table[]
---@return moonstat.Frame
function runs.frame(rows)
  runs.mark_aggregates(rows)
  local frame = moonstat.frame(rows)
  local order, placed = {}, {}
  for _, names in ipairs { COLUMNS, frame:names() } do
    for _, name in ipairs(names) do
      order[#order + 1], placed[name] = frame:has(name) and not placed[name] and name or nil, true
    end
  end
  return frame:select(order)
end

return runs
