#include "stats/gsl.h"

#include "base/memory.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_errno.h>
#include <gsl/gsl_multifit.h>
#include <gsl/gsl_randist.h>
#include <math.h>

/* GSL aborts on any error unless its handler is off. */
__attribute__((constructor)) static void keep_from_aborting(void) {
    gsl_set_error_handler_off();
}

double ms_normal_two_sided_p(double z) {
    return 2 * gsl_cdf_ugaussian_Q(fabs(z));
}

double ms_student_two_sided_p(double t, double freedom) {
    return isinf(t) ? 0 : fmin(1, 2 * gsl_cdf_tdist_Q(fabs(t), freedom));
}

double ms_normal_critical_value(double tails) {
    return gsl_cdf_ugaussian_Qinv(tails / 2);
}

double ms_student_critical_value(double tails, double freedom) {
    return gsl_cdf_tdist_Qinv(tails / 2, freedom);
}

double ms_binomial_cdf(size_t successes, size_t trials) {
    return gsl_cdf_binomial_P((unsigned)successes, 0.5, (unsigned)trials);
}

double ms_hypergeometric_tail(size_t count, size_t marked, size_t unmarked, size_t drawn) {
    return gsl_cdf_hypergeometric_Q((unsigned)count - 1, (unsigned)marked, (unsigned)unmarked,
                                    (unsigned)drawn);
}

ms_random *ms_random_new(uint32_t seed) {
    gsl_rng *generator = gsl_rng_alloc(gsl_rng_mt19937);
    if (generator) gsl_rng_set(generator, (unsigned long)seed + 1); /* 0 would mean 4357 */
    return (ms_random *)generator;
}

void ms_random_free(ms_random *random) {
    gsl_rng_free((gsl_rng *)random);
}

size_t ms_random_below(ms_random *random, size_t limit) {
    return gsl_rng_uniform_int((gsl_rng *)random, limit);
}

double ms_random_beta(ms_random *random, double a, double b) {
    return gsl_ran_beta((gsl_rng *)random, a, b);
}

/* In extended precision, since these are small differences of large sums. */
static double find_residuals(double *residuals, const ms_fit *fit, const double *terms,
                             const double *y, size_t count, size_t term_count) {
    long double squares = 0;
    for (size_t row = 0; row < count; row++) {
        long double residual = y[row];
        for (size_t i = 0; i < term_count; i++) {
            residual -= (long double)terms[row * term_count + i] * fit->coefficients[i];
        }
        residuals[row] = (double)residual;
        squares += residual * residual;
    }
    return (double)squares;
}

/* The second round fits what the first left over, which recovers digits lost to rounding. */
static bool solve(ms_fit *fit, const double *terms, const double *y, double *scratch,
                  gsl_multifit_linear_workspace *workspace, ms_error *error) {
    size_t count = workspace->nmax;
    size_t term_count = workspace->pmax;
    gsl_matrix_const_view design = gsl_matrix_const_view_array(terms, count, term_count);
    gsl_vector_view residuals = gsl_vector_view_array(scratch, count);
    gsl_vector_view step = gsl_vector_view_array(scratch + count, term_count);
    gsl_matrix_view covariance =
        gsl_matrix_view_array(scratch + count + term_count, term_count, term_count);
    memset(fit->coefficients, 0, term_count * sizeof *fit->coefficients);
    memcpy(scratch, y, count * sizeof *y);
    for (int round = 0; round < 2; round++) {
        double squares = 0;
        size_t rank = 0;
        int status =
            gsl_multifit_linear_tsvd(&design.matrix, &residuals.vector, 1e-13, &step.vector,
                                     &covariance.matrix, &squares, &rank, workspace);
        if (status != GSL_SUCCESS)
            return ms_fail(error, "the fit failed: %s", gsl_strerror(status));
        if (rank < term_count) return ms_fail(error, "the points do not determine the fit");
        for (size_t i = 0; i < term_count; i++) fit->coefficients[i] += step.vector.data[i];
        fit->residual_squares = find_residuals(scratch, fit, terms, y, count, term_count);
    }
    for (size_t i = 0; i < term_count; i++) {
        fit->errors[i] = count > term_count ? sqrt(gsl_matrix_get(&covariance.matrix, i, i)) : NAN;
    }
    return true;
}

bool ms_least_squares(ms_fit *fit, const double *terms, const double *y, size_t count,
                      size_t term_count, ms_error *error) {
    if (term_count == 0 || count < term_count) return ms_fail(error, "there are too few points");
    gsl_multifit_linear_workspace *workspace = gsl_multifit_linear_alloc(count, term_count);
    double *scratch = ms_allocate(count + term_count * (term_count + 1), sizeof *scratch);
    bool solved = workspace && scratch ? solve(fit, terms, y, scratch, workspace, error)
                                       : ms_fail_memory(error);
    ms_free(scratch);
    gsl_multifit_linear_free(workspace);
    return solved;
}
