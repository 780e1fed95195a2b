-- The output formats: their names, their extensions and the options that each takes.
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"

local forms = {}

-- luacheck: push no max comment line length

---@alias moonstat.Form "table"|"csv"|"tsv"|"json"|"jsonl"|"markdown"|"latex"|"html"|"db"|"trace"|"folded"|"pprof"

-- luacheck: pop

-- stylua: ignore
forms.ALL = {
  "table", "csv", "tsv", "json", "jsonl", "markdown", "latex", "html", "db", "trace", "folded",
  "pprof",
}

---@type table<string, moonstat.Form>
-- stylua: ignore
local BY_EXTENSION = {
  txt = "table", csv = "csv", tsv = "tsv", json = "json", jsonl = "jsonl", ndjson = "jsonl",
  md = "markdown", tex = "latex", html = "html", htm = "html",
  db = "db", sqlite = "db", sqlite3 = "db", ["trace.json"] = "trace", folded = "folded",
  pprof = "pprof", ["pb.gz"] = "pprof",
}

---@param path string
---@return moonstat.Form?
function forms.of_extension(path)
  path = path:lower()
  return BY_EXTENSION[path:match "%.(%w+%.%w+)$"] or BY_EXTENSION[path:match "%.(%w+)$"]
end

---The format to write a path in; raises if it cannot be inferred.
---@param path string?
---@param form string?
---@return string
function forms.for_path(path, form)
  if form then
    if not list.set(forms.ALL)[form] then
      errors.misuse(errors.unknown("output format", form, forms.ALL))
    end
    return form
  end
  if not path or path == "-" then return "table" end
  local extension = path:match "%.(%w+)$"
  if not extension and path:find "^/dev/" then return "table" end
  local named = forms.of_extension(path)
  if not named then
    local extensions = table.concat(list.sorted_keys(BY_EXTENSION), ", .")
    errors.input(
      path,
      nil,
      "cannot infer the output format from the extension",
      "use --to, or one of ." .. extensions
    )
  end
  return named --[[@as string]]
end

---Raises if the options ask for what the format does not have.
---@param form string
---@param options moonstat.WriteOptions
function forms.check(form, options)
  local digits = options.digits
  if digits and not (math.tointeger(digits) and digits >= 1 and digits <= 17) then
    errors.misuse(("digits should be a whole number from 1 to 17, not %s"):format(digits))
  elseif digits and not (form == "table" or form == "markdown" or form == "latex") then
    errors.misuse(("digits applies to table, markdown and latex output, not to %s"):format(form))
  elseif options.booktabs and form ~= "latex" then
    errors.misuse(("booktabs applies to latex output, not to %s"):format(form))
  end
end

return forms
