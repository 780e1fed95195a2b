local moonstat = require "moonstat"
local support = require "support"

-- The plugin and the script of the design, as they are written there.
local MYTOOL = [[
local moonstat = require "moonstat"

return {
  name = "mytool",
  description = "Timing lines printed by mytool",
  detect = function(head, path) return head:find "^mytool v%d" ~= nil end,
  read = function(source)
    local rows = {}
    for line, number in source:lines() do
      local name, ms = line:match "^(%S+) took ([%d.]+) ms$"
      if name then
        rows[#rows + 1] = { benchmark = name, metric = "time", value = tonumber(ms), unit = "ms" }
      elseif number > 1 then
        source:warn(number, "not a timing line")
      end
    end
    return moonstat.frame(rows)
  end,
}
]]

local SLOWEST = [[
local moonstat = require "moonstat"
local col = moonstat.col

local ranges = moonstat.read(arg[1], { columns = { "Name", "Lvl", "Duration (ns)" } })
local slowest = ranges
  :where "Lvl == 0"
  :derive { ms = col "Duration (ns)" / 1e6 }
  :group_by "Name"
  :summarize("ms", { "n", "mean", "p99" })
  :sort "-mean"
  :head(10)
print(slowest)
for row in slowest:rows() do print(row.Name, row.mean) end
slowest:write "slowest.csv"
]]

local LOG = "mytool v2\nparse took 125 ms\nparse took 375.0 ms\nemit took 47.81 ms\n"

local function project(files)
  local folder = support.folder()
  for name, content in pairs(files) do
    support.write(folder .. "/" .. name, content)
  end
  return function(line) return support.shell(line, folder) end, folder
end

local function plugin_with(fields)
  return "local moonstat = require 'moonstat'\nreturn {" .. fields .. "}"
end

describe("a user's plugin", function()
  local MEANS = "benchmark,metric,unit,n,mean\nparse,time,s,2,0.25\nemit,time,s,1,0.04781\n"
  local SUMMARY = "moonstat summary run.log --stats n,mean --to csv"

  it("is detected, and has its units converted", function()
    local shell = project { ["mytool.lua"] = MYTOOL, ["run.log"] = LOG }
    assert.are.same(
      { status = 0, stdout = MEANS, stderr = "" },
      shell(SUMMARY .. " --plugin mytool.lua")
    )
  end)

  it("gets decompressed and decoded lines from a pipe", function()
    local shell =
      project { ["mytool.lua"] = MYTOOL, ["run.log"] = "\xEF\xBB\xBF" .. LOG:gsub("\n", "\r\n") }
    local result =
      shell "gzip < run.log | moonstat summary - --stats n,mean --to csv --plugin mytool.lua"
    assert.are.equal(MEANS, result.stdout)
  end)

  it("comes from a folder, $MOONSTAT_PLUGINS or the configuration folder", function()
    local shell = project { ["mytool.lua"] = MYTOOL, ["run.log"] = LOG }
    shell "mkdir -p mine home/.config/moonstat/plugins; cp mytool.lua mine; cp mytool.lua home/.config/moonstat/plugins"
    assert.are.equal(MEANS, shell(SUMMARY .. " --plugin mine").stdout)
    assert.are.equal(MEANS, shell("MOONSTAT_PLUGINS=mine " .. SUMMARY).stdout)
    assert.are.equal(MEANS, shell("HOME=$PWD/home " .. SUMMARY).stdout)
    assert.matches(
      "mytool,100,mine/mytool.lua,Timing",
      shell("moonstat formats --plugin mine --to csv").stdout
    )
  end)

  it("never runs merely because it lies in the current folder", function()
    local trap = "io.open('ran', 'w'):close()"
    local shell = project {
      ["mytool.lua"] = trap,
      ["lpeg.lua"] = trap,
      ["argparse.lua"] = trap,
      ["t.csv"] = "a,b\n1,2\n",
    }
    assert.are.equal(0, shell("moonstat read t.csv --where 'a == 1'").status)
    assert.are.equal(1, shell("test -e ran").status)
  end)

  it("has its warnings shown with their lines, or made errors by --strict", function()
    local shell = project { ["mytool.lua"] = MYTOOL, ["run.log"] = LOG .. "oops\n" }
    local lenient = shell(SUMMARY .. " --plugin mytool.lua")
    assert.are.same(
      { status = 0, stdout = MEANS, stderr = "moonstat: run.log:5: warning: not a timing line\n" },
      lenient
    )
    local strict = shell(SUMMARY .. " --plugin mytool.lua --strict")
    assert.are.same(
      { status = 2, stdout = "", stderr = "moonstat: run.log:5: not a timing line\n" },
      strict
    )
  end)

  it("has every warning counted, however many there are", function()
    local shell = project { ["mytool.lua"] = MYTOOL, ["run.log"] = LOG .. ("oops\n"):rep(2500) }
    assert.matches(
      "2,500 warnings in total, 2,495 not shown",
      shell(SUMMARY .. " --plugin mytool.lua").stderr,
      1,
      true
    )
  end)

  it("outranks the generic formats, and only a tie is ambiguous", function()
    local function claiming(name, more)
      return plugin_with(
        ("name = %q, %s detect = function() return true end, read = function() return moonstat.frame { { by = %q } } end"):format(
          name,
          more,
          name
        )
      )
    end
    local shell = project {
      ["a.lua"] = claiming("a", ""),
      ["b.lua"] = claiming("b", ""),
      ["c.lua"] = claiming("c", "priority = 101,"),
      ["t.csv"] = "x,y\n1,2\n",
    }
    assert.are.equal("by\na\n", shell("moonstat read t.csv --to csv --plugin a.lua").stdout)
    local tie = shell "moonstat read t.csv --plugin a.lua --plugin b.lua"
    assert.are.equal(2, tie.status)
    assert.matches(
      "t.csv: several formats fit: 'a', 'b'\n  choose one with --from",
      tie.stderr,
      1,
      true
    )
    assert.are.equal("by\nb\n", shell("moonstat read t.csv --to csv --plugin . --from b").stdout)
    assert.are.equal("by\nc\n", shell("moonstat read t.csv --to csv --plugin .").stdout)
  end)

  it("is named when it is malformed or gives the wrong thing", function()
    local cases = {
      ["name = 'p', raed = print"] = "p.lua: unknown plugin key 'raed'; did you mean 'read'?",
      ["name = 'p'"] = "p.lua: a plugin's read should be a function, not nil",
      ["name = 'p', read = function() end"] = "t.txt: plugin 'p' gave nil for the file, not a frame",
      ["name = 'p', read = function() return { { x = 1 } } end"] = "gave table for the file, not a frame",
      ["name = 'p', read = function() return { a = 1, b = 2 } end"] = "which table is the main one",
    }
    for fields, message in pairs(cases) do
      local result =
        project { ["p.lua"] = plugin_with(fields), ["t.txt"] = "text" } "moonstat read t.txt --plugin p.lua --from p"
      assert.are.equal(2, result.status)
      assert.matches(message, result.stderr, 1, true)
    end
  end)

  it("gets a traceback for a fault in its own code, with the file that it was reading", function()
    local shell = project {
      ["p.lua"] = plugin_with "name = 'p', read = function() return nil + 1 end",
      ["t.txt"] = "text",
    }
    local result = shell "moonstat read t.txt --plugin p.lua --from p"
    assert.are.equal(2, result.status)
    assert.matches(
      "^moonstat: p.lua:2: attempt to perform arithmetic.*traceback:\n  p.lua:2: ",
      result.stderr
    )
    assert.matches("while reading t.txt", result.stderr, 1, true)
  end)
end)

describe("a plugin with several tables", function()
  local requests, built

  setup(function()
    moonstat.register {
      name = "two-tables",
      read = function(source, request)
        requests[#requests + 1] = request
        local function steps()
          built.steps = true
          return source:csv { columns = request.columns }
        end
        local function facts()
          built.facts = true
          return moonstat.frame { { host = "h" } }
        end
        return { main = "steps", steps = steps, facts = facts }
      end,
      measurements = {
        columns = { "step", "us" },
        map = function(frame)
          return frame
            :rename({ step = "benchmark", us = "value" })
            :derive { unit = moonstat.literal "us" }
        end,
      },
    }
  end)

  before_each(function()
    requests, built = {}, {}
  end)

  local function read(options)
    options.from = "two-tables"
    return support.read_text("step,us,depth\na,5,0\nb,7,1\n", options)
  end

  it("is told the columns that are wanted, those of a condition included", function()
    assert.are.same(
      { { step = "b" } },
      support.rows(read { columns = { "step" }, where = "depth > 0" })
    )
    assert.are.same({ { columns = { "step", "depth" } } }, requests)
  end)

  it("makes only the table that is asked for", function()
    local facts = read { table = "facts" }
    assert.are.same({ { host = "h" } }, support.rows(facts))
    assert.are.same({ facts = true }, built)
    assert.are.same({ "steps", "facts", "measurements" }, facts.meta.tables)
    support.raises("unknown table 'fact'; did you mean 'facts'?", read, { table = "fact" })
  end)

  it("is asked for just what its measurements need", function()
    assert.are.same({ 5e-6, 7e-6 }, support.values(read { table = "measurements" }, "value"))
    assert.are.same({ { measurements = true, columns = { "step", "us" } } }, requests)
  end)

  it("lets a condition use the table beneath the measurements, and the measurements too", function()
    local kept = read { table = "measurements", where = "depth == 1 and value < 1e-3" }
    assert.are.same({ "b" }, support.values(kept, "benchmark"))
    moonstat.register {
      name = "narrow",
      read = function(source) return source:csv() end,
      measurements = { map = function(frame) return frame:select("us"):rename { us = "value" } end },
    }
    local mixed = { from = "narrow", where = "depth > 0 and (depth == 1 or value > 5)" }
    support.raises(
      "mixes the table's column 'depth'",
      support.measure_text,
      "us,depth\n5,1\n",
      mixed
    )
  end)
end)

describe("declared fields", function()
  local function read(content, columns)
    local fields = {
      { "event", required = true, unless = { "label" } },
      { "count", type = "integer", required = true },
    }
    moonstat.register {
      name = "declared",
      read = function(source, request)
        return source:jsonl { fields = fields, columns = request.columns }
      end,
    }
    return support.read_text(content, { from = "declared", columns = columns })
  end

  it("excuse a record of another table, but not one that has lost a field", function()
    local frame = read '{"event":"a","count":1}\n{"label":"x"}\n{"count":2,"label":"y"}\n'
    assert.are.same({ { event = "a", count = 1 } }, support.rows(frame))
    assert.are.same({ 1, 3 }, { #frame.warnings, frame.warnings[1].line })
  end)

  it("are checked when they are required, wanted or not", function()
    local frame = read('{"event":"a","count":"1x"}\n{"event":"b","count":"2"}\n', { "event" })
    assert.are.same({ { event = "b" } }, support.rows(frame))
    assert.matches("'count' should be an integer, but is '1x'", frame.warnings[1].message, 1, true)
  end)
end)

describe("a user's script", function()
  it("works as the design writes it", function()
    local trace =
      "Name,Lvl,Duration (ns),PID\nload,0,2000000,1\nload,0,4000000,1\nstep,0,9000000,1\ninner,1,99000000,1\n"
    local shell, folder = project { ["slowest.lua"] = SLOWEST, ["trace.csv"] = trace }
    local printed =
      "Name  n     mean      p99\nstep  1  9.00 ms  9.00 ms\nload  2  3.00 ms  3.98 ms\nstep\t9.0\nload\t3.0\n"
    assert.are.same(
      { status = 0, stdout = printed, stderr = "" },
      shell "moonstat slowest.lua trace.csv"
    )
    assert.are.equal(
      "Name,n,mean,p99\nstep,1,9,9\nload,2,3,3.98\n",
      support.slurp(folder .. "/slowest.csv")
    )
  end)

  it("runs under plain lua5.4 too", function()
    local shell = project { ["s.lua"] = "print(require('moonstat').stats.median { 1, 9, 2 })" }
    assert.are.equal(
      "2.0\n",
      shell(
        ("LUA_CPATH='%s.so;;' %s s.lua"):format(support.program:gsub("moonstat$", "?"), support.lua)
      ).stdout
    )
  end)

  it("gets its arguments, and finds the modules beside it", function()
    local shell = project {
      ["s.lua"] = "print(require 'near', arg[0], arg[2], ...)",
      ["near.lua"] = "return 'found'",
    }
    assert.are.equal(
      "found\t../s.lua\t--b\ta\t--b\n",
      shell("mkdir sub && cd sub && moonstat ../s.lua a --b").stdout:gsub("\t%.%./near%.lua", "")
    )
  end)

  it("is told of a misspelt global, with a traceback", function()
    local result = project { ["s.lua"] = "total = 1\nprint(totl)" } "moonstat s.lua"
    assert.are.equal(2, result.status)
    assert.are.equal(
      "moonstat: s.lua:2: variable 'totl' is not declared\nstack traceback:\n  s.lua:2: in the main chunk\n",
      result.stderr
    )
  end)

  it("gets no traceback for bad input or misuse", function()
    local shell = project {
      ["s.lua"] = "local moonstat = require 'moonstat'\nlocal frame = moonstat.read(arg[1])\nframe:sort 'vaule'",
      ["t.csv"] = "name,value\na,1\n",
    }
    assert.are.equal(
      "moonstat: gone.csv: No such file or directory\n",
      shell("moonstat s.lua gone.csv").stderr
    )
    assert.are.equal(
      "moonstat: s.lua:3: unknown column 'vaule'; did you mean 'value'?\n  the columns are 'name', 'value'\n",
      shell("moonstat s.lua t.csv").stderr
    )
  end)

  it("gets the common flags and output forms, and flags of its own", function()
    local script = [[
      local moonstat = require "moonstat"
      local options = moonstat.options { { "--top N", "How many", type = "count", default = 1 } }
      moonstat.output(moonstat.read(options.files, options):head(options.top), options)
    ]]
    local shell = project { ["s.lua"] = script, ["t.csv"] = "name,value\na,1\nb,2\nc,3\n" }
    assert.are.equal(
      '{"name":"b","value":2}\n',
      shell("moonstat s.lua t.csv --where 'value > 1' --to jsonl").stdout
    )
    assert.are.equal(
      "name,value\na,1\nb,2\n",
      shell("moonstat s.lua t.csv --top 2 --to csv").stdout
    )
    assert.matches(
      "Usage: moonstat s.lua FILE.*%-%-top N +How many",
      shell("moonstat s.lua --help").stdout
    )
  end)
end)
