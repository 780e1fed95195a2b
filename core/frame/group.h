/* Finding the rows that have equal keys. */
#ifndef MS_FRAME_GROUP_H
#define MS_FRAME_GROUP_H

#include "frame/column.h"

/* Groups are numbered in the order of their first rows. Missing cells are equal to each other. */
typedef struct {
    const uint32_t *ids; /* by row */
    size_t length;
    size_t count;
} ms_groups;

/* Gives each row's group in `ids` and each group's first row in `firsts`. With no keys, all the
 * rows form one group. */
bool ms_group(ms_rows *ids, ms_rows *firsts, const ms_column *const *keys, size_t key_count,
              size_t length);

/* The same for the cells of one or more keys at `index`, but `ids` is by row of the keys. It has
 * MS_NO_ROW for a group that the index never reaches. */
bool ms_group_indexed(ms_rows *ids, ms_rows *firsts, const ms_column *const *keys, size_t key_count,
                      const ms_rows *index);

/* The size of each group, in an array with one spare item that the caller frees. */
uint32_t *ms_group_sizes(const ms_groups *groups);

/* The rows that remain without the first `head` and the last `tail` of each group. */
bool ms_group_trim(ms_rows *out, const ms_groups *groups, size_t head, size_t tail);

#endif
