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

static bool open_capture(compiler *self) {
    if (take(self, ')')) return ms_fail(self->error, "the position capture () is not supported");
    if (self->pattern->capture_count == MS_MAX_CAPTURES) {
        return ms_fail(self->error, "it has more captures than the limit of 128");
    }
    ms_step step = {.index = 2 * (uint32_t)self->pattern->capture_count++};
    self->open[self->open_count++] = step.index;
    return add_step(self, &step, MS_STEP_EDGE);
}

static bool read_item(compiler *self) {
    ms_step step = {0};
    if (take(self, '(')) return open_capture(self);
    if (take(self, ')')) {
        if (self->open_count == 0) return ms_fail(self->error, "a ')' closes nothing");
        step.index = self->open[--self->open_count] + 1;
        return add_step(self, &step, MS_STEP_EDGE);
    }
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
    if (!add_step(self, &step, MS_STEP_ONE)) return false;
    return !take(self, '+') || add_step(self, &step, MS_STEP_LONGEST);
}

/* Whether what follows a run could start with one of its bytes. */
static bool may_give_back(const ms_step *run) {
    const ms_step *next = run + 1;
    while (next->kind == MS_STEP_EDGE) next++;
    if (next->kind != MS_STEP_ONE) return next->kind < MS_STEP_END;
    for (size_t i = 0; i < 256; i++) {
        if (run->set[i] && next->set[i]) return true;
    }
    return false;
}

/* Finds the bytes that may come first in a text that the steps from this one on match. */
static void find_first_bytes(const ms_step *step, bool *set) {
    for (; step->kind != MS_STEP_END; step++) {
        if (step->kind == MS_STEP_EDGE || step->kind == MS_STEP_FRONTIER) continue;
        for (size_t i = 0; i < 256; i++) set[i] |= step->set[i];
        if (step->kind == MS_STEP_ONE || step->kind == MS_STEP_DONE) return;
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
    for (ms_step *step = (ms_step *)pattern->steps.bytes; step->kind != MS_STEP_DONE; step++) {
        if (step->kind == MS_STEP_LONGEST && !may_give_back(step)) step->kind = MS_STEP_WHOLE;
    }
    find_first_bytes((const ms_step *)pattern->steps.bytes, pattern->may_start);
    return true;
}

void ms_pattern_release(ms_pattern *pattern) {
    ms_buffer_release(&pattern->steps);
}
