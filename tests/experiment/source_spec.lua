-- Commands that build as they run depend on the source in their folder, and not on what they make.
local Lab = require "lab"
local support = require "support"

local GIT = "git init -q; git add Makefile main.c data; "

local function project(command, more)
  local lab = Lab.new(
    ("repetitions = 2, configs = { { name = 'a', command = %s } }, %s"):format(command, more or "")
  )
  lab:write(
    "Makefile",
    "all: program\n\t@echo >> log\nprogram: main.c\n\tcp main.c program; echo 1 > generated.h\n"
  )
  lab:shell "echo 1 > main.c; echo 1 > data"
  return lab
end

describe("the source", function()
  for name, prelude in pairs { ["in a repository"] = GIT, ["with no repository"] = "" } do
    it("counts, and outputs do not: " .. name, function()
      local lab = project [[{ "env", "make" }]]
      lab:shell(prelude)
      lab:says("2 runs made", "-o result.csv")
      lab:shell "moonstat report trial.db -o page.html; touch main.c; echo >> trial.lua"
      lab:says("2 runs reused", "--dry-run")
      lab:says("0 runs made", "> printed.txt")
      for _, change in ipairs {
        "echo 2 > main.c",
        "mkdir sub; echo > sub/new.h",
        "rm sub/new.h; echo 3 > main.c",
      } do
        lab:shell(change)
        lab:says "2 runs made"
        lab:says "0 runs made"
      end
    end)
  end

  it("is any file that git tracks, and none that it ignores", function()
    local lab = project [[{ "make" }]]
    lab:shell(GIT .. "echo ignored.c > .gitignore")
    lab:run()
    lab:shell "echo 1 > ignored.c"
    lab:says "0 runs made"
    lab:shell "echo 2 > data"
    lab:says "2 runs made"
  end)

  for _, command in ipairs { [[{ "make", "-C", "old" }]], [[{ shell = "cd old && make" }]] } do
    it("may lie in a folder that git ignores: " .. command, function()
      local lab = project(command)
      lab:shell(GIT .. "echo old > .gitignore; mkdir old; cp Makefile main.c old")
      lab:run()
      lab:says "0 runs made"
      lab:shell "echo 2 > old/main.c"
      lab:says "2 runs made"
    end)
  end

  it("that changes among the runs lets none of them be reused", function()
    local lab = project [[{ shell = "make; test -e once || echo 2 > main.c; touch once" }]]
    lab:says "'main.c' changed while the runs were made"
    lab:shell "echo 1 > main.c"
    lab:says "2 runs made"
  end)

  it("does not count for other commands, nor do words that name the system's programs", function()
    local lab = project [[{ shell = "echo sort test > copy; chmod +x copy" }]]
    lab:run()
    assert.are.equal(
      "/bin/sh,echo",
      lab:sql "SELECT group_concat(key) FROM points, json_each(files)"
    )
  end)

  local go_it = support.shell("go version").status == 0 and it or pending
  go_it("of a Go module counts from any of its packages", function()
    local lab = project([[{ "go", "list" }]], "folder = 'app'")
    lab:shell "mkdir app lib; echo module m > go.mod; echo package app > app/a.go"
    lab:run()
    lab:shell "echo package lib > lib/l.go"
    lab:says "2 runs made"
  end)
end)
