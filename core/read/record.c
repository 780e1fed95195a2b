/* Adding records to a batch: what the text of each cell means. */
#include "base/decimal.h"
#include "read/batch.h"
#include "read/quantity.h"

static bool make_integer(ms_number *number) {
    if (number->is_integer) return true;
    if (fabs(number->real) > 0x1p53 || number->real != floor(number->real)) return false;
    int64_t integer = (int64_t)number->real;
    *number = (ms_number){.is_integer = true, .integer = integer};
    return true;
}

/* Parses a cell of a field that is declared a number. */
static inline bool check_number(ms_cell *cell, const ms_field *field, char decimal_mark) {
    if (ms_number_parse(cell->text, decimal_mark, &cell->number)) {
        return field->type == MS_FIELD_NUMBER || make_integer(&cell->number);
    }
    cell->is_missing = true;
    return ms_is_missing_marker(cell->text);
}

bool ms_cell_check(ms_cell *cell, const ms_field *field, char decimal_mark, ms_text *unit) {
    for (size_t i = 0; i < field->missing_count; i++) {
        if (!ms_text_equal(field->missing[i], cell->text)) continue;
        cell->is_missing = true;
        cell->text.length = 0; /* even if it says NaN */
        return true;
    }
    if (field->type < MS_FIELD_NUMBER) return true;
    if (field->type != MS_FIELD_QUANTITY) return check_number(cell, field, decimal_mark);
    cell->is_missing = !ms_quantity_parse(cell->text, decimal_mark, &cell->number, unit);
    return !cell->is_missing || ms_is_missing_marker(cell->text);
}

static bool is_written_back(const ms_number *number, ms_text text, char decimal_mark) {
    char written[MS_NUMBER_TEXT_SIZE];
    size_t length = number->is_integer ? ms_format_integer(number->integer, written)
                                       : ms_format_real(number->real, written);
    char *point = memchr(written, '.', length);
    if (point) *point = decimal_mark;
    return ms_text_equal(text, (ms_text){written, length});
}

static void add_missing(const ms_batch *batch, ms_builder *builder, ms_text text) {
    if (!batch->request->marks_nan || !ms_is_nan(text)) {
        ms_builder_pad(builder, builder->column.length + 1);
    } else if (builder->column.type == MS_BOOLEAN) { /* as with any other number */
        ms_builder_add_text(builder, text);
    } else {
        ms_number_add_nan(builder);
    }
}

/* Adds a cell to a column of unknown type that is not yet text. */
static inline void add_inferred(ms_batch *batch, ms_batch_column *column, ms_cell *cell,
                                const char *place) {
    ms_builder *builder = &column->builder;
    ms_number *number = &cell->number;
    ms_text text = cell->text;
    char decimal_mark = batch->request->decimal_mark;
    if (!cell->is_string && ms_number_parse(text, decimal_mark, number)) {
        if (builder->column.type == MS_BOOLEAN) {
            ms_builder_add_text(builder, text);
            return;
        }
        ms_number_add_to(builder, number);
        if (number->plain) return;
        column->has_names |= number->name_like || (column->field->type == MS_FIELD_KEY &&
                                                   !is_written_back(number, text, decimal_mark));
    } else if (ms_is_missing_marker(text)) {
        add_missing(batch, builder, text);
        column->has_strings |= cell->is_string;
    } else {
        if (!column->non_numeric_line) column->non_numeric_line = ms_batch_line(batch, place);
        bool truth = ms_text_equal_ignoring_case(text, "true");
        bool boolean = !cell->is_string && (truth || ms_text_equal_ignoring_case(text, "false"));
        if (!boolean || ms_type_is_number(builder->column.type)) {
            ms_builder_add_text(builder, text);
        } else {
            ms_builder_add_boolean(builder, truth);
        }
    }
    if (builder->column.type != MS_TEXT) ms_builder_keep_original(builder, text);
}

static inline void add_cell(ms_batch *batch, ms_batch_column *column, ms_cell *cell,
                            const char *place) {
    ms_builder *builder = &column->builder;
    ms_field_type type = column->field->type;
    if (cell->is_missing) {
        add_missing(batch, builder, cell->text);
    } else if (type >= MS_FIELD_NUMBER) {
        ms_number_add_to(builder, &cell->number);
    } else if (builder->column.type == MS_TEXT || type == MS_FIELD_TEXT) {
        ms_builder_add_padded_text(builder, cell->text);
    } else {
        add_inferred(batch, column, cell, place);
    }
}

/* Names come in runs, and comparing one with the cell above is quicker than hashing it. */
static inline bool repeat_text(ms_builder *builder, const ms_cell *cell) {
    ms_column *column = &builder->column;
    if (!ms_builder_fits(builder, MS_TEXT) || column->length == 0 || cell->is_missing) return false;
    uint32_t code = column->codes[column->length - 1];
    if (code == 0 ||
        !ms_padded_texts_equal(ms_dictionary_text(column->dictionary, code), cell->text)) {
        return false;
    }
    column->codes[column->length++] = code;
    return true;
}

void ms_batch_add_cells(ms_batch *batch, ms_cell *cells, size_t count, ms_cell_scope scope) {
    batch->cell_count += count;
    for (ms_cell *cell = cells; count-- > 0; cell++) {
        ms_batch_column *column = ms_batch_column_at(batch, cell->column);
        if (!column->listed) ms_batch_list_column(batch, cell->column);
        if (!column->listed || (cell->text.length == 0 && scope != MS_FOR_CONTEXT)) continue;
        if (column->field->sparse) {
            int64_t place = 2 * (int64_t)batch->row_count + scope;
            ms_buffer_append(&column->places, &place, sizeof place);
        } else if (column->builder.column.length < batch->row_count) {
            ms_builder_pad(&column->builder, batch->row_count);
        }
        if (!repeat_text(&column->builder, cell)) add_cell(batch, column, cell, batch->counted);
    }
}

/* One column's cells of some queued records. */
typedef struct {
    ms_cell *first;
    size_t stride;
    size_t count;
} cell_run;

/* These two take cells from `row` on for as long as they are ordinary, and give where they stop. */
static size_t take_texts(ms_builder *builder, cell_run run, size_t row) {
    ms_column *column = &builder->column;
    uint32_t *codes = column->codes + column->length;
    size_t start = row;
    for (const ms_cell *cell = run.first + row * run.stride; row < run.count; row++) {
        uint32_t code = 0;
        if (!cell->is_missing) {
            code = ms_dictionary_intern_padded(column->dictionary, cell->text);
            if (code == 0) builder->failed = true;
        }
        *codes++ = code;
        cell += run.stride;
    }
    column->length += row - start;
    return row;
}

static size_t take_integers(ms_builder *builder, cell_run run, size_t row) {
    ms_column *column = &builder->column;
    int64_t *integers = column->integers + column->length;
    size_t start = row;
    for (const ms_cell *cell = run.first + row * run.stride; row < run.count; row++) {
        if (cell->is_missing || cell->is_string || !ms_plain_integer(cell->text, integers++)) break;
        cell += run.stride;
    }
    column->length += row - start;
    return row;
}

static void add_column(ms_batch *batch, cell_run run, const ms_text *records) {
    ms_batch_column *column = ms_batch_column_at(batch, run.first->column);
    ms_builder *builder = &column->builder;
    if (!column->listed) ms_batch_list_column(batch, run.first->column);
    if (!column->listed) return;
    ms_field_type type = column->field->type;
    if (builder->column.length < batch->row_count) ms_builder_pad(builder, batch->row_count);
    for (size_t row = 0; row < run.count; row++) {
        const ms_column *so_far = &builder->column;
        if (type < MS_FIELD_NUMBER && builder->capacity >= so_far->length + run.count - row) {
            if (so_far->type == MS_TEXT) row = take_texts(builder, run, row);
            if (so_far->type == MS_INTEGER) row = take_integers(builder, run, row);
            if (row == run.count) return;
        }
        add_cell(batch, column, run.first + row * run.stride, records[row].bytes);
    }
}

static void add_valid_records(ms_batch *batch, size_t first, size_t count) {
    const ms_queue *queue = &batch->queue;
    ms_cell *cells = (ms_cell *)queue->cells.bytes + first * queue->width;
    for (size_t i = 0; count > 0 && i < queue->width; i++) {
        add_column(batch, (cell_run){cells + i, queue->width, count}, queue->records + first);
    }
    for (size_t row = first; batch->request->line_column.bytes && row < first + count; row++) {
        ms_builder_add_integer(&batch->lines, ms_batch_line(batch, queue->records[row].bytes));
    }
    batch->row_count += count;
}

/* Finds the missing cells, and parses those that must be numbers. False if one of them is none. */
static bool check_column(const ms_batch *batch, cell_run run) {
    const ms_field *field = ms_batch_column_at(batch, run.first->column)->field;
    ms_cell *end = run.first + run.count * run.stride;
    for (size_t i = 0; i < field->missing_count; i++) {
        for (ms_cell *cell = run.first; cell < end; cell += run.stride) {
            if (!ms_text_equal(field->missing[i], cell->text)) continue;
            cell->is_missing = true;
            cell->text.length = 0; /* even if it says NaN */
        }
    }
    if (field->type < MS_FIELD_NUMBER) return true;
    bool fits = true;
    const ms_cell *parsed = NULL; /* a clock or an id often stays the same for many records */
    for (ms_cell *cell = run.first; cell < end; cell += run.stride) {
        cell->is_invalid = false;
        if (cell->is_missing) continue;
        if (parsed && ms_short_texts_equal(parsed->text, cell->text)) {
            cell->number = parsed->number;
        } else if (!check_number(cell, field, batch->request->decimal_mark)) {
            cell->is_invalid = true;
            fits = false;
        } else if (!cell->is_missing) {
            parsed = cell;
        }
    }
    return fits;
}

static void reject_incomplete(ms_batch *batch, ms_text record, uint64_t marks) {
    const ms_field *field = batch->request->fields;
    while (!(field->marks & batch->request->required_marks & ~marks)) field++;
    ms_batch_reject(batch, record, "'%.*s' is missing", ms_text_excerpt_length(field->key),
                    field->key.bytes);
}

static void reject_cell(ms_batch *batch, ms_text record, const ms_cell *cell, bool repeated) {
    ms_text name = ms_dictionary_text(batch->names, cell->column + 1);
    int name_length = ms_text_excerpt_length(name);
    bool whole = ms_batch_column_at(batch, cell->column)->field->type == MS_FIELD_INTEGER;
    if (repeated) {
        ms_batch_reject(batch, record, "'%.*s' is given twice", name_length, name.bytes);
    } else {
        ms_batch_reject(batch, record, "'%.*s' should be %s, but is '%.*s'", name_length,
                        name.bytes, whole ? "an integer" : "a number",
                        ms_text_excerpt_length(cell->text), cell->text.bytes);
    }
}

static const ms_cell *first_invalid(const ms_batch *batch, size_t row) {
    const ms_cell *cells = (const ms_cell *)batch->queue.cells.bytes + row * batch->queue.width;
    for (const ms_cell *cell = cells; cell < cells + batch->queue.width; cell++) {
        bool checked = ms_batch_column_at(batch, cell->column)->field->type >= MS_FIELD_NUMBER;
        if (checked && cell->is_invalid) return cell;
    }
    return NULL;
}

void ms_batch_flush(ms_batch *batch) {
    ms_queue *queue = &batch->queue;
    size_t count = queue->count;
    if (count == 0) return;
    queue->count = 0; /* a reject flushes too */
    batch->cell_count += count * queue->width;
    size_t width = batch->order.length / sizeof(uint32_t);
    if (!ms_batch_check_density(batch, batch->row_count + count, width)) return;
    bool all_fit = true;
    for (size_t i = 0; i < queue->width; i++) {
        all_fit &=
            check_column(batch, (cell_run){(ms_cell *)queue->cells.bytes + i, queue->width, count});
    }
    size_t done = 0;
    for (size_t row = 0; !all_fit && row < count; row++) {
        const ms_cell *invalid = first_invalid(batch, row);
        if (!invalid) continue;
        add_valid_records(batch, done, row - done);
        reject_cell(batch, queue->records[row], invalid, false);
        done = row + 1;
    }
    add_valid_records(batch, done, count - done);
}

void ms_batch_add_irregular_record(ms_batch *batch, ms_text record, size_t cell_count,
                                   uint64_t marks) {
    if (batch->request->required_marks & ~marks) {
        if (marks != MS_MARK_WAIVES_REQUIRED) reject_incomplete(batch, record, marks);
        return;
    }
    ms_queue *queue = &batch->queue;
    const ms_cell *cells = ms_batch_cells(batch, cell_count);
    if (!cells) return;
    ms_batch_flush(batch);
    uint64_t serial = ++batch->record;
    for (const ms_cell *cell = cells; cell < cells + cell_count; cell++) {
        ms_batch_column *column = ms_batch_column_at(batch, cell->column);
        if (column->record == serial) {
            reject_cell(batch, record, cell, true);
            return;
        }
        column->record = serial;
    }
    memmove(queue->cells.bytes, cells, cell_count * sizeof *cells);
    queue->records[0] = record;
    queue->count = 1;
    queue->width = cell_count;
    size_t limit = MS_QUEUED_CELLS / (cell_count + 1) + MS_QUEUED_RECORDS / 16;
    queue->limit = limit < MS_QUEUED_RECORDS ? limit : MS_QUEUED_RECORDS;
}
