#include "frame/column.h"

#include "base/decimal.h"

size_t ms_type_size(ms_type type) {
    static const size_t sizes[] = {0, sizeof(uint8_t), sizeof(int64_t), sizeof(double),
                                   sizeof(uint32_t)};
    return sizes[type];
}

const char *ms_type_name(ms_type type) {
    static const char *const names[] = {"empty", "boolean", "integer", "real", "text"};
    return names[type];
}

ms_type ms_type_join(ms_type left, ms_type right) {
    if (left == right || right == MS_EMPTY) return left;
    if (left == MS_EMPTY) return right;
    return ms_type_is_number(left) && ms_type_is_number(right) ? MS_REAL : MS_TEXT;
}

bool ms_column_allocate(ms_column *out, ms_type type, size_t length) {
    out->cells = ms_allocate(length, ms_type_size(type));
    if (!out->cells) return false;
    out->type = type;
    out->length = length;
    return true;
}

void ms_column_release(ms_column *column) {
    ms_free(column->cells);
    ms_free(column->gaps);
    ms_dictionary_release(column->dictionary);
    *column = (ms_column){0};
}

bool ms_column_set_missing(ms_column *column, size_t row) {
    switch (column->type) {
    case MS_BOOLEAN: column->booleans[row] = MS_MISSING_BOOLEAN; break;
    case MS_REAL: column->reals[row] = NAN; break;
    case MS_TEXT: column->codes[row] = 0; break;
    case MS_INTEGER:
        if (!column->gaps) column->gaps = ms_allocate_zeroed(column->length, 1);
        if (!column->gaps) return false;
        column->integers[row] = 0;
        column->gaps[row] = 1;
        break;
    case MS_EMPTY: break;
    }
    return true;
}

ms_text ms_column_format(const ms_column *column, size_t row, char *scratch) {
    switch (column->type) {
    case MS_BOOLEAN: return ms_text_of(column->booleans[row] ? "true" : "false");
    case MS_INTEGER: return (ms_text){scratch, ms_format_integer(column->integers[row], scratch)};
    case MS_REAL: return (ms_text){scratch, ms_format_real(column->reals[row], scratch)};
    case MS_TEXT: return ms_column_text(column, row);
    default: return ms_text_of("");
    }
}

bool ms_column_take(ms_column *out, const ms_column *column, const ms_rows *rows) {
    if (!ms_column_allocate(out, column->type, rows->length)) return false;
    out->dictionary = ms_dictionary_retain(column->dictionary);
    const uint32_t *items = rows->items;
    size_t length = rows->length;
    switch (column->type) {
    case MS_BOOLEAN:
        for (size_t i = 0; i < length; i++) {
            out->booleans[i] =
                items[i] == MS_NO_ROW ? MS_MISSING_BOOLEAN : column->booleans[items[i]];
        }
        break;
    case MS_INTEGER:
        for (size_t i = 0; i < length; i++) {
            if (items[i] != MS_NO_ROW && !(column->gaps && column->gaps[items[i]])) {
                out->integers[i] = column->integers[items[i]];
            } else if (!ms_column_set_missing(out, i)) {
                return false;
            }
        }
        break;
    case MS_REAL:
        for (size_t i = 0; i < length; i++) {
            out->reals[i] = items[i] == MS_NO_ROW ? NAN : column->reals[items[i]];
        }
        break;
    case MS_TEXT:
        for (size_t i = 0; i < length; i++) {
            out->codes[i] = items[i] == MS_NO_ROW ? 0 : column->codes[items[i]];
        }
        break;
    case MS_EMPTY: break;
    }
    return true;
}

bool ms_rows_allocate(ms_rows *out, size_t length) {
    out->items = length <= MS_MAX_ROWS ? ms_allocate(length, sizeof *out->items) : NULL;
    out->length = out->items ? length : 0;
    return out->items != NULL;
}

void ms_rows_release(ms_rows *rows) {
    ms_free(rows->items);
    *rows = (ms_rows){0};
}

bool ms_rows_are_all(const ms_rows *rows, size_t length) {
    bool same = rows->length == length;
    for (size_t i = 0; same && i < length; i++) same = rows->items[i] == i;
    return same;
}

bool ms_rows_take(ms_rows *out, const ms_rows *source, const ms_rows *rows) {
    if (!ms_rows_allocate(out, rows->length)) return false;
    for (size_t i = 0; i < rows->length; i++) {
        out->items[i] = rows->items[i] == MS_NO_ROW ? MS_NO_ROW : source->items[rows->items[i]];
    }
    return true;
}
