#include "base/threads.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

static atomic_size_t chosen_thread_count;

size_t ms_thread_count(void) {
    size_t count = atomic_load(&chosen_thread_count);
    if (count == 0) {
        cpu_set_t usable;
        count = sched_getaffinity(0, sizeof usable, &usable) == 0 ? (size_t)CPU_COUNT(&usable) : 1;
    }
    return count < MS_MAX_THREADS ? count : MS_MAX_THREADS;
}

void ms_set_thread_count(size_t count) {
    atomic_store(&chosen_thread_count, count);
}

/* A thread that cannot start is not an error: the others do its share. */
static void run_on_threads(size_t threads, void *(*body)(void *), void *argument) {
    pthread_t helpers[MS_MAX_THREADS];
    size_t started = 0;
    while (started + 1 < threads && pthread_create(&helpers[started], NULL, body, argument) == 0) {
        started++;
    }
    body(argument);
    while (started > 0) pthread_join(helpers[--started], NULL);
}

typedef struct {
    atomic_size_t next;
    size_t count;
    void (*task)(void *context, size_t index);
    void *context;
} task_list;

static void *run_tasks(void *argument) {
    task_list *tasks = argument;
    for (;;) {
        size_t index = atomic_fetch_add(&tasks->next, 1);
        if (index >= tasks->count) return NULL;
        tasks->task(tasks->context, index);
    }
}

void ms_parallel_for(size_t count, size_t threads, void (*task)(void *context, size_t index),
                     void *context) {
    task_list tasks = {.count = count, .task = task, .context = context};
    run_on_threads(threads < count ? threads : count, run_tasks, &tasks);
}

typedef struct {
    const ms_pipeline *stages;
    pthread_t caller;
    pthread_mutex_t claim_lock; /* taken before `lock`; guards the next two */
    size_t claimed;
    bool exhausted;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t slot_freed;
    size_t free_slots[MS_MAX_SLOTS];
    size_t free_count;
    size_t worked[MS_MAX_SLOTS]; /* by job number: its slot plus one, once it awaits commit */
    size_t committed;
    bool committing;
    bool stopped;
} pipeline_run;

static bool claim_job(pipeline_run *run, size_t *slot, size_t *job) {
    pthread_mutex_lock(&run->claim_lock);
    pthread_mutex_lock(&run->lock);
    while (run->free_count == 0 && !run->stopped && !run->exhausted) {
        pthread_cond_wait(&run->slot_freed, &run->lock);
    }
    bool claimed = !run->stopped && !run->exhausted;
    if (claimed) *slot = run->free_slots[--run->free_count];
    pthread_mutex_unlock(&run->lock);

    claimed = claimed && run->stages->claim(run->stages->context, *slot);
    run->exhausted = !claimed;
    *job = run->claimed++;
    pthread_mutex_unlock(&run->claim_lock);
    return claimed;
}

/* The thread that finds the next job ready commits it, so none has to wait. */
static void finish_job(pipeline_run *run, size_t slot, size_t job) {
    pthread_mutex_lock(&run->lock);
    run->worked[job % MS_MAX_SLOTS] = slot + 1;
    while (!run->committing && !run->stopped && run->worked[run->committed % MS_MAX_SLOTS]) {
        size_t ready = run->worked[run->committed % MS_MAX_SLOTS] - 1;
        run->worked[run->committed++ % MS_MAX_SLOTS] = 0;
        run->committing = true;
        pthread_mutex_unlock(&run->lock);
        bool go_on = run->stages->commit(run->stages->context, ready);
        pthread_mutex_lock(&run->lock);
        run->committing = false;
        run->stopped |= !go_on;
        run->free_slots[run->free_count++] = ready;
        pthread_cond_broadcast(&run->slot_freed);
    }
    pthread_mutex_unlock(&run->lock);
}

static void *run_jobs(void *argument) {
    pipeline_run *run = argument;
    const ms_pipeline *stages = run->stages;
    bool ticks = stages->tick && pthread_equal(run->caller, pthread_self());
    size_t slot = 0;
    size_t job = 0;
    while (claim_job(run, &slot, &job)) {
        stages->work(stages->context, slot);
        finish_job(run, slot, job);
        if (ticks && !stages->tick(stages->context)) {
            pthread_mutex_lock(&run->lock);
            run->stopped = true;
            pthread_cond_broadcast(&run->slot_freed);
            pthread_mutex_unlock(&run->lock);
        }
    }
    return NULL;
}

void ms_pipeline_run(const ms_pipeline *pipeline, size_t threads) {
    pipeline_run run = {
        .stages = pipeline,
        .caller = pthread_self(),
        .claim_lock = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .slot_freed = PTHREAD_COND_INITIALIZER,
        .free_count = threads * MS_SLOTS_PER_THREAD,
    };
    for (size_t i = 0; i < run.free_count; i++) run.free_slots[i] = run.free_count - 1 - i;
    run_on_threads(threads, run_jobs, &run);
}
