/* Backtracking, in Lua's order. A text that takes too long is matched again while noting where
 * each choice has been tried. Since steps never jump back, a second try there could only fail. */
#include "read/pattern_steps.h"

enum { BUDGET_PER_BYTE = 16, BUDGET_PER_CHOICE = 4 };

typedef struct {
    const uint8_t *start;
    const uint8_t *end;
    ms_matcher *matcher;
    ptrdiff_t budget; /* what is left; below zero, the search has given up */
    uint8_t *tried;   /* a bit for each choice and place, or NULL in the first search */
} search;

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

/* It recurses once for each choice at most. */
static bool match_from(search *self, const ms_step *step, const uint8_t *at) {
    for (;; step++) {
        switch (step->kind) {
        case MS_STEP_ONE:
            if (!accepts(self, step, at++)) return false;
            break;
        case MS_STEP_OPTIONAL:
            if (!may_try(self, step, at)) return false;
            if (accepts(self, step, at) && match_from(self, step + 1, at + 1)) return true;
            break;
        case MS_STEP_LONGEST:
            if (!may_try(self, step, at)) return false;
            for (const uint8_t *last = run_end(self, step, at); last > at; last--) {
                if (match_from(self, step + 1, last)) return true;
                if (self->budget < 0) return false;
            }
            break;
        case MS_STEP_WHOLE:
            if (!may_try(self, step, at)) return false;
            at = run_end(self, step, at);
            if (accepts(self, step, at)) return false;
            break;
        case MS_STEP_SHORTEST:
            for (; may_try(self, step, at); at++) {
                if (match_from(self, step + 1, at)) return true;
                if (!accepts(self, step, at)) break;
            }
            return false;
        case MS_STEP_FRONTIER:
            if (step->set[at > self->start ? at[-1] : 0]) return false;
            if (!step->set[at < self->end ? *at : 0]) return false;
            break;
        case MS_STEP_EDGE: self->matcher->edges[step->index] = (const char *)at; break;
        case MS_STEP_END:
            if (at != self->end) return false;
            break;
        case MS_STEP_DONE: self->matcher->end = (const char *)at; return true;
        }
    }
}

ms_match_outcome ms_pattern_match(const ms_pattern *pattern, ms_matcher *matcher, ms_text text) {
    const ms_step *steps = (const ms_step *)pattern->steps.bytes;
    const uint8_t *start = (const uint8_t *)text.bytes;
    size_t budget = BUDGET_PER_BYTE * text.length + BUDGET_PER_CHOICE * pattern->choice_count;
    search self = {start, start + text.length, matcher, (ptrdiff_t)budget, NULL};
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
