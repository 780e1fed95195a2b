-- Where a result goes: what it must not replace, and what a pipe or a terminal gets.
local Lab = require "lab"
local Terminal = require "terminal"
local support = require "support"

local lab

local function content_of(name) return support.slurp(lab.folder .. "/" .. name) end

before_each(function()
  lab = Lab.new [[
    configs = { moonstat.config { name = "one", command = { "true" } } },
    inputs = { "corpus.txt" }, repetitions = 2, warmup = 0]]
  lab:write("corpus.txt", "words\n")
  lab:write("a.csv", "benchmark,time_s\nx,1\nx,3\n")
  lab:write("b.csv", "benchmark,time_s\nx,2\nx,4\n")
end)

describe("-o", function()
  local function assert_kept(name, line, reason)
    local before, result = content_of(name), lab:shell(line)
    assert.are.equal(2, result.status)
    assert.matches(reason .. ", and is not overwritten", result.stderr, 1, true)
    assert.are.equal(before, content_of(name))
  end

  for line, name in pairs {
    ["compare a.csv b.csv --budgets limits.lua --to csv -o ./limits.lua"] = "limits.lua",
    ["compare a.csv absent.csv --budgets limits.lua --to markdown -o limits.lua"] = "limits.lua",
    ["compare absent.csv new=b.csv --to markdown -o b.csv"] = "b.csv",
    ["compare a.csv b.csv --history nights/1.csv -o nights/1.csv"] = "nights/1.csv",
    ["compare a.csv b.csv --history nights -o nights/1.csv"] = "nights/1.csv",
    ["read a.csv --plugin plugins --to csv -o plugins/own.lua"] = "plugins/own.lua",
    ["counters a.csv --define limits.lua --to csv -o limits.lua"] = "limits.lua",
    ["script.lua a.csv --to csv -o script.lua"] = "script.lua",
    ["script.lua a.csv --to csv -o limits.lua"] = "limits.lua",
    ["run trial.lua -o corpus.txt"] = "corpus.txt",
    ["bench true --input corpus.txt -o corpus.txt"] = "corpus.txt",
  } do
    it("replaces no input: " .. line, function()
      lab:shell "mkdir nights plugins; cp a.csv nights/1.csv; cp a.csv nights/2.csv"
      lab:write("limits.lua", 'return { default = "500%" }')
      lab:write("plugins/own.lua", 'return { name = "own", read = function() end }')
      lab:write(
        "script.lua",
        [[
local moonstat = require "moonstat"
local options = moonstat.options {}
moonstat.output(moonstat.compare("a.csv", "b.csv", { budgets = "limits.lua" }), options)]]
      )
      assert_kept(name, "moonstat " .. line, "this is one of the inputs")
    end)
  end

  it("replaces no store, not even one that the same command has just made", function()
    local reason = "this is the store of an experiment"
    lab:says(reason, "-o trial.db", 2)
    assert.are.equal("2\n", lab:shell("sqlite3 trial.db 'SELECT count(*) FROM runs'").stdout)
    lab:write("script.lua", 'require("moonstat").read("a.csv"):write "trial.db"')
    assert_kept("trial.db", "moonstat run trial.lua --rerun -o trial.db", reason)
    assert_kept("trial.db", "ln -s trial.db link.csv; moonstat read a.csv -o link.csv", reason)
    assert_kept("trial.db", "moonstat script.lua", reason)
  end)

  for suffix, sql in pairs {
    ["-wal"] = "PRAGMA journal_mode = WAL; UPDATE results SET time_s = 9",
    ["-journal"] = "PRAGMA synchronous = OFF; BEGIN; UPDATE results SET time_s = 9",
  } do
    it("replaces a database together with its stale " .. suffix, function()
      lab:shell "moonstat read a.csv -o x.db; ln -s x.db link.db"
      lab:shell(("sqlite3 x.db '%s' '.shell cp x.db%s stale'"):format(sql, suffix))
      assert.are.equal(0, lab:shell("mv stale x.db" .. suffix).status)
      assert.are.equal(0, lab:shell("moonstat read b.csv -o link.db").status)
      assert.are.equal("x|2\nx|4\n", lab:shell("sqlite3 x.db 'SELECT * FROM results'").stdout)
    end)
  end

  it("keeps both of two columns that SQL would take for one", function()
    lab:write("cased.csv", "Time,time,TIME_2,TIME\n1,2,3,4\n")
    local result =
      lab:shell "moonstat read cased.csv -o x.db && sqlite3 -header x.db 'SELECT * FROM results'"
    assert.are.equal("Time|time_3|TIME_2|TIME_4\n1|2|3|4\n", result.stdout)
    assert.matches("'time' from 'Time', so the column is written as 'time_3'", result.stderr)
  end)
end)

describe("a store that ends within its last page", function()
  it("gets no more runs", function()
    lab:run()
    lab:shell "truncate -s -100 trial.db"
    lab:says("trial.db: the database is truncated", "--runs 3", 2)
  end)
end)

describe("standard output", function()
  it("may be closed by its reader, with no message", function()
    lab:shell "(echo n; seq 200000) >long.csv"
    for _, form in ipairs { "csv", "table" } do
      local line =
        "{ env --default-signal=PIPE moonstat read long.csv --to %s; echo $? >status; } | head -n 1"
      local result = lab:shell(line:format(form))
      assert.matches("^ *n\n$", result.stdout)
      assert.are.same({ "", "141\n" }, { result.stderr, content_of "status" })
    end
  end)

  for _, flags in ipairs {
    "--to csv",
    "--to tsv --raw-text",
    "--to csv -o /dev/tty",
    "--to json",
    "--to folded",
    "--to html",
  } do
    it("passes no control character to a terminal: " .. flags, function()
      lab:write("names.jsonl", '{"path":"a\\u001b]0;title\\u0007\\u009b2J\\u202ez","self":1}\n')
      local terminal <close> = Terminal.open("moonstat read names.jsonl " .. flags, lab.folder)
      local screen = terminal:expect "[status 0]"
      assert.matches("\\x9b2J\\u{202e}z", screen, 1, true)
      assert.not_matches("[\27\7\x9b]", screen)
    end)
  end
end)
