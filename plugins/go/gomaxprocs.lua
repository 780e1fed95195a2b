-- Go ends a name in -N unless GOMAXPROCS is 1, so `Read/size-16` is ambiguous.
-- The other names in the file resolve it.

---@param name string
---@return string? stem, string? suffix
local function split_suffix(name)
  local stem, suffix = name:match "^(.+)%-([1-9]%d?%d?%d?)$"
  if suffix ~= "1" then return stem, suffix end
end

---@param names table<string, true>
---@param plain string[]
---@param suffix string
---@return boolean # whether all the names without a suffix occur with this one too, as under -cpu
local function repeats_all(names, plain, suffix)
  for _, name in ipairs(plain) do
    if not names[name .. "-" .. suffix] then return false end
  end
  return true
end

---@param names table<string, true>
---@return table<string, true>
local function real_suffixes(names)
  local real, counts, plain, total = {}, {}, {}, 0
  for name in pairs(names) do
    local stem, suffix = split_suffix(name)
    total = total + 1
    if stem and suffix then
      counts[suffix] = (counts[suffix] or 0) + 1
      -- The name of a function cannot hold a hyphen; only that of a sub-benchmark can.
      real[suffix] = real[suffix] or not stem:find "/" or nil
    else
      plain[#plain + 1] = name
    end
  end
  for suffix, count in pairs(counts) do
    real[suffix] = real[suffix] or count > total / 2 or repeats_all(names, plain, suffix) or nil
  end
  return real
end

---@param names table<string, true> those that have results
---@return fun(name: string): string, string? # the name without its suffix, and GOMAXPROCS
return function(names)
  local real = real_suffixes(names)
  return function(name)
    local stem, suffix = split_suffix(name)
    if not stem then return name end
    -- Under -cpu 1,2 the pair `size-2` and `size-2-2` is one benchmark.
    local is_stem = names[name .. "-" .. suffix] and not names[stem]
    if is_stem or not real[suffix] and stem:find "/" then return name end
    return stem, suffix
  end
end
