#include "read/words.h"

enum { STRIDE = 3 };

bool ms_words_add(ms_words *words, ms_text word) {
    bool fits = word.length >= MS_RUN_LENGTH && word.length <= MS_MAX_WORD_LENGTH;
    if (!fits || words->count + STRIDE > MS_MAX_RUNS) return false;
    for (size_t i = 0; i < STRIDE && MS_RUN_LENGTH + i <= word.length; i++) {
        size_t offset = word.length - MS_RUN_LENGTH - i;
        uint16_t *slot = &words->slots[ms_words_slot(word.bytes + offset)];
        ms_word_run *run = &words->runs[words->count++];
        *run = (ms_word_run){{0}, (uint8_t)word.length, (uint8_t)offset, *slot};
        memcpy(run->word, word.bytes, word.length);
        *slot = words->count;
    }
    return true;
}

/* Whether the run at `at` is part of a word. */
static inline bool is_in_word(const ms_words *words, ms_text text, size_t at) {
    for (size_t number = words->slots[ms_words_slot(text.bytes + at)]; number != 0;) {
        const ms_word_run *run = &words->runs[number - 1];
        number = run->next;
        if (run->offset > at || at - run->offset + run->length > text.length) continue;
        const char *start = text.bytes + at - run->offset;
        if (*start == *run->word && memcmp(start, run->word, run->length) == 0) return true;
    }
    return false;
}

bool ms_words_occur(const ms_words *words, ms_text text) {
    enum { GROUP = 4 * STRIDE };
    for (size_t start = 0; start + MS_RUN_LENGTH <= text.length; start += GROUP) {
        /* Four places at a time, with one branch. The last few may lie in the padding. */
        unsigned any = 0;
        for (size_t i = 0; i < GROUP; i += STRIDE) {
            any |= words->slots[ms_words_slot(text.bytes + start + i)];
        }
        for (size_t i = 0; any && i < GROUP; i += STRIDE) {
            if (is_in_word(words, text, start + i)) return true;
        }
    }
    return false;
}
