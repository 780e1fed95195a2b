#include "frame/builder.h"

#include "base/decimal.h"

/* Starts an entry of `originals`, so that an empty text differs from none. */
enum { ORIGINAL_MARKER = '=' };

static bool fail(ms_builder *builder) {
    builder->failed = true;
    return false;
}

void ms_builder_release(ms_builder *builder) {
    ms_column_release(&builder->column);
    ms_buffer_release(&builder->originals);
    *builder = (ms_builder){0};
}

void ms_builder_reset(ms_builder *builder) {
    ms_column *column = &builder->column;
    if (column->dictionary) ms_dictionary_clear(column->dictionary);
    ms_free(column->gaps);
    column->gaps = NULL;
    column->type = MS_EMPTY;
    column->length = 0;
    builder->capacity = 0;
    builder->originals.length = 0;
    builder->original_rows = 0;
}

static bool resize(ms_builder *builder, size_t capacity) {
    ms_column *column = &builder->column;
    size_t size = ms_type_size(column->type);
    if (capacity * size > builder->cell_bytes) {
        void *cells = ms_reallocate(column->cells, capacity, size);
        if (!cells) return false;
        column->cells = cells;
        builder->cell_bytes = capacity * size;
    }
    capacity = builder->cell_bytes / size;
    if (column->gaps) {
        uint8_t *gaps = ms_allocate_zeroed(capacity, 1);
        if (!gaps) return false;
        memcpy(gaps, column->gaps, column->length);
        ms_free(column->gaps);
        column->gaps = gaps;
    }
    builder->capacity = capacity;
    return true;
}

static bool reserve(ms_builder *builder, size_t extra) {
    size_t needed = builder->column.length + extra;
    if (builder->failed || needed > MS_MAX_ROWS) return fail(builder);
    if (builder->column.type == MS_EMPTY || needed <= builder->capacity) return true;
    size_t doubled = builder->capacity * 2;
    return resize(builder, needed > doubled ? needed : doubled) || fail(builder);
}

static bool allocate_gaps(ms_builder *builder) {
    ms_column *column = &builder->column;
    if (!column->gaps) column->gaps = ms_allocate_zeroed(builder->capacity, 1);
    return column->gaps || fail(builder);
}

void ms_builder_expect(ms_builder *builder, size_t length) {
    if (builder->column.type != MS_EMPTY && length > builder->capacity) resize(builder, length);
}

void ms_builder_pad(ms_builder *builder, size_t length) {
    ms_column *column = &builder->column;
    if (length <= column->length || !reserve(builder, length - column->length)) return;
    if (column->type == MS_INTEGER && !allocate_gaps(builder)) return;
    if (column->type != MS_EMPTY) {
        for (size_t row = column->length; row < length; row++) ms_column_set_missing(column, row);
    }
    column->length = length;
}

static bool widen_from_empty(ms_builder *builder, ms_type type) {
    size_t length = builder->column.length;
    builder->column.type = type;
    builder->column.length = 0;
    ms_builder_pad(builder, length);
    return !builder->failed;
}

static void widen_to_real(ms_column *column) {
    for (size_t row = 0; row < column->length; row++) {
        double value = ms_column_real(column, row);
        memcpy(&column->reals[row], &value, sizeof value);
    }
    ms_free(column->gaps);
    column->gaps = NULL;
    column->type = MS_REAL;
}

static bool widen_to_text(ms_builder *builder) {
    ms_column *column = &builder->column;
    uint32_t *codes = ms_allocate(column->length, sizeof *codes);
    if (!codes) return fail(builder);
    const char *entry = builder->originals.bytes;
    for (size_t row = 0; row < column->length; row++) {
        char scratch[MS_NUMBER_TEXT_SIZE];
        ms_text text = {NULL, 0};
        if (row < builder->original_rows) {
            if (*entry == ORIGINAL_MARKER) text = ms_text_of(++entry);
            entry += text.length + 1;
        }
        if (!text.bytes && !ms_column_is_missing(column, row)) {
            text = ms_column_format(column, row, scratch);
        }
        codes[row] = text.bytes ? ms_dictionary_intern(column->dictionary, text) : 0;
        if (text.bytes && codes[row] == 0) builder->failed = true;
    }
    ms_free(column->cells);
    ms_free(column->gaps);
    ms_buffer_release(&builder->originals);
    column->type = MS_TEXT;
    column->codes = codes;
    column->gaps = NULL;
    builder->capacity = column->length;
    builder->cell_bytes = column->length * sizeof *codes;
    builder->original_rows = 0;
    return !builder->failed;
}

static bool widen(ms_builder *builder, ms_type type) {
    ms_column *column = &builder->column;
    if (builder->failed) return false;
    if (type == column->type) return true;
    if (type == MS_TEXT) {
        if (!column->dictionary) column->dictionary = ms_dictionary_new();
        if (!column->dictionary) return fail(builder);
        if (column->type != MS_EMPTY || builder->original_rows > 0) return widen_to_text(builder);
    }
    if (column->type == MS_EMPTY) return widen_from_empty(builder, type);
    widen_to_real(column);
    return true;
}

bool ms_builder_prepare(ms_builder *builder, ms_type type, size_t extra) {
    return widen(builder, ms_type_join(builder->column.type, type)) && reserve(builder, extra);
}

/* Adds whole entries to `originals`, for `count` rows from `row` on. */
static char *extend_originals(ms_builder *builder, size_t row, size_t count, size_t bytes) {
    ms_buffer *originals = &builder->originals;
    ms_buffer_append_zeros(originals, row - builder->original_rows);
    if (!ms_buffer_reserve(originals, bytes) || originals->failed) {
        fail(builder);
        return NULL;
    }
    builder->original_rows = row + count;
    originals->length += bytes;
    return originals->bytes + originals->length - bytes;
}

void ms_builder_keep_original(ms_builder *builder, ms_text original) {
    if (builder->failed) return;
    char *entry = extend_originals(builder, builder->column.length - 1, 1, original.length + 2);
    if (!entry) return;
    entry[0] = ORIGINAL_MARKER;
    memcpy(entry + 1, original.bytes, original.length);
    entry[original.length + 1] = '\0';
}

void ms_builder_add_text(ms_builder *builder, ms_text text) {
    if (!ms_builder_prepare(builder, MS_TEXT, 1)) return;
    uint32_t code = ms_dictionary_intern(builder->column.dictionary, text);
    builder->column.codes[builder->column.length++] = code;
    if (code == 0) builder->failed = true;
}

void ms_builder_add_boolean(ms_builder *builder, bool value) {
    uint8_t cell = value;
    ms_builder_add_cell(builder, &(ms_column){.type = MS_BOOLEAN, .booleans = &cell}, 0);
}

void ms_builder_add_cell(ms_builder *builder, const ms_column *column, size_t row) {
    ms_column *own = &builder->column;
    if (!ms_builder_prepare(builder, column->type, 1)) return;
    if (own->type == MS_REAL) { /* a NaN keeps its payload */
        own->reals[own->length++] = ms_column_real(column, row);
    } else if (ms_column_is_missing(column, row)) {
        ms_builder_pad(builder, own->length + 1);
    } else if (own->type == MS_TEXT) {
        char scratch[MS_NUMBER_TEXT_SIZE];
        ms_builder_add_text(builder, ms_column_format(column, row, scratch));
    } else if (own->type == MS_INTEGER) {
        own->integers[own->length++] = column->integers[row];
    } else {
        own->booleans[own->length++] = column->booleans[row];
    }
}

static void add_codes(ms_builder *builder, const ms_column *column) {
    ms_column *own = &builder->column;
    uint32_t *translation = ms_dictionary_merge(own->dictionary, column->dictionary);
    if (!translation) {
        fail(builder);
        return;
    }
    uint32_t *codes = own->codes + own->length;
    for (size_t row = 0; row < column->length; row++) codes[row] = translation[column->codes[row]];
    own->length += column->length;
    ms_free(translation);
}

void ms_builder_add_column(ms_builder *builder, const ms_column *column) {
    ms_column *own = &builder->column;
    if (column->length == 0 || !ms_builder_prepare(builder, column->type, column->length)) return;
    bool sparse_dictionary = column->type == MS_TEXT && column->dictionary->count > column->length;
    if (column->type == MS_EMPTY) {
        ms_builder_pad(builder, own->length + column->length);
    } else if (column->type != own->type || sparse_dictionary) {
        for (size_t row = 0; row < column->length; row++) ms_builder_add_cell(builder, column, row);
    } else if (column->type == MS_TEXT) {
        add_codes(builder, column);
    } else if (!column->gaps || allocate_gaps(builder)) {
        size_t size = ms_type_size(own->type);
        memcpy((char *)own->cells + own->length * size, column->cells, column->length * size);
        if (column->gaps) memcpy(own->gaps + own->length, column->gaps, column->length);
        own->length += column->length;
    }
}

void ms_builder_add_builder(ms_builder *builder, ms_builder *other) {
    if (!widen(other, ms_type_join(builder->column.type, other->column.type))) {
        fail(builder);
        return;
    }
    size_t first_row = builder->column.length;
    ms_builder_add_column(builder, &other->column);
    if (other->original_rows > 0 && !builder->failed) {
        size_t bytes = other->originals.length;
        char *entries = extend_originals(builder, first_row, other->original_rows, bytes);
        if (entries) memcpy(entries, other->originals.bytes, bytes);
    }
}

bool ms_builder_finish(ms_builder *builder, ms_column *out) {
    bool whole = !builder->failed;
    if (whole) {
        *out = builder->column;
        builder->column = (ms_column){0};
    }
    ms_builder_release(builder);
    return whole;
}
