/* A test that may be looked at after every value. */
#ifndef MS_STATS_SEQUENTIAL_H
#define MS_STATS_SEQUENTIAL_H

#include "stats/tests.h"

/* The evidence that a sequence tends to be positive: the greatest wealth ever reached by betting on
 * each value, scaled by the median magnitude so far and clipped to [-1, 1]. If each sign is a fair
 * coin, the wealth is a martingale, and by Ville's inequality it ever reaches 1/a with probability
 * at most a. `scratch` holds as many values. */
double ms_peak_e_value(ms_sample sequence, double *scratch);

#endif
