#include "frame/dictionary.h"

enum { FIRST_SLOT_COUNT = 64, PREFETCH_DISTANCE = 8 };

typedef uint64_t word_pair __attribute__((vector_size(16)));

/* Text with its first bytes in zero-filled words. Most names fit there, and are then hashed and
 * compared with no branch on their length. */
typedef struct {
    ms_text text;
    word_pair prefix[2];
} search_key;

static inline word_pair load_pair(const char *bytes) {
    word_pair pair;
    memcpy(&pair, bytes, sizeof pair);
    return pair;
}

static inline search_key key_of_padded(ms_text text) {
    const char *mask = ms_prefix_mask(text.length);
    return (search_key){text,
                        {load_pair(text.bytes) & load_pair(mask),
                         load_pair(text.bytes + 16) & load_pair(mask + 16)}};
}

static search_key key_of(ms_text text) {
    search_key key = {.text = text};
    memcpy(key.prefix, text.bytes, text.length < MS_PREFIX_SIZE ? text.length : MS_PREFIX_SIZE);
    return key;
}

static inline uint64_t mix(uint64_t left, uint64_t right) {
    __extension__ unsigned __int128 product =
        (unsigned __int128)(left ^ 0x9E3779B97F4A7C15) * (right ^ 0xC2B2AE3D27D4EB4F);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint32_t hash_of(const search_key *key) {
    size_t length = key->text.length;
    uint64_t hash = mix(key->prefix[0][0], key->prefix[0][1] + length);
    hash = mix(key->prefix[1][0] ^ hash, key->prefix[1][1]);
    for (size_t at = MS_PREFIX_SIZE; at < length; at += 16) {
        const char *pair = key->text.bytes + (at + 16 < length ? at : length - 16);
        hash = mix(ms_load_word(pair) ^ hash, ms_load_word(pair + 8));
    }
    return (uint32_t)hash;
}

static inline bool matches(const search_key *key, ms_text stored) {
    const char *mask = ms_prefix_mask(key->text.length);
    word_pair differences =
        ((load_pair(stored.bytes) & load_pair(mask)) ^ key->prefix[0]) |
        ((load_pair(stored.bytes + 16) & load_pair(mask + 16)) ^ key->prefix[1]);
    if (differences[0] | differences[1] | (key->text.length ^ stored.length)) return false;
    return stored.length <= MS_PREFIX_SIZE || !memcmp(key->text.bytes, stored.bytes, stored.length);
}

/* The slot that holds the key, or the free one where it belongs. */
static inline ms_dictionary_slot *probe(const ms_dictionary *dictionary, const search_key *key,
                                        uint32_t hash) {
    for (size_t at = hash;; at++) {
        ms_dictionary_slot *slot = &dictionary->slots[at & (dictionary->slot_count - 1)];
        if (slot->code == 0) return slot;
        if (slot->hash == hash && matches(key, ms_dictionary_text(dictionary, slot->code))) {
            return slot;
        }
    }
}

static void place(ms_dictionary_slot *slots, size_t slot_count, ms_dictionary_slot slot) {
    size_t at = slot.hash;
    while (slots[at & (slot_count - 1)].code) at++;
    slots[at & (slot_count - 1)] = slot;
}

static bool resize(ms_dictionary *dictionary, size_t slot_count) {
    if (slot_count > UINT32_MAX) return false;
    ms_dictionary_entry *entries =
        ms_reallocate(dictionary->entries, slot_count / 2 + 1, sizeof *entries);
    if (!entries) return false;
    dictionary->entries = entries;
    entries[0] = (ms_dictionary_entry){0};
    ms_dictionary_slot *slots = ms_allocate_zeroed(slot_count, sizeof *slots);
    if (!slots) return false;
    for (size_t i = 0; i < dictionary->slot_count; i++) {
        if (dictionary->slots[i].code) place(slots, slot_count, dictionary->slots[i]);
    }
    ms_free(dictionary->slots);
    dictionary->slots = slots;
    dictionary->slot_count = slot_count;
    return true;
}

__attribute__((noinline)) static uint32_t add(ms_dictionary *dictionary, ms_text text,
                                              uint32_t hash) {
    /* A small table stays nearly empty: a collision there costs a mispredicted branch per row. */
    size_t slots_per_entry = dictionary->slot_count < 4096 ? 8 : 2;
    bool full = dictionary->count >= dictionary->slot_count / slots_per_entry;
    if (text.length > UINT32_MAX || (full && !resize(dictionary, dictionary->slot_count * 2))) {
        return 0;
    }
    size_t offset = dictionary->bytes.length;
    ms_buffer_append(&dictionary->bytes, text.bytes, text.length);
    if (dictionary->bytes.failed) return 0;
    uint32_t code = ++dictionary->count;
    dictionary->entries[code] = (ms_dictionary_entry){offset, (uint32_t)text.length, hash};
    place(dictionary->slots, dictionary->slot_count, (ms_dictionary_slot){hash, code});
    return code;
}

static inline uint32_t intern(ms_dictionary *dictionary, const search_key *key, uint32_t hash) {
    uint32_t code = probe(dictionary, key, hash)->code;
    return code ? code : add(dictionary, key->text, hash);
}

ms_dictionary *ms_dictionary_new(void) {
    ms_dictionary *dictionary = ms_allocate_zeroed(1, sizeof *dictionary);
    if (!dictionary) return NULL;
    dictionary->references = 1;
    if (!resize(dictionary, FIRST_SLOT_COUNT) || !ms_buffer_seal(&dictionary->bytes)) {
        ms_dictionary_release(dictionary);
        return NULL;
    }
    return dictionary;
}

ms_dictionary *ms_dictionary_retain(ms_dictionary *dictionary) {
    if (dictionary) dictionary->references++;
    return dictionary;
}

void ms_dictionary_release(ms_dictionary *dictionary) {
    if (!dictionary || --dictionary->references > 0) return;
    ms_free(dictionary->entries);
    ms_free(dictionary->slots);
    ms_buffer_release(&dictionary->bytes);
    ms_free(dictionary);
}

void ms_dictionary_clear(ms_dictionary *dictionary) {
    if (dictionary->count == 0) return;
    memset(dictionary->slots, 0, dictionary->slot_count * sizeof *dictionary->slots);
    dictionary->count = 0;
    dictionary->bytes.length = 0;
}

uint32_t ms_dictionary_find(const ms_dictionary *dictionary, ms_text text) {
    search_key key = key_of(text);
    return probe(dictionary, &key, hash_of(&key))->code;
}

uint32_t ms_dictionary_intern(ms_dictionary *dictionary, ms_text text) {
    search_key key = key_of(text);
    return intern(dictionary, &key, hash_of(&key));
}

uint32_t ms_dictionary_intern_padded(ms_dictionary *dictionary, ms_text text) {
    search_key key = key_of_padded(text);
    return intern(dictionary, &key, hash_of(&key));
}

uint32_t *ms_dictionary_merge(ms_dictionary *dictionary, const ms_dictionary *other) {
    uint32_t *codes = ms_allocate((size_t)other->count + 1, sizeof *codes);
    if (!codes) return NULL;
    codes[0] = 0;
    for (uint32_t code = 1; code <= other->count; code++) {
        if (other->count - code >= PREFETCH_DISTANCE) {
            uint32_t ahead = other->entries[code + PREFETCH_DISTANCE].hash;
            __builtin_prefetch(&dictionary->slots[ahead & (dictionary->slot_count - 1)]);
        }
        search_key key = key_of_padded(ms_dictionary_text(other, code));
        codes[code] = intern(dictionary, &key, other->entries[code].hash);
        if (codes[code] == 0) {
            ms_free(codes);
            return NULL;
        }
    }
    return codes;
}
