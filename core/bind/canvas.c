/* Canvases in Lua. Lines and circles gather into a path, which fill or stroke paints and clears. */
#include "write/canvas.h"
#include "bind/bind.h"

#define CANVAS_TYPE "moonstat.canvas"
#define FULL_TURN 6.283185307179586

enum { MOST_DASHES = 8 };

static ms_canvas *check_canvas(lua_State *L) {
    ms_canvas *canvas = luaL_checkudata(L, 1, CANVAS_TYPE);
    luaL_argcheck(L, canvas->context != NULL, 1, "the canvas is closed");
    return canvas;
}

static double check_item(lua_State *L, int index, lua_Integer place) {
    luaL_argcheck(L, lua_rawgeti(L, index, place) == LUA_TNUMBER, index, "not a list of numbers");
    double item = lua_tonumber(L, -1);
    lua_pop(L, 1);
    return item;
}

static lua_Integer check_length(lua_State *L, int index) {
    luaL_checktype(L, index, LUA_TTABLE);
    return (lua_Integer)lua_rawlen(L, index);
}

/* canvas(form, width, height, scale) */
static int open_canvas(lua_State *L) {
    static const char *const forms[] = {"pdf", "png", NULL};
    ms_canvas_form form = (ms_canvas_form)luaL_checkoption(L, 1, NULL, forms);
    double width = luaL_checknumber(L, 2);
    double height = luaL_checknumber(L, 3);
    double scale = luaL_checknumber(L, 4);
    ms_canvas *canvas = ms_push_zeroed(L, CANVAS_TYPE, sizeof *canvas, 0);
    ms_error error;
    if (ms_canvas_open(canvas, form, width, height, scale, &error)) return 1;
    return ms_push_failure(L, &error);
}

/* canvas:colour(opacity, red, green, blue) */
static int canvas_colour(lua_State *L) {
    ms_cairo.set_source_rgba(check_canvas(L)->context, luaL_checknumber(L, 3),
                             luaL_checknumber(L, 4), luaL_checknumber(L, 5),
                             luaL_checknumber(L, 2));
    return 0;
}

/* canvas:line({x, y, x, y...}, closed) */
static int canvas_line(lua_State *L) {
    cairo_t *context = check_canvas(L)->context;
    lua_Integer length = check_length(L, 2);
    ms_cairo.new_sub_path(context);
    for (lua_Integer i = 1; i < length; i += 2) {
        ms_cairo.line_to(context, check_item(L, 2, i), check_item(L, 2, i + 1));
    }
    if (lua_toboolean(L, 3)) ms_cairo.close_path(context);
    return 0;
}

/* canvas:circle(x, y, radius) */
static int canvas_circle(lua_State *L) {
    cairo_t *context = check_canvas(L)->context;
    ms_cairo.new_sub_path(context);
    ms_cairo.arc(context, luaL_checknumber(L, 2), luaL_checknumber(L, 3), luaL_checknumber(L, 4), 0,
                 FULL_TURN);
    return 0;
}

static int canvas_fill(lua_State *L) {
    ms_cairo.fill(check_canvas(L)->context);
    return 0;
}

/* canvas:stroke(thickness, dashes) */
static int canvas_stroke(lua_State *L) {
    cairo_t *context = check_canvas(L)->context;
    double dashes[MOST_DASHES] = {0};
    lua_Integer count = check_length(L, 3);
    luaL_argcheck(L, count <= MOST_DASHES, 3, "too many dashes");
    for (lua_Integer i = 0; i < count; i++) dashes[i] = check_item(L, 3, i + 1);
    ms_cairo.set_line_width(context, luaL_checknumber(L, 2));
    ms_cairo.set_dash(context, dashes, (int)count, 0);
    ms_cairo.stroke(context);
    return 0;
}

/* canvas:text(text, x, y, size, anchor, angle) */
static int canvas_text(lua_State *L) {
    ms_text_place place = {
        .x = luaL_checknumber(L, 3),
        .y = luaL_checknumber(L, 4),
        .size = luaL_checknumber(L, 5),
        .anchor = luaL_checknumber(L, 6),
        .angle = luaL_checknumber(L, 7),
    };
    lua_pushboolean(L, ms_canvas_text(check_canvas(L), luaL_checkstring(L, 2), place));
    return 1;
}

/* Returns the bytes of the file. */
static int canvas_finish(lua_State *L) {
    ms_canvas *canvas = check_canvas(L);
    ms_error error;
    if (!ms_canvas_finish(canvas, &error)) return ms_push_failure(L, &error);
    ms_text bytes = ms_buffer_text(&canvas->bytes);
    lua_pushlstring(L, bytes.bytes, bytes.length);
    return 1;
}

static int release_canvas(lua_State *L) {
    ms_canvas_release(luaL_checkudata(L, 1, CANVAS_TYPE));
    return 0;
}

void ms_bind_canvas(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"colour", canvas_colour}, {"line", canvas_line},
        {"circle", canvas_circle}, {"fill", canvas_fill},
        {"stroke", canvas_stroke}, {"text", canvas_text},
        {"finish", canvas_finish}, {NULL, NULL},
    };
    ms_register_type(L, CANVAS_TYPE, methods, release_canvas);
    lua_pushcfunction(L, open_canvas);
    lua_setfield(L, -2, "canvas");
}
