-- Stacks from a call graph. Cost flows from callers to callees, and the flow is split into paths,
-- so every function's self and total cost and every edge's cost are kept whatever the paths are.

-- A path is split in proportion while its parts have this share of all. The rest is dealt out in
-- turn, which adds at most one path for each edge, where proportion would add exponentially many.
local MIN_SHARE = 1 / 2000

---@class moonstat.CallgrindFunction
---@field name string
---@field calls integer
---@field costs number[] its own, by event
---@field by_callee table<moonstat.CallgrindFunction, table> its edges
---@field edges { callee: moonstat.CallgrindFunction, costs: number[] }[]

---A function's cost of one event goes to its outlets: one for each callee, and one for itself.
---@alias moonstat.FlowOutlet { node: moonstat.FlowNode?, cost: number, rank: integer }
---@alias moonstat.FlowPath { name: string, cost: number, parent: moonstat.FlowPath? }

---@class moonstat.FlowNode
---@field entry moonstat.CallgrindFunction
---@field outlets moonstat.FlowOutlet[]
---@field paths moonstat.FlowPath[] those that end here
---@field next integer the outlet that the search is at
---@field depth integer? while the search is inside it
---@field done boolean?

---@param functions moonstat.CallgrindFunction[]
---@param event integer
---@return moonstat.FlowNode[] nodes, number total
local function nodes_of(functions, event)
  local nodes, by_function, total = {}, {}, 0
  for index, entry in ipairs(functions) do
    local cost = math.max(entry.costs[event] or 0, 0)
    nodes[index] = { entry = entry, outlets = { { cost = cost, rank = 0 } }, paths = {}, next = 1 }
    by_function[entry], total = nodes[index], total + cost
  end
  for _, node in ipairs(nodes) do
    for rank, edge in ipairs(node.entry.edges) do
      local cost = edge.costs[event] or 0
      if cost > 0 and edge.callee ~= node.entry then
        table.insert(node.outlets, { node = by_function[edge.callee], cost = cost, rank = rank })
      end
    end
  end
  return nodes, total
end

---Subtracts the cost that goes round a cycle, which was counted on each turn, and backs the search
---up to the first edge that this empties.
---@param trail moonstat.FlowNode[]
---@param first integer where the cycle starts
local function cancel_cycle(trail, first)
  local least, emptied = math.huge, first
  for depth = first, #trail do
    local cost = trail[depth].outlets[trail[depth].next].cost
    if cost < least then
      least, emptied = cost, depth
    end
  end
  for depth = #trail, first, -1 do
    local node = trail[depth]
    node.outlets[node.next].cost = node.outlets[node.next].cost - least
    if depth > emptied then
      node.depth, trail[depth] = nil, nil
    end
  end
end

---@param nodes moonstat.FlowNode[]
---@return moonstat.FlowNode[] callees_first, boolean had_cycles
local function sort_without_cycles(nodes)
  local order, had_cycles = {}, false
  for _, start in ipairs(nodes) do
    local trail = { not start.done and start or nil }
    while trail[1] do
      local node = trail[#trail] --[[@as moonstat.FlowNode]]
      local outlet = node.outlets[node.next]
      node.depth = #trail
      if not outlet then
        order[#order + 1], node.done, trail[#trail] = node, true, nil
      elseif not outlet.node or outlet.node.done or outlet.cost <= 0 then
        node.next = node.next + 1
      elseif outlet.node.depth then
        had_cycles = true
        cancel_cycle(trail, outlet.node.depth)
      else
        trail[#trail + 1] = outlet.node
      end
    end
  end
  return order, had_cycles
end

---Shares the paths that reach a function among its outlets.
---@param node moonstat.FlowNode
---@param smallest number
---@return moonstat.FlowPath[] # the parts that are its own cost
local function split(node, smallest)
  local outlets, paths, name = node.outlets, node.paths, node.entry.name
  table.sort(outlets, function(left, right)
    if left.cost ~= right.cost then return left.cost > right.cost end
    return left.rank < right.rank
  end)
  local inflow, outflow, left, own = 0, 0, {}, {}
  for _, path in ipairs(paths) do
    inflow = inflow + path.cost
  end
  for index, outlet in ipairs(outlets) do
    outflow, left[index] = outflow + outlet.cost, outlet.cost
  end
  if inflow < outflow then paths[#paths + 1] = { name = name, cost = outflow - inflow } end

  local parts = {} -- by path, and then by outlet
  local function give(path, index, cost)
    if cost <= 0 then return end
    parts[path] = parts[path] or {}
    local callee, part = outlets[index].node, parts[path][index]
    if not part then
      part = { name = callee and callee.entry.name, cost = 0, parent = path }
      parts[path][index] = part
      table.insert(callee and callee.paths or own, part)
    end
    part.cost, path.cost, left[index] = part.cost + cost, path.cost - cost, left[index] - cost
  end
  for _, path in ipairs(paths) do
    local fraction = path.cost / math.max(inflow, outflow)
    for index, outlet in ipairs(outlets) do
      if fraction * outlet.cost < smallest then break end
      give(path, index, math.min(math.floor(fraction * outlet.cost), path.cost, left[index]))
    end
  end
  local index = 1
  for _, path in ipairs(paths) do
    while path.cost > 0 and outlets[index] do
      give(path, index, math.min(path.cost, left[index]))
      if left[index] <= 0 then index = index + 1 end
    end
  end
  return own
end

---@param path moonstat.FlowPath
---@return string[]
local function stack_of(path)
  local upward, names = {}, {}
  repeat
    upward[#upward + 1], path = path.name, path.parent
  until not path
  for index = #upward, 1, -1 do
    names[#names + 1] = upward[index]
  end
  return names
end

---@param functions moonstat.CallgrindFunction[]
---@param event integer
---@param samples table[] to add to
---@return boolean had_cycles
return function(functions, event, samples)
  local nodes, total = nodes_of(functions, event)
  local order, had_cycles = sort_without_cycles(nodes)
  for index = #order, 1, -1 do
    local entry = order[index].entry
    local cost, calls = entry.costs[event] or 0, entry.calls
    -- Xdebug 2 counts freed memory as a negative cost, which cannot flow.
    if cost < 0 then
      table.insert(samples, { stack = { entry.name }, count = cost, calls = calls })
    end
    for _, part in ipairs(split(order[index], math.max(total * MIN_SHARE, 1))) do
      local own_calls = math.floor(calls * (part.cost / cost) + 0.5)
      table.insert(samples, { stack = stack_of(part.parent), count = part.cost, calls = own_calls })
      calls, cost = calls - own_calls, cost - part.cost
    end
  end
  return had_cycles
end
