-- Cuts lines and areas at the edges of the unit square. Points are lists of x, y, x, y...
local clip = {}

local SLACK = 1e-9

---@param x number
---@param y number
---@return boolean
function clip.contains(x, y) return math.max(math.abs(x - 0.5), math.abs(y - 0.5)) <= 0.5 + SLACK end

---Adds a point wherever a segment crosses the line through an edge.
---@param points number[]
---@return number[]
local function split(points)
  local result = { points[1], points[2] }
  for index = 3, #points, 2 do
    local x, y, to_x, to_y = table.unpack(points, index - 2, index + 1)
    local shares = {}
    for edge = 0, 1 do
      if (x - edge) * (to_x - edge) < 0 then shares[#shares + 1] = (edge - x) / (to_x - x) end
      if (y - edge) * (to_y - edge) < 0 then shares[#shares + 1] = (edge - y) / (to_y - y) end
    end
    table.sort(shares)
    for _, share in ipairs(shares) do
      table.move({ x + (to_x - x) * share, y + (to_y - y) * share }, 1, 2, #result + 1, result)
    end
    table.move(points, index, index + 1, #result + 1, result)
  end
  return result
end

---@param points number[]
---@return number[][] # the pieces of the line that lie inside
function clip.line(points)
  local all, pieces, piece = split(points), {}, nil
  for index = 3, #all, 2 do
    local x, y, to_x, to_y = table.unpack(all, index - 2, index + 1)
    if not (clip.contains(x, y) and clip.contains(to_x, to_y)) then
      piece = nil
    elseif piece then
      table.move(all, index, index + 1, #piece + 1, piece)
    else
      piece = { x, y, to_x, to_y }
      pieces[#pieces + 1] = piece
    end
  end
  return pieces
end

---@param points number[] an outline
---@return number[]
function clip.area(points)
  local all = split(points)
  for index, value in ipairs(all) do
    all[index] = math.min(math.max(value, 0), 1)
  end
  return all
end

return clip
