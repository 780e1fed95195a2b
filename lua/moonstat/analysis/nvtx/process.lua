-- The tree of one process's paths, matched to its list of batches. Lua sees a node for each path
-- here, never one for each range.
local plans = require "moonstat.analysis.nvtx.plan"
local text = require "moonstat.util.text"

local process = {}

---A path in one process. Its times are in ns, and are the mean over the threads that have it.
---@class moonstat.PathNode
---@field path string
---@field key string
---@field order integer
---@field parent moonstat.PathNode? Only the node above the roots has none.
---@field repeats number How often a thread went through it.
---@field cpu number?
---@field gpu number?
---@field index integer? Of a batch.
---@field batch moonstat.PathNode? The nearest batch that it is, or lies in.
---@field items number? What its time is divided by.
---@field is_kept boolean? Of a batch.
---@field batches moonstat.PathNode[]? Its children that are batches with items.
---@field warm { cpu: number?, gpu: number?, items: number }? Of their parent, after trimming.

---@param path string
---@return string # empty for a root
local function parent_path(path)
  local last_slash = path:gsub("\\[\\/]", "__"):match "^.*()/"
  return path:sub(1, (last_slash or 1) - 1)
end

---@param totals moonstat.Frame a row for each path, parents first
---@return moonstat.PathNode[]
local function nodes_of(totals)
  local nodes, by_path, top = {}, {}, { path = "", key = "", order = 0, repeats = 1 }
  for row, number in totals:rows() do
    nodes[number] = {
      path = row.path,
      key = plans.key(row.path),
      order = row.order,
      parent = by_path[parent_path(row.path)] or top,
      repeats = row.n / row.threads,
      cpu = row.cpu and row.cpu / row.threads,
      gpu = row.projected > 0 and row.gpu / row.threads or nil,
    }
    by_path[row.path] = nodes[number]
  end
  return nodes
end

---A batch and its descendants get its items, and an ancestor all the items beneath it.
---@param nodes moonstat.PathNode[]
---@param plan moonstat.BatchPlan
---@return moonstat.PathNode[] # the parents of batches
local function assign_items(nodes, plan)
  local parents = {}
  for _, node in ipairs(nodes) do
    local listed, parent = plan.batches[node.key], node.parent --[[@as moonstat.PathNode]]
    node.batch = listed and node or parent.batch
    node.index = listed and listed.index
    node.items = listed and listed.items * node.repeats or node.batch and node.batch.items
    if listed and listed.items > 0 then
      if not parent.batches then
        parents[#parents + 1], parent.batches = parent, {}
      end
      table.insert(parent.batches, node)
    end
    local ancestor = listed and not parent.batch and parent or nil
    while ancestor do
      ancestor.items, ancestor = (ancestor.items or 0) + node.items, ancestor.parent
    end
  end
  return parents
end

---Trims the first and last batches of a parent. Empty ones are neither trimmed nor kept.
---@param parent moonstat.PathNode
---@param plan moonstat.BatchPlan
---@param warmup integer
---@return integer count of its batches
local function trim_warmup(parent, plan, warmup)
  local batches = parent.batches or {}
  -- The application's total counts a loop that it ran twice double, though the indexes start again.
  local count = batches[1].repeats == 1 and plan.totals[parent.key] or #batches
  local warm = { cpu = parent.cpu, gpu = parent.gpu, items = 0 }
  for _, batch in ipairs(batches) do
    batch.is_kept = warmup <= batch.index and batch.index < count - warmup
    if batch.is_kept then
      warm.items = warm.items + batch.items
    else
      warm.cpu = warm.cpu and warm.cpu - (batch.cpu or 0)
      warm.gpu = warm.gpu and warm.gpu - (batch.gpu or 0)
    end
  end
  parent.warm = warm
  return count
end

---Paths that are named like the batches beside them, but are not in the list. Their time would be
---charged to the items of the others.
---@param nodes moonstat.PathNode[]
---@return string[]
local function unlisted_batches(nodes)
  local stems, unlisted = {}, {}
  for _, node in ipairs(nodes) do
    if node.index then stems[node.key:match "^(.-)%d+$" or node] = true end
  end
  for _, node in ipairs(nodes) do
    if not node.index and stems[node.key:match "^(.-)%d+$"] then
      table.insert(unlisted, node.path)
    end
  end
  return unlisted
end

---@param totals moonstat.Frame
---@param plan moonstat.BatchPlan
---@param warmup integer
---@param warn fun(message: string)
---@return moonstat.PathNode[]
function process.analyse(totals, plan, warmup, warn)
  local nodes = nodes_of(totals)
  for _, parent in ipairs(assign_items(nodes, plan)) do
    local count = trim_warmup(parent, plan, warmup)
    if parent.warm.items == 0 then
      local message = "a warm-up of %d at each end leaves none of the %d batches of '%s'"
      warn(message:format(warmup, count, parent.path))
    end
  end
  local unlisted = unlisted_batches(nodes)
  if #unlisted > 0 then
    warn(("the list lacks %s, so times per item are too high"):format(text.names(unlisted, 3)))
  end
  return nodes
end

---The path of a node in a batch, with `*` for the batch's number: `run/batch_*/decode`.
---@param node moonstat.PathNode
---@return string
function process.stage(node)
  local batch = node.batch --[[@as moonstat.PathNode]]
  local above = batch.parent.path == "" and "" or batch.parent.path .. "/"
  local stem = batch.path:sub(#above + 1):match "^(.-)%d+$" or ""
  return above .. stem .. "*" .. node.path:sub(#batch.path + 1)
end

return process
