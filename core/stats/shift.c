#include "stats/shift.h"

#include "stats/gsl.h"

#include <math.h>

enum { EXACT_COUNT = 50, MAX_TWICE_SUM = EXACT_COUNT * (EXACT_COUNT + 1) };

/* A matrix that rises along its rows and down its columns. Its cells are the differences of two
 * sorted samples, or in a triangle the sums of one with itself. */
typedef struct {
    ms_sample rows, columns;
    bool is_triangle;
} sorted_matrix;

static double cell_at(const sorted_matrix *matrix, size_t row, size_t column) {
    const double *rows = matrix->rows.values;
    double down = matrix->is_triangle ? rows[row] : -rows[matrix->rows.count - 1 - row];
    return matrix->columns.values[column] + down;
}

/* Counts the cells up to `pivot`, and finds the nearest cell on each side of it. */
static uint64_t count_up_to(const sorted_matrix *matrix, double pivot, ms_interval *nearest) {
    uint64_t count = 0;
    size_t end = matrix->columns.count;
    *nearest = (ms_interval){-INFINITY, INFINITY};
    for (size_t row = 0; row < matrix->rows.count; row++) {
        size_t start = matrix->is_triangle ? row : 0;
        if (end < start) end = start;
        while (end > start && cell_at(matrix, row, end - 1) > pivot) end--;
        count += end - start;
        double below = end > start ? cell_at(matrix, row, end - 1) : -INFINITY;
        double above = end < matrix->columns.count ? cell_at(matrix, row, end) : INFINITY;
        nearest->low = below > nearest->low ? below : nearest->low;
        nearest->high = above < nearest->high ? above : nearest->high;
    }
    return count;
}

/* The cell of that rank, from 1, by bisection on the value. */
static double select_cell(const sorted_matrix *matrix, uint64_t rank) {
    double low = cell_at(matrix, 0, 0);
    double high = cell_at(matrix, matrix->rows.count - 1, matrix->columns.count - 1);
    while (low < high) {
        double pivot = low / 2 + high / 2;
        ms_interval nearest;
        if (count_up_to(matrix, pivot < high ? pivot : low, &nearest) >= rank) {
            high = nearest.low;
        } else {
            low = nearest.high;
        }
    }
    return low;
}

/* The interval runs from the cell of `rank` to its mirror image; there is none for rank 0. */
static ms_shift shift_of(const sorted_matrix *matrix, uint64_t cells, uint64_t rank, double scale) {
    double lower = select_cell(matrix, (cells + 1) / 2);
    double upper = cells % 2 ? lower : select_cell(matrix, cells / 2 + 1);
    ms_shift shift = {scale * (lower / 2 + upper / 2), {NAN, NAN}};
    if (rank > 0) {
        shift.interval.low = scale * select_cell(matrix, rank);
        shift.interval.high = scale * select_cell(matrix, cells + 1 - rank);
    }
    return shift;
}

ms_shift ms_two_sample_shift(ms_sample first, ms_sample second, double confidence) {
    uint64_t rank = ms_mann_whitney_critical_value(first.count, second.count, 1 - confidence);
    return shift_of(&(sorted_matrix){first, second, false}, (uint64_t)first.count * second.count,
                    rank, 1);
}

/* Adds a rank that counts with probability 1/2 to the distribution of twice the rank sum. */
static void add_rank(double *chances, size_t *reach, size_t twice_rank) {
    *reach += twice_rank;
    for (size_t sum = *reach + 1; sum-- > 0;) {
        chances[sum] = (chances[sum] + (sum >= twice_rank ? chances[sum - twice_rank] : 0)) / 2;
    }
}

/* The largest k for which a rank sum below k has a probability of at most half of `tails`. */
static uint64_t signed_rank_critical_value(size_t count, double tails) {
    if (count > EXACT_COUNT) {
        double n = (double)count;
        double deviation = sqrt(n * (n + 1) * (2 * n + 1) / 24);
        return (uint64_t)fmax(0,
                              n * (n + 1) / 4 + 0.5 - ms_normal_critical_value(tails) * deviation);
    }
    double chances[MAX_TWICE_SUM + 1] = {1};
    size_t reach = 0;
    for (size_t rank = 1; rank <= count; rank++) add_rank(chances, &reach, 2 * rank);
    uint64_t sum = 0;
    double tail = chances[0];
    while (tail <= tails / 2) tail += chances[2 * ++sum];
    return sum;
}

ms_shift ms_paired_shift(ms_sample differences, double confidence) {
    uint64_t count = differences.count;
    return shift_of(&(sorted_matrix){differences, differences, true}, count * (count + 1) / 2,
                    signed_rank_critical_value(differences.count, 1 - confidence), 0.5);
}

double ms_signed_rank_p(ms_sample differences) {
    const double *values = differences.values;
    /* The magnitudes are walked outward from zero: `below` down, and `above` up. */
    size_t below = 0;
    while (below < differences.count && values[below] < 0) below++;
    size_t above = below;
    while (above < differences.count && values[above] == 0) above++;
    size_t count = below + differences.count - above;

    double chances[MAX_TWICE_SUM + 1] = {1};
    size_t reach = 0;
    double positive_sum = 0;
    double variance = 0;
    for (size_t ranked = 0; ranked < count;) {
        double size = fmin(below > 0 ? -values[below - 1] : NAN,
                           above < differences.count ? values[above] : NAN);
        size_t negatives = 0;
        size_t positives = 0;
        for (; below > 0 && -values[below - 1] == size; below--) negatives++;
        for (; above < differences.count && values[above] == size; above++) positives++;
        size_t ties = negatives + positives;
        size_t twice_rank = 2 * ranked + ties + 1;
        double rank = (double)twice_rank / 2;
        positive_sum += (double)positives * rank;
        variance += (double)ties * rank * rank / 4;
        for (size_t i = 0; count <= EXACT_COUNT && i < ties; i++) {
            add_rank(chances, &reach, twice_rank);
        }
        ranked += ties;
    }
    double mean = (double)count * (double)(count + 1) / 4;
    double distance = fabs(positive_sum - mean);
    if (count > EXACT_COUNT) return ms_normal_two_sided_p(fmax(0, distance - 0.5) / sqrt(variance));
    double tail = 0;
    for (size_t sum = 0; sum <= (size_t)(2 * (mean - distance)); sum++) tail += chances[sum];
    return fmin(1, 2 * tail);
}
