-- The batches that an application lists in CV-CUDA's `benchmark.json`.
local list = require "moonstat.util.list"
local reports = require "moonstat.analysis.nvtx.reports"

local plans = {}

---@class moonstat.BatchPlan
---@field file string
---@field batches table<string, { index: integer, items: number }> By key.
---@field totals table<string, integer> By a parent's key: how many of its batches have items.

---A path normalized for matching. The application escapes no `/`, and writes no domain's colon.
---@param path string
---@return string
function plans.key(path) return (("/" .. path):gsub("\\([\\/])", "%1"):gsub("/:+", "/"):sub(2)) end

---@param path string from the file, where it starts with the name of the application's object
---@param object any
---@return string
local function key_in(path, object)
  local key = plans.key(path)
  if type(object) ~= "string" then return key end
  local prefix = plans.key(object):gsub("/*$", "/", 1)
  return (key .. "/"):sub(1, #prefix) == prefix and key:sub(#prefix + 1) or key
end

---@param value any
---@return boolean
local function is_count(value) return math.type(value) == "integer" and value >= 0 end

---@param value any
---@return table
local function table_or_empty(value) return type(value) == "table" and value or {} end

---@param input moonstat.Input
---@return moonstat.BatchPlan
function plans.read(input)
  local source = reports.open(input)
  local document = table_or_empty(source:document())
  local info, meta = document.batch_info, table_or_empty(document.meta)
  if type(info) ~= "table" or next(info) == nil then
    local hint = "benchmark.py removes it from the file; use the file as the application wrote it"
    source:fail(nil, "there are no batches in a 'batch_info'", document.data and hint)
  end
  local plan = { file = input.name, batches = {}, totals = {} }
  for _, path in ipairs(list.sorted_keys(info)) do
    local index, items = table.unpack(table_or_empty(info[path]), 1, 2)
    if type(path) ~= "string" or not is_count(index) or not is_count(items) then
      source:fail(nil, ("batch '%s' should be [index, items], both whole numbers"):format(path))
    end
    plan.batches[key_in(path, meta.obj_name)] = { index = index, items = items }
  end
  for path, total in pairs(table_or_empty(meta.total_batches)) do
    if type(path) ~= "string" or not is_count(total) then
      source:fail(nil, ("total_batches of '%s' should be a whole number"):format(path))
    end
    plan.totals[key_in(path, meta.obj_name)] = total
  end
  return plan
end

return plans
