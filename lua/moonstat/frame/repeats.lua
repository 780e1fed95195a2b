-- Concatenating columns that the core keeps as a short column and an index, in that same form.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"

local repeats = {}

---The short columns of a frame that share one index. Constants fit any.
---@param cells table<string, moonstat.Column>
---@param names string[]
---@param length integer
---@return table<string, moonstat.Column> short by name
---@return moonstat.Rows|integer index or, if all are constants, its length
---@return integer count the length of the short columns
local function shorten(cells, names, length)
  local short, shared, count = {}, nil, 1
  for _, name in ipairs(names) do
    local source, index = core.source_of(cells[name] or core.empty_column(0))
    if source and index and not shared then
      shared, count = index, #source
    end
    if not cells[name] or cells[name].type == "empty" then source = core.empty_column(1) end
    short[name] = source and (not index or index == shared and #source == count) and source or nil
  end
  for name, source in pairs(short) do
    short[name] = columns.broadcast(source, count)
  end
  return short, shared or length, count
end

---@param parts { cells: table<string, moonstat.Column>, length: integer }[]
---@param names string[]
---@return table<string, moonstat.Column> # those of the names that repeat in every part
function repeats.concat(parts, names)
  local shorts, indexes, counts, cells, index = {}, {}, {}, {}, nil
  for number, part in ipairs(parts) do
    shorts[number], indexes[number], counts[number] = shorten(part.cells, names, part.length)
  end
  for _, name in ipairs(names) do
    local pieces = {}
    for _, short in ipairs(shorts) do
      pieces[#pieces + 1] = short[name]
    end
    if #pieces == #parts then
      index = index or core.concat_rows(indexes, counts)
      cells[name] = core.take(core.concat(pieces), index)
    end
  end
  return cells
end

return repeats
