#include "stats/intervals.h"

#include "base/memory.h"
#include "stats/describe.h"
#include "stats/gsl.h"

#include <math.h>

ms_interval ms_mean_interval(ms_sample sample, double confidence) {
    if (sample.count < 2) return (ms_interval){NAN, NAN};
    ms_moments moments = ms_moments_of(sample);
    double bound = ms_student_critical_value(1 - confidence, moments.count - 1);
    double margin = bound * moments.stdev / sqrt(moments.count);
    return (ms_interval){moments.mean - margin, moments.mean + margin};
}

/* The median lies below the value of rank k only if fewer than k values do, and that count is
 * binomial. */
ms_interval ms_median_interval(ms_sample sorted, double confidence) {
    size_t rank = 0;
    for (size_t high = sorted.count / 2; rank < high;) {
        size_t middle = (rank + high + 1) / 2;
        if (2 * ms_binomial_cdf(middle - 1, sorted.count) <= 1 - confidence) {
            rank = middle;
        } else {
            high = middle - 1;
        }
    }
    if (rank == 0) return (ms_interval){NAN, NAN};
    return (ms_interval){sorted.values[rank - 1], sorted.values[sorted.count - rank]};
}

static uint32_t position_of(double share, size_t count) {
    size_t position = (size_t)(share * (double)count);
    return (uint32_t)(position < count ? position : count - 1);
}

/* A resample picks positions uniformly, and its median lies at the middle ones of them. The k-th
 * least of n uniform numbers follows Beta(k, n - k + 1), so those are drawn without the others. */
static bool draw(ms_resamples *resamples, size_t count, size_t resample_count, uint32_t seed) {
    if (resamples->count == count) return true;
    if (!resamples->middles) resamples->middles = ms_allocate(resample_count, 2 * sizeof(uint32_t));
    ms_random *random = resamples->middles ? ms_random_new(seed) : NULL;
    if (!random) return false;
    size_t rank = (count + 1) / 2;
    for (size_t i = 0; i < resample_count; i++) {
        double lower = ms_random_beta(random, (double)rank, (double)(count - rank + 1));
        double upper = lower;
        if (count % 2 == 0)
            upper += (1 - lower) * ms_random_beta(random, 1, (double)(count - rank));
        resamples->middles[2 * i] = position_of(lower, count);
        resamples->middles[2 * i + 1] = position_of(upper, count);
    }
    ms_random_free(random);
    resamples->count = count;
    return true;
}

bool ms_bootstrap_ratio(ms_bootstrap *bootstrap, ms_sample base, ms_sample candidate,
                        ms_interval *interval) {
    size_t count = bootstrap->resample_count;
    if (!bootstrap->ratios) bootstrap->ratios = ms_allocate(count, sizeof *bootstrap->ratios);
    if (!bootstrap->ratios || !draw(&bootstrap->base, base.count, count, 2 * bootstrap->seed) ||
        !draw(&bootstrap->candidate, candidate.count, count, 2 * bootstrap->seed + 1)) {
        return false;
    }
    const uint32_t *below = bootstrap->base.middles;
    const uint32_t *above = bootstrap->candidate.middles;
    double *ratios = bootstrap->ratios;
    for (size_t i = 0; i < count; i++) {
        ratios[i] = (candidate.values[above[2 * i]] / 2 + candidate.values[above[2 * i + 1]] / 2) /
                    (base.values[below[2 * i]] / 2 + base.values[below[2 * i + 1]] / 2);
    }
    double tail = 50 * (1 - bootstrap->confidence);
    interval->low = ms_percentile(ratios, count, tail);
    interval->high = ms_percentile(ratios, count, 100 - tail);
    return true;
}

void ms_bootstrap_release(ms_bootstrap *bootstrap) {
    ms_free(bootstrap->base.middles);
    ms_free(bootstrap->candidate.middles);
    ms_free(bootstrap->ratios);
}
