/* What can be said of a change point once it is found: how sure its place is, and its weight. */
#ifndef MS_STATS_STEPS_H
#define MS_STATS_STEPS_H

#include "stats/changes.h"

/* Sets `earliest` and `latest`, about a 95% range, for a change between the points from `first` to
 * before `end`. `scratch` holds as many values. */
void ms_bound_change(const ms_history *history, size_t first, size_t end, ms_change *change,
                     double *scratch);

/* Below 1 if a step is under twice the noise, or a straight line fits better. */
double ms_step_strength(const double *values, size_t count, size_t at, double *scratch);

/* Sets `is_minor` on the changes of a strength below 1. The weakest goes first, and its neighbours
 * are judged again without it. Both arrays hold a value for each point. */
void ms_mark_minor(ms_history *history, double *scratch, double *strengths);

#endif
