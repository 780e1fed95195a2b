-- Allocations fail one after another. The sanitizer catches crashes and leaks.
local support = require "support"

-- Every allocation of the core fails in its turn, but of Lua's thousands only so many a job.
local ATTEMPTS = os.getenv "MOONSTAT_ATTEMPTS" or "300"

-- stylua: ignore
local JOBS = {
  "csv", "libcsv", "json", "jsonl", "match", "rules", "filter", "gzip", "zstd", "utf16", "documents", "many",
  "sqlite", "perf", "gbench", "nsys", "libtest", "group", "sort", "join", "pivot", "tree", "nest", "derive",
  "windows", "concat", "compare", "format", "write csv", "write tsv", "write json", "write jsonl", "write db",
  "write txt", "write md", "write tex", "write html",
}

describe("running out of memory", function()
  if support.sanitizer ~= "address" then
    pending "gives the usual result or a clear error (needs make test-address)"
    return
  end

  for _, job in ipairs(JOBS) do
    it("gives the usual result or a clear error: " .. job, function()
      local result =
        support.run("tests/core/out_of_memory/sweep.lua", job, support.folder(), ATTEMPTS)
      assert.are.same({ 0, "" }, { result.status, result.stderr })
      assert.matches("^[1-9]%d*\n$", result.stdout)
    end)
  end
end)
