-- Reading many files at once, parameters from their names, and SQLite.
local moonstat = require "moonstat"
local support = require "support"

local rows, values = support.rows, support.values

local function folder_with(files)
  local folder = support.folder()
  for name, content in pairs(files) do
    support.shell("mkdir -p " .. support.quote((folder .. "/" .. name):match "^(.*)/"))
    support.write(folder .. "/" .. name, content)
  end
  return folder
end

describe("a symbolic link", function()
  it("counts unless its target is in the same argument", function()
    local folder = folder_with {
      ["runs/run1.csv"] = "n\n1\n",
      ["runs/run2.csv"] = "n\n2\n",
      ["old.csv"] = "n\n3\n",
    }
    support.shell("ln -s run2.csv latest.csv; ln -s ../old.csv z.csv", folder .. "/runs")
    for _, argument in ipairs { "/runs", "/runs/*.csv" } do
      assert.are.same({ 1, 2, 3 }, values(support.read(folder .. argument), "n"))
    end
    local both = { folder .. "/runs/latest.csv", folder .. "/runs/run2.csv" }
    assert.are.same({ 2, 2 }, values(support.read(both), "n"))
  end)
end)

describe("read_many", function()
  local calls

  local function read(paths, reader_options, options)
    calls = {}
    moonstat.register {
      name = "many",
      read_many = function(sources)
        calls[#calls + 1] = #sources
        return sources:json(reader_options)
      end,
    }
    options = options or {}
    options.from = "many"
    return support.read(paths, options)
  end

  it("takes all the files in one call, and keeps their order on any number of threads", function()
    local files, expected = {}, {}
    for index = 1, 300 do
      files[index .. ".json"] = ('[{"i": %d}, {"j": "x", "i": -%d}]'):format(index, index)
      table.move({ index, -index }, 1, 2, #expected + 1, expected)
    end
    local folder = folder_with(files)
    for _, threads in ipairs { 1, 2, 7 } do
      local frame = read(folder, nil, { threads = threads })
      assert.are.same({ 300 }, calls)
      assert.are.same({ "file", "i", "j" }, frame:names())
      assert.are.same(expected, values(frame, "i"))
      assert.are.equal(folder .. "/300.json", frame[600].file)
    end
  end)

  it(
    "reports an unsound file as if it were read alone, and keeps its rows in their place",
    function()
      local folder = folder_with {
        ["1"] = '[{"i":1}]',
        ["2"] = '[{"i":2},\n{"i":',
        ["3"] = "",
        ["4"] = '[{"i":4}] ,"junk":',
        ["5"] = '[{"i":5}]',
      }
      local frame = read(folder)
      assert.are.same({ 1, 2, 4, 5 }, values(frame, "i"))
      assert.are.same(
        { folder .. "/2", 2, folder .. "/4" },
        { frame.warnings[1].file, frame.warnings[1].line, frame.warnings[2].file }
      )
      assert.are.equal(folder .. "/3", frame.notes[1].file)
      support.write(folder .. "/2", '[{"i" 2}]')
      support.raises(folder .. "/2:1: invalid JSON", read, folder)
    end
  )

  it("flattens whole documents, with their keys in the order of appearance", function()
    local folder = folder_with {
      a = '[{"x": 1, "y": [5, {"z": 6}]}, {"y": [], "x": 2}]',
      b = '[{"x": 3, "y": []}, {"y": [7], "x": 4}, 8]',
    }
    local frame = read(folder, { flatten = true }):drop "file"
    assert.are.same({ "0.x", "0.y.0", "0.y.1.z", "1.x", "1.y.0", "2" }, frame:names())
    assert.are.same({
      { ["0.x"] = 1, ["0.y.0"] = 5, ["0.y.1.z"] = 6, ["1.x"] = 2 },
      { ["0.x"] = 3, ["1.y.0"] = 7, ["1.x"] = 4, ["2"] = 8 },
    }, rows(frame))
  end)

  it("keeps one file apart under two arguments", function()
    local path = support.file '[{"i":1}]'
    local frame = read({ "a=" .. path, "b=" .. path }, nil, { argument = "side" })
    assert.are.same({ "a", "b" }, values(frame, "side"))
  end)

  it("labels, filters and measures as other plugins do", function()
    local folder =
      folder_with { ["t1.json"] = '[{"value":1},{"value":2}]', ["t2.json"] = '[{"value":3}]' }
    local options = {
      table = "measurements",
      argument = "side",
      file_params = "t{threads}.json",
      where = "value > 1",
    }
    local frame = read({ "a=" .. folder .. "/t1.json", "b=" .. folder .. "/t2.json" }, nil, options)
    assert.are.same(
      { { side = "a", threads = 1, value = 2 }, { side = "b", threads = 2, value = 3 } },
      rows(frame:select("side", "threads", "value"))
    )
    assert.are.same({ "threads" }, frame.meta.parameters)
    assert.are.equal(folder .. "/t2.json", frame[2].file)
  end)
end)

describe("parameters from paths", function()
  it("are numbers where all are, and name a series", function()
    local folder =
      folder_with { ["1.10/run_02_a.csv"] = "value\n1\n", ["1.9/run_16_b.csv"] = "value\n2\n" }
    local result = support.run(
      "summary",
      folder,
      "--file-params",
      "{version}/run_{n}_*.csv",
      "--stats",
      "mean",
      "--to",
      "jsonl"
    )
    assert.are.equal(
      '{"benchmark":"default","version":"1.9","param.n":16,"metric":"value","unit":null,"mean":2}\n'
        .. '{"benchmark":"default","version":"1.10","param.n":2,"metric":"value","unit":null,"mean":1}\n',
      result.stdout
    )
  end)

  it(
    "must be in every path",
    function()
      support.raises(
        "the end of the path does not match 't{n}.csv'",
        support.read_text,
        "value\n1\n",
        { file_params = "t{n}.csv" }
      )
    end
  )
end)

describe("moonstat.files", function()
  it("picks among a folder's files, but keeps those that are named", function()
    local folder = folder_with { ["a10.json"] = "", ["a9.json"] = "", ["b.txt"] = "" }
    assert.are.same(
      { folder .. "/a9.json", folder .. "/a10.json", folder .. "/b.txt" },
      moonstat.files({ folder, folder .. "/b.txt" }, "%.json$")
    )
  end)
end)

describe("a SQLite file", function()
  local frame = moonstat.frame {
    { ['a "b"'] = "x", n = math.mininteger, ok = true, t = 0.1 },
    { n = 2, ok = false },
  }

  it("reads back as it was written, compressed and from a pipe too", function()
    local path = support.folder() .. "/out.db"
    frame:write(path)
    assert.are.same(rows(frame), rows(support.read(path)))
    assert.are.same({ "x" }, values(support.read(path, { columns = { 'a "b"' } }), 'a "b"'))
    assert.are.equal(
      frame:format "csv",
      support.shell("gzip < " .. support.quote(path) .. " | moonstat read - --to csv").stdout
    )
  end)

  it("takes bound values and temporary tables, and cannot be changed", function()
    local path = support.folder() .. "/out.db"
    frame:write(path)
    local function query(sql, bound)
      moonstat.register { name = "query", read = function(source) return source:sql(sql, bound) end }
      return support.read(path, { from = "query" })
    end
    assert.are.same(
      { { n = 2, s = "'; --" } },
      rows(
        query(
          "CREATE TEMP TABLE t AS SELECT n FROM results; SELECT n, ? AS s FROM t WHERE n > ?;",
          { "'; --", 0 }
        )
      )
    )
    support.raises("readonly", query, "DELETE FROM results")
    support.raises(path .. ": SQLite: no such column: typo", query, 'SELECT "typo" FROM results')
  end)

  it("is refused when it ends within its last page, from a pipe too", function()
    local path = support.folder() .. "/out.db"
    moonstat.frame(support.list_of(1000, function(n) return { value = n + 0.5 } end)):write(path)
    local whole = support.slurp(path)
    for _, lost in ipairs { 1, 300, 4095 } do
      local cut = support.file(whole:sub(1, -lost - 1))
      local message = ("truncated: it has %d of %d bytes"):format(#whole - lost, #whole)
      support.raises(cut .. ": the database is " .. message, support.read, cut)
      local piped = support.shell(("cat %s | moonstat summary -"):format(cut))
      assert.are.same({ 2, "" }, { piped.status, piped.stdout })
      assert.matches(message, piped.stderr, 1, true)
    end
    support.raises("malformed", support.read_text, whole:sub(1, -4097))
  end)

  it("is whole when its last pages are in the write-ahead log", function()
    local folder = support.folder()
    local sql = "PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 7 AS v"
    support.shell(
      ("sqlite3 a.db '%s' '.shell cp a.db b.db; cp a.db-wal b.db-wal'"):format(sql),
      folder
    )
    assert.are.equal(4096, #support.slurp(folder .. "/b.db"))
    assert.are.same({ { v = 7 } }, rows(support.read(folder .. "/b.db")))
  end)

  it(
    "is refused when it is damaged",
    function() support.raises("SQLite: ", support.read_text, "SQLite format 3\0" .. ("x"):rep(5000)) end
  )
end)

describe("moonstat new", function()
  it("writes a script and a plugin that work together", function()
    local folder = folder_with { ["run.log"] = "my-tool v1\nparse took 1 ms\nparse took 3 ms\n" }
    local result = support.shell(
      "moonstat new script noise && moonstat new plugin my-tool && moonstat noise.lua run.log --plugin my-tool.lua --to csv",
      folder
    )
    assert.matches(
      "\nbenchmark,metric,unit,n,median,cv\nparse,time,s,2,0.002,0.70710678",
      result.stdout,
      1,
      true
    )
    assert.matches(
      "noise.lua already exists and was not overwritten",
      support.shell("moonstat new script noise", folder).stderr,
      1,
      true
    )
  end)
end)
