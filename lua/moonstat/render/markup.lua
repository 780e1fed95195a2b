-- Tables in Markdown and LaTeX, at full precision. Text from a file never becomes markup.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"

local markup = {}

---@param frame moonstat.Frame
---@param escape fun(value: string): string
---@return string[][] # the header, then each row
local function cells_of(frame, escape)
  local names = frame:names()
  local lines = { list.map(names, escape) }
  local all = frames.columns(frame, names)
  for row = 1, #frame do
    lines[row + 1] = list.map(all, function(column)
      local value = column[row]
      if type(value) == "number" then return core.format_number(value) end
      return value == nil and "" or escape(tostring(value))
    end)
  end
  return lines
end

---@param frame moonstat.Frame
---@param right string
---@param left string
---@return string[]
local function alignments(frame, right, left)
  return list.map(
    frame:names(),
    function(name)
      return (columns.is_numeric(frame:column(name)) or (frame.meta.right or {})[name]) and right
        or left
    end
  )
end

markup.ENTITIES = { ["<"] = "&lt;", [">"] = "&gt;", ["&"] = "&amp;" }

---@param value string
---@return string
function markup.escape_markdown(value)
  value = text.printable(value):gsub("[\\`*%[%]|~$]", "\\%0"):gsub("[<>&]", markup.ENTITIES)
  -- Underscores inside a word start no emphasis, and names are full of them.
  return (
    value:gsub("()(_+)()", function(first, run, after)
      local inside = first > 1 and value:find("^%w", first - 1) and value:find("^%w", after)
      return inside and run or ("\\_"):rep(#run)
    end)
  )
end

---@param frame moonstat.Frame
---@return string
function markup.markdown(frame)
  if #frame:names() == 0 then return "" end
  local lines = cells_of(frame, markup.escape_markdown)
  for index, name in ipairs(frame:names()) do
    local emphasis = (frame.meta.emphasis or {})[name]
    if emphasis then
      for row = 2, #lines do
        local cell = lines[row][index]
        if emphasis[cell] then lines[row][index] = "**" .. cell .. "**" end
      end
    end
  end
  table.insert(lines, 2, alignments(frame, "---:", "---"))
  return table.concat(
    list.map(lines, function(cells) return "| " .. table.concat(cells, " | ") .. " |\n" end)
  )
end

-- Brackets and stars are braced, or `\\` would parse one that starts the next row as its argument.
-- stylua: ignore
local LATEX = {
  ["\\"] = "\\textbackslash{}", ["~"] = "\\textasciitilde{}", ["^"] = "\\textasciicircum{}",
  ["<"] = "\\textless{}", [">"] = "\\textgreater{}", ["|"] = "\\textbar{}",
  ["["] = "{[}", ["]"] = "{]}", ["*"] = "{*}",
}

---@param value string
---@return string
local function escape_latex(value)
  local function escape(character) return LATEX[character] or ("\\" .. character) end
  value = text.printable(value):gsub("[\\~^<>|%[%]*&%%$#_{}]", escape)
  return (value:gsub("%-%-+", function(dashes) return ("-{}"):rep(#dashes) end)) -- no ligatures
end

---@param frame moonstat.Frame
---@return string
function markup.latex(frame)
  if #frame:names() == 0 then return "" end
  local lines = list.map(
    cells_of(frame, escape_latex),
    function(cells) return table.concat(cells, " & ") .. " \\\\" end
  )
  table.insert(lines, 2, "\\hline")
  local opening = "\\begin{tabular}{" .. table.concat(alignments(frame, "r", "l")) .. "}"
  return opening .. "\n\\hline\n" .. table.concat(lines, "\n") .. "\n\\hline\n\\end{tabular}\n"
end

return markup
