#include "stats/quantiles.h"

#include "stats/gsl.h"

#include <math.h>

/* The value of that rank, from 1 at the end of the sample where the percentile lies. */
static double from_end(ms_sample sample, size_t rank, bool upper) {
    return sample.values[upper ? sample.count - rank : rank - 1];
}

/* The chance that at least `count` of `other` lie beyond the value of `rank` in `own`. That is,
 * they are at least so many of the outermost `count + rank - 1` of all. */
static double tail_chance(size_t count, size_t rank, ms_sample own, ms_sample other) {
    return count ? ms_hypergeometric_tail(count, other.count, own.count, count + rank - 1) : 1;
}

typedef struct {
    double p;     /* one-sided */
    double bound; /* of the ratio of `other` to `own`: the lower one, in the upper tail */
} exceedance;

static exceedance exceed(ms_sample own, ms_sample other, double percent, double tail) {
    bool upper = percent >= 50;
    size_t rank = 1 + (size_t)(fmin(percent, 100 - percent) / 100 * (double)(own.count - 1));
    double threshold = from_end(own, rank, upper);
    size_t count = 0;
    for (; count < other.count; count++) {
        double value = from_end(other, count + 1, upper);
        if (upper ? value <= threshold : value >= threshold) break;
    }
    size_t critical = 1;
    for (size_t high = other.count + 1; critical < high;) {
        size_t middle = (critical + high) / 2;
        if (tail_chance(middle, rank, own, other) <= tail) {
            high = middle;
        } else {
            critical = middle + 1;
        }
    }
    return (exceedance){tail_chance(count, rank, own, other),
                        critical > other.count ? NAN
                                               : from_end(other, critical, upper) / threshold};
}

ms_quantile_test ms_compare_quantiles(ms_sample first, ms_sample second, double percent,
                                      double confidence) {
    exceedance past_first = exceed(first, second, percent, (1 - confidence) / 2);
    exceedance past_second = exceed(second, first, percent, (1 - confidence) / 2);
    ms_quantile_test test = {fmin(1, 2 * fmin(past_first.p, past_second.p)), {NAN, NAN}};
    if (first.values[0] > 0 && second.values[0] > 0 &&
        !isnan(past_first.bound + past_second.bound)) {
        test.ratio.low = fmin(past_first.bound, 1 / past_second.bound);
        test.ratio.high = fmax(past_first.bound, 1 / past_second.bound);
    }
    return test;
}
