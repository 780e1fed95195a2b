/* Whether the newest points of many series have left their level, before they are enough to make a
 * level of their own. */
#ifndef MS_STATS_NEWEST_H
#define MS_STATS_NEWEST_H

#include "stats/changes.h"

enum { MS_MIN_POINTS_FOR_NEWEST = 5 };

typedef struct {
    int worse;     /* given: 1 if a rise is worse, -1 if a fall is, and 0 to skip the series */
    size_t length; /* of the run of newest points that lie beyond the spread; 0 for none */
    double before, after;
    double score;
    bool is_rare; /* earlier points, of all the series together, rarely deviated as far */
} ms_departure;

/* There is a departure for each history, whose changes have been found. Those that are not skipped
 * end at the same time. A run of over `recent` points cannot hide a newer departure. */
void ms_test_newest(const ms_history *histories, ms_departure *departures, size_t count,
                    double min_change, size_t recent);

ms_change ms_departure_change(const ms_history *history, ms_departure departure);

#endif
