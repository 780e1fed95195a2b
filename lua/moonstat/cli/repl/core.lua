---@meta
-- The types of core/bind/editor.c and core/bind/interrupt.c. This file is never run.

---@alias moonstat.Completer fun(typed: string): string?, string?, integer?

---@class moonstat.Editor
---@field read fun(self: moonstat.Editor, prompt: string, tab: moonstat.Completer): string|false?
---@field remember fun(self: moonstat.Editor, line: string)

---@class moonstat.core
---@field editor fun(history_size: integer): moonstat.Editor
---@field create_private fun(path: string)
---@field catch_interrupts fun()
---@field interruptible fun(action: function, ...: any): boolean, ...: any
---@field watch_coroutine fun()
