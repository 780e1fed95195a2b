-- Google Benchmark's three reporters. Each is read into the columns of the JSON one.

---@param head string
---@return "json"|"csv"|"console"|nil
local function variant_of(head)
  if head:find('"benchmarks"', 1, true) and head:find '"benchmarks"%s*:%s*%[' then
    local is_ours = head:find '"real_time"%s*:' and head:find '"cpu_time"%s*:'
      or head:find '"run_type"%s*:'
      or head:find '"mhz_per_cpu"%s*:'
    if is_ours then return "json" end
  end
  if head:find("real_time", 1, true) then
    local header = '\n"?name"?,"?iterations"?,"?real_time"?,"?cpu_time'
    if ("\n" .. head):find(header) then return "csv" end
  end
  local is_console = head:find("Iterations", 1, true)
    and head:find "Benchmark%s+Time%S*%s+CPU%S*%s+Iterations"
  return is_console and "console" or nil
end

---@param source moonstat.Source
---@return moonstat.Frame
local function read_json(source)
  -- With 2>&1, the description of the machine comes before the document.
  local above = source.head:find "^%s*{" and "" or source.head:match "^(.-\n){" or ""
  return (source:json { path = "benchmarks", skip = select(2, above:gsub("\n", "")) })
end

return {
  name = "google-benchmark",
  description = "Google Benchmark: JSON, CSV or console output",
  keywords = { '"benchmarks"', "real_time", "Iterations" },
  detect = variant_of,
  read = function(source)
    local form = variant_of(source.head) or source.head:find "^%s*{" and "json" or "console"
    local runs = form == "json" and read_json(source)
      or require("moonstat.plugins.google-benchmark." .. form)(source)
    return { main = "benchmarks", benchmarks = runs }
  end,
  measurements = {
    map = function(runs, source)
      return require "moonstat.plugins.google-benchmark.measurements"(runs, source)
    end,
  },
}
