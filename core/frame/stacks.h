/* Folded stacks, such as "a;b;c", as an outline or as sums by name. */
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

typedef struct {
    const ms_column *stacks;
    const ms_column *roots;
    const ms_column *weights; /* numbers, as are the samples */
    const ms_column *samples;
} ms_weighted_stacks;

enum { MS_FLAT_SAMPLES, MS_FLAT_SELF, MS_FLAT_TOTAL, MS_FLAT_SUMS };

/* Sums by name, with no tree: the samples and weights of the stacks that hold each name, and the
 * weights of those that end in it. */
bool ms_stacks_flatten(ms_column *names, ms_column *sums[MS_FLAT_SUMS],
                       const ms_weighted_stacks *in);

#endif
