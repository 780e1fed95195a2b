-- A tool's reports, pasted into the fenced blocks of a Markdown page under titles of their own.
local columns = require "moonstat.frame.columns"
local formats = require "moonstat.input.formats"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"

local SUMMARY, PROSE = 7, 8 -- the levels of the titles below Markdown's six

---@param line string
---@return integer? level
---@return string? title
local function title_of(line)
  local marks, heading = line:match "^(#+) +(.*%S)"
  if marks then return math.min(#marks, SUMMARY - 1), heading end
  local summary = line:match "<summary>(.*)</summary>"
  if summary then return SUMMARY, summary end
  -- Prose with figures is more likely to be about the report above.
  if line:find "%a" and not line:find "^%s*[<|!]" and not line:find "%d%.%d" and #line < 80 then
    return PROSE, line:match "^[*%s]*(.-)[*:%s]*$"
  end
end

---Cuts the text after each block that the plugin detects.
---@param source moonstat.Source
---@param plugin moonstat.Plugin
---@return { lines: string[], line: integer, titles: string[] }[]
local function split(source, plugin)
  local spans, lines, titles, fence, first = {}, {}, {}, nil, nil
  for line, number in source:lines() do
    lines[#lines + 1], first = line, first or number
    local is_fence = line:find "^%s*```"
    if is_fence and fence then
      local block = table.concat(lines, "\n", fence + 1, #lines - 1) .. "\n"
      if plugin.detect and formats.call(plugin, source, plugin.detect, block, source.path) then
        spans[#spans + 1] = { lines = lines, line = first, titles = list.merge(titles) }
        lines, first, titles[PROSE] = {}, nil, nil
      end
      fence = nil
    elseif is_fence then
      fence = #lines
    elseif not fence then
      local level, title = title_of(line)
      for deeper = level or PROSE + 1, PROSE do
        titles[deeper] = deeper == level and title or nil
      end
    end
  end
  if spans[1] then list.extend(spans[#spans].lines, lines) end
  return spans
end

---Names the spans by those levels of their titles that tell more of them apart.
---@param spans { titles: string[] }[]
---@return string[]? # nil if none does
local function name_spans(spans)
  local levels, names, count = {}, nil, 1
  for level = 1, PROSE do
    local longer = list.map(spans, function(span)
      local titles = list.map(
        list.union(levels, { level }),
        function(own) return span.titles[own] or "" end
      )
      return table.concat(list.without(titles, { "" }), " / ")
    end)
    if #list.union(longer) > count then
      levels[#levels + 1], names, count = level, longer, #list.union(longer)
    end
  end
  return names
end

---@param source moonstat.Source
---@param plugin moonstat.Plugin
---@return moonstat.Frame? # measurements with a `section`, if they would be pooled without it
return function(source, plugin)
  local is_page = source.head:find("```", 1, true) and ("\n" .. source.head):find "\n *```"
  if not is_page or formats.is_generic(plugin) or formats.is_custom(plugin.name) then return nil end
  local spans, parts, parameters = split(source, plugin), {}, { "section" }
  for index, name in ipairs(name_spans(spans) or {}) do
    local own = source:part(table.concat(spans[index].lines, "\n") .. "\n", spans[index].line)
    local is_read, part = pcall(own.read_as, own, plugin.name, "measurements")
    if not is_read then return formats.raise_unless_input_error(part) end
    if part:has "section" or not part:has "benchmark" then return nil end
    parts[index] = frames.with(part, { section = columns.constant(name, #part) })
    parameters = list.union(parameters, part.meta.parameters)
  end
  if not parts[1] then return nil end
  local all = frames.concat(parts):with_meta { parameters = parameters }
  local series = all:select(list.union(parameters, { "benchmark" })):distinct()
  return #series:drop("section"):distinct() < #series and all or nil
end
