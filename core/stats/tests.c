#include "stats/tests.h"

#include "base/memory.h"
#include "stats/describe.h"
#include "stats/gsl.h"

#include <math.h>
#include <stdlib.h>

__extension__ typedef unsigned __int128 uint128;

enum { EXACT_PAIRS = 2500, EXACT_TIED_PAIRS = 625, MOST_SAMPLES_NEEDED = 10000 };

/* Walks two sorted samples together, one distinct value at a time. */
typedef struct {
    ms_sample first, second;
    size_t first_below, second_below; /* how many of each lie below the value */
    size_t first_ties, second_ties;   /* how many of each equal it */
} merge;

static size_t count_ties(ms_sample sample, size_t start, double value) {
    size_t end = start;
    while (end < sample.count && sample.values[end] == value) end++;
    return end - start;
}

static bool next_value(merge *walk) {
    size_t i = walk->first_below += walk->first_ties;
    size_t j = walk->second_below += walk->second_ties;
    double value = fmin(i < walk->first.count ? walk->first.values[i] : NAN,
                        j < walk->second.count ? walk->second.values[j] : NAN);
    walk->first_ties = count_ties(walk->first, i, value);
    walk->second_ties = count_ties(walk->second, j, value);
    return !isnan(value);
}

static double binomial(size_t total, size_t chosen) {
    double ways = 1;
    for (size_t i = 1; i <= chosen && isfinite(ways); i++) {
        ways = ways * (double)(total - chosen + i) / (double)i;
    }
    return ways;
}

/* Without ties, the ways to get each U are the coefficients of a Gaussian binomial. Its factors
 * subtract, so the counts are kept as integers; the largest, C(100, 50), fits 128 bits. */
static double lower_tail(size_t u, size_t small, size_t large) {
    uint128 ways[EXACT_PAIRS / 2 + 1];
    memset(ways, 0, (u + 1) * sizeof *ways);
    ways[0] = 1;
    for (size_t i = 1; i <= small; i++) {
        for (size_t k = u; k >= large + i; k--) ways[k] -= ways[k - large - i];
        for (size_t k = i; k <= u; k++) ways[k] += ways[k - i];
    }
    uint128 total = 0;
    for (size_t k = 0; k <= u; k++) total += ways[k];
    return (double)total / binomial(small + large, small);
}

/* With ties, splits each run of equal values between the two sides in every way. Row k of `ways`
 * counts, by 2U, the splits that have given the first side k values so far. */
static void distribute_ties(double *ways, size_t width, const merge *walk) {
    size_t run = walk->first_ties + walk->second_ties;
    size_t assigned = walk->first_below + walk->second_below;
    for (size_t k = walk->first.count + 1; k-- > 0;) {
        for (size_t taken = 1; taken <= run && taken <= k; taken++) {
            size_t before = k - taken;
            if (before > assigned) continue;
            size_t gain = taken * (2 * (assigned - before) + run - taken);
            double choices = binomial(run, taken);
            for (size_t twice_u = gain; twice_u < width; twice_u++) {
                ways[k * width + twice_u] += choices * ways[before * width + twice_u - gain];
            }
        }
    }
}

/* The distribution is skewed, so both tails are summed. The first sample is the smaller. */
static bool smaller_tied_tail(double *tail, ms_sample first, ms_sample second, size_t twice_u) {
    size_t width = 2 * first.count * second.count + 1;
    double *ways = ms_allocate_zeroed((first.count + 1) * width, sizeof *ways);
    if (!ways) return false;
    ways[0] = 1;
    for (merge walk = {.first = first, .second = second}; next_value(&walk);) {
        distribute_ties(ways, width, &walk);
    }
    const double *final = ways + first.count * width;
    double lower = ms_sum(final, twice_u + 1);
    double upper = ms_sum(final + twice_u, width - twice_u);
    *tail = fmin(lower, upper) / ms_sum(final, width);
    ms_free(ways);
    return true;
}

static double approximate_p(double u, double first_count, double second_count, double tie_term) {
    double total = first_count + second_count;
    double pairs = first_count * second_count;
    double variance = pairs / 12 * (total + 1 - tie_term / (total * (total - 1)));
    double distance = fabs(u - pairs / 2) - 0.5;
    return variance > 0 && distance > 0 ? ms_normal_two_sided_p(distance / sqrt(variance)) : 1;
}

bool ms_mann_whitney(ms_rank_test *test, ms_sample first, ms_sample second) {
    size_t pairs = first.count * second.count;
    if (first.count > second.count) {
        bool done = ms_mann_whitney(test, second, first);
        test->u = (double)pairs - test->u;
        return done;
    }
    size_t twice_u = 0;
    double tie_term = 0;
    for (merge walk = {.first = first, .second = second}; next_value(&walk);) {
        double run = (double)(walk.first_ties + walk.second_ties);
        twice_u += walk.first_ties * (2 * walk.second_below + walk.second_ties);
        tie_term += run * run * run - run;
    }
    test->u = (double)twice_u / 2;
    test->exact = pairs <= (tie_term > 0 ? EXACT_TIED_PAIRS : EXACT_PAIRS);
    double tail = 0;
    if (!test->exact) {
        tail = approximate_p(test->u, (double)first.count, (double)second.count, tie_term) / 2;
    } else if (tie_term == 0) {
        size_t u = twice_u < pairs ? twice_u / 2 : pairs - twice_u / 2;
        tail = lower_tail(u, first.count, second.count);
    } else if (!smaller_tied_tail(&tail, first, second, twice_u)) {
        return false;
    }
    test->p = fmin(1, 2 * tail);
    return true;
}

double ms_mann_whitney_min_p(size_t first_count, size_t second_count) {
    if (first_count * second_count > EXACT_PAIRS) {
        return approximate_p(0, (double)first_count, (double)second_count, 0);
    }
    size_t small = first_count < second_count ? first_count : second_count;
    return fmin(1, 2 / binomial(first_count + second_count, small));
}

size_t ms_mann_whitney_critical_value(size_t first_count, size_t second_count, double tails) {
    double pairs = (double)first_count * (double)second_count;
    double deviation = sqrt(pairs * (double)(first_count + second_count + 1) / 12);
    size_t k = (size_t)fmax(0, pairs / 2 + 0.5 - ms_normal_critical_value(tails) * deviation);
    if (pairs > EXACT_PAIRS) return k;
    size_t small = first_count < second_count ? first_count : second_count;
    size_t large = first_count + second_count - small;
    while (k > 0 && lower_tail(k - 1, small, large) > tails / 2) k--;
    while (lower_tail(k, small, large) <= tails / 2) k++;
    return k;
}

ms_moments ms_moments_of(ms_sample sample) {
    double mean = ms_mean(sample.values, sample.count);
    return (ms_moments){mean, ms_stdev(sample.values, sample.count, mean), (double)sample.count};
}

ms_welch_test ms_welch(ms_moments first, ms_moments second, double confidence) {
    double first_error = first.stdev / sqrt(first.count);
    double second_error = second.stdev / sqrt(second.count);
    double error = hypot(first_error, second_error);
    if (error == 0) return (ms_welch_test){NAN, NAN, first.mean == second.mean ? 1 : NAN, 0};
    if (!isfinite(error) || first.count < 2 || second.count < 2) {
        return (ms_welch_test){NAN, NAN, NAN, NAN};
    }
    ms_welch_test test = {.t = (second.mean - first.mean) / error};
    test.freedom = 1 / (pow(first_error / error, 4) / (first.count - 1) +
                        pow(second_error / error, 4) / (second.count - 1));
    test.p = ms_student_two_sided_p(test.t, test.freedom);
    test.margin = error * ms_student_critical_value(1 - confidence, test.freedom);
    return test;
}

double ms_samples_needed(ms_moments first, ms_moments second, double alpha, double band) {
    const double power_bound = 0.8416; /* the normal quantile of 0.8 */
    double difference = fabs(second.mean - first.mean);
    double room = difference > band ? difference : band - difference;
    double signal = room / hypot(first.stdev, second.stdev);
    /* More samples only lower the bound and raise the signal, so the least is found by
     * bisection. */
    size_t low = 2;
    size_t high = MOST_SAMPLES_NEEDED + 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        double t = signal * sqrt((double)middle) - power_bound;
        if (t > 0 && ms_student_two_sided_p(t, 2 * (double)middle - 2) < alpha) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low > MOST_SAMPLES_NEEDED ? NAN : (double)low;
}

static int compare_targets(const void *left, const void *right) {
    double first = **(double *const *)left;
    double second = **(double *const *)right;
    return (first > second) - (first < second);
}

bool ms_adjust(double *p, size_t count, ms_correction correction) {
    double **sorted = ms_allocate(count, sizeof *sorted);
    if (!sorted) return false;
    size_t tests = 0;
    for (size_t i = 0; i < count; i++) {
        if (!isnan(p[i])) sorted[tests++] = &p[i];
    }
    qsort(sorted, tests, sizeof *sorted, compare_targets);
    double running = correction == MS_HOLM ? 0 : 1;
    for (size_t step = 0; step < tests; step++) {
        double remaining = (double)(tests - step);
        if (correction == MS_HOLM) {
            running = *sorted[step] = fmax(running, fmin(1, *sorted[step] * remaining));
        } else {
            double *next = sorted[tests - 1 - step];
            running = *next = fmin(running, *next * (double)tests / remaining);
        }
    }
    ms_free(sorted);
    return true;
}
