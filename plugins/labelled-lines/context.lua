-- What the text above a figure says of it: settings such as `threads: 4`, and titles.
local parse = require "moonstat.plugins.labelled-lines.parse"

local MAX_KEYS, MAX_TITLES = 32, 4
-- The columns of measurements, and what differs between repeats.
local IGNORED = [[ metric value unit statistic count error better run iteration iter trial rep
  repetition repeat round epoch sample seed pid date timestamp ]]

---@class moonstat.LineContext
---@field private cells table<string, any> shared by the figures so far, so copied on change
---@field private path string[] the titles in force, the outermost first
---@field private fresh string[] the titles since the last figure
---@field private last "figure"|"trailer"|nil what the line before was
local Context = {}
Context.__index = Context

---@param key string
---@param value any
function Context:set(key, value)
  if self.cells[key] == value or IGNORED:find("%s" .. key:lower() .. "%s") then return end
  if key:lower() == "benchmark" then key = "name" end
  local cells, count = {}, 0
  for name, old in pairs(self.cells) do
    cells[name], count = old, count + 1
  end
  if count < MAX_KEYS or cells[key] or key == "section" or key == "heading" then
    self.cells, cells[key] = cells, value
  end
end

---Takes a line that is no result. One that follows a figure is a remark on it, and no title, if it
---is a sentence without numbers or the last of its paragraph.
---@param line string
function Context:add(line)
  local last = self.last
  self.last = nil
  if not line:find "[%w\x80-\xE1\xE3-\xFF]" then -- blank, or a rule
    if last == "trailer" and line == "" and not self.fresh[1]:find "%d" then self.fresh = {} end
    return
  end
  local function set(key, value)
    self:set(key, tonumber(value) or value)
    return ""
  end
  local title = line:gsub("^(%a[%w_ ]-) ?[:=] *(/?[%w_.+-][%w_./+-]*)%s*$", set)
  title = parse.uncounted((title:gsub("(%a[%w_]*)=([%w_./+-]+)%f[^%w_./+-],?%f[%s%a)\0]", set)))
  title = title:match "^[-=#*%s]*(.-)[-=#*.:%s]*$"
  if title == "" or last == "figure" and line:find "^%D*%a[.!]%s*$" then return end
  table.insert(self.fresh, title)
  if #self.fresh > MAX_TITLES then table.remove(self.fresh, 1) end
  if last == "figure" and not line:find "^#" and not line:find "[-=:]%s*$" then
    self.last = "trailer"
  end
end

---The cells of a figure on this line. New titles replace as many of the innermost old ones.
---@return table<string, any>
function Context:of_figure()
  local path, fresh = self.path, self.fresh
  if fresh[1] then
    table.move(fresh, 1, #fresh, math.max(#path - #fresh, 0) + 1, path)
    self:set("section", path[#path])
    self:set("heading", table.concat(path, " / ", 1, #path - 1))
    self.fresh = {}
  end
  self.last = "figure"
  return self.cells
end

---@class moonstat.LabelledResult
---@field label string the same for those that would be pooled
---@field context table<string, any>

---@param result moonstat.LabelledResult
---@param keys string[]
---@return string
local function series_of(result, keys)
  local series = result.label
  for _, key in ipairs(keys) do
    series = series .. "\0" .. tostring(result.context[key])
  end
  return series
end

---The keys in which results of one label differ. Outer titles are the last resort.
---@param results moonstat.LabelledResult[]
---@return string[]
local function varying_keys(results)
  local function varying(known)
    local seen, is_varying = {}, {}
    for _, result in ipairs(results) do
      local series = series_of(result, known)
      local first = seen[series] or result.context
      seen[series] = first
      for key, value in pairs(result.context) do
        is_varying[key] = is_varying[key] or first[key] ~= value
      end
    end
    return is_varying
  end
  local keys = {}
  for key, varies in pairs(varying {}) do
    keys[#keys + 1] = varies and key ~= "heading" and key or nil
  end
  table.sort(keys)
  if varying(keys).heading then table.insert(keys, 1, "heading") end
  return keys
end

return {
  ---@return moonstat.LineContext
  new = function() return setmetatable({ cells = {}, path = {}, fresh = {} }, Context) end,
  series_of = series_of,
  varying_keys = varying_keys,
}
