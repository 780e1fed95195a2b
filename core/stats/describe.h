/* Descriptive statistics. There is at least one value, and none is NaN. A statistic that the
 * values do not define is NaN. Functions that take mutable values reorder them. */
#ifndef MS_STATS_DESCRIBE_H
#define MS_STATS_DESCRIBE_H

#include <stddef.h>

double ms_sum(const double *values, size_t count);
double ms_mean(const double *values, size_t count);
double ms_min(const double *values, size_t count);
double ms_max(const double *values, size_t count);

/* The sample standard deviation, given the mean. */
double ms_stdev(const double *values, size_t count, double mean);

/* Of each value plus `origin`. Defined for positive numbers only. */
double ms_geomean(const double *values, size_t count, double origin);
double ms_harmonic_mean(const double *values, size_t count, double origin);

void ms_sort_values(double *values, size_t count);

/* Puts the value of the 0-based rank in its sorted place, with none greater before it and none
 * less after it, and returns it. */
double ms_select(double *values, size_t count, size_t rank);

/* Interpolates linearly between order statistics (Hyndman and Fan's type 7). */
double ms_percentile(double *values, size_t count, double percent);
double ms_iqr(double *values, size_t count);

/* The median distance from the median, unscaled. Overwrites the values. */
double ms_mad(double *values, size_t count);

#endif
