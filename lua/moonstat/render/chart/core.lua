---@meta
-- The types of core/bind/canvas.c, for the type checker. This file is never run.

-- A signature cannot be broken across lines.
-- luacheck: no max comment line length

---Lines and circles are added to a path, which `fill` or `stroke` paints and clears.
---@class moonstat.Canvas
---@field colour fun(self: moonstat.Canvas, opacity: number, red: number, green: number, blue: number)
---@field line fun(self: moonstat.Canvas, points: number[], closed: boolean)
---@field circle fun(self: moonstat.Canvas, x: number, y: number, radius: number)
---@field fill fun(self: moonstat.Canvas)
---@field stroke fun(self: moonstat.Canvas, thickness: number, dashes: number[])
---@field text fun(self: moonstat.Canvas, text: string, x: number, y: number, size: number, anchor: number, angle: number): boolean false if the font lacks a character
---@field finish fun(self: moonstat.Canvas): string?, string?

---@class moonstat.core
---@field canvas fun(form: "pdf"|"png", width: number, height: number, scale: number): moonstat.Canvas?, string
