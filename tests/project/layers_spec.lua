-- The library's layers, as docs/architecture.md gives them.
local support = require "support"

-- Lowest first. The modules outside any folder, but for the bindings, are the entries on top.
local LAYERS =
  { "core", "util", "frame", "stats", "input", "render", "analysis", "experiment", "cli" }
local MAY_LOAD_LAZILY =
  { moonstat = true, ["moonstat.input.readers"] = true, ["moonstat.render"] = true }

local function layer_of(module)
  for rank, layer in ipairs(LAYERS) do
    if module:match "^moonstat%.([%w_]+)" == layer then return rank end
  end
  return #LAYERS + 1
end

-- By module: the modules that it names in a string, and whether any `require` is in a function.
local modules = {}
for path in support.shell("find lua -name '*.lua'").stdout:gmatch "[^\n]+" do
  local name = path:gsub("^lua/", ""):gsub("%.lua$", ""):gsub("/init$", ""):gsub("/", ".")
  modules[name] = { code = support.slurp(path):gsub("%-%-[^\n]*", "") }
end
for name, module in pairs(modules) do
  module.required = {}
  -- What stands in single quotes or long brackets is the text of a script that is written out.
  local code = module.code:gsub("'require [^\n]*", ""):gsub("= %[%[.-%]%]", "")
  local pattern = name == "moonstat" and '"(moonstat[%w_.]*)"' or 'require%(? ?"(moonstat[%w_.]*)"'
  for required in code:gmatch(pattern) do
    if modules[required] then table.insert(module.required, required) end
  end
  module.is_lazy = code:find '\n[ f][^\n]*%f[%w_]require%(? ?"' ~= nil
end

describe("the library", function()
  it("has a known layer for each folder", function()
    for name in pairs(modules) do
      local is_entry = name == "moonstat" or name == "moonstat.repl"
      assert.are.equal(is_entry, layer_of(name) > #LAYERS, name)
    end
    assert.is_true(#modules.moonstat.required > 10)
  end)

  it("has no require that points up", function()
    for name, module in pairs(modules) do
      for _, required in ipairs(module.required) do
        assert.is_true(layer_of(required) <= layer_of(name), name .. " requires " .. required)
      end
    end
  end)

  it("has no cycle of requires", function()
    local state = {}
    local function visit(name, chain)
      assert.are_not.equal("open", state[name], chain)
      if state[name] then return end
      state[name] = "open"
      for _, required in ipairs(modules[name].required) do
        visit(required, chain .. " → " .. required)
      end
      state[name] = "done"
    end
    for name in pairs(modules) do
      visit(name, name)
    end
  end)

  it("requires inside functions only in its entry modules", function()
    for name, module in pairs(modules) do
      assert.are.equal(MAY_LOAD_LAZILY[name] or false, module.is_lazy, name)
    end
  end)
end)
