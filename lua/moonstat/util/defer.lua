-- `local _ <close> = defer(action)` calls the action when the block ends, however it does.

---@param action fun()
---@return table
return function(action) return setmetatable({}, { __close = action }) end
