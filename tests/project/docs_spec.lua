-- Runs the manual's examples, in a folder that has the checkout's `scripts`.
local lfs = require "lfs"
local support = require "support"

local function pages()
  local found = { "README.md" }
  for path in io.popen("find docs -name '*.md' | sort"):lines() do
    found[#found + 1] = path
  end
  return found
end

local function assert_works(result)
  assert.are.equal(0, result.status, result.stderr)
  assert.not_matches("warning", result.stderr)
end

-- What the examples take a reader to have.
local STAND_INS = {
  ["bench-main"] = "#!/bin/sh\ncat scripts/examples/gbench/before.json",
  ["bench-branch"] = "#!/bin/sh\ncat scripts/examples/gbench/before.json",
  ["program"] = "#!/bin/sh\nseq 1000 > /dev/null",
  ["data.txt"] = ("some text\n"):rep(100),
}

-- These need more than a folder, and are run elsewhere.
local ELSEWHERE = {
  "^moonstat bisect ",
  "^moonstat bench %-%-revisions main,",
  "^make demo",
  "^make install",
  "^make bench",
  "^SPEC=",
}

local function reader_folder()
  local folder = support.folder()
  assert(lfs.link(lfs.currentdir() .. "/scripts", folder .. "/scripts", true))
  for name, content in pairs(STAND_INS) do
    os.execute("chmod +x " .. support.quote(support.write(folder .. "/" .. name, content)))
  end
  return folder
end

local has_perf = support.shell("perf stat true").status == 0

-- A block of Lua whose first line is a file's name is saved under it, for the commands below.
local function run_lua(code, folder)
  local name = code:match "^%-%- (%S+%.lua)\n"
  support.write(folder .. "/" .. (name or "example.lua"), code)
  assert(load(code))
  local how = code:find "%f[^\n\0]return {%s*name =" and "formats --plugin"
    or code:find "return moonstat.experiment" and "run"
    or ""
  if not name then assert_works(support.shell("moonstat " .. how .. " example.lua", folder)) end
end

local RUNNERS = { lua = run_lua }

function RUNNERS.sh(code, folder) assert_works(support.shell("set -e; " .. code, folder)) end

function RUNNERS.console(code, folder)
  for line, output in (code .. "$ "):gmatch "$ ([^\n]*)\n(.-)%f[$]" do
    assert.are.equal(output, support.shell("exec 2>&1; " .. line, folder).stdout)
  end
end

describe("the API reference", function()
  it("is what `make reference` gives", function()
    local made = support.run "scripts/docs/reference.lua"
    assert_works(made)
    assert.is_true(made.stdout == support.slurp "docs/api.md", "run `make reference`")
  end)
end)

describe("the README's chart", function()
  it("is what its command draws", function()
    local command = support.slurp("README.md"):match "\n(moonstat plot [^\n]*)"
    local path = support.folder() .. "/chart.svg"
    assert_works(support.shell(command .. " -o " .. support.quote(path)))
    local same = support.slurp(path) == support.slurp "docs/before-after.svg"
    assert.is_true(same, "run it with -o docs/before-after.svg")
  end)
end)

describe("the figures for a paper", function()
  for name, data in pairs { scaling = "scaling", roofline = "kernels", latency = "load" } do
    it("are what " .. name .. ".lua draws, with nothing left out", function()
      local folder, paper = support.folder(), "scripts/examples/paper/"
      local command = "moonstat %s.lua synthetic-%s.csv %s/figure.svg %s/table.tex"
      local result = support.shell(command:format(name, data, folder, folder), paper)
      assert_works(result)
      assert.not_matches("moonstat: note", result.stderr)
      local same = support.slurp(folder .. "/figure.svg") == support.slurp(paper .. name .. ".svg")
      assert.is_true(same, "run it to make " .. name .. ".svg")
    end)
  end
end)

for _, page in ipairs(pages()) do
  describe(page, function()
    local content, folder = support.slurp(page), reader_folder()

    for position, language, code in content:gmatch "()```(%a+)\n(.-)```" do
      local line = select(2, content:sub(1, position):gsub("\n", "")) + 1
      local name, run = ("has a working example at line %d"):format(line), RUNNERS[language]
      for _, pattern in ipairs(ELSEWHERE) do
        run = not code:find(pattern) and run
      end
      if run and code:find "perf stat " and language == "sh" and not has_perf then
        pending(name .. " (needs perf)")
      elseif run then
        it(name, function() run(code, folder) end)
      end
    end

    for target in content:gmatch "%]%(([^)#:]+)[^)]*%)" do
      it(
        "has a working link to " .. target,
        function() assert.is_truthy(lfs.attributes((page:match "^.*/" or "") .. target)) end
      )
    end
  end)
end
