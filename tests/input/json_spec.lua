local moonstat = require "moonstat"
local reading = require "reading"
local support = require "support"

local pick, read, rows, values = reading.pick, support.read_text, support.rows, support.values

describe("the JSON readers", function()
  -- stylua: ignore
  local PIECES = {
    { "x", "x" }, { "},{", "},{" }, { "} {", "} {" }, { [[\"]], '"' }, { [[\\]], "\\" },
    { [[\n]], "\n" }, { [[\u00e9]], "é" }, { [[\ud83d\ude00]], "😀" }, { "é", "é" },
    { ("long"):rep(16), ("long"):rep(16) },
  }

  local function random_string()
    local written, meant = "s", "s"
    for _ = 1, math.random(0, 3) do
      local piece = pick(PIECES)
      written, meant = written .. piece[1], meant .. piece[2]
    end
    return '"' .. written .. '"', meant
  end

  local function random_real()
    if math.random(8) == 1 then return table.unpack(pick { { "NaN" }, { "-Infinity", -1 / 0 } }) end
    local real = (math.random() - 0.3) * 10.0 ^ math.random(-8, 8)
    return ("%.17g"):format(real), real
  end

  -- Some of the members, in any order.
  local function object_of(members, space)
    local written = {}
    for _, member in ipairs(members) do
      local text = ('"%s":%s%s'):format(member[1], pick { "", " " }, member[2])
      table.insert(written, math.random(#written + 1), text)
    end
    return "{" .. space .. table.concat(written, "," .. space) .. space .. "}"
  end

  local function random_record(space)
    local row = { id = math.random(0) >> math.random(0, 63) }
    local function member(key, name, written, meant)
      if math.random(6) == 1 then return { key, "null" } end
      row[name] = meant
      return { key, written }
    end
    local inner = { member("time", "stats.time", random_real()) }
    inner[2] = { "deep", object_of({ member("note", "stats.deep.note", random_string()) }, space) }
    local members = { { "id", row.id }, { "stats", object_of(inner, space) } }
    local list, truth = '[{"id":1},{"id":2,"stats":[{},{}]}]', math.random(2) == 1
    if math.random(3) > 1 then table.insert(members, member("label", "label", random_string())) end
    if math.random(3) > 1 then table.insert(members, member("ok", "ok", truth, truth)) end
    if math.random(3) > 1 then table.insert(members, member("runs", "runs", list, list)) end
    return object_of(members, space), row
  end

  -- stylua: ignore
  local LAYOUTS = {
    { name = "an array", space = "", "[", ",", "]" },
    { name = "a pretty array", space = "\r\n    ", "[\n  ", ",\n  ", "\n]\n" },
    { name = "an array at a path", space = "\n", '{"n":[1],"a":{"b":[', ", ", '],"z":"]"}}\n' },
    { name = "a sequence", space = "\n  ", '{\n"id":0}\n', "\n", "\n", first = { id = 0 } },
    { name = "lines", space = " ", "", "\n", "\n" },
  }

  local function random_document(layout, count)
    local written, expected = {}, { layout.first }
    for index = 1, count do
      written[index], expected[#expected + 1] = random_record(layout.space)
    end
    return layout[1] .. table.concat(written, layout[2]) .. layout[3], expected
  end

  for seed, layout in ipairs(LAYOUTS) do
    it("give the values that were written as " .. layout.name, function()
      math.randomseed(seed)
      for _ = 1, 8 do
        local content, expected = random_document(layout, 15)
        local path = support.file(content)
        local names = support.read(path):names()
        for _, way in ipairs(reading.ways { 1, 2, 5, 31, 64, 200, 700 }) do
          local frame = reading.read(path, way)
          reading.assert_rows(expected, frame)
          assert.are.same({ names, {} }, { frame:names(), frame.warnings })
        end
      end
    end)

    it("read " .. layout.name .. " alike from large files, pipes, gzip and zstd", function()
      math.randomseed(seed)
      local content, expected = random_document(layout, 700)
      assert.is_true(#content > 64 << 10)
      reading.from_everywhere(content, nil, function(frame)
        reading.assert_rows(expected, frame)
        assert.are.same({}, frame.warnings)
      end)
    end)
  end

  it("decode the wanted columns alone", function()
    math.randomseed(9)
    local content, expected = random_document(LAYOUTS[2], 50)
    for index, row in ipairs(expected) do
      expected[index] = { ["stats.time"] = row["stats.time"] }
    end
    reading.assert_rows(expected, read(content, { columns = "stats.time" }))
  end)

  it("give the whole records and a warning wherever an array is cut", function()
    local records = { '{"n": 10, "s": "a\\u00e9"}', '{"n": -2.5e1, "s": null}', '{"n": 30}' }
    local content = '{"runs": [\n' .. table.concat(records, ",\n") .. '\n], "end": true}'
    for length = #'{"runs": [\n{', #content - 1 do
      local cut = content:sub(1, length)
      local line = select(2, cut:gsub("\n$", ""):gsub("\n", "")) + 1
      local whole = table.move({ 10, -25, 30 }, 1, select(2, cut:gsub("}", "")), 1, {})
      for _, way in ipairs { {}, { block_size = 3 } } do
        local frame = reading.read(support.file(cut), way, { from = "json" })
        assert.are.same(whole, #frame > 0 and values(frame, "n") or {}, cut)
        assert.are.equal(1, #frame.warnings, cut)
        assert.is_near(line, frame.warnings[1].line, cut:find "\n$" and 1 or 0, cut)
      end
    end
  end)

  it("tell of a cut though the plugin passes over what is rejected", function()
    moonstat.register {
      name = "spec-lenient",
      read = function(source)
        local fields = { { "n", required = true } }
        return (source:json { fields = fields, mend = function() return false end })
      end,
    }
    local frame = read('[{"n":1},\n{"m":2},\n{"n":3},', { from = "spec-lenient" })
    assert.are.same({ 1, 3 }, values(frame, "n"))
    assert.are.same({ 3 }, reading.warned_lines(frame))
  end)

  it("skip damaged lines, with their numbers", function()
    local damage = { '{"n": 1', "a log line", '{"n": 1} x', '{"n": "\\q"}', '{"n": 1, "n": 2}' }
    local lines, expected, warned = {}, {}, {}
    for number = 1, 7000 do
      local bad = number % 50 == 0 and damage[number // 50 % #damage + 1]
      lines[number] = bad or ('{"n": %d}'):format(number)
      table.insert(bad and warned or expected, bad and number or { n = number })
    end
    reading.from_everywhere(table.concat(lines, "\n"), nil, function(frame)
      reading.assert_rows(expected, frame)
      assert.are.same(warned, reading.warned_lines(frame))
    end)
  end)

  it("name the line of bad syntax in a document", function()
    local path = support.file("[\n" .. ('{"n": 1},\n'):rep(40) .. '{"n": oops},\n{"n": 2}]')
    for _, way in ipairs(reading.ways { 1, 17, 100 }) do
      support.raises(":42: invalid JSON: expected a value at 'oops},'", reading.read, path, way)
    end
  end)

  it("refuse nesting past the limit", function()
    support.raises("limit of 256", read, '[{"a":' .. ("["):rep(300) .. ("]"):rep(300) .. "}]")
    support.raises("limit of 256", read, ('{"a":'):rep(300) .. "1" .. ("}"):rep(300))
  end)

  it("keep spellings when a column turns to text, and strings as text", function()
    local frame = read '[{"a":1.10,"b":"7"},{"a":1e5,"b":"8"},{"a":"x","b":"9"}]'
    assert.are.same({ "1.10", "1e5", "x" }, values(frame, "a"))
    assert.are.same({ "7", "8", "9" }, values(frame, "b"))
  end)
end)

describe("a JSON document", function()
  local DOCUMENT =
    '{"hosts":[{"h":1}],"main":[{"m":1}],"data":{"runs":[{"t":1},{"t":2}]},"n":[4,5]}'

  it(
    "has its longest array of objects as the main table",
    function() assert.are.same({ { t = 1 }, { t = 2 } }, rows(read(DOCUMENT))) end
  )

  it("has its other arrays as tables", function()
    assert.are.same({ { h = 1 } }, rows(read(DOCUMENT, { table = "hosts" })))
    assert.are.same({ { m = 1 } }, rows(read(DOCUMENT, { table = ".main" })))
    assert.are.same({ 4, 5 }, values(read(DOCUMENT, { table = "n" }), "value"))
  end)

  it("without records is one row, in the order of its keys", function()
    local frame = read '{"z": 1, "a": {"b": true}, "list": [1, 2]}'
    assert.are.same({ "z", "a.b", "list" }, frame:names())
    assert.are.same({ { z = 1, ["a.b"] = true, list = "[1, 2]" } }, rows(frame))
  end)

  it("is found below a program's output", function()
    for _, json in ipairs { '{"runs": [{"n": 1}]}\n', '[\n  {\n    "n": 1\n  }\n]\n' } do
      local frame = read("warming up\n" .. json)
      assert.are.same({ { n = 1 } }, rows(frame))
      assert.are.equal(2, frame.notes[1].line)
    end
  end)

  it("has what follows it reported", function()
    local frame = read '[{"n": 1}]\n\ndone\n'
    assert.are.same({ 1 }, values(frame, "n"))
    assert.are.same({ 3, 0 }, { frame.notes[1].line, #frame.warnings })
    assert.are.same({ 3 }, reading.warned_lines(read '[{"n": 1}]\n\n"n": 2}]\n'))
  end)
end)

describe("JSON Lines with more keys than there may be columns", function()
  it("are refused by the stated limit", function()
    local members = support.list_of(65537, function(key) return ('"k%d":1'):format(key) end)
    local path = support.file("{" .. table.concat(members, ",") .. "}\n", "wide.jsonl")
    support.raises("more columns than the limit of 65,536", support.read, path)
  end)
end)

describe("JSON Lines with a new key in each record", function()
  local path = support.file(
    table.concat(support.list_of(20000, function(row) return ('{"a":1,"k%d":1}\n'):format(row) end))
  )

  it("are refused by the stated limit, unless the columns are named", function()
    support.raises("may not be 99% empty", support.read, path)
    assert.are.equal(1, #support.read(path, { columns = { "a", "k7" } }):where "k7")
  end)
end)

describe("a record of an array that `mend` corrects", function()
  it("keeps its place", function()
    local fields = { { "ms", type = "number" } }
    local function mend(record) return (record:gsub('"slow"', "99")) end
    require("moonstat").register {
      name = "mended-array",
      read = function(source) return (source:json { path = "runs", fields = fields, mend = mend }) end,
    }
    local frame =
      support.read_text('{"runs":[{"ms":1},{"ms":"slow"},{"ms":3}]}', { from = "mended-array" })
    assert.are.same({ 1, 99, 3 }, support.values(frame, "ms"))
  end)
end)
