#include "stats/newest.h"

#include "stats/describe.h"
#include "stats/gsl.h"
#include "stats/steps.h"

#include <math.h>

enum { WINDOW = 100, MAX_RUN = 9, MIN_SEGMENT = 3 };

/* Under normal noise, the probability that the newest point of any series exceeds its bound. */
static const double ALPHA = 0.02;
/* The share of earlier times at which a single point may have deviated further. */
static const double EXCEEDANCE_SHARE = 0.03;
static const double MIN_SIGMAS = 2.5;

/* What came before the newest `length` points of a series. */
typedef struct {
    double level;
    ms_spread spread;
    size_t count;
    double deviations[WINDOW]; /* each from its own level, newest first */
    bool matters[WINDOW];      /* it is at least the minimum change */
} past;

/* By side, length of run and age: the highest score of any series. This is Westfall and Young's
 * maximum statistic, with earlier times in place of resamples. */
typedef struct {
    double scores[2][MAX_RUN][WINDOW];
    size_t ages;
} past_scores;

static size_t level_start(const ms_history *history) {
    return history->change_count > 0 ? history->changes[history->change_count - 1].at : 0;
}

static void look_back(past *self, const ms_history *history, size_t length, double min_change) {
    const double *values = history->sample.values;
    size_t end = history->sample.count - length;
    size_t own = end - level_start(history) < WINDOW ? end - level_start(history) : WINDOW;
    double scratch[WINDOW];
    double level = self->level = ms_level(values + end - own, own, scratch);
    size_t segment = history->change_count;
    self->count = end < WINDOW ? end : WINDOW;
    for (size_t age = 0; age < self->count; age++) {
        size_t i = end - 1 - age;
        if (segment > 0 && i < history->changes[segment - 1].at) {
            level = history->changes[--segment].before;
        }
        self->deviations[age] = ms_deviation(history, values[i], level);
        self->matters[age] = ms_levels_differ(level, values[i], min_change);
        scratch[age] = fabs(self->deviations[age]);
    }
    self->spread = ms_spread_of(scratch, self->count, history->change_count - segment + 1);
}

/* The distance that a new point exceeds with that probability, allowing for the error of the
 * level. */
static double bound_of(const past *self, double probability) {
    return ms_student_critical_value(probability, self->spread.freedom) * self->spread.sigma *
           sqrt(1 + M_PI_2 / (double)self->count);
}

/* Whether the series has gone that far often enough for such a run to be no surprise. */
static bool is_recurrent(const past *self, double shift, size_t length, double probability) {
    size_t exceedances = 0;
    for (size_t age = 0; age < self->count; age++)
        exceedances += self->deviations[age] / shift > 0.75;
    double share = (double)exceedances / (double)self->count;
    /* Two exceedances may be outliers, unless they are over a tenth of a short history. */
    bool is_often = exceedances > 2 || (exceedances == 2 && share > 0.1);
    return is_often && share > EXCEEDANCE_SHARE && pow(share, (double)length) > probability;
}

/* Fills the departure in if each of the newest `length` points is off the level, on one side. */
static bool find_departure(ms_departure *departure, const ms_history *history, const past *before,
                           size_t length, double probability, size_t recent) {
    const double *run = history->sample.values + history->sample.count - length;
    double scratch[MAX_RUN];
    double after = ms_level(run, length, scratch);
    double shift = ms_deviation(history, after, before->level);
    double sign = shift > 0 ? 1 : -1;
    double nearest = INFINITY;
    for (size_t i = 0; i < length; i++) {
        nearest = fmin(nearest, sign * ms_deviation(history, run[i], before->level));
    }
    if (nearest <= MIN_SIGMAS * before->spread.sigma || nearest < fabs(shift) / 2) return false;
    double bound = bound_of(before, probability);
    if (nearest <= (length > 1 ? bound_of(before, sqrt(probability)) : bound)) return false;
    if (length > recent) {
        double rest = ms_level(run, length - 1, scratch);
        if (departure->worse * ms_deviation(history, run[length - 1], rest) > bound) return false;
    }
    *departure = (ms_departure){departure->worse,
                                length,
                                before->level,
                                after,
                                bound > 0 ? nearest / bound : INFINITY,
                                false};
    if (is_recurrent(before, shift, length, probability)) departure->score = 0;
    return true;
}

static void add_past_scores(past_scores *all, const past *before, int worse, double bound) {
    if (before->count > all->ages) all->ages = before->count;
    for (size_t age = 0; bound > 0 && age < before->count; age++) {
        double sign = before->deviations[age] > 0 ? 1 : -1;
        double score = INFINITY;
        for (size_t i = 0; i < MAX_RUN && age + i < before->count; i++) {
            score = fmin(score, sign * before->deviations[age + i] / bound);
            if (score <= 0 || !before->matters[age + i]) break;
            double *highest = &all->scores[sign * worse > 0][i][age];
            *highest = fmax(*highest, score);
        }
    }
}

static bool is_rare(const past_scores *all, const ms_departure *departure) {
    bool is_worse = (departure->after - departure->before) * departure->worse > 0;
    /* Weak runs of every length are each a separate test, so they must beat shorter runs too. */
    size_t reference_length = departure->length - (departure->length > 1 && departure->score < 1);
    size_t as_far = 0;
    for (size_t age = 0; age < all->ages; age++) {
        as_far += all->scores[is_worse][reference_length - 1][age] >= departure->score * (1 - 1e-9);
    }
    double share = (double)(as_far + 1) / (double)(all->ages + 1);
    return as_far == 0 || (departure->length == 1 && share <= EXCEEDANCE_SHARE);
}

static bool is_tested(const ms_history *history, const ms_departure *departure) {
    return departure->worse != 0 && history->sample.count >= MS_MIN_POINTS_FOR_NEWEST;
}

void ms_test_newest(const ms_history *histories, ms_departure *departures, size_t count,
                    double min_change, size_t recent) {
    size_t tested = 0;
    for (size_t i = 0; i < count; i++) tested += is_tested(histories + i, departures + i);
    if (tested == 0) return;
    double probability = ALPHA / (double)tested;
    past_scores all = {0};
    for (size_t i = 0; i < count; i++) {
        const ms_history *history = histories + i;
        ms_departure *departure = departures + i;
        if (!is_tested(history, departure)) continue;
        size_t own = history->sample.count - level_start(history);
        size_t length = own > MIN_SEGMENT ? own - MIN_SEGMENT : 1;
        size_t spare = history->sample.count - MS_MIN_POINTS_FOR_NEWEST + 1;
        if (length > spare) length = spare;
        if (length > MAX_RUN) length = MAX_RUN;
        past before;
        do {
            look_back(&before, history, length, min_change);
        } while (!find_departure(departure, history, &before, length, probability, recent) &&
                 --length > 0);
        if (!ms_levels_differ(departure->before, departure->after, min_change)) {
            departure->length = 0;
        }
        add_past_scores(&all, &before, departure->worse, bound_of(&before, probability));
    }
    for (size_t i = 0; i < count; i++) {
        departures[i].is_rare = departures[i].length > 0 && is_rare(&all, departures + i);
    }
}

ms_change ms_departure_change(const ms_history *history, ms_departure departure) {
    size_t end = history->sample.count;
    size_t first = end - level_start(history) > WINDOW ? end - WINDOW : level_start(history);
    ms_change change = {.at = end - departure.length,
                        .before = departure.before,
                        .after = departure.after,
                        .p = NAN};
    double scratch[WINDOW];
    ms_bound_change(history, first, end, &change, scratch);
    change.is_minor = ms_step_strength(history->sample.values + first, end - first,
                                       change.at - first, scratch) < 1;
    return change;
}
