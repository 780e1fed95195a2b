/* The operators of expressions, each over whole columns.
 *
 * Operands have `length` cells, or one cell that stands for every row. Their types are the
 * caller's to check: arithmetic takes numeric or empty columns only. */
#ifndef MS_FRAME_COMPUTE_H
#define MS_FRAME_COMPUTE_H

#include "frame/column.h"

typedef enum {
    MS_ADD,
    MS_SUBTRACT,
    MS_MULTIPLY,
    MS_FLOOR_DIVIDE,
    MS_MODULO,
    MS_LESSER,
    MS_GREATER,
    MS_ROUND,  /* to `right` decimal places, with halves going to the even neighbour */
    MS_DIVIDE, /* from here on, the result is always real */
    MS_POWER,
    MS_SHIFT_POINT, /* left × 10^right, in decimal */
} ms_operator;

/* Integers give integers, as in Lua, but a result that overflows makes the column real. With an
 * `index`, the right cells are those at its rows. */
bool ms_compute_arithmetic(ms_column *out, ms_operator operation, const ms_column *left,
                           const ms_column *right, const ms_rows *index, size_t length);

/* A comparison is the set of orders for which it holds: `<=` is MS_BELOW | MS_EQUAL. */
enum { MS_BELOW = 1, MS_EQUAL = 2, MS_ABOVE = 4 };

/* Both operands are numbers, or text, or booleans. A missing cell compares false. */
bool ms_compute_comparison(ms_column *out, unsigned orders, const ms_column *left,
                           const ms_column *right, size_t length);

bool ms_compute_function(ms_column *out, double (*function)(double), const ms_column *column);

/* Reals as integers where all of them are whole and fit; otherwise a copy. */
bool ms_compute_narrowed(ms_column *out, const ms_column *column);

bool ms_compute_is_missing(ms_column *out, const ms_column *column);

/* `chosen` where the condition holds, else `other`. As in Lua, a cell is true unless it is missing
 * or false. */
bool ms_compute_choice(ms_column *out, const ms_column *condition, const ms_column *chosen,
                       const ms_column *other, size_t length);

/* The rows at which the condition holds. */
bool ms_compute_rows_where(ms_rows *out, const ms_column *condition);

bool ms_compute_always_holds(const ms_column *condition);

#endif
