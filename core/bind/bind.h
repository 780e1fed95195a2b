/* What the bindings share. Together they make up the private module `moonstat.core`.
 *
 * A Lua error skips C's clean-up, so a resource is given to a userdata before anything can raise.
 * Misuse raises; a failure outside the program returns nil, a message and a line. */
#ifndef MS_BIND_BIND_H
#define MS_BIND_BIND_H

#include "base/error.h"
#include "frame/column.h"
#include "frame/group.h"
#include "read/source.h"
#include "read/words.h"

#include <lauxlib.h>
#include <lua.h>

/* Each of these adds its functions to the table on top of the stack. */
void ms_bind_column(lua_State *L);
void ms_bind_rows(lua_State *L);
void ms_bind_take(lua_State *L);
void ms_bind_compute(lua_State *L);
void ms_bind_inference(lua_State *L);
void ms_bind_reshape(lua_State *L);
void ms_bind_sql(lua_State *L);
void ms_bind_source(lua_State *L);
void ms_bind_words(lua_State *L);
void ms_bind_reader(lua_State *L);
void ms_bind_output(lua_State *L);
void ms_bind_canvas(lua_State *L);
void ms_bind_editor(lua_State *L);
void ms_bind_interrupt(lua_State *L);
void ms_bind_process(lua_State *L);
void ms_bind_system(lua_State *L);
void ms_bind_text(lua_State *L);
void ms_bind_fault_injection(lua_State *L); /* only with MS_CHECKED */

/* Makes `moonstat.core` and every bundled Lua module available to `require`. */
void ms_preload(lua_State *L);

/* The bundled Lua, compiled. The build generates this list, and ends it with a NULL name. */
typedef struct {
    const char *name;
    const unsigned char *code;
    size_t size;
} ms_bundled_module;

extern const ms_bundled_module ms_bundled_modules[];

/* Registers a userdata type. `release` serves as __gc and __close, and may be called twice. */
void ms_register_type(lua_State *L, const char *name, const luaL_Reg *methods,
                      lua_CFunction release);

/* Pushes a zeroed userdata, with `values` user values. A NULL type makes scratch memory. */
void *ms_push_zeroed(lua_State *L, const char *type, size_t size, int values);

/* Raises unless `allocated`. `bytes` tells the collector of memory that it cannot see. */
void ms_check_allocation(lua_State *L, bool allocated, size_t bytes);

int ms_push_failure(lua_State *L, const ms_error *error);

/* These set a field of the table on top of the stack. */
void ms_set_integer(lua_State *L, const char *key, int64_t value);
void ms_set_flag(lua_State *L, const char *key, bool value);

ms_text ms_check_text(lua_State *L, int index);
size_t ms_check_size(lua_State *L, int index);

/* Pushes a copy of the string that is padded with zeros. */
ms_text ms_push_padded(lua_State *L, int index);

/* Pushes the text as valid UTF-8. */
void ms_push_utf8(lua_State *L, ms_text text);

/* Pushes a buffer that is released when it is collected. */
ms_buffer *ms_push_buffer(lua_State *L);

/* A column or a row list as Lua holds it. While it has a `source`, it has a type and a length but
 * no cells: they are those of the source at `index`, which has no MS_NO_ROW. See take.c. */
typedef struct {
    ms_column column;
    const ms_column *source;
    const ms_rows *index; /* NULL where the source has one cell */
} ms_lazy_column;

typedef struct {
    ms_rows rows;
    const ms_rows *source;
    const ms_rows *index;
    uint32_t greatest; /* counted from 1; this and `has_gaps` are unset until a take needs them */
    bool has_gaps;
} ms_lazy_rows;

/* These leave the cells as they are. The `check` functions fill them in, which may raise. */
ms_lazy_column *ms_peek_column(lua_State *L, int index);
ms_lazy_rows *ms_peek_rows(lua_State *L, int index);

ms_column *ms_push_column(lua_State *L);
ms_column *ms_check_column(lua_State *L, int index);

/* Ends a function that has tried to fill the column on top of the stack. */
int ms_return_column(lua_State *L, bool made);

/* Pushes an array that points to the columns of a Lua list, each of `length` cells. */
const ms_column **ms_check_columns(lua_State *L, int index, size_t length, size_t *count);

ms_rows *ms_push_rows(lua_State *L);
ms_rows *ms_check_rows(lua_State *L, int index);

/* Reads group ids at `index` and the number of groups after them. */
ms_groups ms_check_groups(lua_State *L, int index);

const ms_words *ms_check_words(lua_State *L, int index);

/* A source that can be read through `L`, until another Lua thread checks it. */
ms_source *ms_check_source(lua_State *L, int index);

#endif
