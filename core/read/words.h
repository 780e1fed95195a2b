/* Tells whether a line holds any of some words, at about one instruction for each byte.
 *
 * The last three runs of four bytes in each word go into a hash table. Wherever a word lies, one of
 * them starts at a multiple of three, so only those places are looked up. */
#ifndef MS_READ_WORDS_H
#define MS_READ_WORDS_H

#include "base/text.h"

enum { MS_MAX_RUNS = 384, MS_MAX_WORD_LENGTH = 28, MS_RUN_LENGTH = 4, MS_WORD_HASH_BITS = 14 };

typedef struct {
    char word[MS_MAX_WORD_LENGTH];
    uint8_t length;
    uint8_t offset; /* of the run in the word */
    uint16_t next;  /* the number of another run with the same hash, or 0 */
} ms_word_run;

/* A zeroed struct has no words. */
typedef struct {
    uint16_t slots[1 << MS_WORD_HASH_BITS]; /* the number of a run, from 1; or 0 */
    ms_word_run runs[MS_MAX_RUNS];
    uint16_t count;
} ms_words;

/* False if there is no room, or the word has under four bytes. One of under six is certain to be
 * found only at the start of a text. */
bool ms_words_add(ms_words *words, ms_text word);

/* The text is padded. */
bool ms_words_occur(const ms_words *words, ms_text text);

static inline size_t ms_words_slot(const char *run) {
    uint32_t bytes = 0;
    memcpy(&bytes, run, sizeof bytes);
    return bytes * UINT32_C(2654435761) >> (32 - MS_WORD_HASH_BITS);
}

/* False for nearly every line that does not end in one of the words. */
static inline bool ms_words_may_end(const ms_words *words, ms_text line) {
    if (line.length <= MS_RUN_LENGTH) return false;
    const char *end = line.bytes + line.length;
    return words->slots[ms_words_slot(end - (end[-1] == '\r') - MS_RUN_LENGTH)];
}

#endif
