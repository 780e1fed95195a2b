-- Frames with all their methods, except those that render them.
local concat = require "moonstat.frame.concat"
local frames = require "moonstat.frame.frame"
local groups = require "moonstat.frame.groups"
local reshape = require "moonstat.frame.reshape"
local tree = require "moonstat.frame.tree"

frames.concat = concat
frames.add_methods(groups)
frames.add_methods(reshape)
frames.add_methods(tree)

return frames
