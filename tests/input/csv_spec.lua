local cjson = require "cjson"
local moonstat = require "moonstat"
local reading = require "reading"
local support = require "support"

local corpus_it = support.with_corpus(it, pending)
local pick, read, rows, values = reading.pick, support.read_text, support.rows, support.values

describe("the CSV readers", function()
  local NAMES = { "a", "b", "c" }
  local HEADER = "a,b,c\n"

  moonstat.register {
    name = "spec-vector",
    read = function(source)
      local fields = {}
      for index, name in ipairs(NAMES) do
        fields[index] = { name, type = "text" }
      end
      local dialect = { separator = ",", decimal = ".", header = true, skip = 0 }
      dialect.fields, dialect.line = fields, "line"
      return source:csv(dialect)
    end,
  }

  moonstat.register {
    name = "spec-libcsv",
    read = function(source)
      local records = {}
      for cells, line in source:rows() do
        local count, record = #cells, { line = line }
        while count > #NAMES and cells[count] == "" do
          count = count - 1
        end
        for index, name in ipairs(NAMES) do
          record[name] = cells[index] ~= "" and cells[index] or nil
        end
        if line > 1 and table.concat(cells) ~= "" then
          records[#records + 1] = count == #NAMES and record or source:warn(line, "wrong width")
        end
      end
      return moonstat.frame(records, { columns = { "a", "b", "c", "line" } })
    end,
  }

  local function regular_cell()
    local parts = {}
    for index = 1, math.random(0, 4) do
      parts[index] = pick { "x", "12", "é", ",", '"', "\n", "\r\n", " ", ("long"):rep(20) }
    end
    local cell = table.concat(parts)
    local is_quoted = cell:find '[,"\n ]' or math.random(4) == 1
    return is_quoted and '"' .. cell:gsub('"', '""') .. '"' or cell, cell ~= "" and cell or nil
  end

  local function regular_table(count)
    local lines, expected, line = { HEADER }, {}, 2
    for index = 1, count do
      local b, b_value = regular_cell()
      local c, c_value = regular_cell()
      lines[index + 1] = ("r%d,%s,%s%s"):format(index, b, c, pick { "\n", "\r\n" })
      expected[index] = { a = "r" .. index, b = b_value, c = c_value, line = line }
      line = line + select(2, lines[index + 1]:gsub("\n", ""))
    end
    return table.concat(lines), expected
  end

  local function irregular_table(count, rarity)
    local odd = { '5" disk', ' "padded" ', '"open', '"a"b', 'end"', " x ", "\t", ",", "\n", '""""' }
    local lines = { HEADER }
    for index = 1, count do
      local cells = {}
      for position = 1, 3 do
        cells[position] = math.random(rarity) == 1 and pick(odd) or regular_cell()
      end
      lines[index + 1] = table.concat(cells, ",") .. pick { "\n", "\r\n" }
    end
    return table.concat(lines) .. pick { "", "x,y,z", 'x,y,"z', 'x,"y' }
  end

  local function same_as_libcsv(content)
    local reference = read(content, { from = "spec-libcsv" })
    local expected, warned = rows(reference), reading.warned_lines(reference)
    return function(frame)
      reading.assert_rows(expected, frame)
      assert.are.same(warned, reading.warned_lines(frame))
    end
  end

  it("give the cells that a regular table was written from", function()
    math.randomseed(1)
    for _ = 1, 20 do
      local content, expected = regular_table(25)
      local path = support.file(content)
      reading.assert_rows(expected, support.read(path, { from = "spec-libcsv" }))
      for _, way in ipairs(reading.ways { 1, 2, 7, 63, 64, 65, 500 }) do
        local frame = reading.read(path, way, { from = "spec-vector" })
        reading.assert_rows(expected, frame)
        assert.are.equal(0, #frame.warnings)
      end
    end
  end)

  it("agree on the rows and warnings of irregular tables", function()
    math.randomseed(2)
    for _ = 1, 60 do
      local content = irregular_table(20, 6)
      local path, check = support.file(content), same_as_libcsv(content)
      for _, way in ipairs(reading.ways { 1, 3, 16, 64, 129 }) do
        check(reading.read(path, way, { from = "spec-vector" }))
      end
    end
  end)

  it("agree on small and large files, pipes, gzip and zstd", function()
    math.randomseed(3)
    for _, count in ipairs { 30, 2500 } do
      local content = irregular_table(count, 40)
      assert.are.equal(count > 30, #content > 64 << 10)
      reading.from_everywhere(content, { from = "spec-vector" }, same_as_libcsv(content))
    end
  end)

  it(
    "keep a row whose only cell is a quote",
    function()
      assert.are.same({ '"' }, values(read(HEADER .. '"""",,\n', { from = "spec-vector" }), "a"))
    end
  )

  corpus_it("pass csv-spectrum", function()
    for _, path in ipairs(support.corpus_files "csv-spectrum/csvs") do
      local answer = support.corpus("csv-spectrum/json/" .. path:match "([^/]+)%.csv$" .. ".json")
      local expected = cjson.decode(support.slurp(answer))
      for _, record in ipairs(expected) do
        for name, cell in pairs(record) do
          record[name] = cell ~= "" and cell or nil
        end
      end
      local frame = support.read(path, { text = support.read(path):names() })
      assert.are.same(expected, rows(frame), path)
    end
  end)
end)

describe("a CSV column", function()
  it("takes its type from all its cells", function()
    local content = "whole,real,word,truth,none\n"
      .. ("1,2,3,true,\n"):rep(8000)
      .. "NA,2.5,x,FALSE,\n"
    reading.from_everywhere(content, nil, function(frame)
      assert.are.same({ real = 2.5, word = "x", truth = false }, rows(frame:tail(1))[1])
      assert.are.same({ whole = 1, real = 2, word = "3", truth = true }, rows(frame:head(1))[1])
      assert.are.equal("integer", frame:column("whole").type)
      assert.are.equal("empty", frame:column("none").type)
    end)
  end)

  it("keeps every spelling when it turns to text late", function()
    local spellings = { "007", "1.10", "1e5", "NA", "+3", "-0", "12", "9007199254740993", "inf" }
    local cells = {}
    for index = 1, 13500 do
      cells[index] = spellings[index % #spellings + 1]
    end
    cells[#cells + 1] = "word"
    local joined = table.concat(cells, ",1\n")
    reading.from_everywhere("id,n\n" .. joined .. ",1\n", nil, function(frame)
      assert.is_true(joined == table.concat(values(frame, "id"), ",1\n"))
      assert.are.equal(#cells + 1, frame.notes[1].line)
    end)
  end)

  it("keeps 64-bit integers exact", function()
    local frame = read "n\n9223372036854775807\n-9223372036854775808\n9007199254740993\n"
    assert.are.same({ math.maxinteger, math.mininteger, (1 << 53) + 1 }, values(frame, "n"))
    assert.are.equal("integer", frame:column("n").type)
  end)

  it("keeps names apart that are one number", function()
    local frame = read "version,code,time\n1.1,007,1.10\n1.10,7,1.1\n"
    assert.are.same({ version = "1.10", code = "7", time = 1.1 }, rows(frame)[2])
  end)

  it("that rounds a long integer says so", function()
    for _, cells in ipairs { "18446744073709551557\n1", "-9007199254740993\n0.5" } do
      local notes = read("address\n" .. cells .. "\n").notes
      assert.matches(cells:match "%d+" .. " in column 'address'", notes[1].message, 1, true)
    end
    assert.are.same({}, read("a,b\n9007199254740993,1e20\n1,0.12345678901234567\n").notes)
  end)

  it("that must be numeric has its non-numeric cell reported", function()
    local frame = read("name,time\na,1\nb,oops\nc,3\n", { numbers = "time" })
    assert.are.same(
      { { name = "a", time = 1 }, { name = "b" }, { name = "c", time = 3 } },
      rows(frame)
    )
    assert.are.same({ 3 }, reading.warned_lines(frame))
    assert.matches("'oops' in column 'time'", frame.warnings[1].message, 1, true)
  end)
end)

describe("a table", function()
  local EXPECTED = { { name = "café", time = 1.5 }, { name = "b", time = 20.25 } }
  for form, content in pairs {
    ["CRLF"] = "name,time\r\ncafé,1.5\r\nb,20.25\r\n",
    ["CR"] = "name,time\rcafé,1.5\rb,20.25\r",
    ["CR and a last LF"] = "name,time\rcafé,1.5\rb,20.25\n",
    ["no final newline"] = "name,time\ncafé,1.5\nb,20.25",
    ["a byte-order mark"] = '\u{FEFF}"name",time\ncafé,1.5\nb,20.25\n',
    ["Windows-1252"] = "name,time\ncaf\xE9,1.5\nb,20.25\n",
    ["tabs"] = "name\ttime\ncafé\t1.5\nb\t20.25\n",
    ["a sep= line"] = "sep=:\nname:time\ncafé:1.5\nb:20.25\n",
    ["semicolons and decimal commas"] = "name;time\ncafé;1,5\nb;20,25\n",
    ["quoted decimal commas"] = 'name,time\ncafé,"1,5"\nb,"20,25"\n',
    ["a title"] = "Results\n\nname,time\ncafé,1.5\nb,20.25\n",
    ["a padded title"] = "Results,\n,\nname,time\ncafé,1.5\nb,20.25\n",
    ["a title with a comma"] = "Results, March\n\nname,time\ncafé,1.5\nb,20.25\n",
    ["comments"] = "# one\nname,time\n# two, which fits\ncafé,1.5\n#three\nb,20.25\n",
    ["the header in a comment"] = "# name,time\ncafé,1.5\nb,20.25\n",
    ["empty rows"] = '\nname,time\n\ncafé,1.5\n,\n"",""\nb,20.25\n\n',
    ["trailing separators"] = "name,time,\ncafé,1.5,\nb,20.25,\n",
    ["trailing separators in the rows alone"] = "name,time\ncafé,1.5,\nb,20.25,\n",
    ["spaces around cells"] = " name , time\n café , 1.5\n b , 20.25 \n",
    ["a repeated header"] = " name,time\ncafé,1.5\n name,time\r\nb,20.25\n",
    ["colour codes"] = "\27[1mname,time\27[0m\ncafé,\27[32m1.5\27[0m\nb,20.25\n",
  } do
    it("reads the same with " .. form, function()
      local frame = read(content)
      assert.are.same({ "name", "time" }, frame:names())
      assert.are.same(EXPECTED, rows(frame))
      assert.are.same({}, frame.warnings)
    end)
  end

  it("reads the same in UTF-16, with or without a mark", function()
    for _, encoding in ipairs { "UTF-16LE", "UTF-16BE" } do
      for _, mark in ipairs { "", "\u{FEFF}" } do
        local content = mark .. "name,time\r\ncafé,1.5\r\nb,20.25\r\n"
        local path = reading.piped_through("iconv -f UTF-8 -t " .. encoding, content)
        assert.are.same(EXPECTED, rows(support.read(path)))
      end
    end
  end)

  it(
    "gives duplicate and empty headers names of their own",
    function()
      assert.are.same({ "t", "t_3", "column3", "t_2" }, read("t,t,,t_2\n1,2,3,4\n"):names())
    end
  )

  it("keeps a header that starts with a hash", function()
    assert.are.same({ "# of threads", "time" }, read("# of threads,time\n1,2\n2,3\n"):names())
    assert.are.same({ { ["#id"] = "a", mode = "b" } }, rows(read "#id,mode\na,b\n"))
  end)

  it("without a header loses no row", function()
    assert.are.same({ 1, 2.5, 3 }, values(read "1\n2.5\n3\n", "column1"))
    assert.are.same({ 1, 2.5 }, values(read "a,1\nb,2.5\n", "column2"))
    assert.are.same({ 3, 4 }, values(read "a,NA,3\nb,2,4\n", "column3"))
  end)

  it(
    "may have counts for headers",
    function() assert.are.same({ "sort", "1", "2" }, read("sort,1,2\nheap,0.5,0.25\n"):names()) end
  )

  it("of one column has its header, missing cells and comments told apart", function()
    assert.are.same({ {}, { time = 1 }, { time = 2 } }, rows(read "time\nNA\n1\n# warm\n2\n"))
    assert.are.same({ 1.5, 2.25 }, values(read "time\n1,5\n2,25\n", "time"))
  end)

  it("has a mark pointed out that may only group digits", function()
    assert.matches("the comma in '4,096'", read("a;size\nx;4,096\ny;512\n").notes[1].message)
    assert.matches("the point in '4.096'", read("a;size\nx;4.096\ny;512\n").notes[1].message)
    assert.are.same({}, read("a;size\nx;4.096\ny;0.512\n").notes)
  end)

  it("keeps lists of numbers apart from decimal commas", function()
    local frame = read 'cpus,nodes,time\n"0,1","2,3",1.5\n'
    assert.are.same({ { cpus = "0,1", nodes = "2,3", time = 1.5 } }, rows(frame))
  end)

  it("is found though its rows are longer than the head", function()
    local names = {}
    for index = 1, 9000 do
      names[index] = "c" .. index
    end
    local frame = read(table.concat(names, ",") .. "\n" .. (("1234,"):rep(8999) .. "5\n"):rep(2))
    assert.are.same({ 5, 5 }, values(frame, "c9000"))
  end)
end)

describe("a damaged table", function()
  it("gives its whole rows, and the lines of the others", function()
    local frame = read 'name,time\na,1\nb\nc,3\n"d,4\ne,5\nf,6,7\ng,8\nh,9\ni,10\n'
    assert.are.same({ 1, 3, 5, 8, 9, 10 }, values(frame, "time"))
    assert.are.same({ 3, 5, 7 }, reading.warned_lines(frame))
  end)

  it("has a last number pointed out that may have lost digits", function()
    for _, content in ipairs { "a,1234\na,1187\na,12", "a,1.250\nb,1.375\nc,1.2", "a,1\nb,2\nc," } do
      for _, options in ipairs { {}, { filter = function(line) return line end } } do
        local frame = read("name,time\n" .. content, options)
        assert.are.same({ 4 }, reading.warned_lines(frame))
        assert.matches("may have lost digits", frame.warnings[1].message)
      end
    end
  end)

  it("is not one that merely ends in a small or short number", function()
    for _, content in ipairs {
      "a,104\nb,101\nc,98",
      "a,1234\nb,1187\nc,12",
      "x,120.5\nx,121.5\nx,9.5",
      "a,10.026\na,10.377\na,10.04",
    } do
      assert.are.same({}, read("name,time\n" .. content).warnings)
    end
  end)

  it("is refused under --strict", function()
    local result = support.run("read", support.file "a,b\n1,2\n3,4\n5\n6,7\n", "--strict")
    assert.are.equal(2, result.status)
    assert.matches("input:4: the row has 1 field, not 2", result.stderr, 1, true)
  end)
end)
