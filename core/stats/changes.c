/* Binary segmentation on the normal scores of ranks, with a permutation test at each cut. */
#include "stats/changes.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/threads.h"
#include "stats/describe.h"
#include "stats/gsl.h"
#include "stats/steps.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

enum {
    SERIES_PER_THREAD = 8,
    MAX_EXCEEDANCES = 3,
    PLACING_ROUNDS = 3,
    SEARCH_ROUNDS = 3,
    ARRAYS = 4
};

/* There are far more windows than steps. At full weight their noise would hide small steps. */
static const double WINDOW_WEIGHT = 0.8;
/* In standard deviations: the contrast that a cut must keep between its final neighbours. */
static const double LEAST_CONTRAST = 2;
/* Twice that of independent points, and more than an autocorrelation of 0.7 gives. */
static const double MIN_PERSISTENCE = 1.4;
static const double MIN_JUMP = 0.75;

typedef struct {
    ms_history *history;
    const ms_change_search *search;
    double *scores, *sums, *weights, *scratch; /* each has an item more than the series */
} workspace;

/* The points from `first` to before `end`. */
typedef struct {
    size_t first, end;
} span;

bool ms_levels_differ(double before, double after, double share) {
    return after != before && fabs(after - before) >= share * fabs(before) * (1 - 1e-12);
}

double ms_level(const double *values, size_t count, double *scratch) {
    return ms_percentile(memcpy(scratch, values, count * sizeof *values), count, 50);
}

double ms_deviation(const ms_history *history, double value, double level) {
    return history->logarithmic ? log(value / level) : value - level;
}

/* The cut-off rests on the ninth decile, not on the median: a series that often jumps to a second
 * mode has that for its spread. The degrees of freedom are reduced because medians and cut-offs
 * waste some. */
ms_spread ms_spread_of(double *distances, size_t count, size_t level_count) {
    double cutoff = 2.5 * ms_select(distances, count, (count - 1) * 9 / 10);
    double squares = 0;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (cutoff > 0 && distances[i] > cutoff) continue;
        squares += distances[i] * distances[i];
        kept++;
    }
    double freedom = kept > level_count ? (double)(kept - level_count) : 1;
    return (ms_spread){sqrt(squares / freedom), fmax(1, 0.7 * freedom)};
}

/* Steele, Lea and Flood's SplitMix64, which costs nothing to seed anew for each span. */
static size_t draw_below(uint64_t *state, size_t limit) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return (size_t)((bits >> 32) * limit >> 32);
}

static size_t first_not_below(const double *sorted, size_t count, double value) {
    size_t first = 0;
    for (; count > 1; count -= count / 2) {
        first += sorted[first + count / 2 - 1] < value ? count / 2 : 0;
    }
    return first;
}

/* Gives each point the normal quantile of its rank (by Tukey's lambda approximation), scaled to a
 * mean of 0 and a variance of 1. Ties share their mean. False if all are tied. */
static bool score(workspace *self, span part) {
    const double *values = self->history->sample.values + part.first;
    size_t count = part.end - part.first;
    double *sorted = memcpy(self->scratch, values, count * sizeof *values);
    double *by_rank = self->sums;
    ms_sort_values(sorted, count);
    if (sorted[0] == sorted[count - 1]) return false;
    for (size_t i = 0; 2 * i < count; i++) {
        double share = (double)(i + 1) / (double)(count + 1);
        by_rank[i] = pow(share, 0.14) - pow(1 - share, 0.14);
        by_rank[count - 1 - i] = -by_rank[i];
    }
    double squares = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        double sum = 0;
        while (end < count && sorted[end] == sorted[first]) sum += by_rank[end++];
        by_rank[first] = sum / (double)(end - first);
        squares += sum * by_rank[first];
    }
    double scale = sqrt((double)count / squares);
    for (size_t i = 0; i < count; i++) {
        self->scores[i] = scale * by_rank[first_not_below(sorted, count, values[i])];
    }
    return true;
}

/* One over the standard deviation of the sum of `size` scores out of `count`. */
static double weight_of(size_t size, size_t count) {
    return sqrt((double)(count - 1) / ((double)size * (double)(count - size)));
}

static size_t next_width(size_t width) {
    return width + width / 2;
}

/* The contrast of the part that stands out most: all before a step, or a window, as when a
 * regression was reverted. A search for steps alone is blind to a short window. */
static double strongest(workspace *self, size_t count, span *found) {
    size_t least = self->search->min_segment;
    double *sums = self->sums;
    double best = 0;
    sums[0] = 0;
    for (size_t i = 0; i < count; i++) sums[i + 1] = sums[i] + self->scores[i];
    for (size_t end = least; end + least <= count; end++) {
        double contrast = fabs(sums[end]) * self->weights[end];
        if (contrast <= best) continue;
        best = contrast;
        *found = (span){0, end};
    }
    for (size_t width = least; width + 2 * least <= count; width = next_width(width)) {
        double weight = WINDOW_WEIGHT * self->weights[width];
        double bar = best / weight;
        for (size_t first = least; first + width + least <= count; first++) {
            double size = fabs(sums[first + width] - sums[first]);
            if (size <= bar) continue;
            bar = size;
            best = size * weight;
            *found = (span){first, first + width};
        }
    }
    return best;
}

/* How much further the scores lie from zero than from their neighbours. It is about 0.7 for
 * independent ones, and large for levels that go back and forth. */
static double persistence(workspace *self, size_t count, span *unused) {
    (void)unused;
    double distance = fabs(self->scores[0]);
    double movement = 0;
    for (size_t i = 1; i < count; i++) {
        distance += fabs(self->scores[i]);
        movement += fabs(self->scores[i] - self->scores[i - 1]);
    }
    return distance / movement;
}

typedef double statistic(workspace *self, size_t count, span *found);

/* Bernstein's bound on the probability that `size` shuffled scores reach a contrast. By Hoeffding
 * (1963, theorem 4) it holds without replacement too. */
static double chance_bound(double contrast, size_t size, size_t count, double greatest_score) {
    double sum = contrast / weight_of(size, count);
    double terms = (double)(2 * size < count ? size : count - size);
    if (sum > terms * greatest_score * (1 + 1e-9)) return 0;
    return 2 * exp(-sum * sum / (2 * (terms + greatest_score * sum / 3)));
}

/* Skips the permutation test where its outcome is certain. */
static bool is_clearly_significant(const workspace *self, size_t count, double contrast) {
    size_t least = self->search->min_segment;
    double greatest = fmax(ms_max(self->scores, count), -ms_min(self->scores, count));
    double left = self->search->alpha / 10;
    for (size_t width = least; width + 2 * least <= count; width = next_width(width)) {
        left -= (double)count * chance_bound(contrast / WINDOW_WEIGHT, width, count, greatest);
    }
    for (size_t end = least; left > 0 && end + least <= count; end++) {
        left -= chance_bound(contrast, end, count, greatest);
    }
    return left > 0;
}

/* Besag and Clifford's sequential permutation test. Each shuffle is searched as the series was, so
 * the level allows for the search, and for ties. */
static bool passes_permutation_test(workspace *self, size_t count, statistic *measure,
                                    double observed) {
    size_t shuffles = (size_t)ceil(MAX_EXCEEDANCES / self->search->alpha) - 1;
    uint64_t state = (uint64_t)self->search->seed << 32 ^ count;
    /* With the same shuffles for all series, their errors would be correlated. */
    for (size_t i = 0; i < count; i++) state = state * 31 + (uint64_t)(self->scores[i] > 0);
    for (size_t as_strong = 0; shuffles > 0; shuffles--) {
        for (size_t i = count - 1; i > 0; i--) {
            size_t other = draw_below(&state, i + 1);
            double held = self->scores[i];
            self->scores[i] = self->scores[other];
            self->scores[other] = held;
        }
        span ignored;
        as_strong += measure(self, count, &ignored) >= observed * (1 - 1e-9);
        if (as_strong == MAX_EXCEEDANCES || ms_interrupted()) return false;
    }
    return true;
}

/* Among many steps that go back and forth, no single one stands out, and ranks hide how far apart
 * the levels are. So this looks at the values, clipped at the outer deciles. */
static bool has_many_levels(workspace *self, span part) {
    const double *values = self->history->sample.values + part.first;
    size_t count = part.end - part.first;
    double level = ms_level(values, count, self->scratch);
    double low = ms_percentile(self->scratch, count, 10);
    double high = ms_percentile(self->scratch, count, 90);
    for (size_t i = 0; i < count; i++) self->scores[i] = fmin(fmax(values[i], low), high) - level;
    /* A wave persists too, but crosses its range gradually. */
    double jump = 0;
    for (size_t i = 1; i < count; i++)
        jump = fmax(jump, fabs(self->scores[i] - self->scores[i - 1]));
    double observed = persistence(self, count, NULL);
    return jump >= MIN_JUMP * (high - low) && observed >= MIN_PERSISTENCE &&
           passes_permutation_test(self, count, persistence, observed);
}

static ms_change change_at(workspace *self, span part, size_t at) {
    const double *values = self->history->sample.values;
    return (ms_change){.at = at,
                       .before = ms_level(values + part.first, at - part.first, self->scratch),
                       .after = ms_level(values + at, part.end - at, self->scratch)};
}

/* Moves a cut to where the absolute error about the two medians is least, keeping `margin` points
 * on each side. Ranks find that there is a step, but pull it toward the middle. */
static size_t place(workspace *self, span part, size_t at, size_t margin) {
    const double *values = self->history->sample.values;
    for (int round = 0; round < PLACING_ROUNDS; round++) {
        ms_change change = change_at(self, part, at);
        if (change.before == change.after) break;
        double low = fmin(change.before, change.after);
        double high = fmax(change.before, change.after);
        double error = 0;
        double least = INFINITY;
        for (size_t cut = part.first + margin; cut + margin <= part.end; cut++) {
            if (error < least) {
                least = error;
                at = cut;
            }
            /* Clamping alters no difference, but keeps a huge outlier from rounding it away. */
            double value = fmin(fmax(values[cut], low), high);
            error += fabs(value - change.before) - fabs(value - change.after);
        }
        if (at == change.at) break;
    }
    return at;
}

static void insert_cut(ms_history *history, size_t index, size_t at) {
    ms_change *slot = history->changes + index;
    memmove(slot + 1, slot, (history->change_count++ - index) * sizeof *slot);
    *slot = (ms_change){.at = at};
}

/* The points of the segments from `first` to `last`. Change i ends segment i. */
static span span_of(const ms_history *history, size_t first, size_t last) {
    return (span){first > 0 ? history->changes[first - 1].at : 0,
                  last < history->change_count ? history->changes[last].at : history->sample.count};
}

static bool split(workspace *self, size_t segment) {
    span part = span_of(self->history, segment, segment);
    size_t count = part.end - part.first;
    size_t least = self->search->min_segment;
    if (count / 2 < least || !score(self, part)) return false;
    for (size_t size = 1; size < count; size++) self->weights[size] = weight_of(size, count);
    span found = {0, least};
    double contrast = strongest(self, count, &found);
    if (!is_clearly_significant(self, count, contrast) &&
        !passes_permutation_test(self, count, strongest, contrast) &&
        !has_many_levels(self, part)) {
        return false;
    }
    size_t end = part.first + found.end;
    if (found.first > 0) {
        size_t start = place(self, (span){part.first, end}, part.first + found.first, least);
        insert_cut(self->history, segment++, start);
        part.first = start;
    }
    insert_cut(self->history, segment, place(self, part, end, least));
    return true;
}

static bool is_significant(workspace *self, span part, ms_change change) {
    size_t least = self->search->min_segment;
    size_t size = change.at - part.first;
    if (size < least || part.end - change.at < least) return false;
    if (!ms_levels_differ(change.before, change.after, self->search->min_change)) return false;
    return score(self, part) &&
           fabs(ms_sum(self->scores, size)) * weight_of(size, part.end - part.first) >=
               LEAST_CONTRAST;
}

/* Places each cut anew between its neighbours, and drops those that are not significant there. It
 * is placed with no margin, so that too short a level is dropped and not given a wrong start. */
static bool prune(workspace *self, bool may_move) {
    ms_history *history = self->history;
    size_t before = history->change_count;
    for (size_t i = 0; i < history->change_count;) {
        ms_change *change = history->changes + i;
        span part = span_of(history, i, i + 1);
        *change = change_at(self, part, may_move ? place(self, part, change->at, 1) : change->at);
        if (is_significant(self, part, *change)) {
            i++;
        } else {
            memmove(change, change + 1, (--history->change_count - i) * sizeof *change);
        }
    }
    return history->change_count < before;
}

/* About the probability that most of the new level's points come from a second mode of the old
 * one. */
static double old_mode_probability(const double *values, span part, const ms_change *change) {
    size_t exceedances = 0;
    for (size_t i = part.first; i < change->at; i++) {
        exceedances += (values[i] - change->before) / (change->after - change->before) > 0.75;
    }
    return pow((double)exceedances / (double)(change->at - part.first),
               0.6 * (double)(part.end - change->at));
}

/* Student's test of two medians, whose variance is π/2 times that of means. */
static double chance_of(workspace *self, span part, const ms_change *change) {
    const ms_history *history = self->history;
    for (size_t i = part.first; i < part.end; i++) {
        double level = i < change->at ? change->before : change->after;
        self->scratch[i - part.first] =
            fabs(ms_deviation(history, history->sample.values[i], level));
    }
    ms_spread spread = ms_spread_of(self->scratch, part.end - part.first, 2);
    double shares = 1 / (double)(change->at - part.first) + 1 / (double)(part.end - change->at);
    double t = ms_deviation(history, change->after, change->before) /
               (spread.sigma * sqrt(M_PI_2 * shares));
    return isfinite(t) ? ms_student_two_sided_p(t, spread.freedom) : 0;
}

static void search_series(workspace *self) {
    ms_history *history = self->history;
    history->change_count = 0;
    history->logarithmic = ms_min(history->sample.values, history->sample.count) > 0;
    /* Dropping a misplaced cut can merge two levels, which a further round separates. */
    for (int round = 0; round < SEARCH_ROUNDS; round++) {
        for (size_t segment = 0; segment <= history->change_count;) {
            if (!split(self, segment)) segment++;
        }
        if (!prune(self, true)) break;
        while (prune(self, true)) continue;
    }
    /* A cut that moved has changed its earlier neighbour's level. */
    while (history->change_count > 1 && prune(self, false)) continue;
    for (size_t i = 0; i < history->change_count; i++) {
        span part = span_of(history, i, i + 1);
        history->changes[i] = change_at(self, part, history->changes[i].at);
        history->changes[i].p =
            fmax(chance_of(self, part, history->changes + i),
                 old_mode_probability(history->sample.values, part, history->changes + i));
        ms_bound_change(history, part.first, part.end, history->changes + i, self->scratch);
    }
    ms_mark_minor(history, self->scratch, self->scores);
}

typedef struct {
    ms_history *histories;
    size_t count;
    const ms_change_search *search;
    atomic_size_t next;
    atomic_bool failed;
} batch;

static void search_some(void *context, size_t thread) {
    (void)thread;
    batch *all = context;
    ms_buffer memory = {0};
    for (size_t i; (i = atomic_fetch_add(&all->next, 1)) < all->count;) {
        size_t room = all->histories[i].sample.count + 1;
        if (ms_interrupted() || !ms_buffer_reserve(&memory, ARRAYS * room * sizeof(double))) {
            atomic_store(&all->failed, true);
            break;
        }
        double *arrays = (double *)memory.bytes;
        search_series(&(workspace){all->histories + i, all->search, arrays, arrays + room,
                                   arrays + 2 * room, arrays + 3 * room});
    }
    ms_buffer_release(&memory);
}

bool ms_find_changes(ms_history *histories, size_t count, const ms_change_search *search) {
    batch all = {.histories = histories, .count = count, .search = search};
    size_t threads = count / SERIES_PER_THREAD + 1;
    if (threads > ms_thread_count()) threads = ms_thread_count();
    ms_parallel_for(threads, threads, search_some, &all);
    return !atomic_load(&all.failed) && !ms_interrupted();
}
