-- Tables in LaTeX, for any engine and with no package. Text from a file never becomes a command.
local formatting = require "moonstat.render.formatting"
local list = require "moonstat.util.list"

-- Brackets and stars are braced, or `\\` would parse one that starts the next row as its argument.
-- stylua: ignore
local ESCAPES = {
  ["\\"] = "\\textbackslash{}", ["~"] = "\\textasciitilde{}", ["^"] = "\\textasciicircum{}",
  ["<"] = "\\textless{}", [">"] = "\\textgreater{}", ["|"] = "\\textbar{}",
  ["["] = "{[}", ["]"] = "{]}", ["*"] = "{*}",
}
for character in ("&%$#_{}"):gmatch "." do
  ESCAPES[character] = "\\" .. character
end

-- The micro sign is among them, since its own glyph may be a bitmap, which publishers refuse.
local MATHEMATICS = [[
α\alpha β\beta γ\gamma δ\delta ε\varepsilon ζ\zeta η\eta θ\theta ι\iota κ\kappa λ\lambda μ\mu
ν\nu ξ\xi π\pi ρ\rho ς\varsigma σ\sigma τ\tau υ\upsilon φ\varphi χ\chi ψ\psi ω\omega Γ\Gamma
Δ\Delta Θ\Theta Λ\Lambda Ξ\Xi Π\Pi Σ\Sigma Υ\Upsilon Φ\Phi Ψ\Psi Ω\Omega ±\pm ×\times ∞\infty
≤\leq ≥\geq ≠\neq ≈\approx →\rightarrow ←\leftarrow √\surd −- µ\mu]]
for character, command in MATHEMATICS:gmatch "([\x80-\xFF]+)(%S+)" do
  ESCAPES[character] = "$" .. command .. "$"
end
for character, plain in ("⁰0¹1²2³3⁴4⁵5⁶6⁷7⁸8⁹9⁻-"):gmatch "([\x80-\xFF]+)(.)" do
  ESCAPES[character] = "$^{" .. plain .. "}$"
end

-- The Latin characters that LaTeX's default font encoding lacks, though T1 has them.
local NEEDS_T1 = "«»ÐÞðþĄąĐđĘęĮįŊŋŲųǪǫ˛‚„‹›"

-- pdflatex stops at a character that the document has not set up, so its number stands in for it.
local FALLBACK = "\\providecommand\\unicodechar[2]{\\ifdefined\\Umathchar#1\\else"
  .. "\\ifcsname u8:\\detokenize{#1}\\endcsname#1\\else[U+#2]\\fi\\fi}%\n"

---@param character string
---@return string
local function escape_character(character)
  local point = utf8.codepoint(character)
  if ESCAPES[character] or point < 0x80 then return ESCAPES[character] or character end
  if NEEDS_T1:find(character, 1, true) then return "\\UseTextSymbol{T1}{" .. character .. "}" end
  return point <= 0xFF and character or ("\\unicodechar{%s}{%04X}"):format(character, point)
end

---@param value string printable
---@return string
local function escape(value)
  if not value:find "[^%w .]" then return value end
  value = value:gsub(utf8.charpattern, escape_character):gsub("}%$%$^{", "") -- one exponent
  return (value:gsub("%-%-+", function(dashes) return ("-{}"):rep(#dashes) end)) -- no ligatures
end

local PADDING = { [formatting.DIGIT_SPACE] = "0", [formatting.POINT_SPACE] = "." }

---@param number string rounded, or an interval
---@return string
local function escape_number(number)
  local padding = ""
  local shown = number:gsub(utf8.charpattern, function(character)
    padding = padding .. (PADDING[character] or "")
    return PADDING[character] and "" or character == "-" and "−" or character
  end)
  shown = escape(shown)
  return padding == "" and shown or ("%s\\phantom{%s}"):format(shown, padding)
end

---@param columns moonstat.FormattedColumn[]
---@param options moonstat.WriteOptions
---@return string
return function(columns, options)
  if #columns == 0 then return "" end
  local alignments, rules = {}, { "\\hline", "\\hline", "\\hline" }
  if options.booktabs then rules = { "\\toprule", "\\midrule", "\\bottomrule" } end
  for index, column in ipairs(columns) do
    alignments[index] = column.intervals and "r@{\\ }l" or column.numeric and "r" or "l"
  end
  local function line_of(row)
    local cells = list.map(columns, function(column)
      local is_number = row > 0 and options.digits and column.numeric
      local cell = (is_number and escape_number or escape)(column.cells[row])
      if not column.intervals then return cell end
      if row == 0 then return "\\multicolumn{2}{c}{" .. cell .. "}" end
      return cell .. " & " .. escape_number(column.intervals[row] or "")
    end)
    return table.concat(cells, " & ") .. " \\\\"
  end
  local opening = "\\begin{tabular}{" .. table.concat(alignments) .. "}"
  local lines = { opening, rules[1], line_of(0), rules[2] }
  for row = 1, #columns[1].cells do
    lines[#lines + 1] = line_of(row)
  end
  local tabular = ("%s\n%s\n\\end{tabular}\n"):format(table.concat(lines, "\n"), rules[3])
  return (tabular:find("\\unicodechar{", 1, true) and FALLBACK or "") .. tabular
end
