#include "read/clean.h"

#include "base/encoding.h"

/* The longest escape sequence or timestamp. */
enum { MAX_DECORATION = 512, ESCAPE = 27 };

typedef struct {
    ms_stream stream;
    bool removes_timestamps; /* otherwise ANSI escapes */
    bool mid_line;
} cleaner;

/* The length of the escape code or byte-order mark at `at`, or 0. Concatenated files may each start
 * with a mark. */
static size_t code_length(const char *at) {
    if (strncmp(at, MS_BYTE_ORDER_MARK, 3) == 0) return 3;
    if (at[0] != ESCAPE) return 0;
    if (at[1] == '(' && at[2] == 'B') return 3;
    size_t length = 2;
    if (at[1] == '[') {
        while (length < 64 && at[length] >= '0' && at[length] <= '?') length++;
        return at[length] && strchr("mKGhl", at[length]) ? length + 1 : 0;
    }
    if (at[1] != ']' && at[1] != '_') return 0;
    /* A title, a link, or Buildkite's timestamp. */
    while (length < MAX_DECORATION - 2 && (unsigned char)at[length] >= ' ') length++;
    if (at[length] == ESCAPE && at[length + 1] == '\\') return length + 2;
    return at[length] == '\a' ? length + 1 : 0;
}

/* Skips text that matches the template, where 0 stands for a digit. Returns NULL for NULL. */
static const char *shaped(const char *at, const char *shape) {
    for (; at && *shape; at++, shape++) {
        if (*shape == '0' ? *at < '0' || *at > '9' : *at != *shape) return NULL;
    }
    return at;
}

static const char *optional(const char *at, const char *shape) {
    const char *after = shaped(at, shape);
    return after ? after : at;
}

static const char *time_of_day(const char *at) {
    at = shaped(at, "00:00:00");
    if (!shaped(at, ".0")) return at;
    at++;
    for (int digits = 0; digits < 9 && shaped(at, "0"); digits++) at++;
    return at;
}

/* 2026-03-02T09:00:00.1234567Z, or with an offset from UTC. */
static const char *moment(const char *at) {
    at = time_of_day(shaped(at, "0000-00-00T"));
    if (shaped(at, "Z")) return at + 1;
    return at && (*at == '+' || *at == '-') ? shaped(optional(shaped(at + 1, "00"), ":"), "00")
                                            : at;
}

/* `gh run view --log` puts the job and the step first. */
static const char *after_job_and_step(const char *at) {
    const char *start = at;
    for (int tabs = 0; tabs < 2; tabs += *at++ == '\t') {
        if (*at == '\n' || *at == '\0' || at - start > MAX_DECORATION / 2) return NULL;
    }
    return optional(at, MS_BYTE_ORDER_MARK);
}

/* The length of the timestamp that starts a line, with the space after it; or 0. */
static size_t timestamp_length(const char *line) {
    const char *at = moment(line);
    if (at) { /* GitLab adds the number and the kind of the stream. */
        at = optional(optional(at, " 00O"), " 00E");
    } else if (*line == '[') {
        at = moment(line + 1);
        at = shaped(at ? at : time_of_day(optional(line + 1, "0000-00-00 ")), "]");
    } else if (shaped(line, "00:00:00  ")) { /* as Jenkins's console shows it */
        return strlen("00:00:00  ");
    } else {
        at = moment(after_job_and_step(line));
    }
    if (!at || (*at != ' ' && *at != '\n' && *at != '\r')) return 0;
    return (size_t)(at - line) + (*at == ' ');
}

ms_decorations ms_find_decorations(ms_text head) {
    ms_decorations decorations = {0};
    const char *end = head.bytes + head.length;
    if (memchr(head.bytes, 0, head.length)) return decorations;
    decorations.colours = strstr(head.bytes, "\n" MS_BYTE_ORDER_MARK);
    for (const char *at = head.bytes; !decorations.colours && (at = strchr(at, ESCAPE)); at++) {
        decorations.colours = code_length(at) > 0;
    }
    size_t stamped = 0;
    size_t others = 0;
    bool has_text = false; /* or else the times are the data */
    for (const char *line = head.bytes; line < end && others <= stamped; line++) {
        size_t length = timestamp_length(line);
        if (*line != '\n' && *line != '\r') ++*(length ? &stamped : &others);
        has_text |= length > 0 && (unsigned char)line[length] >= ' ';
        line = strchrnul(line, '\n');
    }
    decorations.timestamps = has_text && others <= stamped / 10;
    return decorations;
}

static const char *find_code(const char *at, size_t length) {
    for (const char *end = at + length; at < end; at++) {
        if (*at == ESCAPE || *at == *MS_BYTE_ORDER_MARK) return at;
    }
    return NULL;
}

static bool produce_clean(ms_stream *stream, char *bytes, size_t capacity, size_t *count,
                          ms_error *error) {
    cleaner *self = (cleaner *)stream;
    for (*count = 0; *count == 0;) {
        ms_text input;
        if (!ms_stream_peek(stream->inner, 2 * MAX_DECORATION, &input, error)) return false;
        if (input.length == 0) break;
        const char *end = input.bytes + input.length - (stream->inner->ended ? 0 : MAX_DECORATION);
        const char *at = input.bytes;
        while (at < end && *count < capacity) {
            size_t skipped = !self->removes_timestamps ? code_length(at)
                             : self->mid_line          ? 0
                                                       : timestamp_length(at);
            self->mid_line = true;
            at += skipped;
            if (skipped > 0) continue;
            size_t length =
                (size_t)(end - at) < capacity - *count ? (size_t)(end - at) : capacity - *count;
            const char *stop =
                self->removes_timestamps ? memchr(at, '\n', length) : find_code(at + 1, length - 1);
            if (stop) length = (size_t)(stop - at) + self->removes_timestamps;
            self->mid_line = !stop;
            memcpy(bytes + *count, at, length);
            *count += length;
            at += length;
        }
        ms_stream_skip(stream->inner, (size_t)(at - input.bytes));
    }
    return true;
}

static bool stack(ms_stream **stream, bool removes_timestamps, ms_error *error) {
    cleaner *self = ms_allocate_zeroed(1, sizeof *self);
    if (!self) return ms_fail_memory(error);
    self->stream = (ms_stream){.produce = produce_clean, .inner = *stream};
    self->removes_timestamps = removes_timestamps;
    *stream = &self->stream;
    return true;
}

bool ms_clean(ms_stream **stream, ms_decorations decorations, ms_error *error) {
    return (!decorations.colours || stack(stream, false, error)) &&
           (!decorations.timestamps || stack(stream, true, error));
}
