-- Which colour, marker and dashes each series gets. A name keeps them for as long as the program
-- runs, so that the figures of one script agree.
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"
local palette = require "moonstat.render.chart.palette"
local text = require "moonstat.util.text"

local appearance = {}

-- Past this many, names of different charts share a place, rather than all be hatched.
local MAX_RESERVED = 12

---@type table<string, integer> the place in the palette, by name
local places = {}

---@type table<string, table<integer, true>> the places that are taken, by the columns of `by`
local families = {}

---New names take the first free places in sorted order, so the order of the rows does not matter.
---@param names string[]
---@param reserved table<integer, true> the places of their family, which this adds to
---@return table<string, integer>
local function places_of(names, reserved)
  local sorted, found, taken = text.sort_naturally(list.union(names)), {}, {}
  for _, name in ipairs(sorted) do
    if places[name] and not taken[places[name]] then
      found[name], taken[places[name]] = places[name], true
    end
  end
  for _, name in ipairs(sorted) do
    local place = found[name] or 1
    local has_room = #reserved < MAX_RESERVED
    while not found[name] and (taken[place] or has_room and reserved[place]) do
      place = place + 1
    end
    found[name], taken[place], reserved[place] = place, true, true
    places[name] = places[name] or place
  end
  return found
end

---@param value any
---@return string
local function colour_of(value)
  if type(value) == "string" and value:find "^#%x%x%x%x%x%x$" then return value end
  if type(value) == "string" and value:find "^#%x%x%x$" then return (value:gsub("%x", "%0%0")) end
  local names = list.union(list.sorted_keys(palette.NAMED), { "#rrggbb" })
  return palette.NAMED[value] or errors.misuse(errors.unknown("colour", tostring(value), names))
end

---@param value any
---@return string|false
local function marker_of(value)
  if value ~= false and not list.set(palette.MARKERS)[value] then
    errors.misuse(errors.unknown("marker", tostring(value), palette.MARKERS))
  end
  return value
end

---What an option such as `colours` gives a series. `threads=4` also answers to 4.
---@param given table|boolean|nil a list, or a table by name
---@param name string
---@param position integer
---@return any
local function pick(given, name, position)
  if given == false then return false end
  if type(given) ~= "table" then return nil end
  local bare = name:match "^[^=]+=([^=]+)$"
  for _, key in ipairs { name, bare, not list.is(given) and tonumber(bare) or nil } do
    if given[key] ~= nil then return given[key] end
  end
  if given[1] ~= nil then return given[(position - 1) % #given + 1] end
end

---@param panels moonstat.ChartModel[]
---@return moonstat.ChartSeries[] # without the guides
---@return string[] # their distinct names, with "" for none
local function data_of(panels)
  local all = {}
  for _, panel in ipairs(panels) do
    list.extend(all, list.filter(panel.series or {}, function(series) return not series.role end))
  end
  return all, list.union(list.map(all, function(series) return series.name or "" end))
end

---@param all moonstat.ChartSeries[]
---@param names string[]
---@param reserved table<integer, true>
local function set_places(all, names, reserved)
  local is_unnamed = #names == 1 and names[1] == ""
  local found = is_unnamed and { [""] = 1 } or places_of(names, reserved)
  for _, series in ipairs(all) do
    series.place = found[series.name or ""]
  end
end

---Sets the `place` and the `style` of the series of one chart.
---@param panels moonstat.ChartModel[]
---@param options moonstat.ChartOptions
function appearance.assign(panels, options)
  local all, names = data_of(panels)
  local family, styles = table.concat(list.of(options.by), ","), {}
  families[family] = families[family] or {}
  set_places(all, names, families[family])
  for position, name in ipairs(names) do
    local colour = pick(options.colours, name, position)
    local marker = pick(options.markers, name, position)
    styles[name] = {
      colour = colour and colour_of(colour),
      marker = marker and marker_of(marker),
      dashes = options.dashed and palette.DASHED or nil,
    }
  end
  for _, series in ipairs(all) do
    series.style = styles[series.name or ""]
  end
end

---Makes charts fit for one legend: different names get different places, and a colour that one
---chart gives to a name holds in those that give none.
---@param panels moonstat.ChartModel[] whose series are changed
function appearance.unify(panels)
  local all, names = data_of(panels)
  set_places(all, names, {})
  local colours = {}
  for _, series in ipairs(all) do
    if series.name and series.style then
      colours[series.name] = colours[series.name] or series.style.colour
    end
  end
  for _, series in ipairs(all) do
    series.style = list.merge({ colour = colours[series.name] }, series.style)
  end
end

---@param model moonstat.ChartModel
---@param index integer of a series
---@return moonstat.Appearance
function appearance.of(model, index)
  local series = model.series[index]
  if not series.role then
    return list.merge(palette.appearance(series.place or index), series.style)
  end
  local colour = series.owner and appearance.of(model, series.owner).colour or palette.GREY
  if series.role == "roof" then colour = palette.DARK_GREY end
  return { colour = colour, dashes = series.role == "ideal" and palette.DASHED or nil }
end

return appearance
