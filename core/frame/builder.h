/* A column under construction. Its type widens to fit what arrives, so it comes from all cells.
 *
 * A column of numbers may turn out to be text further down, and a pipe cannot be read again. So a
 * builder can remember each cell's original text, and uses that if it widens to text. */
#ifndef MS_FRAME_BUILDER_H
#define MS_FRAME_BUILDER_H

#include "frame/column.h"

/* A zeroed struct is an empty builder. After a failed allocation `failed` stays set. */
typedef struct {
    ms_column column;
    size_t capacity;     /* cells that fit at the present type */
    size_t cell_bytes;   /* the size of the allocation */
    ms_buffer originals; /* a zero-terminated entry per row: empty, or a marker and the text */
    size_t original_rows;
    bool failed;
} ms_builder;

void ms_builder_release(ms_builder *builder);

/* Empties the builder and keeps its memory. */
void ms_builder_reset(ms_builder *builder);

/* Widens to hold `type`, and makes room for `extra` more cells. */
bool ms_builder_prepare(ms_builder *builder, ms_type type, size_t extra);

/* A hint of the final length, which saves growing in steps. */
void ms_builder_expect(ms_builder *builder, size_t length);

/* Adds missing cells up to `length`. */
void ms_builder_pad(ms_builder *builder, size_t length);

/* Remembers the original text of the last cell. The builder must not be text yet. */
void ms_builder_keep_original(ms_builder *builder, ms_text original);

/* Adds a cell of any type, converting as needed. */
void ms_builder_add_cell(ms_builder *builder, const ms_column *column, size_t row);
void ms_builder_add_boolean(ms_builder *builder, bool value);
void ms_builder_add_text(ms_builder *builder, ms_text text);

static inline bool ms_builder_fits(const ms_builder *builder, ms_type type) {
    return builder->column.type == type && builder->column.length < builder->capacity;
}

static inline void ms_builder_add_real(ms_builder *builder, double value) {
    if (ms_builder_fits(builder, MS_REAL)) {
        builder->column.reals[builder->column.length++] = value;
    } else {
        double cell = value;
        ms_builder_add_cell(builder, &(ms_column){.type = MS_REAL, .reals = &cell}, 0);
    }
}

static inline void ms_builder_add_integer(ms_builder *builder, int64_t value) {
    if (ms_builder_fits(builder, MS_INTEGER)) {
        builder->column.integers[builder->column.length++] = value;
    } else if (builder->column.type == MS_REAL) {
        ms_builder_add_real(builder, (double)value);
    } else {
        int64_t cell = value;
        ms_builder_add_cell(builder, &(ms_column){.type = MS_INTEGER, .integers = &cell}, 0);
    }
}

static inline void ms_builder_add_padded_text(ms_builder *builder, ms_text text) {
    if (ms_builder_fits(builder, MS_TEXT)) {
        uint32_t code = ms_dictionary_intern_padded(builder->column.dictionary, text);
        builder->column.codes[builder->column.length++] = code;
        if (code == 0) builder->failed = true;
    } else {
        ms_builder_add_text(builder, text);
    }
}

void ms_builder_add_column(ms_builder *builder, const ms_column *column);

/* Adds the cells of `other` with their original text. `other` may be widened on the way. */
void ms_builder_add_builder(ms_builder *builder, ms_builder *other);

/* Moves the column out, and releases the builder. */
bool ms_builder_finish(ms_builder *builder, ms_column *out);

#endif
