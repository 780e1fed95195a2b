-- Runs a shell line on a real pseudo-terminal, through util-linux's `script`, and types at it.
local assert = require "luassert"
local support = require "support"

local SECONDS_TO_WAIT, SECONDS_TO_LIVE = 15, 60

local Terminal = {}
Terminal.__index = Terminal

-- `cat` outlives the program, so that typing at one that has ended raises no SIGPIPE.
local LAUNCH = [[
cd %s; unset MOONSTAT_PLUGINS XDG_CONFIG_HOME XDG_STATE_HOME COLUMNS EDITRC
export HOME=$PWD PATH=%s:$PATH TERM=xterm SHELL=/bin/sh LC_ALL=C
timeout -k 1 %d script -qefc %s /dev/null >>%s 2>&1
echo "[status $?]" >>%s; cat >/dev/null]]

-- `folder` is both the current and the home folder.
function Terminal.open(line, folder)
  local screen = support.file("", "screen")
  local launch = LAUNCH:format(
    support.quote(folder or support.folder()),
    support.quote(support.program:match "^(.*)/"),
    SECONDS_TO_LIVE,
    support.quote("stty cols 80 rows 24; exec env " .. line),
    support.quote(screen),
    support.quote(screen)
  )
  return setmetatable({ keys = assert(io.popen(launch, "w")), screen = screen, seen = 0 }, Terminal)
end

function Terminal:type(keys)
  self.keys:write(keys)
  self.keys:flush()
end

-- Waits for plain text to appear, and gives all that is new up to its end.
function Terminal:expect(wanted)
  local deadline = os.time() + SECONDS_TO_WAIT
  while true do
    local new = support.slurp(self.screen):gsub("\r", ""):sub(self.seen + 1)
    local _, last = new:find(wanted, 1, true)
    if last then
      self.seen = self.seen + last
      return new:sub(1, last)
    end
    if os.time() > deadline then error(("expected %q, but saw %q"):format(wanted, new), 2) end
    os.execute "sleep 0.02"
  end
end

-- Types a line at the prompt, and gives what is printed before the next one.
function Terminal:ask(keys)
  self:type(keys .. "\r")
  return self:expect("\n> "):match "\n(.-)\n?> $"
end

-- At the end of its input, `script` types Ctrl-D.
function Terminal:__close()
  self:type "\3"
  self.keys:close()
end

return Terminal
