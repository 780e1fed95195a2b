#include "stats/flags.h"

#include "stats/describe.h"

#include <math.h>
#include <string.h>

ms_interval ms_fences(double *values, size_t count, double multiplier) {
    double lower = ms_percentile(values, count, 25);
    double upper = ms_percentile(values, count, 75);
    return (ms_interval){lower - multiplier * (upper - lower),
                         upper + multiplier * (upper - lower)};
}

bool ms_find_drift(ms_drift *drift, ms_sample sample, double *scratch) {
    size_t third = sample.count / 3;
    *drift = (ms_drift){NAN, NAN};
    if (third < 2) return true;
    double *early = memcpy(scratch, sample.values, third * sizeof *scratch);
    double *late =
        memcpy(scratch + third, sample.values + sample.count - third, third * sizeof *scratch);
    double before = ms_percentile(early, third, 50);
    drift->change = (ms_percentile(late, third, 50) - before) / fabs(before);
    ms_sort_values(early, third);
    ms_sort_values(late, third);
    ms_rank_test test;
    bool tested = ms_mann_whitney(&test, (ms_sample){early, third}, (ms_sample){late, third});
    drift->p = test.p;
    return tested;
}
