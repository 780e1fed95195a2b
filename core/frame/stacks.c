#include "frame/stacks.h"

/* How far a closing bracket is sought, which keeps the work linear. */
enum { MAX_BRACKETED_SIZE = 1024 };

/* Paths are numbered from 1, callers first. Number 0 is the parent of the roots. */
typedef struct {
    uint32_t parent;
    uint32_t name;
} path;

typedef struct {
    ms_dictionary *texts;
    ms_buffer is_open; /* by name, from 0: it leaves a bracket open */
} name_set;

/* A path that a stack has just added is followed by its first child, so most steps need no
 * look-up. Only the other children are in `branches`. */
typedef struct {
    ms_buffer paths;
    name_set names;
    ms_dictionary *branches; /* a parent's number and a name's code */
    ms_buffer branch_paths;  /* of uint32_t, by branch, from 0 */
} trie;

/* The end of the brackets that are open at `stop`, or `stop` if none is that closes by `end`. */
static const char *skip_brackets(const char *start, const char *stop, const char *end) {
    if (end - stop > MAX_BRACKETED_SIZE) end = stop + MAX_BRACKETED_SIZE;
    for (const char *pair = "[]()"; *pair; pair += 2) {
        size_t depth = 0;
        const char *at = start;
        for (; at < stop || (depth > 0 && at < end); at++) {
            if (*at == pair[0]) depth++;
            if (*at == pair[1] && depth > 0) depth--;
        }
        if (depth == 0 && at > stop) return at;
    }
    return stop;
}

static bool leaves_bracket_open(ms_text name) {
    ptrdiff_t square = 0;
    ptrdiff_t round = 0;
    for (size_t i = 0; i < name.length; i++) {
        square += (name.bytes[i] == '[') - (name.bytes[i] == ']');
        round += (name.bytes[i] == '(') - (name.bytes[i] == ')');
    }
    return square > 0 || round > 0;
}

/* The functions that give a name or a path give 0 if memory ran out. */
static uint32_t find_name(name_set *self, ms_text text) {
    uint32_t name = ms_dictionary_intern_padded(self->texts, text);
    if (name > self->is_open.length) {
        ms_buffer_append_byte(&self->is_open, (char)leaves_bracket_open(text));
    }
    return self->is_open.failed ? 0 : name;
}

static uint32_t find_child(trie *self, uint32_t parent, uint32_t name) {
    const path *next = (const path *)self->paths.bytes + parent + 1;
    size_t count = self->paths.length / sizeof(path);
    if (name == 0 || count >= MS_MAX_ROWS) return 0;
    uint32_t number = (uint32_t)count;
    if (parent + 1 < count) {
        if (next->parent == parent && next->name == name) return parent + 1;
        uint32_t key[MS_PREFIX_SIZE / sizeof parent] = {parent, name}; /* all of it is loaded */
        uint32_t known = self->branches->count;
        uint32_t branch = ms_dictionary_intern_padded(
            self->branches, (ms_text){(const char *)key, 2 * sizeof *key});
        if (branch == 0) return 0;
        if (branch <= known) return ((const uint32_t *)self->branch_paths.bytes)[branch - 1];
        ms_buffer_append(&self->branch_paths, &number, sizeof number);
    }
    ms_buffer_append(&self->paths, &(path){parent, name}, sizeof(path));
    return self->paths.failed || self->branch_paths.failed ? 0 : number;
}

static const char *find_separator(const char *at, const char *end) {
    const char *found = memchr(at, ';', (size_t)(end - at));
    return found ? found : end;
}

/* Takes the first name off a stack, whose bytes are NULL after the last. */
static inline uint32_t take_name(name_set *self, ms_text *stack) {
    const char *at = stack->bytes;
    const char *end = at + stack->length;
    const char *stop = find_separator(at, end);
    uint32_t name = find_name(self, (ms_text){at, (size_t)(stop - at)});
    if (name && self->is_open.bytes[name - 1]) {
        for (const char *closed; (closed = skip_brackets(at, stop, end)) > stop;) {
            at = closed;
            stop = find_separator(closed, end);
        }
        name = find_name(self, (ms_text){stack->bytes, (size_t)(stop - stack->bytes)});
    }
    *stack = stop == end ? (ms_text){NULL, 0} : (ms_text){stop + 1, (size_t)(end - stop - 1)};
    return name;
}

static uint32_t add_stack(trie *self, uint32_t number, ms_text stack) {
    do {
        number = find_child(self, number, take_name(&self->names, &stack));
    } while (number && stack.bytes);
    return number;
}

static bool add_stacks(trie *self, uint32_t *leaves, const ms_column *stacks,
                       const ms_column *roots) {
    /* By a stack's code: the last row that had it, plus one. */
    uint32_t *seen = ms_allocate_zeroed((size_t)stacks->dictionary->count + 1, sizeof *seen);
    bool done = seen;
    for (uint32_t row = 0; done && row < stacks->length; row++) {
        uint32_t *last = &seen[stacks->codes[row]];
        if (*last && (!roots || roots->codes[*last - 1] == roots->codes[row])) {
            leaves[row] = leaves[*last - 1];
            continue;
        }
        bool has_root = roots && roots->codes[row];
        uint32_t root =
            has_root ? find_child(self, 0, find_name(&self->names, ms_column_text(roots, row))) : 0;
        leaves[row] = add_stack(self, root, ms_column_text(stacks, row));
        done = leaves[row] && (root || !has_root);
        *last = row + 1;
    }
    ms_free(seen);
    return done;
}

/* Lists the paths in printed order. `ends` first holds each path's number of descendants, then the
 * row of its next child. Its `name` becomes its own row. */
static bool place_paths(const ms_unfolded *out, const trie *self) {
    path *paths = (path *)self->paths.bytes;
    size_t count = self->paths.length / sizeof(path) - 1;
    uint32_t *ends = ms_allocate_zeroed(count + 1, sizeof *ends);
    bool done = ends && ms_column_allocate(out->depths, MS_INTEGER, count) &&
                ms_column_allocate(out->names, MS_TEXT, count);
    if (done) {
        out->names->dictionary = ms_dictionary_retain(self->names.texts);
        for (size_t i = count; i > 0; i--) ends[paths[i].parent] += ends[i] + 1;
        ends[0] = 0;
        int64_t *depths = out->depths->integers;
        for (size_t i = 1; i <= count; i++) {
            uint32_t parent = paths[i].parent;
            uint32_t row = ends[parent];
            ends[parent] += ends[i] + 1;
            ends[i] = row + 1;
            depths[row] = parent ? depths[paths[parent].name] + 1 : 0;
            out->names->codes[row] = paths[i].name;
            paths[i].name = row;
        }
        uint32_t *leaves = out->leaves->items;
        for (size_t i = 0; i < out->leaves->length; i++) leaves[i] = paths[leaves[i]].name;
    }
    ms_free(ends);
    return done;
}

bool ms_stacks_unfold(const ms_unfolded *out, const ms_column *stacks, const ms_column *roots) {
    trie self = {.names.texts = ms_dictionary_new(), .branches = ms_dictionary_new()};
    ms_buffer_append_zeros(&self.paths, sizeof(path));
    bool done = self.names.texts && self.branches && !self.paths.failed &&
                ms_rows_allocate(out->leaves, stacks->length) &&
                (stacks->length == 0 || add_stacks(&self, out->leaves->items, stacks, roots));
    ms_dictionary_release(self.branches);
    ms_buffer_release(&self.branch_paths);
    done = done && place_paths(out, &self);
    ms_dictionary_release(self.names.texts);
    ms_buffer_release(&self.names.is_open);
    ms_buffer_release(&self.paths);
    return done;
}

typedef struct {
    double sums[MS_FLAT_SUMS];
    size_t last_row; /* that had the name, plus one, so that recursion counts once */
} name_sums;

static bool sum_stack(ms_buffer *by_name, name_set *names, const ms_weighted_stacks *in,
                      size_t row) {
    double weight = ms_column_real(in->weights, row);
    double samples = ms_column_real(in->samples, row);
    ms_text stack = ms_column_text(in->stacks, row);
    for (bool at_root = in->roots && in->roots->codes[row];; at_root = false) {
        uint32_t name =
            at_root ? find_name(names, ms_column_text(in->roots, row)) : take_name(names, &stack);
        size_t size = name * sizeof(name_sums);
        if (size > by_name->length) ms_buffer_append_zeros(by_name, size - by_name->length);
        if (name == 0 || !by_name->bytes || by_name->failed) return false;
        name_sums *own = (name_sums *)by_name->bytes + name - 1;
        if (own->last_row != row + 1) {
            own->sums[MS_FLAT_SAMPLES] += samples;
            own->sums[MS_FLAT_TOTAL] += weight;
            own->last_row = row + 1;
        }
        if (at_root || stack.bytes) continue;
        own->sums[MS_FLAT_SELF] += weight;
        return true;
    }
}

bool ms_stacks_flatten(ms_column *names, ms_column *sums[MS_FLAT_SUMS],
                       const ms_weighted_stacks *in) {
    name_set set = {.texts = ms_dictionary_new()};
    ms_buffer by_name = {0};
    bool done = set.texts;
    for (size_t row = 0; done && row < in->stacks->length; row++) {
        done = sum_stack(&by_name, &set, in, row);
    }
    const name_sums *found = (const name_sums *)by_name.bytes;
    size_t known = by_name.length / sizeof *found;
    size_t count = 0; /* the part of a name before a bracketed ';' is known, but in no stack */
    for (size_t i = 0; i < known; i++) count += found[i].last_row > 0;
    done = done && ms_column_allocate(names, MS_TEXT, count);
    if (done) names->dictionary = ms_dictionary_retain(set.texts);
    for (size_t kind = 0; kind < MS_FLAT_SUMS; kind++) {
        done = done && ms_column_allocate(sums[kind], MS_REAL, count);
        for (uint32_t i = 0, row = 0; done && i < known; i++) {
            if (found[i].last_row == 0) continue;
            names->codes[row] = i + 1;
            sums[kind]->reals[row++] = found[i].sums[kind];
        }
    }
    ms_dictionary_release(set.texts);
    ms_buffer_release(&set.is_open);
    ms_buffer_release(&by_name);
    return done;
}
