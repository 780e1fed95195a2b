#ifndef MS_FRAME_SORT_H
#define MS_FRAME_SORT_H

#include "frame/column.h"

/* Reorders `rows` by one column, stably, so that sorting by the least significant key first sorts
 * by several. Text goes by its bytes. Missing cells come last in either direction. */
bool ms_sort(ms_rows *rows, const ms_column *key, bool descending);

#endif
