-- An axis in the terminal: where a value falls, and round ticks.
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"
local units = require("moonstat.util.units").public

---@class moonstat.TerminalScale
---@nodoc
---@field axis moonstat.Axis
---@field low number
---@field high number
local Scale = {}

local metatable = { __index = Scale }

---A scale that has no extent until it has covered some values.
---@param axis moonstat.Axis
---@return moonstat.TerminalScale
function Scale.new(axis)
  return setmetatable({ axis = axis, low = math.huge, high = -math.huge }, metatable)
end

---Widens the scale to the values that it can show.
---@param values table<any, number>
function Scale:cover(values)
  for _, value in pairs(values) do
    if math.abs(value) < math.huge and (value > 0 or not self.axis.log) then
      self.low, self.high = math.min(self.low, value), math.max(self.high, value)
    end
  end
end

---@param value number
---@return number # from 0 to 1
function Scale:share(value)
  if self.low >= self.high then return value < self.low and 0 or value > self.high and 1 or 0.5 end
  value = math.max(self.low, math.min(self.high, value))
  if self.axis.log then return math.log(value / self.low) / math.log(self.high / self.low) end
  return (value / 2 - self.low / 2) / (self.high / 2 - self.low / 2)
end

---@param value number
---@param count integer
---@return integer # which of `count` cells holds the value
function Scale:cell(value, count) return math.floor(self:share(value) * (count - 1) + 1.5) end

---@param value number
---@return string
function Scale:format(value) return text.printable(units.format(value, self.axis.unit)) end

---The unit that a value is shown in, as its size and its spelling.
---@param scale moonstat.TerminalScale
---@param value number
---@return number, string
local function shown_unit(scale, value)
  local digits, suffix = scale:format(value):match "^([-+%d.,e]+)(.*)$"
  local shown = tonumber((digits:gsub(",", "")))
  if not shown or shown == 0 then return 1, suffix end
  local step = suffix:find "^ %uiB" and 1024 or 1000
  return step ^ math.floor(math.log(value / shown, step) + 0.5), suffix
end

---@param value number
---@param size number
---@param suffix string
---@return { value: number, label: string }
local function tick(value, size, suffix)
  local digits = ("%.12g"):format(value / size + 0.0)
  return {
    value = value,
    label = (digits:find "^%-?%d+$" and text.grouped(digits) or digits) .. suffix,
  }
end

---A tick at any value.
---@param value number
---@return { value: number, label: string }
function Scale:tick(value)
  local label =
    self:format(value):gsub("^([-%d]+%.%d-)0*%f[%D]", "%1"):gsub("^([-%d]+)%.%f[^.%d]", "%1")
  return { value = value, label = (label:gsub("%.$", "")) }
end

---@param most integer
---@return { value: number, label: string }[]
function Scale:ticks(most)
  if self.low >= self.high then return { self:tick(self.low) } end
  local values = {}
  if self.axis.log and self.high / self.low >= 30 then
    local first, last = math.ceil(math.log(self.low, 10)), math.floor(math.log(self.high, 10))
    for power = first, last, (last - first) // most + 1 do
      values[#values + 1] = 10.0 ^ power
    end
    if #values > 1 then
      return list.map(values, function(value) return self:tick(value) end)
    end
  end
  local size, suffix = shown_unit(self, math.max(self.high, -self.low))
  local rough = math.max((self.high - self.low) / most, math.abs(self.high) * 1e-11) / size
  local power = 10.0 ^ math.floor(math.log(rough, 10))
  local step = size
    * power
    * (rough > 5 * power and 10 or rough > 2 * power and 5 or rough > power and 2 or 1)
  local ticks = {}
  for multiple = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9) do
    ticks[#ticks + 1] = tick(multiple * step, size, suffix)
  end
  return ticks
end

return Scale
