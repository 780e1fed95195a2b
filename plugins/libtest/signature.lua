-- Detects the two formats of a `cargo bench` log from its head.
local signature = {}

---@param head string
---@param literal string a quick test, since most files have no such text
---@param pattern string
---@return boolean
local function has(head, literal, pattern)
  return head:find(literal, 1, true) ~= nil and ("\n" .. head):find(pattern) ~= nil
end

---Whether the head is JSON or CSV, which may quote a log without being one.
---@param head string
---@return boolean
local function is_record(head) return head:find '^%s*[%[{]?%s*{?%s*"' ~= nil end

---@param head string
---@return boolean
function signature.is_criterion(head)
  local found = has(head, "time:   [", "time:   %[[%d.]+ %S+ [%d.]+ %S+ [%d.]+ %S+%]")
    or has(head, "time: [", "time: %[[%d.]+ %S+ [%d.]+ %S+ [%d.]+ %S+%]")
    or has(head, ": Warming up for ", "Benchmarking [^\n]+: Warming up for %d")
  return found and not is_record(head)
end

---@param head string
---@return boolean
function signature.is_libtest(head)
  if has(head, '"test_count"', '\n{ ?"type": ?"suite"') then return true end
  if has(head, '"deviation"', '\n{ ?"type": ?"bench"') then return true end
  local found = has(head, "bench:", "%sbench: +[%d,.]+ %S+/iter %(%+/%-")
    or has(head, "running ", "\nrunning %d+ tests?\ntest [^\n]+ %.%.%. ")
  return found and not is_record(head)
end

return signature
