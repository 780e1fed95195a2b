/* Row lists that put rows beside other rows: joins, pivots, and filling gaps. */
#ifndef MS_FRAME_RESHAPE_H
#define MS_FRAME_RESHAPE_H

#include "frame/group.h"

/* Which rows are kept though nothing matches them. */
enum { MS_KEEP_LEFT = 1, MS_KEEP_RIGHT = 2 };

/* `groups` are over the left table's keys followed by the right one's. Pairs come in the left
 * table's order, then unmatched right rows. Fails too if there are more than MS_MAX_ROWS. */
bool ms_join(ms_rows *left, ms_rows *right, const ms_groups *groups, size_t left_length,
             unsigned kept);

/* The rows of a table laid out on a grid, column after column, with MS_NO_ROW in the gaps.
 * `clash` is the first row whose place was taken, or MS_NO_ROW. */
bool ms_spread(ms_rows *grid, const ms_groups *down, const ms_groups *across, uint32_t *clash);

/* For each row, the latest one of its group, itself included, whose cell is present. */
bool ms_fill_down(ms_rows *out, const ms_column *column, const ms_groups *groups);

/* For each row, how many of its group come before it. */
bool ms_group_positions(ms_rows *out, const ms_groups *groups);

#endif
