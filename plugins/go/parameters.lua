-- Parameters that are written into a benchmark's name, as in `Sort/size=16` or `BM_Sort/size:16`.
local parameters = {}

-- stylua: ignore
local TAKEN = {
  benchmark = true, metric = true, value = true, unit = true, better = true, file = true,
  run = true, statistic = true, count = true, error = true, exact = true,
}

---@class go.SplitName
---@field benchmark string
---@field cells table<string, string|number>
---@field keys string[]

---The column for a key, which must not be one of those that measurements have already.
---@param key string
---@param reserved table<string, true>?
---@return string
function parameters.column(key, reserved)
  return (TAKEN[key] or reserved and reserved[key]) and "param." .. key or key
end

---@param name string
---@param pair string
---@param reserved table<string, true>?
---@return go.SplitName
local function split(name, pair, reserved)
  local cells, keys = {}, {}
  local benchmark = name:gsub("/([^/]*)", function(part)
    local key, value = part:match(pair)
    key = key and parameters.column(key, reserved)
    if not key or cells[key] then return nil end
    cells[key], keys[#keys + 1] = value, key
    return ""
  end)
  return { benchmark = benchmark, cells = cells, keys = keys }
end

---@param parts go.SplitName
---@return string
local function identity(parts)
  local words = {}
  for key, value in pairs(parts.cells) do
    words[#words + 1] = key .. "=" .. value
  end
  table.sort(words)
  return parts.benchmark .. "\n" .. table.concat(words, "\n")
end

---Splits each name. Those that would become the same series, such as `A/n=1/x` and `A/x/n=1`, keep
---their whole name as the benchmark.
---@param names string[] may repeat
---@param pair string a pattern that captures a part's key and value
---@param reserved table<string, true>? columns that the caller fills
---@return table<string, go.SplitName> by_name
---@return string[] keys in the order of appearance
function parameters.split_all(names, pair, reserved)
  local by_name, owners, keys, seen = {}, {}, {}, {}
  for _, name in ipairs(names) do
    if not by_name[name] then
      local parts = split(name, pair, reserved)
      local series = identity(parts)
      local owner = owners[series]
      if owner then
        by_name[owner].benchmark, parts.benchmark = owner, name
      end
      by_name[name], owners[series] = parts, name
      for _, key in ipairs(parts.keys) do
        keys[#keys + 1], seen[key] = not seen[key] and key or nil, true
      end
    end
  end
  return by_name, keys
end

---@param text string
---@return number? # only if it round-trips, which `007` and `1.10` would not
local function as_number(text)
  local number = tonumber(text)
  return number and tostring(number) == text and not text:find "%.0$" and number or nil
end

---Turns into numbers the columns that hold one in every row that has them.
---@param rows table[]
---@param keys string[]
function parameters.make_numbers(rows, keys)
  for _, key in ipairs(keys) do
    local numeric = true
    for _, row in ipairs(rows) do
      numeric = numeric and (not row[key] or as_number(row[key]) ~= nil)
    end
    if numeric then
      for _, row in ipairs(rows) do
        row[key] = row[key] and as_number(row[key])
      end
    end
  end
end

return parameters
