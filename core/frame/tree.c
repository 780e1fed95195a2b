#include "frame/tree.h"

#include "frame/builder.h"

#include <stdlib.h>

/* A path's length grows with the depth, so their text can grow with the square of the rows. */
#define MAX_PATH_BYTES ((size_t)1 << 30)

static void count_fault(ms_tree_faults *faults, uint32_t row) {
    if (faults->count++ == 0 || row < faults->first_row) faults->first_row = row;
}

/* `owners` has, by key, a row plus one. Those that other groups have left there do not count. */
static void link_group(ms_rows *parents, const ms_tree_ids *in, ms_rows members, uint32_t *owners,
                       ms_tree_faults *orphans, ms_tree_faults *repeats) {
    const uint32_t *groups = in->groups.ids;
    const uint32_t *parent_keys = in->keys.ids + parents->length;
    for (size_t i = 0; i < members.length; i++) {
        uint32_t row = members.items[i];
        uint32_t *owner = &owners[in->keys.ids[row]];
        if (ms_column_is_missing(in->own, row)) continue;
        if (*owner && groups[*owner - 1] == groups[row]) {
            count_fault(repeats, row);
        } else {
            *owner = row + 1;
        }
    }
    for (size_t i = 0; i < members.length; i++) {
        uint32_t row = members.items[i];
        uint32_t owner = owners[parent_keys[row]];
        bool found = owner && groups[owner - 1] == groups[row];
        parents->items[row] = found ? owner - 1 : MS_NO_ROW;
        if (!found && !ms_column_is_missing(in->parent, row)) count_fault(orphans, row);
    }
}

bool ms_tree_link(ms_rows *parents, const ms_tree_ids *ids, ms_tree_faults *orphans,
                  ms_tree_faults *repeats) {
    const ms_groups *groups = &ids->groups;
    uint32_t *owners = ms_allocate_zeroed(ids->keys.count, sizeof *owners);
    uint32_t *cursors = ms_group_sizes(groups);
    uint32_t *order = ms_allocate(groups->length, sizeof *order);
    bool allocated = owners && cursors && order && ms_rows_allocate(parents, groups->length);
    for (uint32_t group = 0, total = 0; allocated && group < groups->count; group++) {
        total += cursors[group];
        cursors[group] = total - cursors[group];
    }
    for (uint32_t row = 0; allocated && row < groups->length; row++) {
        order[cursors[groups->ids[row]]++] = row;
    }
    for (size_t group = 0, start = 0; allocated && group < groups->count; group++) {
        ms_rows members = {order + start, cursors[group] - start};
        link_group(parents, ids, members, owners, orphans, repeats);
        start = cursors[group];
    }
    ms_free(owners);
    ms_free(cursors);
    ms_free(order);
    return allocated;
}

static bool ends_before(const ms_column *ends, uint32_t row, uint32_t other) {
    if (ends->type == MS_INTEGER) return ends->integers[row] < ends->integers[other];
    return ends->reals[row] < ends->reals[other];
}

static double gap(const ms_column *from, uint32_t row, const ms_column *to, uint32_t other) {
    int64_t exact;
    bool whole = from->type == MS_INTEGER && to->type == MS_INTEGER &&
                 !__builtin_sub_overflow(to->integers[other], from->integers[row], &exact);
    return whole ? (double)exact : ms_column_real(to, other) - ms_column_real(from, row);
}

static int compare_ends(const void *left, const void *right, void *ends) {
    uint32_t first = *(const uint32_t *)left;
    uint32_t second = *(const uint32_t *)right;
    int missing = ms_column_is_missing(ends, first) - ms_column_is_missing(ends, second);
    int earlier = ends_before(ends, first, second) - ends_before(ends, second, first);
    if (missing || earlier) return missing ? missing : earlier;
    return first < second ? -1 : 1;
}

/* Of ranges that start together, the longest goes first. Few do, so this beats a third key. */
static void order_ties(ms_rows *order, const ms_groups *groups, const ms_column *starts,
                       const ms_column *ends) {
    uint32_t *rows = order->items;
    for (size_t first = 0, end = 1; first < order->length; first = end++) {
        if (ms_column_is_missing(starts, rows[first])) continue;
        while (end < order->length && groups->ids[rows[end]] == groups->ids[rows[first]] &&
               !ms_column_is_missing(starts, rows[end]) &&
               !ends_before(starts, rows[first], rows[end])) {
            end++;
        }
        if (end > first + 1) {
            qsort_r(rows + first, end - first, sizeof *rows, compare_ends, (void *)ends);
        }
    }
}

/* The ranges that are still open are the latest one and its ancestors, so no stack is needed. */
bool ms_tree_nest(ms_rows *parents, ms_rows *order, const ms_groups *groups,
                  const ms_column *starts, const ms_column *ends, double tolerance) {
    if (!ms_rows_allocate(parents, order->length)) return false;
    for (size_t row = 0; row < parents->length; row++) parents->items[row] = MS_NO_ROW;
    if (ends->type != MS_EMPTY) order_ties(order, groups, starts, ends);
    uint32_t open = MS_NO_ROW;
    for (size_t i = 0; i < order->length; i++) {
        uint32_t row = order->items[i];
        if (ms_column_is_missing(starts, row) || ms_column_is_missing(ends, row)) continue;
        if (open != MS_NO_ROW && groups->ids[open] != groups->ids[row]) open = MS_NO_ROW;
        while (open != MS_NO_ROW && ends_before(ends, open, row) &&
               !(gap(ends, open, ends, row) <= tolerance && gap(starts, row, ends, open) > 0)) {
            open = parents->items[open];
        }
        parents->items[row] = open;
        open = row;
    }
    return true;
}

/* Stacks as linked lists. A link is a row plus one, so that zero ends a list. */
typedef struct {
    uint32_t *tops;  /* by group */
    uint32_t *below; /* by row */
    const uint32_t *groups;
} stack_set;

/* An open row is on two stacks. Closed through one, it stays on the other until it reaches the
 * top. */
static void pair_row(ms_rows *partners, const ms_tree_marks *marks, stack_set sets[2],
                     uint32_t row) {
    partners->items[row] = MS_NO_ROW;
    if (marks->opens->booleans[row] == 1) {
        for (size_t i = 0; i < 2; i++) {
            uint32_t *top = &sets[i].tops[sets[i].groups[row]];
            sets[i].below[row] = *top;
            *top = row + 1;
        }
        return;
    }
    const stack_set *set = &sets[!ms_column_is_missing(marks->labels, row)];
    uint32_t *top = &set->tops[set->groups[row]];
    while (*top && partners->items[*top - 1] != MS_NO_ROW) *top = set->below[*top - 1];
    if (*top == 0) return;
    partners->items[row] = *top - 1;
    partners->items[*top - 1] = row;
}

bool ms_tree_pair(ms_rows *partners, const ms_tree_marks *marks) {
    size_t length = marks->stacks.length;
    const ms_groups *groups[2] = {&marks->stacks, &marks->same_label};
    stack_set sets[2];
    bool allocated = ms_rows_allocate(partners, length);
    for (size_t i = 0; i < 2; i++) {
        sets[i] = (stack_set){ms_allocate_zeroed(groups[i]->count, sizeof(uint32_t)),
                              ms_allocate_zeroed(length, sizeof(uint32_t)), groups[i]->ids};
        allocated = allocated && sets[i].tops && sets[i].below;
    }
    for (uint32_t row = 0; allocated && row < length; row++) pair_row(partners, marks, sets, row);
    for (size_t i = 0; i < 2; i++) {
        ms_free(sets[i].tops);
        ms_free(sets[i].below);
    }
    return allocated;
}

bool ms_tree_self(ms_column *out, const ms_rows *parents, const ms_column *amounts) {
    ms_builder copy = {0};
    ms_builder_add_column(&copy, amounts);
    if (!ms_builder_finish(&copy, out)) return false;
    for (size_t row = 0; row < parents->length; row++) {
        uint32_t parent = parents->items[row];
        if (parent == MS_NO_ROW || ms_column_is_missing(amounts, row)) continue;
        if (out->type == MS_REAL) {
            out->reals[parent] -= amounts->reals[row];
        } else if (!ms_column_is_missing(out, parent) &&
                   __builtin_sub_overflow(out->integers[parent], amounts->integers[row],
                                          &out->integers[parent]) &&
                   !ms_column_set_missing(out, parent)) {
            return false;
        }
    }
    return true;
}

/* A distinct path. They are numbered from 1, and number 0 is the parent of the roots. */
typedef struct {
    uint32_t parent;
    uint32_t name;
    uint32_t first_child;
    uint32_t next_sibling;
    uint32_t place; /* in the printed order */
    double start;
} path;

typedef struct {
    const ms_rows *parents;
    const ms_column *names;
    ms_dictionary *identities; /* a parent's number and a name's code; the code is the number */
    ms_buffer paths;
    uint32_t *numbers; /* by row: its path, 0 before it is known, or ON_THE_WAY */
    ms_buffer climb;
} walk;

#define ON_THE_WAY UINT32_MAX

static uint32_t extend_path(walk *self, uint32_t parent, uint32_t name) {
    uint32_t identity[MS_PREFIX_SIZE / sizeof parent] = {parent,
                                                         name}; /* the dictionary loads all */
    uint32_t known = self->identities->count;
    ms_text key = {(const char *)identity, 2 * sizeof *identity};
    uint32_t number = ms_dictionary_intern_padded(self->identities, key);
    if (number > known) {
        path added = {.parent = parent, .name = name, .start = INFINITY};
        ms_buffer_append(&self->paths, &added, sizeof added);
    }
    return self->paths.failed ? 0 : number;
}

/* Climbs to a row whose path is known, then numbers the rows on the way back down. */
static bool number_row(walk *self, uint32_t row, ms_error *error) {
    ms_buffer *climb = &self->climb;
    for (; row != MS_NO_ROW && self->numbers[row] == 0; row = self->parents->items[row]) {
        self->numbers[row] = ON_THE_WAY;
        ms_buffer_append(climb, &row, sizeof row);
    }
    if (climb->failed) return ms_fail_memory(error);
    uint32_t number = row == MS_NO_ROW ? 0 : self->numbers[row];
    if (number == ON_THE_WAY) {
        ms_fail(error, "is its own ancestor");
        error->line = (int64_t)row + 1;
        return false;
    }
    while (climb->length > 0) {
        climb->length -= sizeof row;
        memcpy(&row, climb->bytes + climb->length, sizeof row);
        number = self->numbers[row] = extend_path(self, number, self->names->codes[row]);
        if (number == 0) return ms_fail_memory(error);
    }
    return true;
}

static int compare_starts(const void *left, const void *right, void *paths) {
    uint32_t first = *(const uint32_t *)left;
    uint32_t second = *(const uint32_t *)right;
    double first_start = ((const path *)paths)[first].start;
    double second_start = ((const path *)paths)[second].start;
    if (first_start != second_start) return first_start < second_start ? -1 : 1;
    return first < second ? -1 : 1;
}

static bool link_children(path *paths, uint32_t count) {
    uint32_t *order = ms_allocate(count, sizeof *order);
    if (!order) return false;
    for (uint32_t i = 0; i < count; i++) order[i] = i + 1;
    qsort_r(order, count, sizeof *order, compare_starts, paths);
    for (uint32_t i = count; i-- > 0;) {
        path *child = &paths[order[i]];
        child->next_sibling = paths[child->parent].first_child;
        paths[child->parent].first_child = order[i];
    }
    ms_free(order);
    return true;
}

static void append_name(ms_buffer *text, ms_text name) {
    for (size_t i = 0; i < name.length; i++) {
        bool ambiguous =
            name.bytes[i] == '\\' && (i + 1 == name.length || strchr("\\/", name.bytes[i + 1]));
        if (name.bytes[i] == '/' || ambiguous) ms_buffer_append_byte(text, '\\');
        ms_buffer_append_byte(text, name.bytes[i]);
    }
}

/* The path after `number` in the printed order, or 0. */
static uint32_t next_path(const path *paths, uint32_t number) {
    if (paths[number].first_child) return paths[number].first_child;
    while (number && !paths[number].next_sibling) number = paths[number].parent;
    return paths[number].next_sibling;
}

static bool place_paths(ms_column *depths, const walk *self, ms_error *error) {
    path *paths = (path *)self->paths.bytes;
    uint32_t count = self->identities->count;
    if (!link_children(paths, count) || !ms_column_allocate(depths, MS_INTEGER, count)) {
        return ms_fail_memory(error);
    }
    uint32_t place = 0;
    for (uint32_t number = next_path(paths, 0); number; number = next_path(paths, number)) {
        uint32_t parent = paths[number].parent;
        depths->integers[place] =
            place > 0 && parent ? depths->integers[paths[parent].place] + 1 : 0;
        paths[number].place = place++;
    }
    return true;
}

static bool format_paths(const ms_tree_paths *out, const walk *self, ms_error *error) {
    path *paths = (path *)self->paths.bytes;
    uint32_t count = self->identities->count;
    ms_builder texts = {0};
    ms_buffer text = {0};
    texts.failed =
        !ms_buffer_seal(&text) || (count > 0 && !ms_builder_prepare(&texts, MS_TEXT, count));
    size_t total = 0;
    for (uint32_t number = next_path(paths, 0); number && total <= MAX_PATH_BYTES && !texts.failed;
         number = next_path(paths, number)) {
        const path *parent =
            texts.column.length > 0 && paths[number].parent ? &paths[paths[number].parent] : NULL;
        /* The text still starts with the parent's, since that came before all its descendants. */
        text.length = parent ? ms_column_text(&texts.column, parent->place).length : 0;
        if (parent) ms_buffer_append_byte(&text, '/');
        append_name(&text, ms_dictionary_text(self->names->dictionary, paths[number].name));
        texts.failed |= text.failed;
        ms_builder_add_text(&texts, ms_buffer_text(&text));
        total += text.length;
    }
    ms_buffer_release(&text);
    if (!ms_builder_finish(&texts, out->texts)) return ms_fail_memory(error);
    return total <= MAX_PATH_BYTES ||
           ms_fail(error, "the tree is so deep that its paths exceed 1 GiB");
}

static bool number_rows(walk *self, const ms_column *starts, ms_error *error) {
    for (uint32_t row = 0; row < self->parents->length; row++) {
        if (!number_row(self, row, error)) return false;
        path *own = (path *)self->paths.bytes + self->numbers[row];
        double start = starts ? ms_column_real(starts, row) : row;
        if (start < own->start) own->start = start;
    }
    return true;
}

bool ms_tree_find_paths(const ms_tree_paths *out, const ms_rows *parents, const ms_column *names,
                        const ms_column *starts, ms_error *error) {
    walk self = {.parents = parents, .names = names, .identities = ms_dictionary_new()};
    ms_buffer_append_zeros(&self.paths, sizeof(path));
    bool found = self.identities && !self.paths.failed &&
                 ms_rows_allocate(out->path_of_row, parents->length);
    if (found) {
        self.numbers = memset(out->path_of_row->items, 0, parents->length * sizeof *self.numbers);
        found = number_rows(&self, starts, error) && place_paths(out->depths, &self, error) &&
                (!out->texts || format_paths(out, &self, error));
    } else {
        ms_fail_memory(error);
    }
    for (size_t row = 0; found && row < parents->length; row++) {
        self.numbers[row] = ((const path *)self.paths.bytes)[self.numbers[row]].place;
    }
    ms_dictionary_release(self.identities);
    ms_buffer_release(&self.paths);
    ms_buffer_release(&self.climb);
    return found;
}
