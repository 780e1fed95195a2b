/* Lines that are read by ordered rules: the first rule that fits a line takes it.
 *
 * What a line means can depend on those before it: the section, the header, and whether a row may
 * still be extended. A thread guesses that state by reading the start of its block, and the guess
 * is checked when the block is committed. Context needs no guess, since its columns are sparse. */
#ifndef MS_READ_LINES_H
#define MS_READ_LINES_H

#include "read/pattern.h"
#include "read/scan.h"

enum { MS_MAX_RULES = 256, MS_MAX_SECTIONS = 64, MS_MAX_HEADER_SIZE = 4096 };

/* Where a cell comes from. An empty text is a missing cell. */
typedef struct {
    uint32_t field;   /* in the request */
    size_t capture;   /* from 1, or 0 for the constant */
    ms_text constant; /* padded */
} ms_rule_cell;

typedef struct {
    const ms_rule_cell *items;
    size_t count;
} ms_rule_cells;

typedef enum { MS_NO_NEW_ROW, MS_STARTS_ROW, MS_EXTENDS_ROW, MS_PREPENDS_TO_ROW } ms_rule_row;

/* What becomes of the pattern's last capture. */
typedef enum {
    MS_SPLIT_NONE,
    MS_SPLIT_EACH,   /* matches of `each`, with a row for each */
    MS_SPLIT_HEADER, /* the names of columns */
    MS_SPLIT_CELLS,  /* the cells under them */
} ms_rule_split;

/* The fields of `context`, and those of a rule that extends a row, must be sparse. So must one that
 * gets two cells from a rule; the later wins. */
typedef struct {
    ms_pattern pattern;
    uint64_t sections; /* a bit for each in which the rule is tried; the input starts in 0 */
    size_t enters;     /* a section plus one, or 0 */
    ms_rule_row row;
    ms_rule_split split;
    ms_rule_cells context;
    ms_rule_cells cells;
    ms_pattern each;
    ms_rule_cells repeated; /* from the captures of `each` */
    ms_text separator;      /* white space if empty */
    ms_text warning;        /* the line is also rejected, for this reason; NULL bytes for none */
    bool needs_watched;     /* it is tried only on lines that hold one of the request's words */
    bool is_listed;         /* among the batch's suspects, for the caller to look at */
    bool only_prepends;     /* one capture, as it is; ms_lines_format_start finds that out */
} ms_rule;

/* A line that no rule takes is rejected, but a blank one only if the request keeps its rejects.
 * Zero-initialize it, and set `format.request` and the rules. It releases their patterns. */
typedef struct {
    ms_format format;
    ms_rule *rules;
    size_t rule_count;
    bool ignores_unmatched;
} ms_lines_format;

bool ms_lines_format_start(ms_lines_format *lines, ms_error *error);
void ms_lines_format_release(ms_lines_format *lines);

#endif
