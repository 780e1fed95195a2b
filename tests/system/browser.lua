-- Opens a page in headless Chromium with a probe added, and gives what the probe left in `#seen`.
local cjson = require "cjson"
local support = require "support"

return function(page, probe, colour_scheme)
  local path =
    support.file(page:gsub("</body>", function() return probe .. "</body>" end), "page.html")
  local command = table.concat({
    "timeout 120 chromium --headless --disable-gpu --disable-quic --no-first-run",
    "--disable-background-networking --disable-component-update --disable-sync",
    '$([ "$(id -u)" = 0 ] && echo --no-sandbox)', -- it does not start as root otherwise
    "--user-data-dir=" .. support.quote(support.folder()),
    "--blink-settings=preferredColorScheme=" .. (colour_scheme == "dark" and 0 or 1),
    "--window-size=1200,900 --dump-dom " .. support.quote("file://" .. path),
  }, " ")
  local result = support.shell(command)
  local encoded = assert(result.stdout:match '<pre id="seen">(.-)</pre>', result.stderr)
  return cjson.decode(
    (encoded:gsub("%%(%x%x)", function(code) return string.char(tonumber(code, 16)) end))
  )
end
