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

local function in_fresh_folder(line)
  local folder = support.folder()
  assert(lfs.link(lfs.currentdir() .. "/scripts", folder .. "/scripts", true))
  return support.shell(line, folder)
end

-- Examples on files that a reader is to bring cannot run here.
local function uses_samples(code) return code:find("scripts/examples", 1, true) end

describe("the API reference", function()
  it("is what `make reference` gives", function()
    local made = support.run "docs/reference.lua"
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

for _, page in ipairs(pages()) do
  describe(page, function()
    local content = support.slurp(page)

    for position, language, code in content:gmatch "()```(%a+)\n(.-)```" do
      local name = ("the example at line %d"):format(
        select(2, content:sub(1, position):gsub("\n", "")) + 1
      )
      if language == "console" then
        it(name .. " prints what it shows", function()
          for line, output in (code .. "$ "):gmatch "$ ([^\n]*)\n(.-)%f[$]" do
            local result = support.shell(line)
            assert.are.equal(output, result.stdout .. result.stderr)
          end
        end)
      elseif language == "lua" and code:find "%f[^\n\0]return {%s*name =" then
        it(
          name .. " is a plugin",
          function()
            assert_works(support.run("formats", "--plugin", support.file(code, "plugin.lua")))
          end
        )
      elseif language == "lua" and uses_samples(code) then
        it(
          name .. " runs",
          function() assert_works(support.run(support.file(code, "example.lua"))) end
        )
      elseif language == "sh" and code:find "^moonstat" and uses_samples(code) then
        it(name .. " runs", function() assert_works(in_fresh_folder("set -e; " .. code)) end)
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
