#include "stats/describe.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

enum { LANES = 4, SMALL_SELECTION = 12, LARGE_SELECTION = 1024, PIVOT_SAMPLE = 255 };

/* Knuth's two-sum: `error` gathers exactly what rounding takes from `sum`. */
static inline void add_compensated(double *sum, double *error, double term) {
    double total = *sum + term;
    double taken = total - *sum;
    *error += (*sum - (total - taken)) + (term - taken);
    *sum = total;
}

/* Sums the distances from `centre`, or their squares. Separate lanes let the additions overlap. */
static inline long double sum_terms(const double *values, size_t count, double centre,
                                    bool squared) {
    double sums[LANES] = {0};
    double errors[LANES] = {0};
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        for (size_t lane = 0; lane < LANES; lane++) {
            double term = values[i + lane] - centre;
            add_compensated(&sums[lane], &errors[lane], squared ? term * term : term);
        }
    }
    double sum = 0;
    double error = 0;
    for (size_t lane = 0; lane < LANES; lane++) {
        add_compensated(&sum, &error, sums[lane]);
        error += errors[lane];
    }
    for (; i < count; i++) {
        double term = values[i] - centre;
        add_compensated(&sum, &error, squared ? term * term : term);
    }
    if (isfinite(sum + error) && !(squared && sum < 1e-280)) return (long double)sum + error;

    /* Infinities, overflow and underflow need the wider exponent instead. */
    long double wide = 0;
    for (i = 0; i < count; i++) {
        long double term = (long double)values[i] - centre;
        wide += squared ? term * term : term;
    }
    return wide;
}

double ms_sum(const double *values, size_t count) {
    return (double)sum_terms(values, count, 0, false);
}

double ms_mean(const double *values, size_t count) {
    return (double)(sum_terms(values, count, 0, false) / count);
}

double ms_min(const double *values, size_t count) {
    double least = values[0];
    for (size_t i = 1; i < count; i++) least = values[i] < least ? values[i] : least;
    return least;
}

double ms_max(const double *values, size_t count) {
    double greatest = values[0];
    for (size_t i = 1; i < count; i++) greatest = values[i] > greatest ? values[i] : greatest;
    return greatest;
}

/* The corrected two-pass formula (Chan, Golub and LeVeque 1983). The correction makes up for the
 * rounding of the mean, which shows only where the spread is in the last digits. */
double ms_stdev(const double *values, size_t count, double mean) {
    if (count < 2) return NAN;
    long double squares = sum_terms(values, count, mean, true);
    if (squares < 1e-12L * mean * mean * count) {
        long double drift = sum_terms(values, count, mean, false);
        squares = fmaxl(0, squares - drift * drift / count);
    }
    return (double)sqrtl(squares / (count - 1));
}

/* A running product, with its exponent kept apart, is more exact than a sum of logarithms. */
double ms_geomean(const double *values, size_t count, double origin) {
    if (count == 0) return NAN;
    long double product = 1;
    int64_t exponent = 0;
    for (size_t i = 0; i < count; i++) {
        double value = values[i] + origin;
        if (value <= 0) return NAN;
        product *= value;
        if ((i % 8 == 7 || i + 1 == count) && isfinite(product)) {
            int step;
            product = frexpl(product, &step);
            exponent += step;
        }
    }
    int64_t whole = exponent / (int64_t)count;
    long double rest = log2l(product) + (long double)(exponent % (int64_t)count);
    return (double)ldexpl(exp2l(rest / count), (int)whole);
}

double ms_harmonic_mean(const double *values, size_t count, double origin) {
    long double reciprocals = 0;
    for (size_t i = 0; i < count; i++) {
        double value = values[i] + origin;
        if (value <= 0) return NAN;
        reciprocals += 1.0L / value;
    }
    return (double)(count / reciprocals);
}

/* Moves the values below the pivot to the front, with no branch on them, and counts them. */
static size_t partition(double *values, size_t count, double pivot) {
    size_t below = 0;
    for (size_t i = 0; i < count; i++) {
        double value = values[i];
        values[i] = values[below];
        values[below] = value;
        below += value < pivot;
    }
    return below;
}

static size_t random_index(uint64_t *state, size_t count) {
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return (size_t)(((*state >> 32) * count) >> 32);
}

/* In a large array, a sample places the pivot just past the rank, on the side of the middle, so
 * that the rank falls in the smaller part (Floyd and Rivest 1975). */
static double choose_pivot(const double *values, size_t count, size_t rank, uint64_t *state) {
    if (count < LARGE_SELECTION) return values[random_index(state, count)];
    double sample[PIVOT_SAMPLE];
    for (size_t i = 0; i < PIVOT_SAMPLE; i++) sample[i] = values[random_index(state, count)];
    size_t place = rank * PIVOT_SAMPLE / count;
    return ms_select(sample, PIVOT_SAMPLE, rank < count / 2 ? place + 10 : place - 10);
}

static void insertion_sort(double *values, size_t count) {
    for (size_t i = 1; i < count; i++) {
        double value = values[i];
        size_t place = i;
        for (; place > 0 && values[place - 1] > value; place--) values[place] = values[place - 1];
        values[place] = value;
    }
}

double ms_select(double *values, size_t count, size_t rank) {
    uint64_t state = count;
    while (count > SMALL_SELECTION) {
        double pivot = choose_pivot(values, count, rank, &state);
        size_t below = partition(values, count, pivot);
        if (below == 0) { /* the pivot is the least value: set its copies aside */
            below = isinf(pivot) && pivot > 0
                        ? count
                        : partition(values, count, nextafter(pivot, INFINITY));
            if (rank < below) return pivot;
        }
        if (rank < below) {
            count = below;
        } else {
            values += below;
            count -= below;
            rank -= below;
        }
    }
    insertion_sort(values, count);
    return values[rank];
}

void ms_sort_values(double *values, size_t count) {
    if (count <= 4 * SMALL_SELECTION) {
        insertion_sort(values, count);
        return;
    }
    size_t half = count / 2;
    ms_select(values, count, half);
    ms_sort_values(values, half);
    ms_sort_values(values + half, count - half);
}

double ms_percentile(double *values, size_t count, double percent) {
    double position = (double)(count - 1) * percent / 100;
    size_t rank = (size_t)position;
    double fraction = position - (double)rank;
    double low = ms_select(values, count, rank);
    if (fraction == 0 || rank + 1 >= count) return low;
    double high = ms_min(values + rank + 1, count - rank - 1);
    if (isinf(low) || isinf(high)) return low + high;
    return (double)(low + fraction * ((long double)high - low));
}

double ms_iqr(double *values, size_t count) {
    double upper = ms_percentile(values, count, 75);
    return upper - ms_percentile(values, count, 25);
}

double ms_mad(double *values, size_t count) {
    double median = ms_percentile(values, count, 50);
    if (!isfinite(median)) return NAN;
    for (size_t i = 0; i < count; i++) values[i] = fabs(values[i] - median);
    return ms_percentile(values, count, 50);
}
