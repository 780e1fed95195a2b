-- Groups Criterion's files into results, one for each benchmark and baseline.
local cjson = require "cjson"
local lfs = require "lfs"

local folder = {}

-- stylua: ignore
local DESCRIPTION = {
  full_id = "text", group_id = "text", function_id = "text", value_str = "text", title = "text",
}

---The files that one run of one benchmark left.
---@class moonstat.CriterionResult
---@field stem string what their paths begin with
---@field place string the argument that matched them, and the benchmark's folder
---@field name string|false|nil the benchmark, as the folders spell it
---@field baseline string? the name of their own folder
---@field files table<string, moonstat.Source> by kind
---@field any moonstat.Source
---@field ambiguous boolean? another baseline of this benchmark is read too

---@param path string
---@return string
local function stem_of(path)
  for _, name in ipairs { "sample%.json", "estimates%.json", "benchmark%.json", "raw%.csv" } do
    local stem = path:match("^(.*)" .. name .. "[.%w]*$")
    if stem then return stem end
  end
  return path
end

---@param source moonstat.Source
---@param argument string?
---@return moonstat.CriterionResult
local function new_result(source, argument)
  local stem = stem_of(source.path)
  local whole = stem:find "^/" and stem or lfs.currentdir() .. "/" .. stem:gsub("^%./", "")
  local home, baseline = whole:match "^(.*)/([^/]+)/$"
  local place = (argument or "") .. "\0" .. (home or whole)
  local is_standard = baseline == "new" or baseline == "base"
  local name = home and (home:match "^.*/criterion/(.+)" or is_standard and home:match "[^/]+$")
  return { stem = stem, place = place, name = name, baseline = baseline, files = {}, any = source }
end

---Excludes the baselines next to `new`, and the relative changes.
---@param results moonstat.CriterionResult[]
---@return moonstat.CriterionResult[]
local function current(results)
  local has_new, kept, first = {}, {}, {}
  for _, result in ipairs(results) do
    if result.baseline == "new" then has_new[result.place] = true end
  end
  for _, result in ipairs(results) do
    local is_change = result.baseline == "change" and not result.files.sample
    if is_change and #results == 1 then
      result.any:fail(nil, "these are relative changes, not times", "read the folder 'new'")
    elseif not is_change and (result.baseline == "new" or not has_new[result.place]) then
      kept[#kept + 1] = result
      local other = first[result.place]
      if other then
        other.ambiguous, result.ambiguous = true, true
      end
      first[result.place] = result
    end
  end
  return kept
end

---@param sources moonstat.Source[]|moonstat.Sources
---@param kind_of fun(head: string, path: string): string?
---@return moonstat.CriterionResult[] results
---@return moonstat.Source[] logs
function folder.sort(sources, kind_of)
  local results, by_stem, logs = {}, {}, {}
  for index = 1, #sources do
    local source = sources[index]
    local kind, stem = kind_of(source.head, source.path) or "log", stem_of(source.path)
    if kind == "log" then
      logs[#logs + 1] = source
    elseif kind ~= "report" then
      if not by_stem[stem] or by_stem[stem].files[kind] then -- a repeated file is a new side
        by_stem[stem] = new_result(source, (sources --[[@as any]].arguments or {})[index])
        results[#results + 1] = by_stem[stem]
      end
      by_stem[stem].files[kind] = source
    end
  end
  return current(results), logs
end

---The content of benchmark.json, whether or not it is among the files that were given.
---@param result moonstat.CriterionResult
---@return table
function folder.description(result)
  local source = result.files.benchmark
  if source then return source:check_shape(source:document(), DESCRIPTION) end
  local path = result.stem .. "benchmark.json"
  local file <close> = io.open(path)
  if not file then return {} end
  local decoded, description = pcall(cjson.decode, file:read "a")
  if not decoded and description == "not enough memory" then error(description, 0) end
  if not decoded or type(description) ~= "table" then
    result.any:warn(nil, path .. " is corrupt, so the benchmark's name is a guess")
    return {}
  end
  for key, value in pairs(description) do
    if value == cjson.null then description[key] = nil end
  end
  return result.any:check_shape(description, DESCRIPTION, path)
end

return folder
