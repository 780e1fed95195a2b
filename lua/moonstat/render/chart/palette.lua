-- Colours that readers with any common colour blindness can tell apart.
local palette = {}

palette.PAPER, palette.INK, palette.GRID, palette.GREY = "#ffffff", "#222222", "#e2e2e2", "#999999"

-- From Okabe and Ito's set, without the yellow that fades on white and the black of the ink.
palette.COLOURS = { "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00" }

local DASHES = { false, { 7, 3 }, { 2, 3 }, { 8, 3, 2, 3 }, { 13, 4 } }
local HATCHES = { "", "/", "\\", "/\\", "-", "|", "-|", "/-", "\\|" }
local MARKERS = { "circle", "square", "up", "diamond", "down" }

---@class moonstat.Look
---@field colour string
---@field marker string?
---@field dashes number[]?
---@field hatch string? the directions of its lines: any of `/`, `\`, `-` and `|`

---The look of the series at a place. Past the last colour, dashes and hatching tell them apart.
---@param place integer
---@return moonstat.Look
function palette.look(place)
  local round = (place - 1) // #palette.COLOURS
  return {
    colour = palette.COLOURS[(place - 1) % #palette.COLOURS + 1],
    marker = MARKERS[(place - 1 + round // #DASHES) % #MARKERS + 1],
    dashes = DASHES[round % #DASHES + 1] or nil,
    hatch = HATCHES[round % #HATCHES + 1],
  }
end

---@param colour string
---@return number red, number green, number blue each from 0 to 1
function palette.channels(colour)
  local packed = tonumber(colour:sub(2), 16)
  return (packed >> 16) / 255, (packed >> 8 & 255) / 255, (packed & 255) / 255
end

-- Even steps along viridis, whose lightness rises steadily.
-- stylua: ignore
local RAMP = {
  "#440154", "#472d7b", "#3b528b", "#2c728e", "#21918c", "#28ae80", "#5ec962", "#addc30", "#fde725",
}

---@param share number from 0 to 1
---@return string
function palette.ramp(share)
  local position = share * (#RAMP - 1)
  local step = math.min(math.floor(position), #RAMP - 2)
  local from, to = { palette.channels(RAMP[step + 1]) }, { palette.channels(RAMP[step + 2]) }
  local colour = "#"
  for channel = 1, 3 do
    local level = from[channel] + (to[channel] - from[channel]) * (position - step)
    colour = colour .. ("%02x"):format(math.floor(level * 255 + 0.5))
  end
  return colour
end

---Black or white, whichever reads better on a colour.
---@param colour string
---@return string
function palette.legible_on(colour)
  local red, green, blue = palette.channels(colour)
  return 0.2126 * red ^ 2.2 + 0.7152 * green ^ 2.2 + 0.0722 * blue ^ 2.2 > 0.18 and "#000000"
    or "#ffffff"
end

return palette
