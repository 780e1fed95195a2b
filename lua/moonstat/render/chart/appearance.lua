-- Which colour, marker and dashes each series gets. A name keeps them for as long as the program
-- runs, so that the figures of one script agree.
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"
local palette = require "moonstat.render.chart.palette"

local appearance = {}

-- Past this many, names of different charts share a place, rather than all be hatched.
local MAX_RESERVED = 12

---@type table<string, integer> the place in the palette, by name
local places = {}

---@type table<string, table<integer, true>> the places that are taken, by the columns of `by`
local families = {}

---@param name string
---@return string # a key that sorts t2 before t10
local function natural_key(name)
  return name:gsub("%d+", function(digits) return ("%03d%s"):format(#digits, digits) end) .. ""
end

---New names take the first free places in sorted order, so the order of the rows does not matter.
---@param names string[]
---@param family string
---@return table<string, integer>
local function places_of(names, family)
  local sorted, found, taken, reserved = list.union(names), {}, {}, families[family] or {}
  families[family] = reserved
  table.sort(sorted, function(left, right) return natural_key(left) < natural_key(right) end)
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

---What the options set for a series: by its name, or else by its position.
---@param options moonstat.ChartOptions
---@param name string?
---@param position integer
---@return table
local function chosen(options, name, position)
  local function pick(given)
    if type(given) ~= "table" then return given and nil end
    local value = name and given[name]
    if value == nil and given[1] ~= nil then value = given[(position - 1) % #given + 1] end
    return value
  end
  local colour, marker = pick(options.colours), pick(options.markers)
  return {
    colour = colour and colour_of(colour),
    marker = marker and marker_of(marker),
    dashes = options.dashed and palette.DASHED or nil,
  }
end

---Sets the `appearances` of the panels of one chart.
---@param panels moonstat.ChartModel[]
---@param options moonstat.ChartOptions
function appearance.assign(panels, options)
  local names = {}
  for _, panel in ipairs(panels) do
    for _, series in ipairs(panel.series or {}) do
      names[#names + 1] = not series.role and series.name or nil
    end
  end
  local found = places_of(names, table.concat(list.of(options.by), ","))
  local positions = {}
  for position, name in ipairs(list.union(names)) do
    positions[name] = position
  end
  for _, panel in ipairs(panels) do
    panel.appearances = {}
    for index, series in ipairs(panel.series or {}) do
      if not series.role then
        local own = chosen(options, series.name, positions[series.name] or 1)
        own.is_chosen = own.colour ~= nil
        panel.appearances[index] = list.merge(palette.appearance(found[series.name] or 1), own)
      end
    end
  end
end

---Gives a layer's only series a name, and with it a colour of its own.
---@param model moonstat.ChartModel
---@param index integer
---@param names string[] of all the layers' series
function appearance.rename(model, index, names)
  local own, default =
    model.appearances[index], palette.appearance(places_of(names, "")[model.series[index].name])
  if not own.is_chosen then
    model.appearances[index] = list.merge(own, { colour = default.colour })
  end
end

---@param model moonstat.ChartModel
---@param index integer of a series
---@return moonstat.Appearance
function appearance.of(model, index)
  local series = model.series[index]
  if not series.role then return (model.appearances or {})[index] or palette.appearance(index) end
  local colour = series.owner and appearance.of(model, series.owner).colour or palette.GREY
  if series.role == "roof" then colour = palette.DARK_GREY end
  return { colour = colour, dashes = series.role == "ideal" and palette.DASHED or nil }
end

return appearance
