-- The output of `go test -bench`, as text or with -json, and of other tools that write that format.

local RESULT = "\nBenchmark[^%s%l]%S*[ \t]+%d+[ \t]+[-+%d.eE]+[ \t]+[^%s%d]"
local PREAMBLE = "\ngoos: %w+\ngoarch: %w+\n"

---@param head string
---@return boolean
local function is_event_stream(head)
  return head:find '^{"Time":"[^"]*","Action":"' ~= nil
    or head:find '^{"Action":"%l+","Package":"' ~= nil
end

return {
  name = "go",
  description = "Go benchmarks: go test -bench, as text or with -json",
  keywords = { "Benchmark", "goos: " },
  detect = function(head)
    if is_event_stream(head) then return head:find '"Output":"goos: ' or head:find '"Benchmark' end
    if not head:find("Benchmark", 1, true) then return false end
    local text = "\n" .. head
    return text:find(RESULT) or text:find(PREAMBLE) or text:find "\n%-%-%- FAIL: Benchmark"
  end,
  read = function(source)
    local scan = require "moonstat.plugins.go.scan"
    local tables = require "moonstat.plugins.go.tables"
    local report = is_event_stream(source.head) and scan.events(source) or scan.text(source)
    return {
      main = "results",
      results = function() return tables.results(report) end,
      measurements = function() return tables.measurements(report) end,
    }
  end,
}
