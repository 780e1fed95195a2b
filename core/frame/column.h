/* Typed columns, and lists of row numbers into them.
 *
 * Throughout frame/, a function that makes a column or a row list fills in `out`, which starts
 * zeroed and which the caller releases whether or not the function succeeds. A function without an
 * ms_error fails only when out of memory. */
#ifndef MS_FRAME_COLUMN_H
#define MS_FRAME_COLUMN_H

#include "frame/dictionary.h"

#include <math.h>

/* An empty column has a length, but no cell that is present and so no type of its own. */
typedef enum { MS_EMPTY, MS_BOOLEAN, MS_INTEGER, MS_REAL, MS_TEXT } ms_type;

enum { MS_MISSING_BOOLEAN = 2 };

typedef struct {
    ms_type type;
    size_t length;
    union {
        void *cells;
        uint8_t *booleans; /* missing is MS_MISSING_BOOLEAN */
        int64_t *integers; /* missing is 0, marked in `gaps` */
        double *reals;     /* missing is NaN */
        uint32_t *codes;   /* missing is 0 */
    };
    uint8_t *gaps; /* for integers, which have no value to spare: 1 where missing; may be NULL */
    ms_dictionary *dictionary; /* for text; may hold strings that no cell uses */
} ms_column;

#define MS_NO_ROW UINT32_MAX
#define MS_MAX_ROWS (UINT32_MAX - 1)

typedef struct {
    uint32_t *items; /* 0-based, or MS_NO_ROW */
    size_t length;
} ms_rows;

size_t ms_type_size(ms_type type);
const char *ms_type_name(ms_type type);

/* The narrowest type that holds both. Text holds anything. */
ms_type ms_type_join(ms_type left, ms_type right);

static inline bool ms_type_is_number(ms_type type) {
    return type == MS_INTEGER || type == MS_REAL;
}

/* The cells are left unset, and a text column has no dictionary yet. */
bool ms_column_allocate(ms_column *out, ms_type type, size_t length);
void ms_column_release(ms_column *column);

/* Marks a cell of a column that was made by ms_column_allocate as missing. */
bool ms_column_set_missing(ms_column *column, size_t row);

static inline bool ms_column_is_missing(const ms_column *column, size_t row) {
    switch (column->type) {
    case MS_BOOLEAN: return column->booleans[row] == MS_MISSING_BOOLEAN;
    case MS_INTEGER: return column->gaps && column->gaps[row];
    case MS_REAL: return isnan(column->reals[row]);
    case MS_TEXT: return column->codes[row] == 0;
    default: return true;
    }
}

/* A cell of a numeric or empty column as a double: NaN if it is missing. */
static inline double ms_column_real(const ms_column *column, size_t row) {
    if (column->type == MS_REAL) return column->reals[row];
    return ms_column_is_missing(column, row) ? NAN : (double)column->integers[row];
}

static inline ms_text ms_column_text(const ms_column *column, size_t row) {
    return ms_dictionary_text(column->dictionary, column->codes[row]);
}

/* Any cell that is present, as text. `scratch` holds MS_NUMBER_TEXT_SIZE bytes. */
ms_text ms_column_format(const ms_column *column, size_t row, char *scratch);

/* The cells at `rows`, which must lie inside the column. MS_NO_ROW gives a missing cell. */
bool ms_column_take(ms_column *out, const ms_column *column, const ms_rows *rows);

bool ms_rows_allocate(ms_rows *out, size_t length);
void ms_rows_release(ms_rows *rows);

/* Whether they are the first `length` rows, in order. */
bool ms_rows_are_all(const ms_rows *rows, size_t length);

/* As ms_column_take, of a row list. */
bool ms_rows_take(ms_rows *out, const ms_rows *source, const ms_rows *rows);

#endif
