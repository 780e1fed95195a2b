/* What a pattern is compiled to: a list of steps without jumps, that ends in MS_STEP_DONE. */
#ifndef MS_READ_PATTERN_STEPS_H
#define MS_READ_PATTERN_STEPS_H

#include "read/pattern.h"

typedef enum {
    MS_STEP_ONE,      /* a byte of the set */
    MS_STEP_OPTIONAL, /* ? */
    MS_STEP_LONGEST,  /* *, and + after MS_STEP_ONE */
    MS_STEP_WHOLE,    /* the same, where giving bytes back could not help */
    MS_STEP_SHORTEST, /* - */
    MS_STEP_FRONTIER,
    MS_STEP_EDGE, /* of a capture */
    MS_STEP_END,  /* $ */
    MS_STEP_DONE,
} ms_step_kind;

typedef struct {
    ms_step_kind kind;
    uint32_t index; /* among the edges, or among the choices */
    bool set[256];
} ms_step;

#endif
