/* Outlines: trees whose rows are in printed order, so that their depths alone give the shape.
 * `depths` holds integers; the first is 0, and none is more than one above the one before it.
 * Every function here is linear in the rows, however deep the tree. */
#ifndef MS_FRAME_OUTLINE_H
#define MS_FRAME_OUTLINE_H

#include "frame/group.h"

bool ms_outline_parents(ms_rows *parents, const ms_column *depths);

/* Each row's amount plus its descendants'. A missing amount adds nothing. The sums are integers
 * if the amounts are, unless they could overflow. */
bool ms_outline_totals(ms_column *out, const ms_column *depths, const ms_column *amounts);

/* Whether no ancestor of each row is in its group: with groups by name, it is not a recursive
 * call. */
bool ms_outline_outermost(ms_column *out, const ms_column *depths, const ms_groups *groups);

/* Takes out the rows for which `kept` is not true. `nearest_kept` gets, for each row, itself or its
 * nearest kept ancestor, or MS_NO_ROW. `new_depths` counts the kept ancestors. */
bool ms_outline_prune(ms_rows *nearest_kept, ms_column *new_depths, const ms_column *depths,
                      const ms_column *kept);

#endif
