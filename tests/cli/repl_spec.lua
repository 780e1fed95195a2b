local Terminal = require "terminal"
local lfs = require "lfs"
local support = require "support"

local TIMES = "name,Duration (ns),größe\nsort,30,1\nscan,10,2\nsort,50,3\n"

local function folder_with_times()
  local folder = support.folder()
  support.write(folder .. "/times.csv", TIMES)
  return folder
end

local function piped(lines, arguments, folder)
  local line = ("timeout 20 moonstat repl %s <%s"):format(arguments or "", support.file(lines))
  return support.shell(line, folder or folder_with_times())
end

local function output_of(lines, arguments)
  local result = piped(lines, arguments)
  assert.are.same({ 0, "" }, { result.status, result.stderr })
  return result.stdout
end

local function contains(fragment, whole) assert.matches(fragment, whole, 1, true) end

describe("the REPL on a pipe", function()
  it("prints values with no prompt, and keeps the last in _", function()
    assert.are.equal("3\n6\na\tnil\n", output_of "1 + 2\nx = 1\n_ * 2;\n'a', nil\n")
    assert.are.equal("0.30000000000000004\n2.0\n", output_of "0.1 + 0.2\nreturn 2.0 -- two")
  end)

  it("shows a frame with its size, and only the ends of a long one", function()
    assert.matches("^name .*\nsort +50.*\n%(3 rows, 3 columns%)\n$", output_of("data", "times.csv"))
    local long = output_of "t = {} for i = 1, 1000 do t[i] = { i = i } end\nmoonstat.frame(t)"
    assert.matches("980 more rows.*1000\n%(1,000 rows, 1 column%)\n$", long)
  end)

  it(
    "shows tables as Lua",
    function()
      assert.are.equal(
        '{ 1, "two", a = { b = true }, ["c d"] = <cycle> }\n',
        output_of 't = { 1, "two", a = { b = true } }\nt["c d"] = t\nt'
      )
    end
  )

  it("draws charts as print does, and keeps the insides of the library's objects hidden", function()
    local chart = "moonstat.chart.histogram { 1, 2, 2, 5 }"
    contains("█", output_of(chart))
    assert.are.equal(output_of("print(" .. chart .. ")"), output_of(chart))
    assert.are.equal(
      "{ <chart>, <expression> }\n",
      output_of("{ " .. chart .. ", moonstat.col 'x' }")
    )
  end)

  it("lets no escape sequence through", function()
    local result = piped [[
s = "\27[31m\u{9b}"
s
print(s)
{ [s] = s }
moonstat.frame { { [s] = s } }
help(_)
setmetatable({}, { __tostring = function() return s end })
error(s)
]]
    assert.are.equal(8, select(2, result.stdout:gsub("\\x1b%[31m", "")))
    contains("\\x1b[31m", result.stderr)
    assert.not_matches("[\27\x9b]", result.stdout .. result.stderr)
  end)

  it("takes statements and expressions over several lines", function()
    local lines = "function twice(x)\n  return 2 *\n x\nend\ntwice(\n4)\n1 +\n2\n#[[a\n\nb]]"
    assert.are.equal("8\n3\n4\n", output_of(lines))
  end)

  it(
    "keeps locals as a file would",
    function()
      assert.are.equal(
        "5\n6\n6\t0\n120\nnil\n",
        output_of [[
local count, unset = 1
local function get() return count end
count = 5
get()
function bump() count = count + 1 end
bump() print(count)
local count = 0
get(), count
local function factorial(n) return n < 2 and 1 or n * factorial(n - 1) end
factorial(5)
rawget(_G, "count") or unset
]]
      )
    end
  )

  it("honours <const> and <close>", function()
    local result = piped [[
local limit <const> = 3
local log <close> = setmetatable({}, { __close = function() print "closed" end })
limit = 4
do local inner <close> = setmetatable({}, { __close = function() print "inner" end }) end
limit
]]
    assert.are.equal("inner\n3\nclosed\n", result.stdout)
    contains("stdin:3: attempt to assign to const variable 'limit'", result.stderr)
  end)

  it("reports an error in a line or two, goes on, and ends with status 2", function()
    local result =
      piped('data:sort "nme"\nerror { code = 1 }\nnone\n"open\n7\nif x then', "times.csv")
    assert.are.same({ 2, "7\n" }, { result.status, result.stdout })
    assert.matches(
      "^moonstat: stdin:1: unknown column 'nme'; did you mean 'name'%?\n  [^\n]*\n"
        .. "moonstat: stdin:2: { code = 1 }\n"
        .. "moonstat: stdin:3: variable 'none' is not declared\n"
        .. "moonstat: stdin:4: unfinished string[^\n]*\n"
        .. "moonstat: stdin:6: 'end' expected[^\n]*\n$",
      result.stderr
    )
  end)

  it("concatenates files, follows the common flags, and has their measurements", function()
    local folder = support.folder()
    support.write(folder .. "/a.csv", "benchmark,value\nx,1\nx,5\n")
    support.write(folder .. "/b.csv", "benchmark,value\nx,7\n")
    local lines = '#data, data[2].file\nmeasurements:column("value"):values()'
    local result = piped(lines, "a.csv b.csv --where 'value > 2'", folder)
    assert.matches("^2\tb.csv\n{ 5%.?0?, 7%.?0? }\n$", result.stdout)
  end)

  it(
    "loads a file that has no measurements",
    function()
      assert.are.equal("2\n", output_of("#data", support.file("a,b\nx,y\nz,w\n", "words.csv")))
    end
  )

  it("warns if the files change before the measurements are read", function()
    local lines = 'f = io.open("times.csv", "a") f:write "scan,5,4\\n" f:close()\n#measurements'
    contains("the files have changed", piped(lines, "times.csv").stderr)
  end)

  it("explains functions, methods, namespaces, frames and names", function()
    local reference = support.slurp "docs/api.md"
    local sort = reference:match "### `frame:sort%b()`\n\n(%S+ %S+ %S+)"
    contains(sort, output_of("help(data.sort)", "times.csv"))
    contains(sort, output_of 'help "sort"')
    contains("frame:join(", output_of("help(data.join)", "times.csv"))
    contains("file_params: string?", output_of "help(moonstat.read)")
    contains("moonstat.stats.describe(", output_of "help(moonstat.stats)")
    assert.matches("integer +Duration %(ns%).*group_by", output_of("help(data)", "times.csv"))
    contains(".save FILE.lua", output_of "help()")
    contains("did you mean 'group_by'?", piped('help "gruop_by"').stderr)
  end)

  it("saves the lines that worked as a script with the same output", function()
    local folder = folder_with_times()
    local lines = [[
local show <const> = "Duration (ns)"
data:sort(show) -- the quickest first
data:sort "missing"
#_
local function total(frame)
  return #frame + #measurements
end
(print)(total(data))
local early = 1 return early
{ early = 2 }
.save saved.lua
]]
    local session = piped(lines, "times.csv --where 'name == \"sort\"'", folder)
    assert.matches("%(2 rows, 3 columns%)\n2\n%d+\n1\n{ early = 2 }\n$", session.stdout)
    local replay = support.run(folder .. "/saved.lua")
    assert.are.same({ 0, session.stdout }, { replay.status, replay.stdout })
  end)

  it("takes a chain whose lines start with a colon, runs each once, and saves it", function()
    local folder = folder_with_times()
    local lines = [[
local function noisy() print "once" return data end
local slowest = noisy()
  :derive({
    us = col "Duration (ns)" / 1e3 })
  -- the slowest first

  :group_by("name")
  :summarize("us", { "max" })
  :sort "-max"
slowest[1].name, slowest[1].max
local _ = "not the last result"
("a"):rep(2)
  :upper()
::label::
.save saved.lua
]]
    local session = piped(lines, "times.csv", folder)
    assert.are.same({ status = 0, stdout = "once\nsort\t0.05\naa\nAA\n", stderr = "" }, session)
    assert.are.same(session, support.run(folder .. "/saved.lua"))
  end)

  it("leaves no value from half a chain", function()
    local folder = folder_with_times()
    local lines = [[
local kept = 7
local kept = data
  :head(2)
  :sort "absent"
  :write "partial.csv"
data = data
  :head(1)
  :sort "absent"
kept, #data
.save saved.lua
local count = #data
  :head(1)
]]
    local session = piped(lines, "times.csv", folder)
    assert.are.equal("7\t3\n", session.stdout)
    assert.matches(
      "stdin:4: unknown column.*stdin:5: nothing to.*stdin:12: nothing to",
      session.stderr
    )
    assert.is_nil(lfs.attributes(folder .. "/partial.csv"))
    assert.are.equal("7\t3\n", support.run(folder .. "/saved.lua").stdout)
  end)

  it("replaces only a script of its own, unless it is asked to", function()
    local folder = support.folder()
    local path = support.write(folder .. "/mine.lua", "-- a day's work")
    contains("mine.lua: the file exists", piped("1\n.save mine.lua", "", folder).stderr)
    assert.are.equal("-- a day's work", support.slurp(path))
    assert.are.equal(0, piped("1\n.save! mine.lua\n2\n.save mine.lua", "", folder).status)
    assert.are.equal("1\n2\n", support.run(path).stdout)
    local edit = 'io.open("new.lua", "a"):write("-- edited"):close()'
    contains("stdin:3:", piped(".save new.lua\n" .. edit .. "\n.save new.lua", "", folder).stderr)
  end)

  it("saves no call of help", function()
    local folder = support.folder()
    piped('help()\nhelp "sort"\n.help join\nhelper = 1\nhelper\n.save saved.lua', "", folder)
    assert.are.equal("1\n", support.run(folder .. "/saved.lua").stdout)
  end)

  it("loads a file with its locals, and a saved session with its data", function()
    local folder = folder_with_times()
    support.write(folder .. "/top.lua", "#!/usr/bin/env moonstat\nlocal top = data\n:head(limit)\n")
    local lines = "local limit = 2\n.load top.lua\n#top\n.save saved.lua"
    assert.are.equal("2\n", piped(lines, "times.csv", folder).stdout)
    os.remove(folder .. "/top.lua")
    assert.are.equal("2\n5\n", piped(".load saved.lua\n#top + #data", "", folder).stdout)
  end)

  it("names the file and the line where a loaded file fails", function()
    local folder = folder_with_times()
    support.write(folder .. "/bad.lua", "local a = 1\nlocal b = a + {}\n")
    support.write(folder .. "/open.lua", "\n\nif x then")
    local result = piped(".load bad.lua\n.load open.lua\n.load absent.lua", "", folder)
    assert.matches("bad.lua:2: attempt.*open.lua:3: 'end'.*absent.lua: No such", result.stderr)
  end)

  it("lists for a chart only the options that it takes", function()
    local help = output_of "help(moonstat.chart.lines)"
    assert.matches("row_order:.* title:.* log_x:", help)
    for _, key in ipairs { "bins", "stacked", "depth", "peak" } do
      assert.not_matches(" " .. key .. ":", help)
    end
  end)

  it("does not save over data", function()
    local folder = folder_with_times()
    assert.are.equal(2, piped(".save times.csv", "times.csv", folder).status)
    assert.are.equal(TIMES, support.slurp(folder .. "/times.csv"))
  end)
end)

describe("the REPL on a terminal", function()
  local function started(line, folder)
    local terminal = Terminal.open(line or "moonstat repl times.csv", folder or folder_with_times())
    terminal:expect "\n> "
    return terminal
  end

  local function leave(terminal)
    terminal:type "\4"
    terminal:expect "[status 0]"
  end

  it("starts as plain moonstat, continues lines, and ends well after an error", function()
    local terminal <close> = started "moonstat"
    terminal:type "for i = 1, 2 do\r"
    terminal:expect ">> "
    assert.are.equal("1\n2", terminal:ask "print(i) end")
    assert.are.equal("moonstat: no", terminal:ask "error 'no'")
    leave(terminal)
  end)

  it("edits UTF-8 by the character, whatever the locale", function()
    local terminal <close> = started()
    assert.are.equal("µ日\t1.5", terminal:ask '"µ日本\127", 3 / 2')
  end)

  it("fits frames to the width", function()
    local terminal <close> = started()
    local shown = terminal:ask 'moonstat.frame { { name = ("x"):rep(200), n = 1 } }'
    assert.are.equal(80, utf8.len(shown:match "\n([^\n]*…[^\n]*)"))
  end)

  it("completes globals, locals, fields, methods, columns and paths", function()
    local terminal <close> = started()
    assert.are.equal(require("moonstat").version, terminal:ask "moons\t.vers\t")
    terminal:ask "local quickest = data:head(2)"
    assert.are.equal("2", terminal:ask '#quick\t:grou\t "na\t"')
    assert.are.equal("50", terminal:ask 'data:sor\t("-Dur\t")[1]["Dur\t"]')
    assert.are.equal("1", terminal:ask '#data:where "name == name and grö\t > 2"')
    assert.are.equal("2", terminal:ask '#data:group_by("name"):summ\t("größe")')
    assert.are.equal("scan", terminal:ask "data[2].na\t")
    assert.are.equal("3", terminal:ask '#moonstat.read "./ti\t"')
    terminal:type "moonstat.chart.h\t"
    assert.matches("heatmap +histogram", terminal:expect "> moonstat.chart.h")
  end)

  it("completes the keys of options, their choices and statistics", function()
    local terminal <close> = started()
    assert.are.equal("1", terminal:ask '#moonstat.read("times.csv", { wher\t"größe > 2" })')
    assert.are.equal(
      "2",
      terminal:ask 'data:summarize("größe", { "n", "medi\t" })[1].median // 1 | 0'
    )
    assert.are.equal("6", terminal:ask 'data:summarize { { "größe", "su\t" } }[1].sum // 1 | 0')
    contains('{"name":"sort"', terminal:ask 'data:format(nil, { t\t"json\tl" })')
    contains("| name |", terminal:ask 'data:format "mark\t"')
    terminal:type 'moonstat.chart.lines(data, {\r x = "größe", b\t'
    terminal:expect "y = " -- neither `bins` nor `bandwidth` is in the way
    terminal:type "\3"
    terminal:expect "\n> "
    terminal:type "moonstat.chart.histogram(data, { b\t"
    assert.matches("bins +by", terminal:expect "by")
  end)

  it("quotes a column on completion where its name is no identifier", function()
    local terminal <close> = started()
    assert.are.equal("10", terminal:ask "data[2].Dur\t")
    assert.are.equal("3", terminal:ask "data[3].gr\t")
    assert.are.equal("2", terminal:ask '#data:where "Dur\t > 20"')
    assert.are.equal("1", terminal:ask "#data:where 'col \"Dur\t > 40'")
    assert.are.equal("60", terminal:ask 'data:derive { twice = "2 * Dur\t" }[1].twice')
    assert.are.equal("1", terminal:ask "#data:where(function(row) return row.Dur\t > 40 end)")
    terminal:ask [[odd = moonstat.frame { { ["größe 'a'"] = 1, ['größe "b"'] = 2, ["end"] = 3 } }]]
    assert.are.equal("1", terminal:ask "#odd:where 'grö\t\\'\t == 1 and en\t == 3'")
  end)

  it("takes a pasted chain, and completes its next line", function()
    local terminal <close> = started()
    terminal:type 'local top = data\r  :sort "größe"\r  :group_by "name"\r'
    terminal:expect ':group_by "name"\n> '
    terminal:ask '  :summ\t "größe"'
    assert.are.equal("2", terminal:ask "#top")
  end)

  it("completes without running the user's code", function()
    local terminal <close> = started()
    terminal:ask "calls = 0 function count() calls = calls + 1 end"
    terminal:ask "t = setmetatable({}, { __index = count, __pairs = count })"
    terminal:ask "-- t.\ta.\t count().\t"
    assert.are.equal("0", terminal:ask "calls")
  end)

  it("keeps a private history, which the arrows and Ctrl-R search", function()
    local folder = folder_with_times()
    local first <close> = started(nil, folder)
    first:ask "6 * 7 -- größe"
    first:ask "1 + 1"
    leave(first)
    local path = folder .. "/.local/state/moonstat/history"
    assert.are.equal("rw-------", lfs.attributes(path, "permissions"))
    local second <close> = started(nil, folder)
    assert.are.equal("2", second:ask "\27[A")
    second:type "\0186 *\r"
    second:expect "\n42\n"
  end)

  it("keeps the history under XDG_STATE_HOME", function()
    local state = support.folder()
    local terminal <close> = started("XDG_STATE_HOME=" .. state .. " moonstat")
    terminal:ask "1"
    assert.are.equal("1\n", support.slurp(state .. "/moonstat/history"))
  end)

  it("cancels an unfinished statement at Ctrl-C", function()
    local terminal <close> = started()
    terminal:type "if true then\rhalf"
    terminal:expect ">> half"
    terminal:type "\3"
    terminal:expect "\n> "
    assert.are.equal("3", terminal:ask "#data")
  end)

  local FOREVER = "function() while true do end end"
  for name, code in pairs {
    ["a loop"] = "while true do end",
    ["a loop under pcall"] = "while true do pcall(" .. FOREVER .. ") end",
    ["a coroutine"] = "coroutine.wrap(function() while true do pcall(" .. FOREVER .. ") end end)()",
    ["a formula"] = "data:where(" .. FOREVER .. ")",
    ["a filter"] = "moonstat.read('times.csv', { filter = " .. FOREVER .. " })",
    ["sorting and grouping"] = "while true do data:sort('name'):group_by('name'):summarize 'größe' end",
    ["a pipe with no writer"] = "moonstat.read 'pipe'",
    ["a silent pipe"] = "local held = io.open('pipe', 'r+') moonstat.read 'pipe'",
    ["an endless read"] = "io.popen 'exec yes 1,2 >pipe' moonstat.read('pipe', { columns = {} })",
    ["a read of the keyboard"] = "io.read()",
  } do
    local case_it = it
    if support.sanitizer == "thread" and code:find "while true do end" then
      case_it = support.without_sanitizer(it, pending, "signals wait for a call to the C library")
    end
    case_it("stops " .. name .. " at Ctrl-C, and keeps what was loaded", function()
      local folder = folder_with_times()
      support.shell("mkfifo pipe", folder)
      local terminal <close> = started(nil, folder)
      terminal:ask "local kept = 4"
      terminal:type("os.execute '(sleep 0.2; echo UNDER WAY | tr A-Z a-z) &' " .. code .. "\r")
      terminal:expect "under way"
      terminal:type "\3"
      terminal:expect "\nmoonstat: interrupted\n> "
      assert.are.equal("7", terminal:ask "kept + #moonstat.read 'times.csv':sort 'name'")
      assert.are.equal("3", terminal:ask "#data")
      leave(terminal)
    end)
  end
end)
