#include "stats/compare.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/threads.h"
#include "stats/describe.h"

#include <math.h>
#include <stdatomic.h>

enum { LEAST_FOR_BOOTSTRAP = 5, PAIRS_PER_THREAD = 16 };

typedef struct {
    ms_pair *pairs;
    size_t count;
    const ms_bootstrap *settings;
    atomic_size_t next;
    atomic_bool failed;
} comparison;

/* Leaves the sorted values in `sorted`. */
static bool describe_side(ms_side *side, double *sorted) {
    size_t count = side->sample.count;
    if (!ms_find_drift(&side->drift, side->sample, sorted)) return false;
    memcpy(sorted, side->sample.values, count * sizeof *sorted);
    side->median = ms_percentile(sorted, count, 50);
    ms_interval fences = ms_fences(sorted, count, 3);
    ms_sort_values(sorted, count);
    side->least = sorted[0];
    side->greatest = sorted[count - 1];
    side->outliers = 0;
    for (size_t i = 0; i < count && fences.low < fences.high; i++) {
        side->outliers += sorted[i] < fences.low || sorted[i] > fences.high;
    }
    return true;
}

static void scale_side(ms_side *side, double *values, bool logarithmic) {
    for (size_t i = 0; logarithmic && i < side->sample.count; i++) values[i] = log(values[i]);
    side->scaled = ms_moments_of((ms_sample){values, side->sample.count});
}

static ms_interval centred_interval(const ms_pair *pair, double margin) {
    double ratio = pair->candidate.median / pair->base.median;
    if (pair->logarithmic) return (ms_interval){ratio / exp(margin), ratio * exp(margin)};
    margin /= fabs(pair->base.median);
    return (ms_interval){ratio - margin, ratio + margin};
}

/* The critical value of U for the last sizes. It is costly, and most series have the same ones. */
typedef struct {
    size_t base_count, candidate_count, rank;
} critical_value;

static size_t critical_rank(critical_value *last, size_t base, size_t candidate, double tails) {
    if (last->base_count != base || last->candidate_count != candidate) {
        *last = (critical_value){base, candidate,
                                 ms_mann_whitney_critical_value(base, candidate, tails)};
    }
    return last->rank;
}

static bool compare_pair(ms_pair *pair, ms_bootstrap *bootstrap, critical_value *last,
                         double *scratch) {
    double *base_values = scratch;
    double *candidate_values = scratch + pair->base.sample.count;
    ms_sample base = {base_values, pair->base.sample.count};
    ms_sample candidate = {candidate_values, pair->candidate.sample.count};
    ms_rank_test ranks;
    if (!describe_side(&pair->base, base_values) ||
        !describe_side(&pair->candidate, candidate_values) ||
        !ms_mann_whitney(&ranks, base, candidate)) {
        return false;
    }
    pair->u_p = ranks.p;
    pair->least_u_p = ms_mann_whitney_min_p(base.count, candidate.count);
    pair->logarithmic = pair->base.least > 0 && pair->candidate.least > 0;

    /* A base that touches zero gives a ratio without bounds. */
    bool bounded = pair->base.least > 0 || pair->base.greatest < 0;
    bool enough = base.count >= LEAST_FOR_BOOTSTRAP && candidate.count >= LEAST_FOR_BOOTSTRAP;
    pair->ratio = (ms_interval){NAN, NAN};
    if (bounded && enough && !ms_bootstrap_ratio(bootstrap, base, candidate, &pair->ratio))
        return false;
    scale_side(&pair->base, base_values, pair->logarithmic);
    scale_side(&pair->candidate, candidate_values, pair->logarithmic);
    size_t rank = critical_rank(last, base.count, candidate.count, 1 - bootstrap->confidence);
    pair->shift = pair->logarithmic ? ms_two_sample_shift(base, candidate, rank)
                                    : (ms_shift){NAN, {NAN, NAN}};
    ms_welch_test welch =
        ms_welch(pair->base.scaled, pair->candidate.scaled, bootstrap->confidence);
    pair->welch_p = welch.p;
    if (bounded && !enough) pair->ratio = centred_interval(pair, welch.margin);
    return true;
}

/* One for each thread, so that each keeps its draws from pair to pair. */
static void compare_some(void *context, size_t thread) {
    (void)thread;
    comparison *self = context;
    ms_bootstrap bootstrap = *self->settings;
    ms_buffer scratch = {0};
    critical_value last = {0};
    for (size_t i; (i = atomic_fetch_add(&self->next, 1)) < self->count;) {
        ms_pair *pair = &self->pairs[i];
        size_t bytes = (pair->base.sample.count + pair->candidate.sample.count) * sizeof(double);
        if (ms_interrupted() || !ms_buffer_reserve(&scratch, bytes) ||
            !compare_pair(pair, &bootstrap, &last, (double *)scratch.bytes)) {
            atomic_store(&self->failed, true);
            break;
        }
    }
    ms_buffer_release(&scratch);
    ms_bootstrap_release(&bootstrap);
}

bool ms_compare_pairs(ms_pair *pairs, size_t count, const ms_bootstrap *settings) {
    comparison self = {.pairs = pairs, .count = count, .settings = settings};
    size_t threads = count / PAIRS_PER_THREAD + 1;
    if (threads > ms_thread_count()) threads = ms_thread_count();
    ms_parallel_for(threads, threads, compare_some, &self);
    return !atomic_load(&self.failed);
}
