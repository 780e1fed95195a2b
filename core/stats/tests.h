/* Two-sided tests of whether two samples differ, and corrections for multiple comparisons. */
#ifndef MS_STATS_TESTS_H
#define MS_STATS_TESTS_H

#include <stdbool.h>
#include <stddef.h>

/* Borrowed, finite values; at least one. */
typedef struct {
    const double *values;
    size_t count;
} ms_sample;

typedef struct {
    double u; /* the pairs in which the first sample's value is greater, a tie counting half */
    double p;
    bool exact;
} ms_rank_test;

/* Mann and Whitney's test, on sorted samples. p is twice the smaller tail, so it does not depend on
 * the order of the samples. It is exact up to 2,500 pairs, or 625 with ties; beyond, it is the
 * normal approximation with corrections for ties and continuity. Fails only when out of memory. */
bool ms_mann_whitney(ms_rank_test *test, ms_sample first, ms_sample second);

/* The p that samples of these sizes give when they do not overlap. */
double ms_mann_whitney_min_p(size_t first_count, size_t second_count);

/* The largest k for which a U below k has a probability of at most half of `tails`. */
size_t ms_mann_whitney_critical_value(size_t first_count, size_t second_count, double tails);

typedef struct {
    double mean;
    double stdev;
    double count;
} ms_moments;

ms_moments ms_moments_of(ms_sample sample);

typedef struct {
    double t;
    double freedom;
    double p;
    double margin; /* half the width of the interval of the difference */
} ms_welch_test;

/* Welch's test of the second mean less the first. With no spread on either side there is no test:
 * p is NaN unless the means are equal, and the margin is 0. */
ms_welch_test ms_welch(ms_moments first, ms_moments second, double confidence);

/* The sample size per side that has 80% power at level `alpha` to show a difference like this one;
 * or, if it lies within ±`band`, to show equivalence. NaN if over 10,000. */
double ms_samples_needed(ms_moments first, ms_moments second, double alpha, double band);

typedef enum { MS_BENJAMINI_HOCHBERG, MS_HOLM } ms_correction;

/* Adjusts p-values in place. NaNs are not counted. Fails only when out of memory. */
bool ms_adjust(double *p, size_t count, ms_correction correction);

#endif
