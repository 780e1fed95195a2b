/* A JSON parser's cache of the structure of its records.
 *
 * Records repeat their keys, and with them all the text from one value to the next, such as `,
 * "unit" : `. Such text is parsed once and remembered as a step from one member to another. When
 * the same bytes come again they are known to be valid and to lead to the same member, so a
 * comparison takes the place of parsing and looking up the key. */
#ifndef MS_READ_JSON_SHAPE_H
#define MS_READ_JSON_SHAPE_H

#include "read/batch.h"
#include "read/json_syntax.h"

enum { MS_STEP_HEAD = 32 };

#define MS_NO_COLUMN UINT32_MAX

typedef struct ms_json_member ms_json_member;
typedef struct ms_json_step ms_json_step;

struct ms_json_step {
    char head[MS_STEP_HEAD]; /* the start of the text, filled up with zeros */
    char mask[MS_STEP_HEAD]; /* all ones where `head` counts */
    size_t length;
    ms_json_member *target; /* whose value follows; NULL at the end of the record */
    ms_json_step *other;    /* another step from the same member */
    char text[];
};

/* One key, within the members that enclose it. */
struct ms_json_member {
    ms_json_step *steps; /* the steps that can follow its value */
    uint64_t marks;
    uint32_t column; /* in the batch, or MS_NO_COLUMN if it is not wanted */
    bool is_entered; /* if its value is an object, some of that is wanted */
    bool is_item;    /* of an array that is flattened; its key is its index */
    size_t index;
    size_t depth;
    size_t step_count;
    ms_json_member *parent;
    uint32_t code; /* of its identity */
    size_t name_length;
    char name[]; /* the keys down to it, joined by dots */
};

/* A request's fields by key, shared by all parsers. */
typedef struct {
    const ms_request *request;
    ms_dictionary *keys;      /* the code of a key is its field's index plus one */
    ms_dictionary *enclosing; /* the names of the objects that hold those keys */
    bool flattens_arrays;
} ms_json_fields;

bool ms_json_fields_start(ms_json_fields *fields, const ms_request *request, ms_error *error);
void ms_json_fields_release(ms_json_fields *fields);

typedef struct {
    const ms_json_fields *fields;
    ms_batch *batch;
    ms_json_member *root;      /* represents the start of a record */
    ms_dictionary *identities; /* a parent's code followed by a key */
    ms_buffer members;         /* of pointers, by the code of their identity less one */
    ms_buffer scratch;
} ms_json_shape;

bool ms_json_shape_start(ms_json_shape *shape, const ms_json_fields *fields, ms_batch *batch);
void ms_json_shape_release(ms_json_shape *shape);

/* The member of `parent` with that key; NULL if the batch has failed. */
ms_json_member *ms_json_member_of(ms_json_shape *shape, ms_json_member *parent, ms_text key);

/* Parses from the end of `*member`'s value to the start of the next value, or past the end of the
 * record (then `*member` is NULL), and remembers the step. */
bool ms_json_walk(ms_json_shape *shape, ms_json_cursor *cursor, ms_json_member **member);

/* Whether a byte after a step makes it the start of a longer step, and not of a value. */
static inline bool ms_json_extends_step(const ms_json_shape *shape, char byte) {
    return byte <= ' ' || byte == '{' ||
           (shape->fields->flattens_arrays && (byte == '[' || byte == ']'));
}

/* Whether the padded text starts with the step's head. */
typedef bool ms_head_matches(const ms_json_step *step, const char *at);

static inline bool ms_json_head_matches(const ms_json_step *step, const char *at) {
    typedef uint64_t pair __attribute__((vector_size(16)));
    pair text[2];
    pair head[2];
    pair mask[2];
    memcpy(text, at, sizeof text);
    memcpy(head, step->head, sizeof head);
    memcpy(mask, step->mask, sizeof mask);
    pair differences = ((text[0] & mask[0]) ^ head[0]) | ((text[1] & mask[1]) ^ head[1]);
    return !(differences[0] | differences[1]);
}

/* Compares in place, since a call would make the kernels save their vectors. */
static inline bool ms_json_tail_matches(const ms_json_step *step, const char *at, const char *end) {
    if (step->length > (size_t)(end - at)) return false;
    for (size_t done = MS_STEP_HEAD; done < step->length; done += 8) {
        size_t word = done + 8 < step->length ? done : step->length - 8;
        if (ms_load_word(at + word) != ms_load_word(step->text + word)) return false;
    }
    return true;
}

/* The known step from the member that the padded text starts with, or NULL. */
static inline __attribute__((always_inline)) const ms_json_step *
ms_json_find_step(const ms_json_member *member, const char *at, const char *end,
                  ms_head_matches *matches) {
    for (const ms_json_step *step = member->steps; step; step = step->other) {
        if (__builtin_expect(!matches(step, at), 0)) continue;
        if (__builtin_expect(step->length <= MS_STEP_HEAD, 1)) return step;
        if (ms_json_tail_matches(step, at, end)) return step;
    }
    return NULL;
}

/* How far a parser has come in a record. */
struct ms_json_progress {
    ms_json_member *member; /* whose value ends at `at` */
    const char *at;
    const char *end; /* of the text */
    ms_cell *cell;   /* the next to fill */
    ms_cell *cell_limit;
    uint64_t marks;
};

#endif
