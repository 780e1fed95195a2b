-- Java Flight Recorder's files, through the JDK's `jfr print`, whose JSON is far larger than text.

local MAX_DEPTH = "2048" -- the most that the JVM records

---@param source moonstat.Source
---@return moonstat.Tables
local function read(source)
  local events = "jdk.ExecutionSample,jdk.NativeMethodSample"
  local path = source.path:gsub("^%-", "./-")
  local printed = source:convert(
    { "jfr", "print", "--stack-depth", MAX_DEPTH, "--events", events, path },
    "a JDK, such as default-jdk-headless"
  )
  local java = { metric = "samples", unit = "samples" }
  local native = { metric = "native_samples", unit = "samples" }
  local stacks, upward, in_trace = java, {}, false
  for line in printed:lines() do
    if line:find "^jdk%." then
      stacks, upward = line:find "^jdk%.Native" and native or java, {}
    elseif line == "  stackTrace = [" or line == "  ]" then
      in_trace = line ~= "  ]"
    elseif in_trace then
      local name = line:match "^%s*([^(]*)"
      upward[#upward + 1] = name == "..." and "[truncated]" or name
    elseif line == "}" then
      local names = {}
      for index = #upward, 1, -1 do
        names[#names + 1] = upward[index]
      end
      stacks[#stacks + 1] = { stack = names, count = 1, samples = 1 }
    end
  end
  return source:stacks { java, native }
end

---@type moonstat.Plugin
return {
  name = "jfr",
  description = "The execution samples of Java Flight Recorder, through the JDK's jfr",
  keywords = { "FLR" },
  detect = function(head) return head:find "^FLR\0" end,
  read = read,
}
