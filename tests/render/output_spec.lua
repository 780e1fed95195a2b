local cjson = require "cjson"
local core = require "moonstat.core"
local lfs = require "lfs"
local moonstat = require "moonstat"
local support = require "support"

-- stylua: ignore
local HOSTILE = {
  'say "hi"', "a,b", "tab\there", "two\nlines", "cr\r\nlf", "\27[2Jcleared", " padded ", "#1",
  "back\\slash", "'); DROP TABLE results; --", "a|b", "日本語", "cc -O2",
}

local function hostile_frame()
  local rows = {}
  for index, name in ipairs(HOSTILE) do
    rows[index] = { ['na"me,\n2'] = name, n = math.mininteger + index - 1, x = index / 7 }
  end
  rows[#rows + 1] = { n = math.maxinteger }
  return moonstat.frame(rows)
end

local function column_of(...)
  local rows = {}
  for index = 1, select("#", ...) do
    rows[index] = { v = (select(index, ...)) }
  end
  return moonstat.frame(rows)
end

local function written(frame, name, options)
  local path = support.folder() .. "/" .. name
  frame:write(path, options)
  return path
end

local function entries(folder) return support.shell("ls -A", folder).stdout end

describe("output for programs", function()
  for _, form in ipairs { "csv", "tsv", "json", "jsonl" } do
    it("reads back the same from " .. form, function()
      local frame = hostile_frame()
      local back = support.read(written(frame, "out." .. form))
      assert.are.same(frame:names(), back:names())
      assert.are.same(support.rows(frame), support.rows(back))
    end)

    it("does not depend on the threads in " .. form, function()
      finally(function() core.threads(0) end)
      local rows = {}
      for index = 1, 30000 do
        rows[index] = { n = index, x = index / 3, s = HOSTILE[index % 14] }
      end
      local frame = moonstat.frame(rows)
      core.threads(1)
      local alone = frame:format(form)
      core.threads(5)
      assert.is_true(alone == frame:format(form))
    end)
  end

  it("is JSON to another parser", function()
    local decoded = cjson.decode(hostile_frame():format "json")
    for index, name in ipairs(HOSTILE) do
      assert.are.equal(name, decoded[index]['na"me,\n2'])
    end
    assert.are.equal('{"v":1e999}\n{"v":null}\n', column_of(math.huge, nil):format "jsonl")
    assert.are.equal('{"v":"é"}\n', column_of("\xE9"):format "jsonl")
    assert.are.equal("[]\n", column_of():format "json")
  end)

  it("formats a double with the fewest digits that read back", function()
    assert.are.equal(
      "v\n0.1\n0.30000000000000004\n1e23\n5e-324\n100\n",
      column_of(0.1, 0.1 + 0.2, 1e23, 5e-324, 100.0):format "csv"
    )
    math.randomseed(6)
    for _ = 1, 5000 do
      local value = math.random() * 10.0 ^ math.random(-20, 20)
      local spelling = core.format_number(value)
      local digits = spelling:gsub("e.*", ""):gsub("%.", ""):match "^0*(.-)0*$"
      assert.are.equal(value, tonumber(spelling) + 0.0)
      assert.is_true(#digits == 1 or tonumber(("%." .. #digits - 1 .. "g"):format(value)) ~= value)
    end
  end)

  it(
    "writes no blank line, which would be no row",
    function() assert.are.equal('v\na\n""\n""\n', column_of("a", "", nil):format "csv") end
  )

  it("keeps a spreadsheet from running text, unless asked not to", function()
    local frame = column_of("=1+1", "@SUM(A1,B1)", "+1+1", "-2+3", "-cmd|x!A0", "--fast")
    assert.are.equal(
      "v\n'=1+1\n\"'@SUM(A1,B1)\"\n'+1+1\n'-2+3\n\"'-cmd|x!A0\"\n'--fast\n",
      frame:format "csv"
    )
    assert.are.equal("v\n=1+1\n", frame:head(1):format("csv", { raw_text = true }))
  end)

  it("lets no text become Markdown", function()
    local frame = moonstat.frame { { a_b = "*x* | <b>[l](u)\n _y_ `z`", n = 0.5 } }
    assert.are.equal(
      "| a_b | n |\n| --- | ---: |\n"
        .. [[| \*x\* \| &lt;b&gt;\[l\](u)\\n \_y\_ \`z\` | 0.5 |]]
        .. "\n",
      frame:format "markdown"
    )
  end)

  it(
    "lets no text become LaTeX",
    function()
      assert.are.equal(
        [[
\begin{tabular}{l}
\hline
v \\
\hline
\textbackslash{}input\{x\} \& 5\% \$\#\_\textasciitilde{} \\
{[}1{]} -{}-{}x \\
\hline
\end{tabular}
]],
        column_of("\\input{x} & 5% $#_~", "[1] --x"):format "latex"
      )
    end
  )

  it("is a database to sqlite3", function()
    local path = support.quote(written(hostile_frame(), "out.db"))
    local query = [[SELECT n || '' AS n, x, "na""me,]] .. '\n2" AS name FROM results'
    local result = support.shell("sqlite3 -json " .. path .. " " .. support.quote(query))
    local rows = cjson.decode(result.stdout)
    for index, name in ipairs(HOSTILE) do
      assert.are.equal(name, rows[index].name)
      assert.are.equal(tostring(math.mininteger + index - 1), rows[index].n)
      support.near(index / 7, rows[index].x, 1e-14)
    end
    assert.are.equal(cjson.null, rows[#HOSTILE + 1].x)
  end)
end)

describe("a table for people", function()
  it("is aligned, with scaled units", function()
    local frame = moonstat.frame(
      { { name = "日本", time = 1420, n = 3 }, { name = "memcpy", n = 1000 } },
      { columns = { "name", "time", "n" }, meta = { units = { time = "ns" } } }
    )
    local lines = { "name       time     n", "日本    1.42 µs     3", "memcpy        -  1000" }
    assert.are.equal(table.concat(lines, "\n"), tostring(frame))
  end)

  it(
    "escapes terminal control characters",
    function()
      assert.are.equal(
        "v\n\\x1b[2J\\n\\x9b\\u{202e}\n",
        column_of("\27[2J\n\u{9b}\u{202e}"):format "table"
      )
    end
  )

  it("says when it is empty", function()
    assert.are.equal("v\n(no rows)", tostring(column_of(1):head(0)))
    assert.are.equal("(no columns)", tostring(column_of()))
  end)

  local script = support.file(
    [[
local row = { a = "start" .. ("é"):rep(100) .. "end", b = 123456789012, c = 123456789012 }
require("moonstat").frame({ row }):write "-"
]],
    "wide.lua"
  )

  local function on_terminal(width, settings)
    local line = ("stty cols %d; %s moonstat %s"):format(width, settings, script)
    local result = support.shell("script -qc " .. support.quote(line) .. " /dev/null")
    return (result.stdout:gsub("\r", ""))
  end

  it("is fitted to a terminal, and truncates no number", function()
    for _, width in ipairs { 80, 50, 32 } do
      local shown = on_terminal(width, "NO_COLOR=1")
      for line in shown:gmatch "[^\n]+" do
        assert.is_true(utf8.len(line) <= width, line)
      end
      assert.matches("\nstart.*….*end  123456789012", shown)
      assert.are.equal(width == 32, shown:find "1 more column: c" ~= nil)
    end
  end)

  it("has colour and truncates only on a terminal", function()
    assert.matches("\27[1m", on_terminal(80, "TERM=xterm NO_COLOR="), 1, true)
    local piped = support.run(script).stdout
    assert.is_nil(piped:find "\27")
    assert.matches(("é"):rep(100), piped)
  end)
end)

describe("a written file", function()
  local frame = column_of(1)

  it("takes its format from the extension, or from the option", function()
    assert.are.equal('{"v":1}\n', support.slurp(written(frame, "out.NDJSON")))
    assert.are.equal("v\n1\n", support.slurp(written(frame, "out.json", { to = "csv" })))
    assert.are.equal("csv", require("moonstat.render.forms").for_path "/dev/shm/out.csv")
    support.raises("cannot infer the output format from the extension", written, frame, "out.xlsx")
    support.raises("did you mean 'json'?", frame.format, frame, "jsno")
  end)

  it("is left as it was when writing fails midway", function()
    local script = support.file(
      [[
local rows = {}
for index = 1, 20000 do rows[index] = { n = index } end
require("moonstat").frame(rows):write(arg[1])
]],
      "large.lua"
    )
    for _, name in ipairs { "out.csv", "out.md", "out.db" } do
      local path = support.file("old", name)
      local result =
        support.shell(("trap '' XFSZ; ulimit -f 16; moonstat %s %s"):format(script, path))
      assert.are.equal(2, result.status)
      assert.matches(name .. ": cannot write", result.stderr, 1, true)
      assert.are.equal("old", support.slurp(path))
      assert.are.equal(name .. "\n", entries(path:match "^(.*)/"))
    end
  end)

  it("fails with the reason", function()
    support.raises("/dev/full: cannot write: No space", frame.write, frame, "/dev/full")
    support.raises("cannot write: No such file", written, frame, "absent/out.csv")
    support.raises(
      "cannot write: Is a directory",
      frame.write,
      frame,
      support.folder(),
      { to = "csv" }
    )
    support.raises("must go to a regular file", frame.write, frame, "/dev/null", { to = "db" })
    -- Nobody can make a file here, not even root.
    support.raises("/proc/out.csv: cannot write", frame.write, frame, "/proc/out.csv")
  end)

  it("fails the program when standard output is full", function()
    local result =
      support.shell("moonstat " .. support.file("print(1)", "one.lua") .. " >/dev/full")
    assert.are.equal(2, result.status)
    assert.matches("standard output: cannot write", result.stderr)
  end)

  it("keeps its permissions", function()
    local path = support.file("old", "out.csv")
    support.shell("chmod 600 " .. path)
    frame:write(path)
    assert.are.equal("rw-------", lfs.attributes(path, "permissions"))
  end)

  it("goes through a symbolic link, even to a file that is not there yet", function()
    local folder = support.folder()
    support.shell("mkdir sub; ln -s sub/next link.csv; ln -s real sub/next", folder)
    for value = 1, 2 do
      column_of(value):write(folder .. "/link.csv")
      assert.are.equal("v\n" .. value .. "\n", support.slurp(folder .. "/sub/real"))
      assert.are.equal("link", lfs.symlinkattributes(folder .. "/link.csv", "mode"))
    end
    support.shell("ln -s loop.csv loop.csv", folder)
    support.raises("symbolic links", frame.write, frame, folder .. "/loop.csv")
  end)
end)
