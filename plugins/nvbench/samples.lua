-- The sample files of `--jsonbin`: a state's times in seconds, as little-endian 32-bit floats.
local lfs = require "lfs"

local WIDTH = 4
-- Far above the rounding of 32-bit floats, and below what two runs mostly differ by.
local TOLERANCE = 1e-6

---Finds the file in a folder beside the JSON. The recorded path is that of the machine which ran
---the benchmark, so only its last two parts count, and links are not followed.
---@param json_path string
---@param recorded string
---@return string?
local function locate(json_path, recorded)
  local folder, name = recorded:match "%f[^/\\\0]([^/\\]+%-bin)[/\\]([^/\\]+)$"
  if not folder or lfs.attributes(json_path, "mode") ~= "file" then return nil end
  for _, path in ipairs { json_path .. "-bin", (json_path:match "^.*/" or "") .. folder } do
    local file = path .. "/" .. name
    local is_inside = lfs.symlinkattributes(path, "mode") == "directory"
    if is_inside and lfs.symlinkattributes(file, "mode") == "file" then return file end
  end
  return nil
end

---@param path string
---@param count any as the JSON gives it
---@param mean number
---@return number[]? times, string? fault
local function load_times(path, count, mean)
  local file <close> = io.open(path, "rb")
  local bytes = file and file:read "a"
  if not bytes then return nil, "cannot be read" end
  if #bytes == 0 or #bytes % WIDTH ~= 0 or #bytes // WIDTH ~= count then
    return nil, ("does not hold %s samples"):format(count)
  end
  local times, sum = {}, 0
  for index = 1, count do
    times[index] = string.unpack("<f", bytes, (index - 1) * WIDTH + 1)
    sum = sum + times[index]
  end
  if math.abs(sum / count - mean) <= TOLERANCE * mean then return times end
  return nil, "has a different mean, so it may be from another run"
end

---@param source moonstat.Source
---@param data table the summary's `filename` and `size`
---@param mean number
---@return number[]?
return function(source, data, mean)
  local path = locate(source.path, tostring(data.filename))
  if not path then
    source:note "sample files are not beside the JSON, so their summaries are used"
    return nil
  end
  local times, problem = load_times(path, data.size, mean)
  if problem then source:warn(nil, ("%s %s; the summary is used"):format(path, problem)) end
  return times
end
