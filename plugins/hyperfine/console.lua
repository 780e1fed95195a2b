-- What hyperfine prints, as the entries of its JSON. Consoles garble ±, σ and …, so any sign fits.
local TIME = " +([%d.]+ %S-s)"
local CPU = " +%[User:" .. TIME .. ", System:" .. TIME .. "%]"
-- stylua: ignore
local RULES = {
  { pattern = "Benchmark #?%d+: (.-)%s*$", fields = { "command" } },
  { pattern = "Time %(mean [^)]*%):" .. TIME .. " %S+" .. TIME .. CPU, fields = { "mean", "stddev", "user", "system" }, extends = true },
  { pattern = "Time %(mean [^)]*%):" .. TIME .. " %S+" .. TIME .. "%s*$", fields = { "mean", "stddev" }, extends = true },
  { pattern = "Time %(abs [^)]*%):" .. TIME .. CPU, fields = { "only", "user", "system" }, extends = true },
  { pattern = "Range %(min [^)]*%):" .. TIME .. " %S+" .. TIME .. " +(%d+) runs", fields = { "min", "max", "count" }, extends = true },
  { pattern = "Range %(min [^)]*%):" .. TIME .. " %S+" .. TIME .. "%s*$", fields = { "min", "max" }, extends = true },
  { pattern = "Warning: Ignoring (non%-zero) exit code", fields = { "code" }, extends = true },
  { pattern = "Error: .*terminated with .-(non%-zero) exit code", fields = { "code" }, extends = true },
  { pattern = "Time %(mean ", warn = "expected a mean and a deviation" },
  { pattern = "Range %(min ", warn = "expected a minimum and a maximum" },
}
local FIELDS = { { "command", type = "text" } }
for _, name in ipairs { "mean", "stddev", "only", "user", "system", "min", "max" } do
  FIELDS[#FIELDS + 1] = { name, type = "quantity" }
end

---@param source moonstat.Source
---@return table[]
return function(source)
  local entries = {}
  local options = { rules = RULES, fields = FIELDS, unmatched = "ignore", line = "line" }
  for row in source:match(options):rows() do
    row.command, row.mean = row.command or "default", row.mean or row.only
    row.exit_codes, row.times = { row.code }, { row.only }
    if row.mean or row.code then
      entries[#entries + 1] = row
    else
      source:warn(row.line, "this benchmark has no time")
    end
  end
  return entries
end
