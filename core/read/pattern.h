/* Lua's patterns, less %b, back-references and position captures. A pattern is compiled once, and
 * matching takes time in proportion to the text's length times the pattern's, at worst. */
#ifndef MS_READ_PATTERN_H
#define MS_READ_PATTERN_H

#include "base/error.h"
#include "base/text.h"

enum { MS_MAX_CAPTURES = 128, MS_MAX_PATTERN_STEPS = 1024 };

/* Zero-initialize it. It does not change once compiled, so threads may share it. */
typedef struct {
    ms_buffer steps;
    size_t choice_count; /* of the steps that repeat or are optional */
    size_t capture_count;
    uint16_t edges[MS_MAX_CAPTURES][2]; /* the steps at which each capture starts and has ended */
    bool may_start[256];                /* by the first byte of a text */
} ms_pattern;

bool ms_pattern_compile(ms_pattern *pattern, ms_text text, ms_error *error);
void ms_pattern_release(ms_pattern *pattern);

/* One thread's state. Zero-initialize it; its owner releases `tried`. */
typedef struct {
    const ms_pattern *pattern;                /* the last one */
    const char *places[MS_MAX_PATTERN_STEPS]; /* where each of its steps started */
    const char *end;                          /* of the match */
    ms_buffer tried;
} ms_matcher;

typedef enum { MS_UNMATCHED, MS_MATCHED, MS_MATCH_NO_MEMORY } ms_match_outcome;

static inline bool ms_pattern_may_match(const ms_pattern *pattern, ms_text text) {
    return text.length == 0 || pattern->may_start[(uint8_t)*text.bytes];
}

/* Finds the match that string.match would, with the classes of the C locale. The text is
 * padded. */
ms_match_outcome ms_pattern_match(const ms_pattern *pattern, ms_matcher *matcher, ms_text text);

static inline ms_text ms_matcher_capture(const ms_matcher *matcher, size_t index) {
    const uint16_t *edges = matcher->pattern->edges[index];
    const char *start = matcher->places[edges[0]];
    return (ms_text){start, (size_t)(matcher->places[edges[1]] - start)};
}

#endif
