-- `moonstat.profile`: where the time goes, in sampled profiles and in traces alike.
local flat = require "moonstat.analysis.profile.flat"
local inputs = require "moonstat.analysis.profile.inputs"
local read_profiles = require "moonstat.analysis.profile.read"
local tree = require "moonstat.analysis.profile.tree"

local profile = {}

---Reads profiles into a frame with a row for each file and call path, callers first: `file`,
---`name`, `depth`, `n` and `self`, in `meta.units.self`. Where a format counts the samples behind
---`self`, they are in `samples`. The option `metric` picks the event or sample type.
---@param arguments string|string[]
---@param options (moonstat.ProfileOptions|moonstat.ReadOptions|moonstat.Options)?
---@return moonstat.Frame
function profile.read(arguments, options) return read_profiles(arguments, options) end

---The ranges of traces, for writing as `.trace.json`: `file`, `pid`, `tid`, `name`, `start` and
---`duration`.
---@param arguments string|string[]
---@param options (moonstat.ReadOptions|moonstat.Options)?
---@return moonstat.Frame
function profile.ranges(arguments, options) return inputs.ranges(arguments, options) end

---A row for each name, largest self first. With two sides, the largest change comes first, and each
---file is one run.
---@param base moonstat.Frame from `profile.read`
---@param new moonstat.Frame?
---@param options moonstat.FlatOptions?
---@return moonstat.Frame
function profile.flat(base, new, options) return flat(base, new, options) end

---A row for each call path, in printed order, with the largest sibling first. With two sides, the
---largest change is first, and the amounts are means or medians over the files.
---@param base moonstat.Frame from `profile.read`
---@param new moonstat.Frame?
---@param options moonstat.CallTreeOptions?
---@return moonstat.Frame
function profile.tree(base, new, options) return tree(base, new, options) end

---@param bracketed string
---@return string
local function mask(bracketed) return (bracketed:gsub(";", ",")) end

---The last name of a folded stack such as `main;parse`. A `;` inside brackets is part of a name.
---@param stack string
---@return string
function profile.leaf(stack)
  local start = stack:match "^.*;()" or 1
  if stack:find("[%])]", start) then
    local tail = math.max(start - 1024, 1)
    local masked = stack:sub(tail):gsub("%b[]", mask):gsub("%b()", mask)
    start = tail - 1 + (masked:match "^.*;()" or 1)
  end
  return stack:sub(start)
end

return profile
