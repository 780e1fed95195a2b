/* Hodges and Lehmann's (1963) estimates of a shift in location, and Wilcoxon's test of pairs. */
#ifndef MS_STATS_SHIFT_H
#define MS_STATS_SHIFT_H

#include "stats/intervals.h"

typedef struct {
    double estimate;
    ms_interval interval; /* the shifts that the rank test would not reject */
} ms_shift;

/* The median of all the differences `second` less `first`, for sorted samples. Its time is close to
 * linear, since the differences are never listed. `rank` is the critical value of U. */
ms_shift ms_two_sample_shift(ms_sample first, ms_sample second, uint64_t rank);

/* The median of the means of all pairs of sorted differences, each also paired with itself. */
ms_shift ms_paired_shift(ms_sample differences, double confidence);

/* The two-sided signed-rank test of sorted differences, with zeros dropped and mid-ranks for ties.
 * It is exact up to 50 differences, and the normal approximation beyond. */
double ms_signed_rank_p(ms_sample differences);

#endif
