/* The record readers in Lua: a table that describes the work goes in, and columns come out.
 * lua/moonstat/input/reader.lua makes that table, and its strings outlive the read. */
#include "bind/bind.h"
#include "read/alike.h"
#include "read/csv.h"
#include "read/json_many.h"
#include "read/lines.h"
#include "read/quantity.h"

#define READING_TYPE "moonstat.reading"

enum { SOURCE = 1, PLAN = 2, ANCHORS = 3 }; /* places on the stack */

typedef struct {
    ms_request request;
    ms_field others;
    ms_csv_format csv;
    ms_json_format json;
    ms_lines_format lines;
    ms_scan_result result;
} reading;

static int release_reading(lua_State *L) {
    reading *self = luaL_checkudata(L, 1, READING_TYPE);
    ms_scan_result_release(&self->result);
    ms_json_format_release(&self->json);
    ms_lines_format_release(&self->lines);
    ms_free(self->lines.rules);
    self->lines.rules = NULL;
    return 0;
}

/* These three read a field of the table at `index`. An absent text has NULL bytes. */
static ms_text get_text(lua_State *L, int index, const char *key) {
    ms_text text = {NULL, 0};
    if (lua_getfield(L, index, key) == LUA_TSTRING) text = ms_check_text(L, -1);
    lua_pop(L, 1);
    return text;
}

static size_t get_size(lua_State *L, int index, const char *key) {
    size_t size = lua_getfield(L, index, key) == LUA_TNIL ? 0 : ms_check_size(L, -1);
    lua_pop(L, 1);
    return size;
}

static bool get_flag(lua_State *L, int index, const char *key) {
    lua_getfield(L, index, key);
    bool flag = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return flag;
}

static int get_option(lua_State *L, int index, const char *key, const char *const *names) {
    lua_getfield(L, index, key);
    int option = luaL_checkoption(L, -1, names[0], names);
    lua_pop(L, 1);
    return option;
}

static void *anchored_array(lua_State *L, size_t count, size_t size) {
    void *array = ms_push_zeroed(L, NULL, count * size, 0);
    lua_rawseti(L, ANCHORS, (lua_Integer)lua_rawlen(L, ANCHORS) + 1);
    return array;
}

/* Reads the table on top of the stack. */
static void get_field(lua_State *L, ms_field *field) {
    static const char *const types[] = {"auto",    "key",      "text",  "number",
                                        "integer", "quantity", "count", NULL};
    luaL_checktype(L, -1, LUA_TTABLE);
    field->name = get_text(L, -1, "name");
    field->key = get_text(L, -1, "key");
    field->joint = get_text(L, -1, "joint");
    field->position = get_size(L, -1, "position") - 1;
    field->type = (ms_field_type)get_option(L, -1, "type", types);
    field->kept = get_flag(L, -1, "kept");
    field->sparse = get_flag(L, -1, "sparse");
    field->optional = get_flag(L, -1, "optional");
    if (lua_getfield(L, -1, "missing") == LUA_TTABLE) {
        field->missing_count = lua_rawlen(L, -1);
        ms_text *missing = anchored_array(L, field->missing_count, sizeof *missing);
        for (size_t i = 0; i < field->missing_count; i++, lua_pop(L, 1)) {
            lua_rawgeti(L, -1, (lua_Integer)i + 1);
            luaL_checktype(L, -1, LUA_TSTRING);
            missing[i] = ms_check_text(L, -1);
        }
        field->missing = missing;
    }
    lua_pop(L, 1);
}

static void get_request(lua_State *L, reading *self) {
    ms_request *request = &self->request;
    luaL_argcheck(L, lua_getfield(L, PLAN, "fields") == LUA_TTABLE, PLAN, "no fields");
    request->field_count = lua_rawlen(L, -1);
    ms_field *fields = anchored_array(L, request->field_count, sizeof *fields);
    request->fields = fields;
    for (size_t i = 0; i < request->field_count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, -1, (lua_Integer)i + 1);
        get_field(L, &fields[i]);
        luaL_argcheck(L, fields[i].name.bytes && fields[i].key.bytes, PLAN, "a field has no name");
        fields[i].unit_field = get_size(L, -1, "unit_field");
        luaL_argcheck(L, fields[i].unit_field <= request->field_count, PLAN, "no such field");
        if (get_flag(L, -1, "waives_required")) fields[i].marks = MS_MARK_WAIVES_REQUIRED;
        if (get_flag(L, -1, "required")) {
            fields[i].marks = request->required_marks + 1;
            luaL_argcheck(L, fields[i].marks != MS_MARK_WAIVES_REQUIRED, PLAN,
                          "too many required fields");
            request->required_marks |= fields[i].marks;
        }
    }
    if (lua_getfield(L, PLAN, "others") != LUA_TNIL) {
        get_field(L, &self->others);
        request->others = &self->others;
    }
    lua_pop(L, 2);
    request->line_column = get_text(L, PLAN, "line");
    request->decimal_mark = get_flag(L, PLAN, "decimal_comma") ? ',' : '.';
    request->unescapes_formulas = get_flag(L, PLAN, "unescapes_formulas");
    request->keeps_rejects = get_flag(L, PLAN, "keeps_rejects");
    request->marks_nan = get_flag(L, PLAN, "marks_nan");
    if (lua_getfield(L, PLAN, "watched") != LUA_TNIL) request->watched = ms_check_words(L, -1);
    lua_pop(L, 1);
}

static ms_format *start_csv(lua_State *L, reading *self) {
    ms_csv_format *csv = &self->csv;
    ms_text separator = get_text(L, PLAN, "separator");
    if (separator.bytes && separator.length == 1) csv->separator = *separator.bytes;
    luaL_argcheck(L, csv->separator != '\0', PLAN, "no separator");
    csv->quoting = get_flag(L, PLAN, "quoting");
    csv->comments = get_flag(L, PLAN, "comments");
    csv->width = get_size(L, PLAN, "width");
    csv->least_width = get_size(L, PLAN, "least_width");
    csv->header = get_text(L, PLAN, "header");
    if (!csv->header.bytes) csv->header = ms_text_of("");
    ms_csv_format_start(csv);
    return &csv->format;
}

/* Reads a list in the table on top of the stack. */
static ms_rule_cells get_rule_cells(lua_State *L, const char *key, const ms_request *request) {
    size_t count = lua_getfield(L, -1, key) == LUA_TTABLE ? lua_rawlen(L, -1) : 0;
    ms_rule_cell *cells = anchored_array(L, count, sizeof *cells);
    for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, -1, (lua_Integer)i + 1);
        size_t field = get_size(L, -1, "field") - 1;
        luaL_argcheck(L, field < request->field_count, PLAN, "no such field");
        ms_text constant = get_text(L, -1, "constant");
        char *padded = anchored_array(L, constant.length + MS_PADDING, 1);
        if (constant.bytes) memcpy(padded, constant.bytes, constant.length);
        cells[i] =
            (ms_rule_cell){(uint32_t)field, get_size(L, -1, "capture"), {padded, constant.length}};
    }
    lua_pop(L, 1);
    return (ms_rule_cells){cells, count};
}

static bool start_lines(lua_State *L, reading *self) {
    static const char *const rows[] = {"none", "starts", "extends", "prepends", NULL};
    static const char *const splits[] = {"none", "each", "header", "cells", NULL};
    ms_lines_format *lines = &self->lines;
    ms_error *error = &self->result.batch.error;
    lines->ignores_unmatched = get_flag(L, PLAN, "ignores_unmatched");
    luaL_argcheck(L, lua_getfield(L, PLAN, "rules") == LUA_TTABLE, PLAN, "no rules");
    size_t count = lua_rawlen(L, -1);
    lines->rules = ms_allocate_zeroed(count, sizeof *lines->rules);
    if (!lines->rules) return ms_fail_memory(error);
    for (; lines->rule_count < count; lua_pop(L, 1)) {
        ms_rule *rule = &lines->rules[lines->rule_count++];
        lua_rawgeti(L, -1, (lua_Integer)lines->rule_count);
        ms_text pattern = get_text(L, -1, "pattern");
        ms_text each = get_text(L, -1, "each");
        luaL_argcheck(L, pattern.bytes, PLAN, "no pattern");
        if (!ms_pattern_compile(&rule->pattern, pattern, error)) return false;
        if (each.bytes && !ms_pattern_compile(&rule->each, each, error)) return false;
        lua_getfield(L, -1, "sections");
        rule->sections = (uint64_t)luaL_checkinteger(L, -1);
        lua_pop(L, 1);
        rule->enters = get_size(L, -1, "enters");
        rule->row = (ms_rule_row)get_option(L, -1, "row", rows);
        rule->split = (ms_rule_split)get_option(L, -1, "split", splits);
        rule->context = get_rule_cells(L, "context", &self->request);
        rule->cells = get_rule_cells(L, "cells", &self->request);
        rule->repeated = get_rule_cells(L, "repeated", &self->request);
        rule->separator = get_text(L, -1, "separator");
        rule->warning = get_text(L, -1, "warning");
        rule->needs_watched = get_flag(L, -1, "crash");
        rule->is_listed = get_flag(L, -1, "call");
    }
    lua_pop(L, 1);
    return ms_lines_format_start(lines, error);
}

/* NULL on failure. */
static const ms_format *start_format(lua_State *L, reading *self) {
    enum { CSV = MS_JSON_LINES + 1, MATCH };
    static const char *const kinds[] = {"array", "sequence", "document", "lines",
                                        "csv",   "match",    NULL};
    int kind = get_option(L, PLAN, "kind", kinds);
    ms_format *format = kind == MATCH ? &self->lines.format : &self->json.format;
    if (kind == CSV) format = start_csv(L, self);
    format->request = &self->request;
    format->skipped_lines = get_size(L, PLAN, "skip");
    if (kind == CSV) return format;
    if (kind == MATCH) return start_lines(L, self) ? format : NULL;
    self->json.layout = (ms_json_layout)kind;
    self->json.path = get_text(L, PLAN, "path");
    return ms_json_format_start(&self->json, &self->result.batch.error) ? format : NULL;
}

static void set_text(lua_State *L, const char *key, const char *bytes, size_t length) {
    ms_push_utf8(L, (ms_text){length ? bytes : "", length});
    lua_setfield(L, -2, key);
}

static void set_columns(lua_State *L, ms_batch *batch) {
    const uint32_t *order = (const uint32_t *)batch->order.bytes;
    lua_newtable(L);
    for (size_t i = 0; i < batch->order.length / sizeof *order; i++) {
        lua_createtable(L, 0, 3);
        ms_text name = ms_dictionary_text(batch->names, order[i] + 1);
        set_text(L, "name", name.bytes, name.length);
        int64_t non_numeric_line = ms_batch_column_at(batch, order[i])->non_numeric_line;
        if (non_numeric_line) ms_set_integer(L, "non_numeric_line", non_numeric_line);
        ms_return_column(L, ms_batch_finish_column(batch, order[i], ms_push_column(L)));
        lua_setfield(L, -2, "column");
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "columns");
    ms_return_column(L, ms_builder_finish(&batch->lines, ms_push_column(L)));
    lua_setfield(L, -2, "lines");
}

static void set_rejects(lua_State *L, const ms_batch *batch) {
    const ms_reject *rejects = (const ms_reject *)batch->rejects.bytes;
    lua_newtable(L);
    for (size_t i = 0; i < batch->rejects.length / sizeof *rejects; i++) {
        const char *reason = batch->reject_text.bytes + rejects[i].reason_offset;
        lua_createtable(L, 0, 4);
        ms_set_integer(L, "row", (int64_t)rejects[i].row);
        ms_set_integer(L, "line", rejects[i].line);
        set_text(L, "reason", reason, rejects[i].reason_length);
        set_text(L, "text", reason + rejects[i].reason_length, rejects[i].text_length);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "rejects");
    ms_set_integer(L, "reject_count", (int64_t)batch->reject_count);
}

static void set_suspects(lua_State *L, const ms_batch *batch) {
    const ms_suspect *suspects = (const ms_suspect *)batch->suspects.bytes;
    const char *text = ms_buffer_text(&batch->suspect_text).bytes;
    lua_newtable(L);
    for (size_t i = 0; i < batch->suspects.length / sizeof *suspects; i++) {
        lua_createtable(L, 0, 6);
        ms_set_integer(L, "line", suspects[i].line);
        ms_set_flag(L, "is_row", suspects[i].is_row);
        if (suspects[i].rule) {
            ms_set_integer(L, "rule", (int64_t)suspects[i].rule);
            ms_set_integer(L, "row", (int64_t)suspects[i].row);
            ms_set_integer(L, "source", (int64_t)suspects[i].source);
        }
        set_text(L, "text", text, suspects[i].length);
        text += suspects[i].length;
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "suspects");
}

static void push_result(lua_State *L, ms_scan_result *result) {
    lua_newtable(L);
    set_columns(L, &result->batch);
    set_rejects(L, &result->batch);
    set_suspects(L, &result->batch);
    ms_set_integer(L, "length", (int64_t)result->batch.row_count);
    ms_set_integer(L, "last_line", result->batch.line_feeds);
    ms_set_flag(L, "finished", result->batch.finished);
    if (result->unterminated.length > 0) {
        set_text(L, "unterminated", result->unterminated.bytes, result->unterminated.length);
    }
    ms_text outside = ms_buffer_text(&result->outside);
    set_text(L, "before", outside.bytes, result->prefix_length);
    set_text(L, "after", outside.bytes + result->prefix_length,
             outside.length - result->prefix_length);
    lua_pushstring(L, result->damage);
    lua_setfield(L, -2, "damage");
}

/* The function is on top of the stack. An error in it stops the read. */
static bool report_progress(void *context, uint64_t done, uint64_t total) {
    lua_State *L = context;
    lua_pushvalue(L, -1);
    lua_pushinteger(L, (lua_Integer)done);
    lua_pushinteger(L, (lua_Integer)total);
    if (lua_pcall(L, 2, 0, 0) == LUA_OK) return true;
    lua_pop(L, 1);
    return false;
}

/* Leaves the reader's state on the stack, to be released when the function returns. */
static reading *push_reading(lua_State *L) {
    luaL_checktype(L, PLAN, LUA_TTABLE);
    lua_settop(L, PLAN);
    lua_newtable(L);
    reading *self = ms_push_zeroed(L, READING_TYPE, sizeof *self, 0);
    lua_toclose(L, -1);
    get_request(L, self);
    return self;
}

/* Sets `counts` in the list of sources: the rows of each, or 0 if it is unlike the first. */
static int scan_alike(lua_State *L, reading *self, const ms_format *format) {
    size_t count = lua_rawlen(L, SOURCE);
    ms_source **sources = anchored_array(L, count, sizeof(ms_source *));
    uint32_t *counts = anchored_array(L, count, sizeof *counts);
    for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, SOURCE, (lua_Integer)i + 1);
        sources[i] = ms_check_source(L, -1);
        luaL_argcheck(L, !sources[i]->pull, SOURCE, "a source pulls");
    }
    if (!ms_scan_alike(&self->result, format, sources, counts, count)) {
        return ms_push_failure(L, &self->result.batch.error);
    }
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lua_pushinteger(L, counts[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, SOURCE, "counts");
    push_result(L, &self->result);
    return 1;
}

/* scan(source or list of sources, plan) */
static int scan(lua_State *L) {
    reading *self = push_reading(L);
    const ms_format *format = start_format(L, self);
    if (format && lua_istable(L, SOURCE)) return scan_alike(L, self, format);
    ms_scan_options options = {get_size(L, PLAN, "block_size"), NULL, L};
    if (lua_getfield(L, PLAN, "progress") == LUA_TFUNCTION) options.progress = report_progress;
    if (!format || !ms_scan(&self->result, format, ms_check_source(L, SOURCE), &options)) {
        return ms_push_failure(L, &self->result.batch.error);
    }
    push_result(L, &self->result);
    return 1;
}

/* scan_many(paths, plan) returns the result, and each file's number of rows or false. */
static int scan_many(lua_State *L) {
    luaL_checktype(L, SOURCE, LUA_TTABLE);
    reading *self = push_reading(L);
    size_t count = lua_rawlen(L, SOURCE);
    const char **paths = anchored_array(L, count, sizeof *paths);
    uint32_t *counts = anchored_array(L, count, sizeof *counts);
    for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
        luaL_argcheck(L, lua_rawgeti(L, SOURCE, (lua_Integer)i + 1) == LUA_TSTRING, SOURCE,
                      "not a path");
        paths[i] = lua_tostring(L, -1);
    }
    const ms_format *format = start_format(L, self);
    luaL_argcheck(L, !format || format == &self->json.format, PLAN, "not JSON");
    if (!format || !ms_json_read_many(&self->result.batch, &self->json, paths, counts, count)) {
        return ms_push_failure(L, &self->result.batch.error);
    }
    push_result(L, &self->result);
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        if (counts[i] == MS_NOT_READ) {
            lua_pushboolean(L, false);
        } else {
            lua_pushinteger(L, counts[i]);
        }
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 2;
}

/* padded(text) returns a copy that check_json can look at many times. */
static int padded(lua_State *L) {
    ms_push_padded(L, 1);
    return 1;
}

/* check_json(text [, position]) returns the length of the value that starts there. */
static int check_json(lua_State *L) {
    size_t start = (size_t)luaL_optinteger(L, 2, 1) - 1;
    bool is_copy = lua_type(L, 1) == LUA_TUSERDATA && !lua_getmetatable(L, 1);
    ms_text text = is_copy ? (ms_text){lua_touserdata(L, 1), lua_rawlen(L, 1) - MS_PADDING}
                           : ms_push_padded(L, 1);
    luaL_argcheck(L, start <= text.length, 2, "out of range");
    size_t length = 0;
    ms_error error;
    if (!ms_json_check((ms_text){text.bytes + start, text.length - start}, &length, &error)) {
        return ms_push_failure(L, &error);
    }
    lua_pushinteger(L, (lua_Integer)length);
    return 1;
}

/* check_pattern(text) returns the number of its captures. */
static int check_pattern(lua_State *L) {
    ms_pattern pattern = {0};
    ms_error error;
    bool compiled = ms_pattern_compile(&pattern, ms_check_text(L, 1), &error);
    ms_pattern_release(&pattern);
    if (!compiled) return ms_push_failure(L, &error);
    lua_pushinteger(L, (lua_Integer)pattern.capture_count);
    return 1;
}

/* parse_quantity(text, decimal_mark) returns the number and the unit, which may be empty. */
static int parse_quantity(lua_State *L) {
    char decimal_mark = *luaL_checkstring(L, 2);
    ms_number number;
    ms_text unit;
    if (!ms_quantity_parse(ms_push_padded(L, 1), decimal_mark, &number, &unit)) return 0;
    if (number.is_integer) {
        lua_pushinteger(L, number.integer);
    } else {
        lua_pushnumber(L, number.real);
    }
    ms_push_utf8(L, unit);
    return 2;
}

void ms_bind_reader(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"scan", scan},
        {"scan_many", scan_many},
        {"padded", padded},
        {"check_json", check_json},
        {"check_pattern", check_pattern},
        {"parse_quantity", parse_quantity},
        {NULL, NULL},
    };
    ms_register_type(L, READING_TYPE, NULL, release_reading);
    luaL_setfuncs(L, functions, 0);
}
