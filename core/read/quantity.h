/* Numbers as people write them: with grouped digits (1,234,567) or with a unit (12 ms). */
#ifndef MS_READ_QUANTITY_H
#define MS_READ_QUANTITY_H

#include "read/number.h"

typedef struct {
    char decimal_mark;
    const ms_column *units; /* text: the known ones; NULL to take only plain numbers */
    bool all_or_none;       /* stops at the first non-numeric cell */
} ms_quantity_style;

typedef struct {
    size_t number_count;
    size_t non_numeric_count; /* of cells that are neither numbers nor missing */
    size_t first_non_numeric_row;
    size_t plain_count;     /* of numbers whose digits are not grouped */
    size_t unitless_count;  /* of numbers other than zero that have no unit */
    size_t ambiguous_count; /* of numbers like 1,234, whose one mark could be a decimal one */
    size_t first_ambiguous_row;
    bool mark_is_certain; /* some number shows which is the decimal mark */
} ms_quantity_counts;

/* Reads a padded text that is known to be a quantity, so any word may be its unit. A suffix k, K,
 * M, G or T multiplies the number, and 1m30s, 2m, 1:01.01 and 1:02:03 become seconds. The unit is
 * padded and may be empty. */
bool ms_quantity_parse(ms_text text, char decimal_mark, ms_number *number, ms_text *unit);

/* The numbers in a text column, with missing cells for the non-numeric ones, and each one's unit.
 * If there is not a number at all, the columns are left as they are and the non-numeric cells are
 * not counted. */
bool ms_quantities_of_text(ms_column *numbers, ms_column *units, const ms_column *column,
                           ms_quantity_style style, ms_quantity_counts *counts);

#endif
