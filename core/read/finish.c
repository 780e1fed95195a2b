/* Taking a column out of a batch: decoding its text, and spreading sparse cells over the rows. */
#include "base/encoding.h"
#include "read/batch.h"

static ms_text unescape_formula(const ms_request *request, ms_text text) {
    bool is_formula = request->unescapes_formulas && text.length > 2 && text.bytes[0] == '\'' &&
                      ms_text_is_formula(text);
    return (ms_text){text.bytes + is_formula, text.length - is_formula};
}

static bool needs_decoding(const ms_request *request, const ms_dictionary *dictionary) {
    if (!request->unescapes_formulas && ms_is_ascii(ms_buffer_text(&dictionary->bytes)))
        return false;
    for (uint32_t code = 1; code <= dictionary->count; code++) {
        ms_text text = ms_dictionary_text(dictionary, code);
        if (!ms_is_utf8(text) || unescape_formula(request, text).length < text.length) return true;
    }
    return false;
}

/* Makes each distinct string valid UTF-8 and removes its formula escape. False if out of memory. */
static bool decode_strings(const ms_request *request, ms_column *column) {
    if (!needs_decoding(request, column->dictionary)) return true;
    ms_dictionary *decoded = ms_dictionary_new();
    uint32_t *codes = ms_allocate_zeroed(column->dictionary->count + 1, sizeof *codes);
    ms_buffer text = {0};
    bool ok = decoded && codes;
    for (uint32_t code = 1; ok && code <= column->dictionary->count; code++) {
        text.length = 0;
        ms_append_as_utf8(&text,
                          unescape_formula(request, ms_dictionary_text(column->dictionary, code)));
        codes[code] = ms_dictionary_intern(decoded, ms_buffer_text(&text));
        ok = codes[code] != 0 && !text.failed;
    }
    for (size_t row = 0; ok && row < column->length; row++) {
        column->codes[row] = codes[column->codes[row]];
    }
    ms_dictionary_release(ok ? column->dictionary : decoded);
    if (ok) column->dictionary = decoded;
    ms_buffer_release(&text);
    ms_free(codes);
    return ok;
}

static void accumulate(ms_column *counts) {
    for (size_t i = 1; counts->type == MS_INTEGER && i < counts->length; i++) {
        if (!ms_column_is_missing(counts, i)) counts->integers[i] += counts->integers[i - 1];
    }
}

/* Gives each row its own cell of a sparse column, or else the last context before it. */
static bool spread(ms_column *out, const ms_column *cells, const int64_t *places, size_t length) {
    if (cells->type == MS_EMPTY) return ms_column_allocate(out, MS_EMPTY, length);
    ms_rows rows = {ms_allocate(length, sizeof *rows.items), length};
    if (!rows.items) return false;
    uint32_t context = MS_NO_ROW;
    size_t row = 0;
    for (uint32_t i = 0; i < cells->length; i++) {
        if (places[i] % 2) continue;
        for (size_t end = (size_t)places[i] / 2; row < end; row++) rows.items[row] = context;
        context = i;
    }
    for (; row < length; row++) rows.items[row] = context;
    for (uint32_t i = 0; i < cells->length; i++) {
        if (places[i] % 2) rows.items[places[i] / 2] = i;
    }
    bool made = ms_column_take(out, cells, &rows);
    ms_free(rows.items);
    return made;
}

/* Leaves one cell for each place: all that it had, the last first. */
static bool join_cells(ms_column *cells, int64_t *places, ms_text joint) {
    ms_buffer text = {0};
    size_t count = 0;
    bool ok = true;
    for (size_t start = 0, end = 0; ok && start < cells->length; start = end) {
        while (end < cells->length && places[end] == places[start]) end++;
        text.length = 0;
        for (size_t i = end; end > start + 1 && i-- > start;) {
            if (cells->codes[i]) ms_append_joined(&text, joint, ms_column_text(cells, i));
        }
        uint32_t code = cells->codes[start];
        if (text.length > 0) code = ms_dictionary_intern(cells->dictionary, ms_buffer_text(&text));
        ok = !text.failed && (code != 0 || text.length == 0);
        cells->codes[count] = code;
        places[count++] = places[start];
    }
    ms_buffer_release(&text);
    cells->length = count;
    return ok;
}

bool ms_batch_finish_column(ms_batch *batch, uint32_t index, ms_column *out) {
    ms_batch_column *column = ms_batch_column_at(batch, index);
    ms_builder *builder = &column->builder;
    if (!column->field->sparse) ms_builder_pad(builder, batch->row_count);
    if (column->has_names || (column->has_strings && builder->column.type == MS_EMPTY)) {
        ms_builder_prepare(builder, MS_TEXT, 0);
    }
    if (builder->column.type == MS_TEXT && !builder->failed) {
        builder->failed = !decode_strings(batch->request, &builder->column);
    }
    if (!column->field->sparse) return ms_builder_finish(builder, out);
    ms_column cells = {0};
    bool made = ms_builder_finish(builder, &cells);
    if (made && column->field->type == MS_FIELD_COUNT) accumulate(&cells);
    if (made && column->field->joint.bytes && cells.type == MS_TEXT) {
        made = join_cells(&cells, (int64_t *)column->places.bytes, column->field->joint);
    }
    made = made && spread(out, &cells, (const int64_t *)column->places.bytes, batch->row_count);
    ms_column_release(&cells);
    ms_buffer_release(&column->places);
    return made;
}
