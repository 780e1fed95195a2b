-- Loading a user's script or experiment.
local destination = require "moonstat.util.destination"
local errors = require "moonstat.util.errors"

---Compiles the file, and lets `require` find the project's own modules beside it.
---@param path string
---@return function
return function(path)
  local script, message = loadfile(path, "t")
  if not script then errors.input(nil, nil, (tostring(message):gsub("^cannot open ", ""))) end
  destination.protect(path)
  local folder = path:match "^(.*)/" or "."
  package.path = ("%s;%s/?.lua;%s/?/init.lua"):format(package.path, folder, folder)
  return script --[[@as function]]
end
