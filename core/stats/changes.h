/* Change points of many series. A level is the median of a segment. Verdicts are the caller's. */
#ifndef MS_STATS_CHANGES_H
#define MS_STATS_CHANGES_H

#include "stats/tests.h"

#include <stdint.h>

typedef struct {
    size_t at;            /* the first point of the new level, from 0 */
    double before, after; /* the medians of the two levels */
    double p; /* of their distance, given the spread; it does not allow for the search */
    size_t earliest, latest; /* where else `at` may lie */
    bool is_minor;           /* small beside the noise, or part of a drift */
} ms_change;

typedef struct {
    ms_sample sample;   /* given, oldest first */
    ms_change *changes; /* the caller's, with room for `sample.count / min_segment` */
    size_t change_count;
    bool logarithmic; /* all values are positive, so distances are between logarithms */
} ms_history;

typedef struct {
    size_t min_segment; /* at least 2 */
    double min_change;  /* as a share of the level before */
    double alpha;       /* the probability that a series without a change gets one */
    uint32_t seed;
} ms_change_search;

/* Works on all cores. A series' changes depend on nothing but its values and the search. Fails only
 * when out of memory. */
bool ms_find_changes(ms_history *histories, size_t count, const ms_change_search *search);

/* Whether two levels differ by at least that share of the first. */
bool ms_levels_differ(double before, double after, double share);

/* The median of some points. `scratch` holds as many. */
double ms_level(const double *values, size_t count, double *scratch);

/* How far a value lies above a level. */
double ms_deviation(const ms_history *history, double value, double level);

typedef struct {
    double sigma;
    double freedom;
} ms_spread;

/* The standard deviation without rare outliers, from more distances than there were levels to
 * measure them from. Reorders the distances, none of which is negative. */
ms_spread ms_spread_of(double *distances, size_t count, size_t level_count);

#endif
