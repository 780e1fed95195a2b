#include "read/pattern_steps.h"

typedef struct {
    ms_pattern *pattern;
    const uint8_t *cursor;
    const uint8_t *end;
    uint32_t open[MS_MAX_CAPTURES];
    size_t open_count;
    ms_error *error;
} compiler;

/* Pairs of first and last bytes; <ctype.h> would depend on the locale. */
static const char *class_ranges(int letter) {
    switch (letter) {
    case 'a': return "AZaz";
    case 'c': return "\1\37\177\177";
    case 'd': return "09";
    case 'g': return "!~";
    case 'l': return "az";
    case 'p': return "!/:@[`{~";
    case 's': return "\t\r  ";
    case 'u': return "AZ";
    case 'w': return "09AZaz";
    case 'x': return "09AFaf";
    case 'z': return "";
    default: return NULL;
    }
}

/* Adds what `%` and that byte stand for. */
static void add_escape(bool *set, uint8_t byte) {
    bool negated = byte >= 'A' && byte <= 'Z';
    int letter = negated ? byte - 'A' + 'a' : byte;
    const char *ranges = class_ranges(letter);
    if (!ranges) {
        set[byte] = true;
        return;
    }
    bool members[256] = {letter == 'c' || letter == 'z'};
    for (; *ranges; ranges += 2) {
        for (int member = (uint8_t)ranges[0]; member <= ranges[1]; member++) members[member] = true;
    }
    for (size_t i = 0; i < 256; i++) set[i] |= members[i] != negated;
}

static bool take(compiler *self, uint8_t byte) {
    bool found = self->cursor < self->end && *self->cursor == byte;
    self->cursor += found;
    return found;
}

/* Reads what follows a `[`. The first member may be `]`. */
static bool read_brackets(compiler *self, bool *set) {
    bool negated = take(self, '^');
    const uint8_t *member = self->cursor;
    do {
        take(self, '%');
        if (self->cursor < self->end) self->cursor++;
        if (self->cursor == self->end) return ms_fail(self->error, "a '[' is not closed");
    } while (!take(self, ']'));
    for (const uint8_t *close = self->cursor - 1; member < close; member++) {
        if (*member == '%') {
            add_escape(set, *++member);
        } else if (member[1] == '-' && member + 2 < close) {
            for (int byte = member[0]; byte <= member[2]; byte++) set[byte] = true;
            member += 2;
        } else {
            set[*member] = true;
        }
    }
    for (size_t i = 0; i < 256; i++) set[i] ^= negated;
    return true;
}

static bool read_set(compiler *self, bool *set) {
    if (take(self, '[')) return read_brackets(self, set);
    if (take(self, '.')) {
        memset(set, true, 256);
    } else if (!take(self, '%')) {
        set[*self->cursor++] = true;
    } else if (self->cursor == self->end) {
        return ms_fail(self->error, "it ends with '%%'");
    } else if (*self->cursor == 'b') {
        return ms_fail(self->error, "%%b is not supported");
    } else if (*self->cursor >= '0' && *self->cursor <= '9') {
        return ms_fail(self->error, "back-references such as %%%c are not supported",
                       *self->cursor);
    } else {
        add_escape(set, *self->cursor++);
    }
    return true;
}

static bool add_step(compiler *self, ms_step *step, ms_step_kind kind) {
    ms_pattern *pattern = self->pattern;
    if (pattern->steps.length == MS_MAX_PATTERN_STEPS * sizeof *step) {
        return ms_fail(self->error, "it has more parts than the limit of 1,024");
    }
    step->kind = kind;
    if (kind == MS_STEP_OPTIONAL || kind == MS_STEP_LONGEST || kind == MS_STEP_SHORTEST) {
        step->index = (uint32_t)pattern->choice_count++;
    }
    ms_buffer_append(&pattern->steps, step, sizeof *step);
    return !pattern->steps.failed || ms_fail_memory(self->error);
}

static uint16_t next_step(const compiler *self) {
    return (uint16_t)(self->pattern->steps.length / sizeof(ms_step));
}

static bool open_capture(compiler *self) {
    ms_pattern *pattern = self->pattern;
    if (take(self, ')')) return ms_fail(self->error, "the position capture () is not supported");
    if (pattern->capture_count == MS_MAX_CAPTURES) {
        return ms_fail(self->error, "it has more captures than the limit of 128");
    }
    pattern->edges[pattern->capture_count][0] = next_step(self);
    self->open[self->open_count++] = (uint32_t)pattern->capture_count++;
    return true;
}

static bool read_item(compiler *self) {
    if (take(self, '(')) return open_capture(self);
    if (take(self, ')')) {
        if (self->open_count == 0) return ms_fail(self->error, "a ')' closes nothing");
        self->pattern->edges[self->open[--self->open_count]][1] = next_step(self);
        return true;
    }
    ms_step step = {0};
    if (self->cursor + 1 == self->end && take(self, '$')) return add_step(self, &step, MS_STEP_END);
    if (self->cursor + 1 < self->end && memcmp(self->cursor, "%f", 2) == 0) {
        self->cursor += 2;
        if (!take(self, '[')) return ms_fail(self->error, "'[' should follow %%f");
        return read_brackets(self, step.set) && add_step(self, &step, MS_STEP_FRONTIER);
    }
    if (!read_set(self, step.set)) return false;
    if (take(self, '?')) return add_step(self, &step, MS_STEP_OPTIONAL);
    if (take(self, '-')) return add_step(self, &step, MS_STEP_SHORTEST);
    if (take(self, '*')) return add_step(self, &step, MS_STEP_LONGEST);
    step.is_required = true;
    return add_step(self, &step, take(self, '+') ? MS_STEP_LONGEST : MS_STEP_ONE);
}

/* Finds the bytes that may come first in a text that the steps from this one on match. */
static void find_first_bytes(const ms_step *step, bool *restrict set) {
    for (; step->kind != MS_STEP_END; step++) {
        if (step->kind == MS_STEP_FRONTIER) continue;
        for (size_t i = 0; i < 256; i++) set[i] |= step->set[i];
        if (step->is_required || step->kind == MS_STEP_DONE) return;
    }
}

/* The ranges are of the kind of byte that 0 is not, so that `[^,]` needs only one. */
static void find_ranges(ms_step *step) {
    size_t count = 0;
    bool outside = step->passed[0];
    for (size_t first = 1, last = 1; first < 256; first = ++last) {
        if (step->passed[first] == outside) continue;
        while (last < 255 && step->passed[last + 1] != outside) last++;
        if (count == MS_STEP_RANGES) return;
        for (size_t place = count++; place < MS_STEP_RANGES; place++) {
            memset(step->firsts[place], (int)first, sizeof *step->firsts);
            memset(step->widths[place], (int)(last - first), sizeof *step->widths);
        }
    }
    step->range_count = (uint8_t)count;
    step->inversion = outside ? 0 : UINT16_MAX;
    step->passes_all = outside && count == 0;
}

/* Works out what a step that repeats or is optional can tell from those after it. */
static void look_ahead(ms_step *step) {
    bool follows[256] = {0};
    find_first_bytes(step + 1, follows);
    bool is_lazy = step->kind == MS_STEP_SHORTEST;
    for (size_t i = 0; i < 256; i++) {
        step->is_choice |= step->set[i] & follows[i];
        step->passed[i] = step->set[i] & !(is_lazy & follows[i]);
    }
}

/* Joins steps of one certain byte each, up to eight, so that one comparison tests them. */
static void find_literals(const ms_pattern *pattern, ms_step *steps, size_t count) {
    bool is_edge[MS_MAX_PATTERN_STEPS] = {0};
    for (size_t i = 0; i < pattern->capture_count; i++) {
        is_edge[pattern->edges[i][0]] = is_edge[pattern->edges[i][1]] = true;
    }
    for (size_t i = count; i-- > 0;) {
        ms_step *step = &steps[i];
        const bool *member = memchr(step->set, true, 256);
        if (step->kind != MS_STEP_ONE || !member || member != memrchr(step->set, true, 256))
            continue;
        step->literal = (uint64_t)(member - step->set);
        step->literal_length = 1;
        if (is_edge[i + 1] || step[1].literal_length == sizeof step->literal) continue;
        step->literal |= step[1].literal << 8;
        step->literal_length += step[1].literal_length;
    }
}

bool ms_pattern_compile(ms_pattern *pattern, ms_text text, ms_error *error) {
    const uint8_t *start = (const uint8_t *)text.bytes;
    compiler self = {pattern, start, start + text.length, .error = error};
    ms_step any = {0};
    memset(any.set, true, sizeof any.set);
    if (!take(&self, '^') && !add_step(&self, &any, MS_STEP_SHORTEST)) return false;
    while (self.cursor < self.end) {
        if (!read_item(&self)) return false;
    }
    if (self.open_count > 0) return ms_fail(error, "a '(' is not closed");
    if (!add_step(&self, &any, MS_STEP_DONE)) return false;
    ms_step *steps = (ms_step *)pattern->steps.bytes;
    for (ms_step *step = steps; step->kind != MS_STEP_DONE; step++) {
        if (step->kind != MS_STEP_ONE && step->kind < MS_STEP_FRONTIER) {
            look_ahead(step);
            find_ranges(step);
        }
        step[1].follows_choice = step->follows_choice || step->is_choice;
    }
    find_first_bytes(steps, pattern->may_start);
    find_literals(pattern, steps, next_step(&self));
    return true;
}

void ms_pattern_release(ms_pattern *pattern) {
    ms_buffer_release(&pattern->steps);
}
