/* Writing profiles for other tools: Chrome traces and folded stacks. */
#ifndef MS_WRITE_PROFILE_H
#define MS_WRITE_PROFILE_H

#include "write/records.h"

/* Writes the events of a trace, with commas between them. The columns are the name; the start and
 * the end in whole nanoseconds, none negative; the numbers of the process and the thread; and their
 * names, which may be missing. The rows go by thread, then by start, the longest first. Ranges that
 * fail to nest by up to `tolerance` nanoseconds are trimmed so that they do. */
bool ms_write_trace_events(ms_output *output, const ms_table *ranges, int64_t tolerance,
                           ms_error *error);

/* The columns are a path as frame/tree.c formats it, and a whole weight. */
bool ms_write_folded(ms_output *output, const ms_table *stacks, ms_error *error);

#endif
