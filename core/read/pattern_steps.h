/* What a pattern is compiled to: a list of steps without jumps, that ends in MS_STEP_DONE. */
#ifndef MS_READ_PATTERN_STEPS_H
#define MS_READ_PATTERN_STEPS_H

#include "read/pattern.h"

typedef enum {
    MS_STEP_ONE,      /* a byte of the set */
    MS_STEP_LONGEST,  /* * and + */
    MS_STEP_SHORTEST, /* - */
    MS_STEP_OPTIONAL, /* ? */
    MS_STEP_FRONTIER,
    MS_STEP_END, /* $ */
    MS_STEP_DONE,
} ms_step_kind;

enum { MS_STEP_RANGES = 4 };

typedef struct {
    ms_step_kind kind;
    uint32_t index;   /* among the steps that repeat or are optional */
    bool is_required; /* it takes at least one byte */
    bool is_choice;   /* if what follows fails, taking another number of bytes might help */
    bool follows_choice;

    /* This step and some after it, if each is one certain byte and no capture splits them. */
    uint8_t literal_length;
    uint64_t literal;

    /* The bytes that a repetition passes over on its first try. If they, or all the others, lie in
     * a few ranges, many are tested at once. The last range fills the places that are left. */
    bool passes_all;
    uint8_t range_count;                /* 0 to test byte by byte */
    uint16_t inversion;                 /* all ones, or 0 if the ranges hold the others */
    uint8_t firsts[MS_STEP_RANGES][16]; /* each sixteen times over */
    uint8_t widths[MS_STEP_RANGES][16]; /* likewise, and less one */
    bool passed[256];

    bool set[256];
} ms_step;

#endif
