/* Finding the array of records in a JSON document. */
#include "read/json.h"

typedef struct {
    ms_json_cursor cursor;
    ms_text path;
    ms_buffer name; /* of the current value */
    bool found;
} search;

static bool is_wanted_array(const search *self, size_t depth) {
    if (self->path.bytes) return ms_text_equal(ms_buffer_text(&self->name), self->path);
    ms_json_cursor first = self->cursor;
    first.at++;
    return depth == 0 || ms_json_take(&first, '{');
}

static bool search_value(search *self, size_t depth) {
    ms_json_cursor *cursor = &self->cursor;
    if (*cursor->at == '[' && is_wanted_array(self, depth)) {
        cursor->at++;
        self->found = true;
        return true;
    }
    if (*cursor->at != '{' || depth >= MS_MAX_DEPTH) return ms_json_skip_value(cursor, depth);
    cursor->at++;
    if (ms_json_take(cursor, '}')) return true;
    size_t outer_length = self->name.length;
    do {
        self->name.length = outer_length;
        if (depth > 0) ms_buffer_append_byte(&self->name, '.');
        if (!ms_json_take_key(cursor, &self->name) || !search_value(self, depth + 1)) return false;
    } while (!self->found && ms_json_take(cursor, ','));
    return self->found || ms_json_take(cursor, '}') || ms_json_fail(cursor, "expected ',' or '}'");
}

static bool describe_fault(const ms_json_cursor *cursor, ms_text text, ms_error *error) {
    const char *end = text.bytes + text.length;
    ms_text rest = {cursor->at, (size_t)(end - cursor->at)};
    if (ms_json_ran_out(cursor, end)) {
        ms_fail(error, "the JSON is truncated");
    } else {
        ms_fail(error, "invalid JSON: %s at '%.*s'", cursor->problem, ms_text_excerpt_length(rest),
                rest.bytes);
    }
    text.length -= rest.length;
    error->line = 1 + (int64_t)ms_kernels_choose()->count_line_feeds(text);
    return false;
}

bool ms_json_seek(const ms_format *format, ms_stream *stream, ms_batch *result, ms_buffer *prefix) {
    search self = {.path = ((const ms_json_format *)format)->path};
    ms_text text = {"", 0};
    bool readable;
    bool valid = false;
    do {
        readable = ms_stream_peek(stream, text.length * 2 + 1, &text, &result->error);
        self.cursor = (ms_json_cursor){.at = text.bytes};
        self.name.length = 0;
        ms_json_skip_space(&self.cursor);
        valid = readable && search_value(&self, 0);
    } while (readable && !valid && !stream->ended &&
             ms_json_ran_out(&self.cursor, text.bytes + text.length));
    bool out_of_memory = self.name.failed;
    ms_buffer_release(&self.name);
    if (!readable) return false;
    if (!valid) {
        describe_fault(&self.cursor, text, &result->error);
        result->error.line += result->line_feeds;
        return false;
    }
    text.length = (size_t)(self.cursor.at - text.bytes);
    ms_buffer_append(prefix, text.bytes, text.length);
    ms_stream_skip(stream, text.length);
    result->line_feeds += (int64_t)result->kernels->count_line_feeds(text);
    result->finished = !self.found;
    return !(out_of_memory || prefix->failed) || ms_batch_fail_memory(result);
}

bool ms_json_check(ms_text text, size_t *length, ms_error *error) {
    ms_json_cursor cursor = {.at = text.bytes};
    ms_json_skip_space(&cursor);
    if (!ms_json_skip_value(&cursor, 0)) return describe_fault(&cursor, text, error);
    *length = (size_t)(cursor.at - text.bytes);
    return true;
}
