-- A heat map in the terminal, in five shades.
local Page = require "moonstat.render.chart.terminal.page"
local scales = require "moonstat.render.chart.scales"
local text = require "moonstat.util.text"

local SHADES = { "·", "░", "▒", "▓", "█" }

---Adds the columns of a heat map from `first` to `last`, each `size` characters wide.
---@param page moonstat.TerminalPage
---@param model moonstat.ChartModel
---@param shade_of fun(value: number): string
---@param block { first: integer, last: integer, size: integer }
local function heat_block(page, model, shade_of, block)
  local function row_of(label, cell_of)
    local function draw_row(cells)
      for column = block.first, block.last do
        local start, cell = (column - block.first) * (block.size + 1) + 1, cell_of(column)
        Page.fill(cells, start, start + block.size - 1, "")
        cells[start] = cell .. (" "):rep(block.size - text.width(cell))
      end
    end
    return { label = text.printable(label), draw = draw_row }
  end
  local function header(column)
    return text.truncate(text.printable(model.categories[column]), block.size)
  end
  local rows = { row_of("", header) }
  for number, name in ipairs(model.rows) do
    rows[number + 1] = row_of(name, function(column)
      local value = model.cells[number][column]
      return value and shade_of(value):rep(block.size) or ""
    end)
  end
  page:rows(rows)
end

---Columns that do not fit continue in a block below.
---@param page moonstat.TerminalPage
---@param model moonstat.ChartModel
return function(page, model)
  local extent, labels, size, count = Page.extent(model.value), 0, 1, #model.categories
  for number, name in ipairs(model.rows) do
    extent:include_all(model.cells[number])
    labels = math.max(labels, text.width(text.printable(name)))
  end
  for _, name in ipairs(model.categories) do
    size = math.max(size, text.width(text.printable(name)))
  end
  local available = page.width - 1 - math.min(labels, (page.width - 2) // 2)
  size = math.min(
    math.max(size, math.min(available // count - 1, 6)),
    math.max(available // count - 1, 10)
  )
  local per_block, low, high = available // (size + 1), extent.low, extent.high
  local scale = scales.new(low, high, model.value.log, model.value.label)
  local function shade_of(value)
    local fraction = low < high and scale:fraction(value) or 0.5
    return SHADES[math.min(math.floor(fraction * #SHADES) + 1, #SHADES)]
  end
  page:add_text(
    ("%s by %s (down) and %s (across)"):format(model.value.label, model.y.label, model.x.label)
  )
  for first = 1, count, per_block do
    heat_block(
      page,
      model,
      shade_of,
      { first = first, last = math.min(first + per_block - 1, count), size = size }
    )
  end
  if low >= high then
    return page:legend { { mark = shade_of(low):rep(2), name = Page.format(model.value, low) } }
  end
  local legend = {}
  for number, shade in ipairs(SHADES) do
    local fraction = (number - 1) / #SHADES
    local from = model.value.log and low * (high / low) ^ fraction or low + (high - low) * fraction
    legend[number] = { mark = shade:rep(2), name = "≥ " .. Page.format(model.value, from) }
  end
  page:legend(legend)
end
