-- The output of `go test -bench`, as text or with -json, and of other tools that write that format.

local RESULT = "\nBenchmark[^%s%l]%S*[ \t]+%d+[ \t]+[-+%d.eE]+[ \t]+[^%s%d]"
local PREAMBLE = "\ngoos: %w+\ngoarch: %w+\n"

---@param head string
---@return boolean
local function is_event_stream(head)
  return head:find '^{"Time":"[^"]*","Action":"' ~= nil
    or head:find '^{"Action":"%l+","Package":"' ~= nil
    or head:find '^{"ImportPath":"[^"]*","Action":"build%-' ~= nil
end

---The text that the events of `go test -json` carry in pieces, each line on that of its last piece.
---@param source moonstat.Source
---@return moonstat.Source
local function text_of_events(source)
  local fields = { { "Package", type = "text" }, { "Output", type = "text" } }
  local events = source:jsonl({ fields = fields, line = "line" }):where "Output"
  local outputs, packages, numbers =
    events:column "Output", events:column "Package", events:column "line"
  local lines, unfinished = {}, {}
  for index = 1, #events do
    local package = packages[index] or ""
    local text = unfinished[package] and unfinished[package] .. outputs[index] or outputs[index]
    for number = #lines + 1, numbers[index] - 1 do
      lines[number] = "\n"
    end
    unfinished[package] = text:byte(-1) ~= 10 and text or nil
    if not unfinished[package] then lines[#lines + 1] = text end
  end
  for _, text in pairs(unfinished) do
    lines[#lines + 1] = text .. "\n"
  end
  return source:part(table.concat(lines))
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
  read = function(source, request)
    local scan = require "moonstat.plugins.go.scan"
    local tables = require "moonstat.plugins.go.tables"
    local text = is_event_stream(source.head) and text_of_events(source) or source
    local wanted = " " .. table.concat(request.columns or {}, " ") .. " "
    local report = scan(text, not request.measurements or wanted:find " iterations " ~= nil)
    return {
      results = request.measurements and tables.values(report) or tables.results(source, report),
    }
  end,
  measurements = {
    columns = {},
    by_file = function(head)
      return not (is_event_stream(head) or head:find("\nUnit", 1, true) or head:find "^Unit")
    end,
    map = function(values, source)
      return require("moonstat.plugins.go.tables").measurements(source, values)
    end,
  },
}
