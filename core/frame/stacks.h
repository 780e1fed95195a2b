/* Folded stacks, such as "a;b;c", as an outline with a row for each distinct prefix. */
#ifndef MS_FRAME_STACKS_H
#define MS_FRAME_STACKS_H

#include "frame/column.h"

/* Siblings are in the order of their first stacks. */
typedef struct {
    ms_column *names;
    ms_column *depths;
    ms_rows *leaves; /* by stack: the row of the whole */
} ms_unfolded;

/* A ';' between brackets that close is part of a name. No stack may be missing. `roots` is NULL, or
 * text that gives each stack one more frame at its root, unless the cell is missing. */
bool ms_stacks_unfold(const ms_unfolded *out, const ms_column *stacks, const ms_column *roots);

#endif
