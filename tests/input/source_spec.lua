local moonstat = require "moonstat"
local reading = require "reading"
local support = require "support"

local read, values = support.read_text, support.values

-- Each of these gives a column `n` from lines like `1234,x`.
moonstat.register {
  name = "spec-lines",
  read = function(source)
    local rows = {}
    for line, number in source:lines() do
      rows[#rows + 1] = { n = tonumber(line:match "^%d+"), line = number }
    end
    return moonstat.frame(rows)
  end,
}
moonstat.register {
  name = "spec-rows",
  read = function(source)
    local rows = {}
    for cells, number in source:rows() do
      rows[#rows + 1] = { n = tonumber(cells[1]), line = number }
    end
    return moonstat.frame(rows)
  end,
}
moonstat.register {
  name = "spec-table",
  read = function(source)
    return source:csv { header = false, fields = { { "n", from = 1 } }, line = "line" }
  end,
}
local FORMATS = { "spec-lines", "spec-rows", "spec-table" }

local function numbered(count, form)
  local lines = {}
  for index = 1, count do
    lines[index] = (form or "%d,x\n"):format(index)
  end
  return table.concat(lines)
end

local function unchanged(line) return line end

describe("compressed input", function()
  local function assert_whole_until_warning(frame)
    assert.is_true(#frame > 0)
    assert.are.same({ #frame + 1 }, reading.warned_lines(frame))
    assert.matches("data is truncated", frame.warnings[1].message)
    assert.are.equal(numbered(#frame, "%d,"), table.concat(values(frame, "n"), ",") .. ",")
  end

  local function cut(command, content, share)
    local packed = support.slurp(reading.piped_through(command, content))
    return support.file(packed:sub(1, math.floor(#packed * share)))
  end

  it("that is cut gives its whole lines, and one warning at the next", function()
    local content = numbered(20000)
    local paths =
      { cut("gzip", content, 0.1), cut("gzip", content, 0.9), cut("zstd", content, 0.99) }
    for _, path in ipairs(paths) do
      for _, format in ipairs(FORMATS) do
        assert_whole_until_warning(support.read(path, { from = format }))
        assert_whole_until_warning(support.read(path, { from = format, filter = unchanged }))
      end
      assert_whole_until_warning(reading.read(path, { block_size = 999 }, { from = "spec-table" }))
    end
  end)

  it("that is cut gives its whole JSON records", function()
    assert_whole_until_warning(support.read(cut("gzip", numbered(9000, '{"n":%d}\n'), 0.8)))
    assert_whole_until_warning(support.read(cut("gzip", "[" .. numbered(9000, '{"n":%d},\n'), 0.8)))
  end)

  it("that is cut in the header says so", function()
    local frame = support.read(cut("gzip", "name,time,size\na,1,2\n", 0.5))
    assert.are.same({ 1 }, reading.warned_lines(frame))
  end)

  it("may have several members", function()
    for _, command in ipairs { "gzip", "zstd" } do
      local first = support.slurp(reading.piped_through(command, "n\n1\n2"))
      local second = support.slurp(reading.piped_through(command, "0\n3\n"))
      assert.are.same({ 1, 20, 3 }, values(read(first .. second), "n"))
    end
  end)
end)

describe("lines", function()
  it("are the same whatever ends them", function()
    for _, ending in ipairs { "\n", "\r\n", "\r" } do
      local content = numbered(12000, "%d,x" .. ending):sub(1, -1 - #ending)
      for _, format in ipairs(FORMATS) do
        local frame = read(content, { from = format })
        assert.are.equal(12000, #frame)
        assert.are.same({ n = 12000, line = 12000 }, support.rows(frame:tail(1))[1])
      end
    end
  end)

  it("past the thousandth warning are counted", function()
    local frame = read("a,b\n" .. ("1,2\n"):rep(200) .. ("3\n"):rep(1500))
    assert.are.equal(500, frame.warnings[1001].count)
  end)
end)

describe("a filter that gives over 16 MiB", function()
  local COUNT = 18000
  local path = support.file("noise\n" .. ("\27[1m" .. ("x"):rep(999) .. "\n"):rep(COUNT))
  moonstat.register {
    name = "two-passes",
    read = function(source)
      local count = 0
      for _ in source:lines() do
        count = count + 1
      end
      return source:match({ pattern = "^(x)", line = "line" }):derive { count = count }
    end,
  }

  it("runs again for a second pass", function()
    local function filter(line) return line ~= "noise" and "\27[0m" .. line or nil end
    local frame = support.read(path, { from = "two-passes", filter = filter })
    assert.are.same({ COUNT, COUNT }, { #frame, frame[1].count })
    assert.are.same({ 2, COUNT + 1 }, { frame[1].line, frame[COUNT].line })
  end)

  it("is refused if it then gives other lines", function()
    local calls = 0
    local function filter(line)
      calls = calls + 1
      return calls > 1 and line or nil
    end
    support.raises("gave other text", support.read, path, { from = "two-passes", filter = filter })
  end)
end)

describe("a filter", function()
  it("sees each line once, and keeps the file's line numbers", function()
    for _, format in ipairs(FORMATS) do
      local calls = 0
      local function filter(line, number)
        calls = calls + 1
        if number % 3 == 1 then return line:sub(#"log: " + 1) end
        if number % 100 == 0 then return ("%d,a\n%d,b"):format(number, number) end
      end
      local frame = read(numbered(30000, "log: %d,x\n"), { from = format, filter = filter })
      assert.are.equal(30000, calls)
      assert.are.equal(10000 + 2 * 200, #frame)
      assert.are.same(values(frame, "n"), values(frame, "line"))
    end
  end)

  it("comes before detection, and warnings name the file's lines", function()
    local content = "starting\n> a,b\n> 1,2\nbusy\n> 3\n> 4,5\n> 6,7\n"
    local frame = read(content, { filter = function(line) return line:match "^> (.*)" end })
    assert.are.same({ 1, 4, 6 }, values(frame, "a"))
    assert.are.same({ 5 }, reading.warned_lines(frame))
  end)

  it("has its error reported, early or late", function()
    local path = support.file(numbered(30000))
    for _, format in ipairs(FORMATS) do
      for _, place in ipairs { 2, 29000 } do
        local function filter(line, number) return number ~= place and line or error "no luck" end
        support.raises("no luck", support.read, path, { from = format, filter = filter })
      end
    end
    local options = { filter = function() return {} end }
    support.raises(":1: the filter gave a table", support.read, path, options)
  end)
end)

describe("a file of no known format", function()
  it("is refused if it is prose", function()
    for _, content in ipairs {
      "Dear reader, this is a letter.\nIt has commas, but no table.\nYours truly, the writer\n",
      "# Notes\n\nThe run was slow.\nNobody knows why, as yet.\nIt may be the cache.\n",
      "hello\n",
      "[section]\nkey = 1\nother = two\n",
    } do
      support.raises("unknown format", read, content)
    end
  end)

  it("is refused if it is binary", function()
    math.randomseed(1)
    for _ = 1, 200 do
      local bytes = {}
      for index = 1, math.random(100, 600) do
        bytes[index] = string.char(math.random(0, 255))
      end
      support.raises("unknown format", read, table.concat(bytes))
    end
    support.raises("the file is binary", read, "\127ELF\2\1\1\0\0\0,a\n,b\n")
  end)
end)

describe("memory", function()
  -- Peak kilobytes of a process that reads one narrow column from `count` wide lines.
  local function peak(header, line, count)
    local script = support.file(
      [[local frame = require("moonstat").read(arg[1], { columns = "n", threads = 2 })
      print(#frame, io.open("/proc/self/status"):read("a"):match "VmHWM:%s*(%d+)")]],
      "peak.lua"
    )
    local path = support.file(header .. line:rep(count))
    local rows, kilobytes = support.run(script, path).stdout:match "(%d+)%s+(%d+)"
    os.remove(path)
    assert.are.equal(count, tonumber(rows))
    return tonumber(kilobytes)
  end

  local plain_it = support.without_sanitizer(it, pending, "a sanitizer holds on to freed memory")

  plain_it("follows the columns that are kept, not the size of the file", function()
    local wide = ("x"):rep(2000)
    local forms = { ["n,s\n"] = "1," .. wide .. "\n", [""] = '{"n":1,"s":"' .. wide .. '"}\n' }
    for header, line in pairs(forms) do
      assert.is_true(peak(header, line, 24000) - peak(header, line, 4000) < 8000)
    end
  end)
end)

describe("gzip members with names", function()
  it("are read whole, wherever their headers fall", function()
    local folder = support.folder()
    local name = ("n"):rep(200)
    local line = "for i in $(seq 400); do seq $i > %s; gzip -c %s; done > all.gz; gzip -dc all.gz"
    local expected = support.shell(line:format(name, name), folder).stdout
    local lines = support.read(folder .. "/all.gz", { from = "csv" })
    assert.are.same({ 400 * 401 // 2, {} }, { #lines, lines.warnings })
    assert.are.equal(expected, table.concat(support.values(lines, lines:names()[1]), "\n") .. "\n")
  end)
end)
