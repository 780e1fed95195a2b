/* Adding one record to a batch: what the text of each cell means. */
#include "base/decimal.h"
#include "read/batch.h"

static inline bool is_declared_missing(const ms_field *field, ms_text text) {
    for (size_t i = 0; i < field->missing_count; i++) {
        if (ms_text_equal(field->missing[i], text)) return true;
    }
    return false;
}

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
    return ms_spells_missing(cell->text);
}

static bool is_written_back(const ms_number *number, ms_text text, char decimal_mark) {
    char written[MS_NUMBER_TEXT_SIZE];
    size_t length = number->is_integer ? ms_format_integer(number->integer, written)
                                       : ms_format_real(number->real, written);
    char *point = memchr(written, '.', length);
    if (point) *point = decimal_mark;
    return ms_text_equal(text, (ms_text){written, length});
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
    } else if (ms_spells_missing(text)) {
        ms_builder_pad(builder, batch->row_count + 1);
        column->has_strings |= cell->is_string;
    } else {
        if (!column->word_line) column->word_line = ms_batch_line(batch, place);
        bool truth = ms_text_is_word(text, "true");
        bool boolean = !cell->is_string && (truth || ms_text_is_word(text, "false"));
        if (!boolean || ms_type_is_number(builder->column.type)) {
            ms_builder_add_text(builder, text);
        } else {
            ms_builder_add_boolean(builder, truth);
        }
    }
    if (builder->column.type != MS_TEXT) ms_builder_spell(builder, text);
}

static inline void add_cell(ms_batch *batch, ms_cell *cell, const char *place) {
    ms_batch_column *column = ms_batch_column_at(batch, cell->column);
    ms_builder *builder = &column->builder;
    if (!column->listed) ms_batch_list_column(batch, cell->column);
    if (cell->is_missing || !column->listed) return;
    if (builder->column.length < batch->row_count) ms_builder_pad(builder, batch->row_count);
    ms_field_type type = column->field->type;
    if (type >= MS_FIELD_NUMBER) {
        ms_number_add_to(builder, &cell->number);
    } else if (builder->column.type == MS_TEXT || type == MS_FIELD_TEXT) {
        ms_builder_add_padded_text(builder, cell->text);
    } else {
        add_inferred(batch, column, cell, place);
    }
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

void ms_batch_add_record(ms_batch *batch, ms_text record, ms_cell *cells, size_t cell_count,
                         uint64_t marks) {
    const ms_request *request = batch->request;
    if (request->required_marks & ~marks) {
        if (marks != MS_MARK_EXCUSE) reject_incomplete(batch, record, marks);
        return;
    }
    uint64_t serial = ++batch->record;
    for (ms_cell *cell = cells; cell < cells + cell_count; cell++) {
        ms_batch_column *column = ms_batch_column_at(batch, cell->column);
        const ms_field *field = column->field;
        bool repeated = column->record == serial;
        column->record = serial;
        if (field->missing_count) cell->is_missing |= is_declared_missing(field, cell->text);
        bool checked = field->type >= MS_FIELD_NUMBER && !cell->is_missing;
        if (repeated || (checked && !check_number(cell, field, request->decimal_mark))) {
            reject_cell(batch, record, cell, repeated);
            return;
        }
    }
    for (ms_cell *cell = cells; cell < cells + cell_count; cell++) {
        add_cell(batch, cell, record.bytes);
    }
    if (request->line_column.bytes) {
        ms_builder_add_integer(&batch->lines, ms_batch_line(batch, record.bytes));
    }
    batch->row_count++;
}
