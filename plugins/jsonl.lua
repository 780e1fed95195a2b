---@type moonstat.Plugin
return {
  name = "jsonl",
  description = "JSON Lines: an object on each line",
  priority = 30,

  -- One object on one line is a document, unless the name says otherwise.
  detect = function(head, path)
    local objects, others = 0, 0
    for line in head:gmatch "[^\n]+" do
      if line:find '^{%s*"' and line:find "}%s*$" then
        objects = objects + 1
      elseif line:find "%S" and not line:find "^#" then
        if
          objects + others == 0 and line:find "^%s*[%[{]%s*$"
          or line:find "[%[,]%s*$" and line:find "^[%[{]" and objects == 0
        then
          return false
        end
        others = others + 1
      end
      if objects + others == 50 then break end
    end
    local named = path:find "%.jsonl" or path:find "%.ndjson"
    if named then return objects > 0 or head:find "^%s*{" end
    return objects > 0 and objects >= others and objects + others > 1
  end,

  read = function(source, request)
    return source:jsonl {
      columns = request.columns,
      mend = function(line) return not line:find "^%s*#" and nil end,
    }
  end,
}
