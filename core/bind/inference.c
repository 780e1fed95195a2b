/* Tests, intervals and fits in Lua. Samples are real columns whose cells are all finite. */
#include "bind/bind.h"
#include "stats/compare.h"
#include "stats/describe.h"
#include "stats/gsl.h"
#include "stats/newest.h"
#include "stats/quantiles.h"
#include "stats/sequential.h"

static ms_sample check_sample(lua_State *L, int index) {
    const ms_column *column = ms_check_column(L, index);
    bool finite = column->type == MS_REAL && column->length > 0;
    for (size_t i = 0; finite && i < column->length; i++) finite = isfinite(column->reals[i]);
    luaL_argcheck(L, finite, index, "not a column of finite reals");
    return (ms_sample){column->reals, column->length};
}

static double *push_copy(lua_State *L, ms_sample sample) {
    size_t bytes = sample.count * sizeof *sample.values;
    return memcpy(ms_push_zeroed(L, NULL, bytes, 0), sample.values, bytes);
}

/* Pushes the sorted copy, which must not take the place of an optional argument. */
static ms_sample check_sorted(lua_State *L, int index) {
    ms_sample sample = check_sample(L, index);
    double *sorted = push_copy(L, sample);
    ms_sort_values(sorted, sample.count);
    return (ms_sample){sorted, sample.count};
}

static void push_real(lua_State *L, double value) {
    if (isnan(value)) {
        lua_pushnil(L);
    } else {
        lua_pushnumber(L, value);
    }
}

static void set_real(lua_State *L, const char *key, double value) {
    push_real(L, value);
    lua_setfield(L, -2, key);
}

static int return_interval(lua_State *L, ms_interval interval) {
    push_real(L, interval.low);
    push_real(L, interval.high);
    return 2;
}

/* Reads a table of `mean`, `stdev` and `n`. */
static ms_moments check_moments(lua_State *L, int index) {
    luaL_checktype(L, index, LUA_TTABLE);
    lua_getfield(L, index, "mean");
    lua_getfield(L, index, "stdev");
    lua_getfield(L, index, "n");
    ms_moments moments = {luaL_optnumber(L, -3, NAN), luaL_optnumber(L, -2, NAN),
                          luaL_optnumber(L, -1, 1)};
    lua_pop(L, 3);
    return moments;
}

/* mann_whitney(first, second) */
static int mann_whitney(lua_State *L) {
    check_sample(L, 2);
    ms_rank_test test;
    ms_check_allocation(L, ms_mann_whitney(&test, check_sorted(L, 1), check_sorted(L, 2)), 0);
    lua_createtable(L, 0, 3);
    set_real(L, "u", test.u);
    set_real(L, "p", test.p);
    lua_pushboolean(L, test.exact);
    lua_setfield(L, -2, "exact");
    return 1;
}

/* welch(first_moments, second_moments, confidence) */
static int welch(lua_State *L) {
    ms_welch_test test = ms_welch(check_moments(L, 1), check_moments(L, 2), luaL_checknumber(L, 3));
    lua_createtable(L, 0, 4);
    set_real(L, "t", test.t);
    set_real(L, "df", test.freedom);
    set_real(L, "p", test.p);
    set_real(L, "margin", test.margin);
    return 1;
}

static void set_shift(lua_State *L, ms_shift shift) {
    set_real(L, "shift", shift.estimate);
    set_real(L, "shift_low", shift.interval.low);
    set_real(L, "shift_high", shift.interval.high);
}

/* signed_rank(differences, confidence) */
static int signed_rank(lua_State *L) {
    double confidence = luaL_checknumber(L, 2);
    luaL_argcheck(L, confidence > 0 && confidence < 1, 2, "out of range");
    ms_sample differences = check_sorted(L, 1);
    lua_createtable(L, 0, 4);
    set_real(L, "p", ms_signed_rank_p(differences));
    set_shift(L, ms_paired_shift(differences, confidence));
    return 1;
}

/* compare_quantiles(first, second, percent, confidence) */
static int compare_quantiles(lua_State *L) {
    double percent = luaL_checknumber(L, 3);
    double confidence = luaL_checknumber(L, 4);
    luaL_argcheck(L, percent >= 0 && percent <= 100, 3, "out of range");
    ms_quantile_test test =
        ms_compare_quantiles(check_sorted(L, 1), check_sorted(L, 2), percent, confidence);
    push_real(L, test.p);
    return 1 + return_interval(L, test.ratio);
}

/* peak_e_value(sequence) */
static int peak_e_value(lua_State *L) {
    ms_sample sequence = check_sample(L, 1);
    lua_pushnumber(L, ms_peak_e_value(sequence, push_copy(L, sequence)));
    return 1;
}

/* student_p(t, freedom) */
static int student_p(lua_State *L) {
    push_real(L, ms_student_two_sided_p(luaL_checknumber(L, 1), luaL_checknumber(L, 2)));
    return 1;
}

/* student_critical_value(tails, freedom) */
static int student_critical_value(lua_State *L) {
    push_real(L, ms_student_critical_value(luaL_checknumber(L, 1), luaL_checknumber(L, 2)));
    return 1;
}

/* samples_needed(first_moments, second_moments, alpha, band) */
static int samples_needed(lua_State *L) {
    double count = ms_samples_needed(check_moments(L, 1), check_moments(L, 2),
                                     luaL_checknumber(L, 3), luaL_checknumber(L, 4));
    if (isnan(count)) {
        lua_pushnil(L);
    } else {
        lua_pushinteger(L, (lua_Integer)count);
    }
    return 1;
}

/* mean_interval(sample, confidence) */
static int mean_interval(lua_State *L) {
    return return_interval(L, ms_mean_interval(check_sample(L, 1), luaL_checknumber(L, 2)));
}

/* median_interval(sample, confidence) */
static int median_interval(lua_State *L) {
    double confidence = luaL_checknumber(L, 2);
    return return_interval(L, ms_median_interval(check_sorted(L, 1), confidence));
}

/* fences(sample, multiplier) */
static int fences(lua_State *L) {
    ms_sample sample = check_sample(L, 1);
    double multiplier = luaL_checknumber(L, 2);
    return return_interval(L, ms_fences(push_copy(L, sample), sample.count, multiplier));
}

/* drift(sample) returns the change and its p. */
static int drift(lua_State *L) {
    ms_sample sample = check_sample(L, 1);
    ms_drift found;
    ms_check_allocation(L, ms_find_drift(&found, sample, push_copy(L, sample)), 0);
    push_real(L, found.change);
    push_real(L, found.p);
    return 2;
}

/* adjust(p_column, "bh"|"holm") */
static int adjust(lua_State *L) {
    static const char *const names[] = {"bh", "holm", NULL};
    const ms_column *p = ms_check_column(L, 1);
    luaL_argcheck(L, p->type == MS_EMPTY || ms_type_is_number(p->type), 1, "not a numeric column");
    ms_correction correction = (ms_correction)luaL_checkoption(L, 2, NULL, names);
    ms_column *out = ms_push_column(L);
    ms_check_allocation(L, ms_column_allocate(out, MS_REAL, p->length), 0);
    for (size_t i = 0; i < p->length; i++) out->reals[i] = ms_column_real(p, i);
    return ms_return_column(L, ms_adjust(out->reals, out->length, correction));
}

/* draw_rows(count, limit, seed) returns `count` rows from 1 to `limit`, at random. */
static int draw_rows(lua_State *L) {
    size_t count = ms_check_size(L, 1);
    size_t limit = ms_check_size(L, 2);
    uint32_t seed = (uint32_t)luaL_checkinteger(L, 3);
    luaL_argcheck(L, limit > 0, 2, "nothing to draw from");
    ms_rows *rows = ms_push_rows(L);
    ms_check_allocation(L, ms_rows_allocate(rows, count), count * sizeof *rows->items);
    ms_random *random = ms_random_new(seed);
    ms_check_allocation(L, random != NULL, 0);
    for (size_t i = 0; i < count; i++) rows->items[i] = (uint32_t)ms_random_below(random, limit);
    ms_random_free(random);
    return 1;
}

static void push_reals(lua_State *L, const double *values, size_t count) {
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        push_real(L, values[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

/* fit(term_columns, y) returns the coefficients, their errors, and the sum of squared residuals. */
static int fit(lua_State *L) {
    ms_sample y = check_sample(L, 2);
    size_t count = 0;
    const ms_column **columns = ms_check_columns(L, 1, y.count, &count);
    double *terms = ms_push_zeroed(L, NULL, (y.count + 2) * count * sizeof *terms, 0);
    for (size_t i = 0; i < count; i++) {
        luaL_argcheck(L, columns[i]->type == MS_REAL, 1, "not a column of reals");
        for (size_t row = 0; row < y.count; row++) terms[row * count + i] = columns[i]->reals[row];
    }
    ms_fit result = {terms + y.count * count, terms + (y.count + 1) * count, 0};
    ms_error error;
    if (!ms_least_squares(&result, terms, y.values, y.count, count, &error)) {
        return ms_push_failure(L, &error);
    }
    push_reals(L, result.coefficients, count);
    push_reals(L, result.errors, count);
    lua_pushnumber(L, result.residual_squares);
    return 3;
}

/* The part of `all` that two items of the list at index 2 give: its first row and its length. */
static ms_sample check_slice(lua_State *L, ms_sample all, size_t place) {
    lua_rawgeti(L, 2, (lua_Integer)place + 1);
    lua_rawgeti(L, 2, (lua_Integer)place + 2);
    size_t first = ms_check_size(L, -2);
    size_t count = ms_check_size(L, -1);
    lua_pop(L, 2);
    luaL_argcheck(L, first > 0 && count > 0 && first - 1 + count <= all.count, 2, "out of range");
    return (ms_sample){all.values + first - 1, count};
}

static void set_side(lua_State *L, const char *key, const ms_side *side) {
    lua_createtable(L, 0, 9);
    lua_pushinteger(L, (lua_Integer)side->sample.count);
    lua_setfield(L, -2, "n");
    lua_pushinteger(L, (lua_Integer)side->outliers);
    lua_setfield(L, -2, "outliers");
    set_real(L, "median", side->median);
    set_real(L, "min", side->least);
    set_real(L, "max", side->greatest);
    set_real(L, "mean", side->scaled.mean);
    set_real(L, "stdev", side->scaled.stdev);
    set_real(L, "drift", side->drift.change);
    set_real(L, "drift_p", side->drift.p);
    lua_setfield(L, -2, key);
}

/* compare_pairs(values, slices, confidence, resamples, seed) returns a table for each pair.
 * `slices` has four numbers for each: where its base starts and how long it is, then its
 * candidate. */
static int compare_pairs(lua_State *L) {
    ms_sample all = check_sample(L, 1);
    luaL_checktype(L, 2, LUA_TTABLE);
    ms_bootstrap settings = {.confidence = luaL_checknumber(L, 3),
                             .resample_count = ms_check_size(L, 4),
                             .seed = (uint32_t)luaL_checkinteger(L, 5)};
    luaL_argcheck(L, settings.confidence > 0 && settings.confidence < 1, 3, "out of range");
    luaL_argcheck(L, settings.resample_count > 0, 4, "no resamples");
    size_t count = lua_rawlen(L, 2) / 4;
    ms_pair *pairs = ms_push_zeroed(L, NULL, count * sizeof *pairs, 0);
    for (size_t i = 0; i < count; i++) {
        pairs[i].base.sample = check_slice(L, all, 4 * i);
        pairs[i].candidate.sample = check_slice(L, all, 4 * i + 2);
    }
    ms_check_allocation(L, ms_compare_pairs(pairs, count, &settings), 0);
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lua_createtable(L, 0, 11);
        set_side(L, "base", &pairs[i].base);
        set_side(L, "new", &pairs[i].candidate);
        lua_pushboolean(L, pairs[i].logarithmic);
        lua_setfield(L, -2, "logarithmic");
        set_real(L, "u_p", pairs[i].u_p);
        set_real(L, "least_u_p", pairs[i].least_u_p);
        set_real(L, "welch_p", pairs[i].welch_p);
        set_real(L, "low", pairs[i].ratio.low);
        set_real(L, "high", pairs[i].ratio.high);
        set_shift(L, pairs[i].shift);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static void append_change(lua_State *L, ms_change change, const char *test) {
    lua_createtable(L, 0, 8);
    lua_pushinteger(L, (lua_Integer)change.at + 1);
    lua_setfield(L, -2, "at");
    lua_pushinteger(L, (lua_Integer)change.earliest + 1);
    lua_setfield(L, -2, "earliest");
    lua_pushinteger(L, (lua_Integer)change.latest + 1);
    lua_setfield(L, -2, "latest");
    lua_pushboolean(L, change.is_minor);
    lua_setfield(L, -2, "minor");
    set_real(L, "before", change.before);
    set_real(L, "after", change.after);
    set_real(L, "p", change.p);
    lua_pushstring(L, test);
    lua_setfield(L, -2, "test");
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
}

/* changes(values, slices, min_segment, min_change, alpha, seed, recent) returns a list of changes
 * for each series. `slices` has three numbers for each: its start, its length, and the `worse` of
 * an ms_departure. */
static int changes(lua_State *L) {
    ms_sample all = check_sample(L, 1);
    luaL_checktype(L, 2, LUA_TTABLE);
    ms_change_search search = {ms_check_size(L, 3), luaL_checknumber(L, 4), luaL_checknumber(L, 5),
                               (uint32_t)luaL_checkinteger(L, 6)};
    size_t recent = ms_check_size(L, 7);
    luaL_argcheck(L, search.min_segment >= 2, 3, "out of range");
    luaL_argcheck(L, search.alpha >= 1e-6 && search.alpha < 1, 5, "out of range");
    luaL_argcheck(L, recent > 0, 7, "out of range");
    size_t count = lua_rawlen(L, 2) / 3;
    ms_history *histories = ms_push_zeroed(L, NULL, count * sizeof *histories, 0);
    ms_departure *departures = ms_push_zeroed(L, NULL, count * sizeof *departures, 0);
    size_t room = 0;
    for (size_t i = 0; i < count; i++) {
        histories[i].sample = check_slice(L, all, 3 * i);
        room += histories[i].sample.count / search.min_segment;
        lua_rawgeti(L, 2, 3 * (lua_Integer)i + 3);
        departures[i].worse = (int)luaL_checkinteger(L, -1);
        lua_pop(L, 1);
    }
    ms_change *next = ms_push_zeroed(L, NULL, room * sizeof *next, 0);
    for (size_t i = 0; i < count; i++) {
        histories[i].changes = next;
        next += histories[i].sample.count / search.min_segment;
    }
    ms_check_allocation(L, ms_find_changes(histories, count, &search), 0);
    ms_test_newest(histories, departures, count, search.min_change, recent);
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lua_newtable(L);
        for (size_t j = 0; j < histories[i].change_count; j++) {
            append_change(L, histories[i].changes[j], "step");
        }
        ms_departure last = departures[i];
        if (last.length > 0) {
            append_change(L, ms_departure_change(histories + i, last),
                          last.is_rare ? "newest" : "outlier");
        }
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

void ms_bind_inference(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"mann_whitney", mann_whitney},
        {"welch", welch},
        {"signed_rank", signed_rank},
        {"compare_quantiles", compare_quantiles},
        {"peak_e_value", peak_e_value},
        {"student_p", student_p},
        {"student_critical_value", student_critical_value},
        {"samples_needed", samples_needed},
        {"mean_interval", mean_interval},
        {"median_interval", median_interval},
        {"fences", fences},
        {"drift", drift},
        {"adjust", adjust},
        {"draw_rows", draw_rows},
        {"fit", fit},
        {"compare_pairs", compare_pairs},
        {"changes", changes},
        {NULL, NULL},
    };
    luaL_setfuncs(L, functions, 0);
}
