#include "stats/steps.h"

#include "stats/describe.h"

#include <math.h>

/* Half the 95% point of a change point's likelihood ratio (Siegmund 1988). */
static const double MAX_LOG_RATIO = 3.67;

/* The negative log-likelihood under Student's t with 4 degrees of freedom, for heavy tails. */
static double misfit(double deviation, double sigma) {
    return 2.5 * log1p(deviation * deviation / (4 * sigma * sigma));
}

void ms_bound_change(const ms_history *history, size_t first, size_t end, ms_change *change,
                     double *scratch) {
    const double *values = history->sample.values;
    for (size_t i = first; i < end; i++) {
        double level = i < change->at ? change->before : change->after;
        scratch[i - first] = fabs(ms_deviation(history, values[i], level));
    }
    double step = fabs(ms_deviation(history, change->after, change->before));
    double sigma = fmax(ms_spread_of(scratch, end - first, 2).sigma, step * 1e-6);
    /* The misfit with the cut at each point, less that with the cut at the first. */
    scratch[0] = 0;
    for (size_t i = first; i + 1 < end; i++) {
        scratch[i + 1 - first] = scratch[i - first] +
                                 misfit(ms_deviation(history, values[i], change->before), sigma) -
                                 misfit(ms_deviation(history, values[i], change->after), sigma);
    }
    double bar = ms_min(scratch + 1, end - first - 1) + MAX_LOG_RATIO;
    change->earliest = change->latest = change->at;
    for (size_t at = first + 1; at < end; at++) {
        if (scratch[at - first] > bar) continue;
        if (at < change->earliest) change->earliest = at;
        if (at > change->latest) change->latest = at;
    }
}

/* The absolute error of a line with the least-squares slope and the median intercept. */
static double line_error(const double *values, size_t count, double *scratch) {
    double n = (double)count;
    double mean = ms_mean(values, count);
    double slope = 0;
    for (size_t i = 0; i < count; i++) slope += ((double)i - (n - 1) / 2) * (values[i] - mean);
    slope /= n * (n * n - 1) / 12;
    for (size_t i = 0; i < count; i++) scratch[i] = values[i] - slope * (double)i;
    double intercept = ms_percentile(scratch, count, 50);
    for (size_t i = 0; i < count; i++) scratch[i] = fabs(scratch[i] - intercept);
    return ms_sum(scratch, count);
}

double ms_step_strength(const double *values, size_t count, size_t at, double *scratch) {
    double before = ms_level(values, at, scratch);
    double after = ms_level(values + at, count - at, scratch);
    for (size_t i = 0; i < count; i++) scratch[i] = fabs(values[i] - (i < at ? before : after));
    double error = ms_sum(scratch, count);
    if (error == 0) return INFINITY;
    double sigma = 1.4826 * ms_percentile(scratch, count, 50);
    if (sigma == 0) sigma = 1.2533 * error / (double)count;
    return fmin(fabs(after - before) / sigma / 2, line_error(values, count, scratch) / error);
}

/* The nearest change in that direction that is not minor, or `change_count` if there is none. */
static size_t neighbour(const ms_history *history, size_t index, size_t direction) {
    do index += direction;
    while (index < history->change_count && history->changes[index].is_minor);
    return index < history->change_count ? index : history->change_count;
}

static double strength_of(const ms_history *history, size_t index, double *scratch) {
    size_t previous = neighbour(history, index, (size_t)-1);
    size_t next = neighbour(history, index, 1);
    size_t first = previous < history->change_count ? history->changes[previous].at : 0;
    size_t end = next < history->change_count ? history->changes[next].at : history->sample.count;
    return ms_step_strength(history->sample.values + first, end - first,
                            history->changes[index].at - first, scratch);
}

void ms_mark_minor(ms_history *history, double *scratch, double *strengths) {
    size_t count = history->change_count;
    for (size_t i = 0; i < count; i++) strengths[i] = strength_of(history, i, scratch);
    while (count > 0) {
        size_t weakest = 0;
        for (size_t i = 1; i < count; i++)
            weakest = strengths[i] < strengths[weakest] ? i : weakest;
        if (!(strengths[weakest] < 1)) return;
        history->changes[weakest].is_minor = true;
        strengths[weakest] = INFINITY;
        size_t previous = neighbour(history, weakest, (size_t)-1);
        size_t next = neighbour(history, weakest, 1);
        if (previous < count) strengths[previous] = strength_of(history, previous, scratch);
        if (next < count) strengths[next] = strength_of(history, next, scratch);
    }
}
