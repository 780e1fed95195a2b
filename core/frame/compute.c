#include "frame/compute.h"

#include "base/decimal.h"
#include "base/threads.h"
#include "frame/builder.h"

enum { ROWS_PER_TASK = 1 << 17 };

/* ANDed with a row number, this repeats the one cell of a constant. */
static size_t row_mask(const ms_column *column) {
    return column->length == 1 ? 0 : SIZE_MAX;
}

typedef enum { EXACT, UNDEFINED, OVERFLOWED } integer_outcome;

static inline integer_outcome integer_quotient(ms_operator operation, int64_t left, int64_t right,
                                               int64_t *result) {
    if (right == 0) return UNDEFINED;
    if (right == -1 && left == INT64_MIN) {
        *result = 0;
        return operation == MS_MODULO ? EXACT : OVERFLOWED;
    }
    int64_t remainder = left % right;
    bool rounded_up = remainder != 0 && (remainder < 0) != (right < 0);
    if (operation == MS_MODULO) {
        *result = rounded_up ? remainder + right : remainder;
    } else {
        *result = left / right - rounded_up;
    }
    return EXACT;
}

static integer_outcome round_integer(int64_t value, int64_t places, int64_t *result) {
    __extension__ __int128 unit = 1;
    for (int64_t place = 0; place > places && place > -20; place--) unit *= 10;
    int64_t units = (int64_t)(value / unit);
    __extension__ __int128 excess = 2 * (value % unit) * (value < 0 ? -1 : 1) - unit;
    if (excess > 0 || (excess == 0 && units % 2 != 0)) units += value < 0 ? -1 : 1;
    return __builtin_mul_overflow(units, unit, result) ? OVERFLOWED : EXACT;
}

/* Scales, rounds and scales back, as NumPy does. Adding zero turns -0 into 0. */
static double round_real(double value, double places) {
    double scale = pow(10, fmin(fabs(places), 308));
    double scaled = places < 0 ? value / scale : value * scale;
    if (fabs(scaled) >= 0x1p52) return value;
    return (places < 0 ? rint(scaled) * scale : rint(scaled) / scale) + 0.0;
}

static inline integer_outcome integer_result(ms_operator operation, int64_t left, int64_t right,
                                             int64_t *result) {
    switch (operation) {
    case MS_ADD: return __builtin_add_overflow(left, right, result) ? OVERFLOWED : EXACT;
    case MS_SUBTRACT: return __builtin_sub_overflow(left, right, result) ? OVERFLOWED : EXACT;
    case MS_MULTIPLY: return __builtin_mul_overflow(left, right, result) ? OVERFLOWED : EXACT;
    case MS_LESSER: *result = left < right ? left : right; return EXACT;
    case MS_GREATER: *result = left > right ? left : right; return EXACT;
    case MS_ROUND: return round_integer(left, right, result);
    default: return integer_quotient(operation, left, right, result);
    }
}

static inline double real_result(ms_operator operation, double left, double right) {
    if (isnan(left) || isnan(right)) return NAN;
    switch (operation) {
    case MS_ADD: return left + right;
    case MS_SUBTRACT: return left - right;
    case MS_MULTIPLY: return left * right;
    case MS_FLOOR_DIVIDE: return floor(left / right);
    case MS_LESSER: return left < right ? left : right;
    case MS_GREATER: return left > right ? left : right;
    case MS_ROUND: return round_real(left, right);
    case MS_DIVIDE: return left / right;
    case MS_POWER: return pow(left, right);
    case MS_SHIFT_POINT:
        if (right == 0) return left;
        return ms_decimal_shift(left, right < -400 ? -400 : right > 400 ? 400 : (int)right);
    default: {
        double remainder = fmod(left, right);
        return remainder != 0 && (remainder < 0) != (right < 0) ? remainder + right : remainder;
    }
    }
}

/* On overflow, succeeds and leaves `out` empty. */
static bool integer_arithmetic(ms_column *out, ms_operator operation, const ms_column *left,
                               const ms_column *right, const ms_rows *index, size_t length) {
    if (!ms_column_allocate(out, MS_INTEGER, length)) return false;
    size_t left_mask = row_mask(left);
    size_t right_mask = row_mask(right);
    for (size_t row = 0; row < length; row++) {
        size_t i = row & left_mask;
        size_t j = index ? index->items[row] : row & right_mask;
        integer_outcome outcome = UNDEFINED;
        if (!(left->gaps && left->gaps[i]) && !(right->gaps && right->gaps[j])) {
            outcome = integer_result(operation, left->integers[i], right->integers[j],
                                     &out->integers[row]);
        }
        if (outcome == UNDEFINED && !ms_column_set_missing(out, row)) return false;
        if (outcome == OVERFLOWED) {
            ms_column_release(out);
            break;
        }
    }
    return true;
}

typedef struct {
    ms_column *out;
    ms_operator operation;
    const ms_column *left, *right;
    const ms_rows *index;
} real_arithmetic;

static void calculate_reals(void *context, size_t task) {
    const real_arithmetic job = *(const real_arithmetic *)context;
    size_t left_mask = row_mask(job.left);
    size_t right_mask = row_mask(job.right);
    size_t first = task * ROWS_PER_TASK;
    size_t end = job.out->length - first < ROWS_PER_TASK ? job.out->length : first + ROWS_PER_TASK;
    for (size_t row = first; row < end; row++) {
        size_t j = job.index ? job.index->items[row] : row & right_mask;
        job.out->reals[row] = real_result(job.operation, ms_column_real(job.left, row & left_mask),
                                          ms_column_real(job.right, j));
    }
}

bool ms_compute_arithmetic(ms_column *out, ms_operator operation, const ms_column *left,
                           const ms_column *right, const ms_rows *index, size_t length) {
    if (left->type == MS_EMPTY || right->type == MS_EMPTY) {
        return ms_column_allocate(out, MS_EMPTY, length);
    }
    if (left->type == MS_INTEGER && right->type == MS_INTEGER && operation < MS_DIVIDE) {
        if (!integer_arithmetic(out, operation, left, right, index, length)) return false;
        if (out->type == MS_INTEGER) return true;
    }
    if (!ms_column_allocate(out, MS_REAL, length)) return false;
    real_arithmetic job = {out, operation, left, right, index};
    size_t tasks = length / ROWS_PER_TASK + 1;
    ms_parallel_for(tasks, tasks > 1 ? ms_thread_count() : 1, calculate_reals, &job);
    return true;
}

#define ORDER(left, right) (1U << (1 + ((left) > (right)) - ((left) < (right))))

/* A long double holds every 64-bit integer, so mixed comparisons are exact. */
static inline long double exact_number(const ms_column *column, size_t row) {
    return column->type == MS_INTEGER ? (long double)column->integers[row] : column->reals[row];
}

static inline unsigned order_of(const ms_column *left, size_t i, const ms_column *right, size_t j) {
    if (ms_column_is_missing(left, i) || ms_column_is_missing(right, j)) return 0;
    if (left->type != right->type) return ORDER(exact_number(left, i), exact_number(right, j));
    if (left->type == MS_INTEGER) return ORDER(left->integers[i], right->integers[j]);
    if (left->type == MS_REAL) return ORDER(left->reals[i], right->reals[j]);
    if (left->type == MS_BOOLEAN) return ORDER(left->booleans[i], right->booleans[j]);
    int order = ms_text_compare(ms_column_text(left, i), ms_column_text(right, j));
    return ORDER(order, 0);
}

/* Compares each distinct string once. */
static bool compare_with_string(ms_column *out, unsigned orders, const ms_column *column,
                                ms_text string) {
    const ms_dictionary *dictionary = column->dictionary;
    uint8_t *holds = ms_allocate_zeroed((size_t)dictionary->count + 1, 1);
    if (!holds) return false;
    for (uint32_t code = 1; code <= dictionary->count; code++) {
        int order = ms_text_compare(ms_dictionary_text(dictionary, code), string);
        holds[code] = (ORDER(order, 0) & orders) != 0;
    }
    for (size_t row = 0; row < out->length; row++) out->booleans[row] = holds[column->codes[row]];
    ms_free(holds);
    return true;
}

bool ms_compute_comparison(ms_column *out, unsigned orders, const ms_column *left,
                           const ms_column *right, size_t length) {
    if (!ms_column_allocate(out, MS_BOOLEAN, length)) return false;
    if (left->type == MS_TEXT && left->length == length && left->dictionary->count < length &&
        right->length == 1 && !ms_column_is_missing(right, 0)) {
        return compare_with_string(out, orders, left, ms_column_text(right, 0));
    }
    /* Copies, so that the compiler knows that the stores cannot change them. */
    ms_column first = *left;
    ms_column second = *right;
    uint8_t *holds = out->booleans;
    for (size_t row = 0; row < length; row++) {
        unsigned order = order_of(&first, row & row_mask(&first), &second, row & row_mask(&second));
        holds[row] = (order & orders) != 0;
    }
    return true;
}

bool ms_compute_function(ms_column *out, double (*function)(double), const ms_column *column) {
    if (!ms_column_allocate(out, MS_REAL, column->length)) return false;
    for (size_t row = 0; row < column->length; row++) {
        out->reals[row] = function(ms_column_real(column, row));
    }
    return true;
}

bool ms_compute_narrowed(ms_column *out, const ms_column *column) {
    bool whole = column->type == MS_REAL;
    for (size_t row = 0; whole && row < column->length; row++) {
        double value = column->reals[row];
        whole = isnan(value) || (fabs(value) < 0x1p63 && value == (double)(int64_t)value);
    }
    ms_builder builder = {0};
    if (!whole) ms_builder_add_column(&builder, column);
    for (size_t row = 0; whole && row < column->length; row++) {
        if (isnan(column->reals[row])) continue;
        ms_builder_pad(&builder, row);
        ms_builder_add_integer(&builder, (int64_t)column->reals[row]);
    }
    ms_builder_pad(&builder, column->length);
    return ms_builder_finish(&builder, out);
}

bool ms_compute_is_missing(ms_column *out, const ms_column *column) {
    if (!ms_column_allocate(out, MS_BOOLEAN, column->length)) return false;
    for (size_t row = 0; row < column->length; row++) {
        out->booleans[row] = ms_column_is_missing(column, row);
    }
    return true;
}

static inline bool holds_at(const ms_column *condition, size_t row) {
    if (condition->type == MS_BOOLEAN) return condition->booleans[row] == 1;
    return !ms_column_is_missing(condition, row);
}

bool ms_compute_always_holds(const ms_column *condition) {
    size_t row = 0;
    while (row < condition->length && holds_at(condition, row)) row++;
    return row == condition->length;
}

bool ms_compute_choice(ms_column *out, const ms_column *condition, const ms_column *chosen,
                       const ms_column *other, size_t length) {
    ms_builder builder = {0};
    ms_rows picks = {0};
    ms_builder_add_column(&builder, chosen);
    ms_builder_add_column(&builder, other);
    bool done = !builder.failed && ms_rows_allocate(&picks, length);
    for (size_t row = 0; done && row < length; row++) {
        size_t if_true = row & row_mask(chosen);
        size_t if_false = chosen->length + (row & row_mask(other));
        bool holds = holds_at(condition, row & row_mask(condition));
        picks.items[row] = (uint32_t)(holds ? if_true : if_false);
    }
    done = done && ms_column_take(out, &builder.column, &picks);
    ms_rows_release(&picks);
    ms_builder_release(&builder);
    return done;
}

bool ms_compute_rows_where(ms_rows *out, const ms_column *condition) {
    if (!ms_rows_allocate(out, condition->length)) return false;
    size_t count = 0;
    for (uint32_t row = 0; row < condition->length; row++) {
        out->items[count] = row;
        count += holds_at(condition, row);
    }
    out->length = count;
    return true;
}
