#include "stats/sequential.h"

#include "stats/describe.h"

#include <math.h>
#include <string.h>

static const double STAKES[] = {0.1, 0.2, 0.4, 0.6, 0.8, 0.95};
enum { STAKE_COUNT = sizeof STAKES / sizeof *STAKES };

double ms_peak_e_value(ms_sample sequence, double *scratch) {
    double wealth[STAKE_COUNT];
    for (size_t k = 0; k < STAKE_COUNT; k++) wealth[k] = 1;
    double peak = 1;
    for (size_t i = 0; i < sequence.count && isfinite(peak); i++) {
        double value = sequence.values[i];
        size_t place = i; /* `scratch` keeps the magnitudes sorted */
        while (place > 0 && scratch[place - 1] > fabs(value)) place--;
        memmove(scratch + place + 1, scratch + place, (i - place) * sizeof *scratch);
        scratch[place] = fabs(value);
        double scale = (scratch[i / 2] + scratch[(i + 1) / 2]) / 2;
        double gain = value == 0 ? 0 : fmax(-1, fmin(1, value / scale));
        for (size_t k = 0; k < STAKE_COUNT; k++) wealth[k] *= 1 + STAKES[k] * gain;
        peak = fmax(peak, ms_mean(wealth, STAKE_COUNT));
    }
    return peak;
}
