/* All that comes from the GNU Scientific Library: distributions, random draws, least squares. */
#ifndef MS_STATS_GSL_H
#define MS_STATS_GSL_H

#include "base/error.h"

#include <stddef.h>

/* The probability of a value at least this far from zero, on either side. */
double ms_normal_two_sided_p(double z);
double ms_student_two_sided_p(double t, double freedom);

/* The two-sided critical value at that significance level. */
double ms_normal_critical_value(double tails);
double ms_student_critical_value(double tails, double freedom);

/* The probability of at most `successes` in `trials`, each with probability 1/2. */
double ms_binomial_cdf(size_t successes, size_t trials);

/* The probability that at least `count` (from 1) of `drawn` items are among the `marked`. */
double ms_hypergeometric_tail(size_t count, size_t marked, size_t unmarked, size_t drawn);

typedef struct ms_random ms_random;

/* Each seed gives its own draws, the same on every machine. NULL if memory ran out. */
ms_random *ms_random_new(uint32_t seed);
void ms_random_free(ms_random *random);
size_t ms_random_below(ms_random *random, size_t limit);
double ms_random_beta(ms_random *random, double a, double b);

typedef struct {
    double *coefficients; /* the caller's arrays, with an item per term */
    double *errors;       /* the standard deviation of each estimate */
    double residual_squares;
} ms_fit;

/* Fits y to a sum of terms. `terms` has a row of `term_count` for each of the `count` points. */
bool ms_least_squares(ms_fit *fit, const double *terms, const double *y, size_t count,
                      size_t term_count, ms_error *error);

#endif
