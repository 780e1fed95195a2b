-- A colour-blind-safe palette.
local palette = {}

palette.BACKGROUND, palette.FOREGROUND, palette.GRID, palette.GREY =
  "#ffffff", "#222222", "#e2e2e2", "#999999"

-- From Okabe and Ito's set, without the yellow that fades on white and the black of the text.
palette.COLOURS = { "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00" }

palette.DARK_GREY, palette.DASHED = "#666666", { 5, 4 }

palette.NAMED = { black = "#000000", grey = palette.GREY, gray = palette.GREY, yellow = "#f0e442" }
for index, name in ipairs { "blue", "orange", "green", "purple", "sky", "red" } do
  palette.NAMED[name] = palette.COLOURS[index]
end

palette.MARKERS = { "circle", "square", "triangle", "diamond", "down", "ring" }

local DASHES = { false, { 7, 3 }, { 2, 3 }, { 8, 3, 2, 3 }, { 13, 4 } }
local HATCHES = { "", "/", "\\", "/\\", "-", "|", "-|", "/-", "\\|" }
local MARKER_CYCLE = 5 -- not that of the colours, so that the pairs differ

---@class moonstat.Appearance
---@field colour string
---@field marker string|false|nil
---@field dashes number[]?
---@field hatch string? the directions of its lines: any of `/`, `\`, `-` and `|`

---How the nth series is drawn. Past the last colour, dashes and hatching distinguish series.
---@param index integer
---@return moonstat.Appearance
function palette.appearance(index)
  local cycle = (index - 1) // #palette.COLOURS
  return {
    colour = palette.COLOURS[(index - 1) % #palette.COLOURS + 1],
    marker = palette.MARKERS[(index - 1 + cycle // #DASHES) % MARKER_CYCLE + 1],
    dashes = DASHES[cycle % #DASHES + 1] or nil,
    hatch = HATCHES[cycle % #HATCHES + 1],
  }
end

---@param colour string
---@return number red, number green, number blue each from 0 to 1
function palette.rgb(colour)
  local packed = tonumber(colour:sub(2), 16)
  return (packed >> 16) / 255, (packed >> 8 & 255) / 255, (packed & 255) / 255
end

-- Evenly spaced stops of viridis, whose lightness is monotonic.
-- stylua: ignore
local VIRIDIS = {
  "#440154", "#472d7b", "#3b528b", "#2c728e", "#21918c", "#28ae80", "#5ec962", "#addc30", "#fde725",
}

---@param fraction number from 0 to 1
---@return string
function palette.colormap(fraction)
  local position = fraction * (#VIRIDIS - 1)
  local step = math.min(math.floor(position), #VIRIDIS - 2)
  local from, to = { palette.rgb(VIRIDIS[step + 1]) }, { palette.rgb(VIRIDIS[step + 2]) }
  local colour = "#"
  for channel = 1, 3 do
    local level = from[channel] + (to[channel] - from[channel]) * (position - step)
    colour = colour .. ("%02x"):format(math.floor(level * 255 + 0.5))
  end
  return colour
end

---Black or white, whichever has more contrast with a colour.
---@param colour string
---@return string
function palette.text_colour_on(colour)
  local red, green, blue = palette.rgb(colour)
  return 0.2126 * red ^ 2.2 + 0.7152 * green ^ 2.2 + 0.0722 * blue ^ 2.2 > 0.18 and "#000000"
    or "#ffffff"
end

return palette
