-- From two revisions to the guilty commit, with real compilers; and the manual's recipes for CI.
local support = require "support"

-- Each spins for as many steps as %d says.
local PROJECTS = {
  C = {
    file = "main.c",
    code = "void steady(void) { for (volatile long i = 0; i < 5000000; i++) {} }\n"
      .. "void spin(void) { for (volatile long i = 0; i < %d; i++) {} }\n"
      .. "int main(void) { steady(); spin(); return 0; }\n",
    steps = 10000000,
    culprit = "spin",
    flags = "--build 'cc -O0 -o program main.c' ./program --duet",
  },
  Go = {
    file = "spin_test.go",
    code = 'package spin\nimport "testing"\nvar sink int\n'
      .. "func BenchmarkSpin(b *testing.B) { for i := 0; i < b.N*%d; i++ { sink = sink*3 + i } }\n",
    steps = 10000,
    culprit = "spin.BenchmarkSpin",
    flags = "--build 'go test -c -o bench' './bench -test.bench . -test.benchtime 1000x'",
  },
}

for language, project in pairs(PROJECTS) do
  describe("a project in " .. language, function()
    local folder, hashes = support.folder(), {}
    local function shell(line) return support.shell(line, folder) end

    -- The fifth of eight commits doubles the work, and the third does not compile.
    setup(function()
      support.write(folder .. "/go.mod", "module spin\n\ngo 1.19\n")
      shell "git init -q -b main . && git config user.name t && git config user.email t@example.invalid"
      for number = 1, 8 do
        local code = project.code:format(project.steps * (number >= 5 and 2 or 1))
        support.write(folder .. "/" .. project.file, number == 3 and "broken" or code)
        local made = shell(
          "git add -A && git commit -q --allow-empty -m " .. number .. " && git rev-parse HEAD"
        )
        hashes[number] = assert(made.stdout:match "%x+")
      end
    end)

    it("fails a gate between two revisions", function()
      local result = shell(
        ("moonstat bench --revisions %s,. --fail-above 20%% %s"):format(hashes[1], project.flags)
      )
      assert.are.equal(1, result.status, result.stderr)
      assert.matches("^The gate failed.*" .. hashes[1]:sub(1, 12), result.stdout)
    end)

    it("is profiled, and the planted function comes first", function()
      local line = "moonstat bench --revisions %s,. --runs 10 --profile %s -o %s"
      local comment, page = support.folder() .. "/comment.md", support.folder() .. "/page.html"
      local result = shell(line:format(hashes[1], project.flags, comment))
      assert.are.equal(0, result.status, result.stderr)
      local first, flame =
        support.slurp(comment):match "| function |[^\n]*\n[^\n]*\n| (%S+) |.-<pre>(.*)</pre>"
      assert.are.equal(project.culprit, first, result.stderr)
      assert.matches(project.culprit, flame, 1, true)
      shell(line:format(hashes[1], project.flags, page))
      assert.matches("Verdicts.*<h2>Profiles.*<svg", support.slurp(page))
    end)

    if language == "C" then
      it("is profiled by callgrind where perf may not record", function()
        local tools = support.folder()
        support.shell(("ln -s /bin/false %s/perf"):format(tools))
        local line = "PATH=%s:$PATH moonstat bench --revisions %s,. --runs 10 --profile %s"
        local result = shell(line:format(tools, hashes[1], project.flags))
        assert.are.equal(0, result.status, result.stderr)
        assert.are.equal("spin", result.stdout:match "\nfunction [^\n]*\n(%S+)", result.stdout)
      end)
    end

    it("is bisected", function()
      local result =
        shell(("moonstat bisect %s main --profile %s"):format(hashes[1], project.flags))
      assert.are.equal(0, result.status, result.stdout .. result.stderr)
      assert.matches("^" .. hashes[5] .. " is the first bad commit", result.stdout)
      assert.are.equal(project.culprit, result.stdout:match "\nfunction [^\n]*\n(%S+)")
      assert.are.equal("", shell("git status --porcelain --ignored").stdout)
    end)
  end)
end

-- Debian has no actionlint; .ci/tools gets it from conda-forge.
describe("the recipes for GitHub Actions", function()
  local name = "pass actionlint"
  if support.shell("command -v actionlint").status ~= 0 then
    return pending(name .. " (needs it)")
  end
  it(name, function()
    local count = 0
    for recipe in support.slurp("docs/ci.md"):gmatch "```yaml\n(# %.github.-)```" do
      local result =
        support.shell("actionlint " .. support.quote(support.file(recipe, "recipe.yml")))
      assert.are.equal(0, result.status, result.stdout)
      count = count + 1
    end
    assert.are.equal(2, count)
  end)
end)
