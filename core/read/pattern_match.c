/* Most texts are decided by one pass that makes each step's first choice. The others need
 * backtracking, in Lua's order. A text that takes too long is then matched again while noting where
 * each choice has been tried. Since steps never jump back, a second try there could only fail. */
#include "read/pattern_steps.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { BUDGET_PER_BYTE = 16, BUDGET_PER_CHOICE = 4 };

typedef struct {
    const uint8_t *start;
    const uint8_t *end;
    const ms_step *steps;
    ms_matcher *matcher;
    ptrdiff_t budget; /* what is left; below zero, the search has given up */
    uint8_t *tried;   /* a bit for each choice and place, or NULL in the first search */
} search;

typedef uint8_t sixteen_bytes __attribute__((vector_size(16)));

static inline sixteen_bytes load(const uint8_t *start) {
    sixteen_bytes bytes;
    memcpy(&bytes, start, sizeof bytes);
    return bytes;
}

static inline uint64_t top_bits(sixteen_bytes bytes) {
#ifdef __SSE2__
    return (uint64_t)_mm_movemask_epi8((__m128i)bytes);
#else
    uint64_t halves[2];
    memcpy(halves, &bytes, sizeof halves);
    return (halves[0] & 0x8080808080808080) * 0x0002040810204081 >> 56 |
           (halves[1] & 0x8080808080808080) * 0x0002040810204081 >> 56 << 8;
#endif
}

static inline sixteen_bytes in_range(const ms_step *step, size_t range, const uint8_t *at) {
    return (sixteen_bytes)(load(at) - load(step->firsts[range]) <= load(step->widths[range]));
}

/* Where the bytes end that a repetition passes over on its first try. */
static inline const uint8_t *pass_over(const ms_step *step, const uint8_t *at, const uint8_t *end) {
    if (step->range_count == 0) {
        if (step->passes_all) return end;
        while (at < end && step->passed[*at]) at++;
        return at;
    }
    for (; at < end; at += 16) {
        sixteen_bytes inside = in_range(step, 0, at) | in_range(step, 1, at);
        if (step->range_count > 2) inside |= in_range(step, 2, at) | in_range(step, 3, at);
        uint64_t stops = top_bits(inside) ^ step->inversion;
        if (stops == 0) continue;
        at += __builtin_ctzll(stops);
        break;
    }
    return at < end ? at : end;
}

static inline bool is_first_try(const search *self, const ms_step *step, const uint8_t *at) {
    size_t bit = step->index * (size_t)(self->end - self->start + 1) + (size_t)(at - self->start);
    uint8_t mask = (uint8_t)(1U << bit % 8);
    bool first = !(self->tried[bit / 8] & mask);
    self->tried[bit / 8] |= mask;
    return first;
}

static inline bool may_try(search *self, const ms_step *step, const uint8_t *at) {
    return self->tried ? is_first_try(self, step, at) : --self->budget >= 0;
}

static inline bool accepts(const search *self, const ms_step *step, const uint8_t *at) {
    return at < self->end && step->set[*at];
}

/* Where a run ends, or where it meets one that has been tried. */
static inline const uint8_t *run_end(search *self, const ms_step *step, const uint8_t *start) {
    const uint8_t *at = start;
    if (self->tried) {
        while (accepts(self, step, at) && is_first_try(self, step, at + 1)) at++;
    } else {
        while (accepts(self, step, at)) at++;
        self->budget -= at - start;
    }
    return at;
}

static inline bool is_frontier(const search *self, const ms_step *step, const uint8_t *at) {
    return !step->set[at > self->start ? at[-1] : 0] && step->set[at < self->end ? *at : 0];
}

/* It recurses once for each choice at most. */
static bool match_from(search *self, const ms_step *step, const uint8_t *at) {
    for (;; step++) {
        self->matcher->places[step - self->steps] = (const char *)at;
        if (step->is_required && !accepts(self, step, at++)) return false;
        switch (step->kind) {
        case MS_STEP_ONE: break;
        case MS_STEP_OPTIONAL:
            if (!may_try(self, step, at)) return false;
            if (accepts(self, step, at) && match_from(self, step + 1, at + 1)) return true;
            break;
        case MS_STEP_LONGEST:
            if (!may_try(self, step, at)) return false;
            if (!step->is_choice) {
                at = run_end(self, step, at);
                if (accepts(self, step, at)) return false;
                break;
            }
            for (const uint8_t *last = run_end(self, step, at); last > at; last--) {
                if (match_from(self, step + 1, last)) return true;
                if (self->budget < 0) return false;
            }
            break;
        case MS_STEP_SHORTEST:
            for (; may_try(self, step, at); at++) {
                if (!self->tried) {
                    const uint8_t *stop = pass_over(step, at, self->end);
                    self->budget -= (stop - at) / 16;
                    at = stop;
                }
                if (match_from(self, step + 1, at)) return true;
                if (!accepts(self, step, at)) break;
            }
            return false;
        case MS_STEP_FRONTIER:
            if (!is_frontier(self, step, at)) return false;
            break;
        case MS_STEP_END:
            if (at != self->end) return false;
            break;
        case MS_STEP_DONE: self->matcher->end = (const char *)at; return true;
        }
    }
}

/* Returns the step that fails, or else the last. */
static inline const ms_step *match_first_choices(const search *self) {
    const uint8_t *at = self->start;
    const char **place = self->matcher->places;
    for (const ms_step *step = self->steps;; step++) {
        const uint8_t *from = at;
        *place++ = (const char *)at;
        if (step->literal_length) {
            size_t length = step->literal_length;
            uint64_t differences = (ms_load_word(at) ^ step->literal) << (64 - 8 * length);
            at += length;
            if (differences || at > self->end) return step;
            step += length - 1;
            place += length - 1;
        } else if (step->kind == MS_STEP_ONE) {
            if (!accepts(self, step, at++)) return step;
        } else if (step->kind <= MS_STEP_SHORTEST) {
            at = pass_over(step, at, self->end);
            if (at < from + step->is_required) return step;
        } else if (step->kind == MS_STEP_DONE) {
            self->matcher->end = (const char *)at;
            return step;
        } else if (step->kind == MS_STEP_OPTIONAL) {
            at += accepts(self, step, at);
        } else if (step->kind == MS_STEP_END ? at != self->end : !is_frontier(self, step, at)) {
            return step;
        }
    }
}

static __attribute__((noinline)) ms_match_outcome backtrack(const ms_pattern *pattern,
                                                            ms_matcher *matcher, ms_text text) {
    const ms_step *steps = (const ms_step *)pattern->steps.bytes;
    const uint8_t *start = (const uint8_t *)text.bytes;
    size_t budget = BUDGET_PER_BYTE * text.length + BUDGET_PER_CHOICE * pattern->choice_count;
    search self = {start, start + text.length, steps, matcher, (ptrdiff_t)budget, NULL};
    bool matched = match_from(&self, steps, start);
    if (self.budget < 0) {
        matcher->tried.length = 0;
        ms_buffer_append_zeros(&matcher->tried, pattern->choice_count * (text.length + 1) / 8 + 1);
        if (matcher->tried.failed) return MS_MATCH_NO_MEMORY;
        self.tried = (uint8_t *)matcher->tried.bytes;
        self.budget = 0;
        matched = match_from(&self, steps, start);
    }
    return matched ? MS_MATCHED : MS_UNMATCHED;
}

ms_match_outcome ms_pattern_match(const ms_pattern *pattern, ms_matcher *matcher, ms_text text) {
    const uint8_t *start = (const uint8_t *)text.bytes;
    search self = {start, start + text.length, (const ms_step *)pattern->steps.bytes, matcher, 0,
                   NULL};
    matcher->pattern = pattern;
    const ms_step *last = match_first_choices(&self);
    if (last->kind == MS_STEP_DONE) return MS_MATCHED;
    return last->follows_choice ? backtrack(pattern, matcher, text) : MS_UNMATCHED;
}
