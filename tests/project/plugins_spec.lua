-- Bundled plugins and scripts are written as a user's would be.
local support = require "support"

local LIBRARIES = { moonstat = true, cjson = true, lfs = true, lpeg = true }

-- scripts/docs makes the manual from the library's insides, and is no command.
local FIND = "find plugins scripts -name '*.lua' ! -path 'scripts/docs/*' | LC_ALL=C sort"
local files = {}
for path in support.shell(FIND).stdout:gmatch "[^\n]+" do
  files[#files + 1] = { path = path, code = support.slurp(path):gsub("%-%-[^\n]*", "") }
end

local function foreign_module(path, code)
  if path == "scripts/repl.lua" then return nil end -- it only starts the library's own prompt
  local own = path:match "^plugins/([^/.]+)"
  own = own and ("moonstat.plugins.%s."):format(own) or "moonstat.scripts."
  for module in code:gmatch "require%s*%(?%s*[\"']([^\"']+)" do
    if not LIBRARIES[module] and module:sub(1, #own) ~= own then return module end
  end
end

describe("bundled plugins and scripts", function()
  it("require only moonstat, its libraries and their own modules", function()
    assert.is_truthy(foreign_module("plugins/a/b.lua", 'require "moonstat.plugins.ab.c"'))
    assert.is_truthy(foreign_module("scripts/a.lua", 'require("moonstat.core")'))
    assert.is_true(#files > 30)
    for _, file in ipairs(files) do
      assert.is_nil(foreign_module(file.path, file.code), file.path)
    end
  end)

  it("use only the public fields of the library and of a source", function()
    local promises = support.slurp "docs/promises.md"
    for _, owner in ipairs { "moonstat", "source" } do
      local public = promises:match("\n| `" .. owner .. "` | ([^\n]*)")
      for _, file in ipairs(files) do
        local code = file.code:gsub('"[^"\n]*"', '""')
        for name in code:gmatch("%f[%w_.]" .. owner .. "[.:]([%a_]+)") do
          local is_public = public:find("`" .. name .. "`", 1, true)
            or promises:find(("\n| `%s.%s` |"):format(owner, name), 1, true)
          assert.is_truthy(is_public, ("%s uses %s.%s"):format(file.path, owner, name))
        end
      end
    end
  end)
end)
