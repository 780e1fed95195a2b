/* What a tree of processes uses at this moment, from /proc. */
#ifndef MS_PROCESS_USAGE_H
#define MS_PROCESS_USAGE_H

#include "base/error.h"

#include <sys/types.h>

typedef struct {
    int64_t processes;
    int64_t resident_bytes; /* a page that processes share counts for each */
    double cpu_seconds;     /* so far, with that of the children that they have waited for */
} ms_usage;

/* Adds up the descendants of `root`, and the orphans in the groups that its children lead. */
bool ms_usage_of_tree(pid_t root, ms_usage *usage, ms_error *error);

#endif
