#include "stats/quantiles.h"

#include "stats/gsl.h"

#include <math.h>

/* With fewer of a side in the tail, a pooled cut has too few beyond it to reach a small p. */
enum { LEAST_TO_POOL = 8 };

/* The value of that rank, from 1 at the end of the sample where the percentile lies. */
static double from_end(ms_sample sample, size_t rank, bool upper) {
    return sample.values[upper ? sample.count - rank : rank - 1];
}

static size_t rank_of(ms_sample sample, double percent) {
    return 1 + (size_t)(fmin(percent, 100 - percent) / 100 * (double)(sample.count - 1));
}

/* Counts of `other` beyond a cut: the percentile of both samples together, or else that of `own`.
 */
typedef struct {
    ms_sample own, other;
    size_t own_rank, pooled_rank; /* the latter is 0 where too few lie beyond it */
} cut;

/* At least `count` of `other` lie beyond the cut if they lie beyond the value of this rank in
 * `own`. */
static size_t rival_rank(const cut *self, size_t count) {
    return self->pooled_rank ? self->pooled_rank + 1 - count : self->own_rank;
}

/* The chance of that: they are at least so many of the outermost `count + rank - 1` of all. */
static double tail_chance(const cut *self, size_t count) {
    size_t outermost = count + rival_rank(self, count) - 1;
    return count ? ms_hypergeometric_tail(count, self->other.count, self->own.count, outermost) : 1;
}

typedef struct {
    double p;     /* one-sided */
    double bound; /* of the ratio of `other` to `own`: the lower one, in the upper tail */
} exceedance;

static exceedance exceed(ms_sample own, ms_sample other, double percent, double tail) {
    bool upper = percent >= 50;
    size_t own_rank = rank_of(own, percent);
    size_t other_rank = rank_of(other, percent);
    bool is_pooled = own_rank >= LEAST_TO_POOL && other_rank >= LEAST_TO_POOL;
    cut self = {own, other, own_rank, is_pooled ? own_rank + other_rank : 0};
    size_t most = is_pooled && self.pooled_rank < other.count ? self.pooled_rank : other.count;
    size_t count = 0;
    for (; count < most; count++) {
        size_t rank = rival_rank(&self, count + 1);
        if (rank > own.count) continue;
        double value = from_end(other, count + 1, upper);
        double rival = from_end(own, rank, upper);
        if (upper ? value <= rival : value >= rival) break;
    }
    size_t critical = is_pooled ? other_rank : 1; /* which keeps the rival within `own` */
    for (size_t high = most + 1; critical < high;) {
        size_t middle = (critical + high) / 2;
        if (tail_chance(&self, middle) <= tail) {
            high = middle;
        } else {
            critical = middle + 1;
        }
    }
    double bound = critical > most ? NAN
                                   : from_end(other, critical, upper) /
                                         from_end(own, rival_rank(&self, critical), upper);
    return (exceedance){tail_chance(&self, count), bound};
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
