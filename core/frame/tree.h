/* Rows that form trees. A tree is a row list with each row's parent, or MS_NO_ROW for a root.
 * Rows may come in any order, and nothing here recurses, so trees may be of any depth. */
#ifndef MS_FRAME_TREE_H
#define MS_FRAME_TREE_H

#include "base/error.h"
#include "frame/group.h"

typedef struct {
    size_t count;
    uint32_t first_row;
} ms_tree_faults;

typedef struct {
    const ms_column *own;
    const ms_column *parent;
    ms_groups keys;   /* over every row's own id, followed by every row's parent's */
    ms_groups groups; /* ids are unique only within each */
} ms_tree_ids;

/* Finds parents by id. A row whose parent is not there is a root; of rows with one id, the first
 * counts. */
bool ms_tree_link(ms_rows *parents, const ms_tree_ids *ids, ms_tree_faults *orphans,
                  ms_tree_faults *repeats);

/* Finds parents by time: the innermost range of the same group that encloses each. `order` sorts
 * the rows by group and start; its ties are reordered. A range without both ends is a root. One
 * that starts inside another may outlast it by `tolerance`, as rounded times do. */
bool ms_tree_nest(ms_rows *parents, ms_rows *order, const ms_groups *groups,
                  const ms_column *starts, const ms_column *ends, double tolerance);

typedef struct {
    const ms_column *opens;  /* boolean: a row that does not open a range closes one */
    const ms_column *labels; /* only whether a cell is missing counts */
    ms_groups stacks;
    ms_groups same_label; /* by stack and label */
} ms_tree_marks;

/* Pairs rows as brackets, in row order. A row closes the latest open one of its stack that has its
 * label, or any label if it has none. Each gets the other, and a row left over gets MS_NO_ROW. */
bool ms_tree_pair(ms_rows *partners, const ms_tree_marks *marks);

/* Each row's amount less its children's. */
bool ms_tree_self(ms_column *out, const ms_rows *parents, const ms_column *amounts);

/* The distinct paths of names from a root. They are numbered as a printed tree lists them: a path
 * before its children, and siblings by their least `starts` cell, or else by their first row. */
typedef struct {
    ms_rows *path_of_row;
    ms_column *texts;  /* by path: the names joined by '/', which is written '\/' inside a name.
                        * May be NULL, which keeps the work linear in a deep tree. */
    ms_column *depths; /* by path, from 0 */
} ms_tree_paths;

/* `names` is text, and `starts` may be NULL. For a cycle, the error's line is a row of it, from 1.
 */
bool ms_tree_find_paths(const ms_tree_paths *out, const ms_rows *parents, const ms_column *names,
                        const ms_column *starts, ms_error *error);

#endif
