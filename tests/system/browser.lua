-- Headless Chromium, driven through the DevTools protocol on a pair of pipes.
local cjson = require "cjson"
local support = require "support"

local Browser = {}
Browser.__index = Browser

function Browser.start()
  local folder = support.folder()
  local replies = folder .. "/replies"
  assert(os.execute("mkfifo " .. support.quote(replies)))
  local command = table.concat({
    "timeout 600 chromium --headless --disable-gpu --disable-quic --no-first-run",
    "--disable-background-networking --disable-component-update --disable-sync",
    "--disable-features=BackForwardCache", -- so that going back loads the page again
    '$([ "$(id -u)" = 0 ] && echo --no-sandbox)', -- it does not start as root otherwise
    "--user-data-dir=" .. support.quote(folder .. "/profile"),
    "--remote-debugging-pipe 3<&0 4>" .. support.quote(replies),
    ">" .. support.quote(folder .. "/log") .. " 2>&1",
  }, " ")
  local self = { requests = assert(io.popen(command, "w")), log = folder .. "/log" }
  self.replies = assert(io.open(replies))
  setmetatable(self, Browser)
  local tab = self:send("Target.createTarget", { url = "about:blank" }).targetId
  self.session = self:send("Target.attachToTarget", { targetId = tab, flatten = true }).sessionId
  self:send "Page.enable"
  self:send "Runtime.enable"
  return self
end

function Browser:stop()
  self.requests:close() -- it exits at the end of its input
  self.replies:close()
end

-- The next reply or event. An error in the page's script raises.
function Browser:receive()
  local bytes = {}
  repeat
    bytes[#bytes + 1] = self.replies:read(1) or error(support.slurp(self.log))
  until bytes[#bytes] == "\0"
  local message = cjson.decode(table.concat(bytes, "", 1, #bytes - 1))
  assert(not message.error and message.method ~= "Runtime.exceptionThrown", cjson.encode(message))
  return message
end

-- Waits for the reply, and for the event if one is named; they come in either order.
function Browser:send(method, parameters, event)
  local request = { id = 1, method = method, params = parameters, sessionId = self.session }
  self.requests:write(cjson.encode(request), "\0"):flush()
  local result
  while event or not result do
    local message = self:receive()
    result, event = message.result or result, message.method ~= event and event or nil
  end
  return result
end

-- Opens a page. The settings are `width` (1280; a narrow window is a phone's) and `theme`.
function Browser:open(page, settings)
  local width, theme = (settings or {}).width or 1280, (settings or {}).theme or "light"
  local screen = { width = width, height = 844, deviceScaleFactor = 1, mobile = width < 600 }
  self:send("Emulation.setDeviceMetricsOverride", screen)
  self:send("Emulation.setTouchEmulationEnabled", { enabled = screen.mobile })
  local features = { { name = "prefers-color-scheme", value = theme } }
  self:send("Emulation.setEmulatedMedia", { features = features })
  local url = "file://" .. support.file(page, "page.html")
  self:send("Page.navigate", { url = url }, "Page.loadEventFired")
end

-- Goes to another page, and presses Back.
function Browser:leave_and_return()
  local url = "file://" .. support.file("<p>Elsewhere", "other.html")
  self:send("Page.navigate", { url = url }, "Page.loadEventFired")
  local history = self:send "Page.getNavigationHistory"
  local previous = history.entries[history.currentIndex] -- which counts from 0
  self:send("Page.navigateToHistoryEntry", { entryId = previous.id }, "Page.loadEventFired")
  self:settle()
end

-- Runs the body of a JavaScript function in the page, and gives what it returns.
function Browser:run(body)
  local expression = "(async () => {" .. body .. "})()"
  local reply = self:send(
    "Runtime.evaluate",
    { expression = expression, returnByValue = true, awaitPromise = true }
  )
  assert(not reply.exceptionDetails, cjson.encode(reply))
  return reply.result.value
end

-- Waits for what the page has queued.
function Browser:settle()
  self:run "await new Promise(done => requestAnimationFrame(() => setTimeout(done)));"
end

-- Replaces the text of a field, as the keyboard does.
function Browser:type(selector, words)
  self:run(
    ("const field = document.querySelector(%q); field.focus(); field.select();"):format(selector)
  )
  self:send("Input.insertText", { text = words })
end

-- Touches the screen some pixels to the right of the middle of an element.
function Browser:tap(selector, offset)
  local point = self:run(([[
    const element = document.querySelector(%q);
    element.scrollIntoView({ block: "center" });
    await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
    const { x, y, width, height } = element.getBoundingClientRect();
    return { x: x + width / 2 + %d, y: y + height / 2 };
  ]]):format(selector, offset or 0))
  self:send("Input.dispatchTouchEvent", { type = "touchStart", touchPoints = { point } })
  self:send("Input.dispatchTouchEvent", { type = "touchEnd", touchPoints = { point } })
  self:settle()
end

return Browser
