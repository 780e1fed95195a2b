-- Other tools take our output as it is, with the right types.
local moonstat = require "moonstat"
local support = require "support"

local folder = support.folder()
local frame = moonstat.frame({
  { name = 'a, "b"\nµ', count = 9007199254740993, time = 0.1, whole = 2.0, ok = true },
  { name = "plain", count = -2, time = 1e-7, whole = 3.0, ok = false },
  { name = "gap", count = 0, whole = 4.0, ok = true },
}, { columns = { "name", "count", "time", "whole", "ok" } })
for _, ending in ipairs { "csv", "jsonl", "db" } do
  frame:write(folder .. "/out." .. ending)
end

local function output_of(line)
  local result = support.shell(line, folder)
  assert.are.equal(0, result.status, result.stderr)
  return result.stdout
end

describe("pandas", function()
  for form, reading in pairs {
    csv = "pandas.read_csv('out.csv')",
    jsonl = "pandas.read_json('out.jsonl', lines=True)",
    db = "pandas.read_sql('SELECT * FROM results', sqlite3.connect('out.db'))",
  } do
    it("reads " .. form, function()
      local script = ([[
import pandas, sqlite3
table = %s
print(table["count"].dtype, table["time"].dtype, table["count"][0], table["time"].isna().sum())
print(ascii(table["name"][0]), table["time"][1], table["whole"].sum() == 9, table["ok"].sum())]]):format(
        reading
      )
      local expected = "int64 float64 9007199254740993 1\n'a, \"b\"\\n\\xb5' 1e-07 True 2\n"
      assert.are.equal(expected, output_of("/usr/bin/python3 -c " .. support.quote(script)))
    end)
  end
end)

describe("sqlite3", function()
  local QUERY =
    "SELECT typeof(count), count, typeof(time), time, typeof(whole), ok, hex(name) FROM results LIMIT 1"

  it("reads db", function()
    local expected = "integer|9007199254740993|real|0.1|real|1|612C202262220AC2B5\n"
    assert.are.equal(expected, output_of("sqlite3 out.db " .. support.quote(QUERY)))
    assert.are.equal(
      "1\n",
      output_of "sqlite3 out.db 'SELECT count(*) FROM results WHERE time IS NULL'"
    )
  end)

  it("imports csv and jsonl", function()
    local query = "SELECT count(*), sum(count + 0), max(length(name)) FROM results"
    assert.are.equal(
      "3|9007199254740991|8\n",
      output_of("sqlite3 :memory: '.import --csv out.csv results' " .. support.quote(query))
    )
    query =
      "SELECT json_type(line, '$.count'), json_type(line, '$.time'), json_type(line, '$.ok') FROM lines"
    local expected = "integer|real|true\ninteger|real|false\ninteger|null|true\n"
    assert.are.equal(
      expected,
      output_of(
        [[sqlite3 :memory: 'CREATE TABLE lines (line)' '.mode ascii' '.separator "\037" "\n"' '.import out.jsonl lines' '.mode list' ]]
          .. support.quote(query)
      )
    )
  end)
end)

-- Debian has no DuckDB; .ci/tools gets it from conda-forge.
describe("DuckDB", function()
  local has_duckdb = support.shell("command -v duckdb").status == 0
  for _, form in ipairs { "csv", "jsonl" } do
    local name = "reads " .. form
    local query = ("SELECT typeof(name), typeof(count), typeof(time), typeof(ok), count, time, length(name) FROM 'out.%s' LIMIT 1"):format(
      form
    )
    if has_duckdb then
      it(name, function()
        local output =
          output_of("duckdb -init /dev/null -noheader -csv -c " .. support.quote(query))
        local integer = form == "csv" and "BIGINT" or "HUGEINT" -- its JSON type for both signs
        assert.are.equal(
          ("VARCHAR,%s,DOUBLE,BOOLEAN,9007199254740993,0.1,8\n"):format(integer),
          output
        )
      end)
    else
      pending(name .. " (needs duckdb)")
    end
  end
end)
