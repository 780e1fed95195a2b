/* A set of distinct strings, numbered from 1 in order of first appearance. Code 0 means none.
 * Text columns share a dictionary by reference, and it must not change while they do. */
#ifndef MS_FRAME_DICTIONARY_H
#define MS_FRAME_DICTIONARY_H

#include "base/text.h"

typedef struct {
    size_t offset;
    uint32_t length;
    uint32_t hash;
} ms_dictionary_entry;

typedef struct {
    uint32_t hash;
    uint32_t code;
} ms_dictionary_slot;

typedef struct {
    size_t references;
    uint32_t count;
    ms_dictionary_entry *entries; /* by code */
    ms_dictionary_slot *slots;    /* open addressing, at most half full */
    size_t slot_count;            /* a power of two */
    ms_buffer bytes;
} ms_dictionary;

ms_dictionary *ms_dictionary_new(void);
ms_dictionary *ms_dictionary_retain(ms_dictionary *dictionary);
void ms_dictionary_release(ms_dictionary *dictionary);
void ms_dictionary_clear(ms_dictionary *dictionary);

/* The code of the text, or 0 if it is absent. */
uint32_t ms_dictionary_find(const ms_dictionary *dictionary, ms_text text);

/* The code of the text, which is added if it is new; 0 if memory ran out. */
uint32_t ms_dictionary_intern(ms_dictionary *dictionary, ms_text text);

/* The same, and quicker, for padded text. */
uint32_t ms_dictionary_intern_padded(ms_dictionary *dictionary, ms_text text);

/* Interns all of `other`. Returns, by its codes, the codes here; the caller frees the array. */
uint32_t *ms_dictionary_merge(ms_dictionary *dictionary, const ms_dictionary *other);

/* The text is padded, and lasts until the dictionary next changes. */
static inline ms_text ms_dictionary_text(const ms_dictionary *dictionary, uint32_t code) {
    const ms_dictionary_entry *entry = &dictionary->entries[code];
    return (ms_text){dictionary->bytes.bytes + entry->offset, entry->length};
}

#endif
