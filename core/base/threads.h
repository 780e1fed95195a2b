/* Two ways to use all cores. Both run on the calling thread too, and need no other to finish. */
#ifndef MS_BASE_THREADS_H
#define MS_BASE_THREADS_H

#include <stdbool.h>
#include <stddef.h>

enum {
    MS_MAX_THREADS = 64,
    MS_SLOTS_PER_THREAD = 4,
    MS_MAX_SLOTS = MS_MAX_THREADS * MS_SLOTS_PER_THREAD,
};

/* The process-wide number of threads. Setting 0 restores the default: the usable cores. */
size_t ms_thread_count(void);
void ms_set_thread_count(size_t count);

/* Calls `task` once for each index below `count`, on at most `threads` threads. */
void ms_parallel_for(size_t count, size_t threads, void (*task)(void *context, size_t index),
                     void *context);

/* Jobs that are worked on in parallel but taken and finished in order, so that the outcome does
 * not depend on the threads. A job lives in a slot, numbered below MS_MAX_SLOTS; slots are reused,
 * the most recent first, which keeps their buffers in the cache. */
typedef struct {
    void *context;
    bool (*claim)(void *context, size_t slot);  /* one at a time; false when no job is left */
    void (*work)(void *context, size_t slot);   /* in parallel */
    bool (*commit)(void *context, size_t slot); /* one at a time, in order; false stops all */
    bool (*tick)(void *context); /* optional; on the calling thread only; false stops all */
} ms_pipeline;

void ms_pipeline_run(const ms_pipeline *pipeline, size_t threads);

#endif
