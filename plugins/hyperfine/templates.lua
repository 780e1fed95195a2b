-- Maps the commands of a parameter scan back to the templates that they were made from.

---@param result moonstat.Result
---@return string[]
local function names_of(result)
  local names = {}
  for name in pairs(result.parameters) do
    names[#names + 1] = name
  end
  table.sort(names)
  return names
end

---@param template string
---@param group moonstat.Result[]
---@return boolean
local function explains(template, group)
  for _, result in ipairs(group) do
    local command = template:gsub("{([^{}]*)}", function(name) return result.parameters[name] end)
    if command ~= result.benchmark then return false end
  end
  return true
end

---Steps over a parameter's value, or else over a literal, in all the commands at once.
---@param group moonstat.Result[]
---@param positions integer[]
---@param name string?
---@param literal string?
---@return integer[]? # nil if some command has something else there
local function step(group, positions, name, literal)
  local after = {}
  for index, result in ipairs(group) do
    local expected = literal or result.parameters[name]
    after[index] = positions[index] + #expected
    if result.benchmark:sub(positions[index], after[index] - 1) ~= expected then return nil end
  end
  return after
end

---Searches for the template of all the commands. The 1 of `file1` is not a placeholder, because the
---other commands have a 1 there too.
---@param group moonstat.Result[]
---@param names string[] the parameters that vary
---@return string?
local function common_template(group, names)
  local visited, starts, ends = {}, {}, {}
  for index, result in ipairs(group) do
    starts[index], ends[index] = 1, #result.benchmark + 1
  end
  local goal = table.concat(ends, " ")
  local function rest_from(positions)
    local state = positions and table.concat(positions, " ")
    if state == goal then return "" end
    if not state or visited[state] then return nil end
    visited[state] = true
    for _, name in ipairs(names) do
      local rest = rest_from(step(group, positions, name))
      if rest then return "{" .. name .. "}" .. rest end
    end
    local literal = group[1].benchmark:sub(positions[1], positions[1])
    local rest = rest_from(step(group, positions, nil, literal))
    return rest and literal .. rest
  end
  return rest_from(starts)
end

---With one value there is nothing to compare. It becomes a placeholder if it occurs just once as a
---word, or else just once as a number, as in `-j4`.
---@param template string
---@param name string
---@param group moonstat.Result[]
---@return string
local function fold_constant(template, name, group)
  local value = group[1].parameters[name]
  if value == "" then return template end
  for _, edge in ipairs { "[^%w_]", tonumber(value) and "[^%d.]" or nil } do
    local pattern = ("(%s)%s(%s)"):format(edge, value:gsub("%p", "%%%0"), edge)
    local padded, count = (" " .. template .. " "):gsub(
      pattern,
      function(before, after) return before .. "{" .. name .. "}" .. after end
    )
    local folded = padded:sub(2, -2)
    local is_alone = count == 1 and not padded:find(pattern) -- neighbours share an edge
    if is_alone and explains(folded, group) then return folded end
  end
  return template
end

---@param group moonstat.Result[]
---@param known string[] earlier templates, one of which fits if a value was listed twice
---@return string? # nil if there is none, as when -n names each command
local function template_of(group, known)
  for _, template in ipairs(known) do
    if explains(template, group) then return template end
  end
  local varying, constant = {}, {}
  for _, name in ipairs(names_of(group[1])) do
    local varies = false
    for _, result in ipairs(group) do
      varies = varies or result.parameters[name] ~= group[1].parameters[name]
    end
    table.insert(varies and varying or constant, name)
  end
  local template = common_template(group, varying)
  for _, name in ipairs(constant) do
    template = template and fold_constant(template, name, group)
  end
  return template
end

---Replaces each `benchmark`, which is a command, with its template. hyperfine runs all the
---templates at every setting, in one order, so a setting's second result is of the second template.
---@param results moonstat.Result[] whose parameters are text
return function(results)
  local groups, counts, known = {}, {}, {}
  for _, result in ipairs(results) do
    local names = table.concat(names_of(result), "\0")
    local setting = names .. "\0\0" .. names:gsub("[^\0]+", result.parameters)
    counts[setting] = (counts[setting] or 0) + 1
    local key = counts[setting] .. " " .. names
    groups[key] = groups[key] or {}
    groups[#groups + 1] = names ~= "" and not groups[key][1] and groups[key] or nil
    table.insert(groups[key], result)
  end
  for _, group in ipairs(groups) do
    local template = template_of(group, known)
    known[#known + 1] = template
    for _, result in ipairs(group) do
      result.benchmark = template or result.benchmark
    end
  end
end
