-- What JMH writes with -rf json, csv and scsv.

---@param head string
---@return boolean
local function is_json(head)
  if not head:find '^%s*%[%s*{%s*"' then return false end
  return (head:find '"primaryMetric"%s*:%s*{' or head:find '"jmhVersion"%s*:') ~= nil
end

---@param head string
---@return boolean
local function is_csv(head)
  return head:find '^%s*"?Benchmark"?[,;\t]"?Mode"?[,;\t]"?Threads"?[,;\t]"?Samples' ~= nil
end

return {
  name = "jmh",
  description = "Results of the Java Microbenchmark Harness, as JSON or CSV",
  keywords = { "primaryMetric", "jmhVersion", "Samples" },
  detect = function(head) return is_json(head) or is_csv(head) end,
  read = function(source) return require "moonstat.plugins.jmh.read"(source) end,
}
