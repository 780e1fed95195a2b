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

/* A cell, and how many cells lie before it if it starts a range, or up to it if it ends one. */
typedef struct {
    double value;
    uint64_t count;
} range_end;

typedef struct {
    range_end low, high;
} cell_range;

/* The nearest cell on each side of `pivot`; one that equals it is the lower. */
static cell_range cut_at(const sorted_matrix *matrix, double pivot) {
    uint64_t count = 0;
    size_t end = matrix->columns.count;
    double low = -INFINITY;
    double high = INFINITY;
    for (size_t row = 0; row < matrix->rows.count; row++) {
        size_t start = matrix->is_triangle ? row : 0;
        if (end < start) end = start;
        while (end > start && cell_at(matrix, row, end - 1) > pivot) end--;
        count += end - start;
        double below = end > start ? cell_at(matrix, row, end - 1) : -INFINITY;
        double above = end < matrix->columns.count ? cell_at(matrix, row, end) : INFINITY;
        low = below > low ? below : low;
        high = above < high ? above : high;
    }
    return (cell_range){{low, count}, {high, count}};
}

/* The cell of that rank, from 1, by the Illinois form of false position. On large samples it takes
 * a quarter of the passes that bisection does. */
static range_end select_cell(const sorted_matrix *matrix, cell_range range, uint64_t rank) {
    int streak = 0; /* the moves in a row of the high end, or if negative of the low end */
    while (range.low.value < range.high.value) {
        double below = ldexp((double)(rank - range.low.count) - 0.5, streak > 1 ? 1 - streak : 0);
        double above = ldexp((double)(range.high.count - rank) + 0.5, streak < -1 ? 1 + streak : 0);
        double pivot = (range.low.value * above + range.high.value * below) / (below + above);
        bool is_inside = pivot > range.low.value && pivot < range.high.value;
        cell_range cut = cut_at(matrix, is_inside ? pivot : range.low.value);
        if (cut.low.count >= rank) {
            range.high = cut.low;
            streak = streak > 0 ? streak + 1 : 1;
        } else {
            range.low = cut.high;
            streak = streak < 0 ? streak - 1 : -1;
        }
    }
    return range.high;
}

/* The interval runs from the cell of `rank` to its mirror image; there is none for rank 0. */
static ms_shift shift_of(const sorted_matrix *matrix, uint64_t cells, uint64_t rank, double scale) {
    range_end first = {cell_at(matrix, 0, 0), 0};
    range_end last = {cell_at(matrix, matrix->rows.count - 1, matrix->columns.count - 1), cells};
    range_end middle = select_cell(matrix, (cell_range){first, last}, (cells + 1) / 2);
    range_end next = cut_at(matrix, middle.value).high;
    double upper = middle.count > cells / 2 ? middle.value : next.value;
    ms_shift shift = {scale * (middle.value / 2 + upper / 2), {NAN, NAN}};
    if (rank > 0) {
        uint64_t mirror = cells + 1 - rank;
        range_end high =
            mirror <= middle.count ? middle : select_cell(matrix, (cell_range){next, last}, mirror);
        shift.interval.low = scale * select_cell(matrix, (cell_range){first, middle}, rank).value;
        shift.interval.high = scale * high.value;
    }
    return shift;
}

ms_shift ms_two_sample_shift(ms_sample first, ms_sample second, uint64_t rank) {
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
