#include "process/usage.h"

#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum { PARENT = 4, GROUP, USER = 14, SYSTEM, CHILDREN_USER, CHILDREN_SYSTEM, RESIDENT = 24 };

typedef struct {
    int64_t id, parent, group, ticks, pages;
} entry;

/* False if the process has gone. */
static bool read_entry(int64_t id, entry *found) {
    char text[1024];
    snprintf(text, sizeof text, "/proc/%lld/stat", (long long)id);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    if (length <= 0) return false;
    text[length] = '\0';
    char *next = strrchr(text, ')'); /* the name before it may hold anything */
    if (!next || strlen(next) < sizeof ") S") return false;
    next += strlen(") S");
    int64_t fields[RESIDENT + 1];
    for (int i = PARENT; i <= RESIDENT; i++) fields[i] = strtoll(next, &next, 10);
    int64_t ticks = fields[USER] + fields[SYSTEM] + fields[CHILDREN_USER] + fields[CHILDREN_SYSTEM];
    *found = (entry){id, fields[PARENT], fields[GROUP], ticks, fields[RESIDENT]};
    return true;
}

/* Moves the tree's members to the front, each after the one that brought it in. */
static size_t gather_members(entry *entries, size_t count, int64_t root) {
    size_t members = 0;
    for (size_t next = 0; next <= members; next++) {
        int64_t ancestor = next == 0 ? root : entries[next - 1].id;
        for (size_t i = members; i < count; i++) {
            if (entries[i].parent != ancestor && entries[i].group != ancestor) continue;
            entry member = entries[i];
            entries[i] = entries[members];
            entries[members++] = member;
        }
    }
    return members;
}

bool ms_usage_of_tree(pid_t root, ms_usage *usage, ms_error *error) {
    DIR *folder = opendir("/proc");
    if (!folder) return ms_fail(error, "/proc: %s", strerror(errno));
    ms_buffer all = {0};
    for (const struct dirent *item; (item = readdir(folder));) {
        int64_t id = strtoll(item->d_name, NULL, 10);
        entry found;
        if (id > 0 && id != root && read_entry(id, &found)) {
            ms_buffer_append(&all, &found, sizeof found);
        }
    }
    closedir(folder);
    entry *entries = (entry *)all.bytes;
    size_t members = gather_members(entries, all.length / sizeof *entries, root);
    *usage = (ms_usage){.processes = (int64_t)members};
    for (size_t i = 0; entries && i < members; i++) {
        usage->resident_bytes += entries[i].pages * sysconf(_SC_PAGESIZE);
        usage->cpu_seconds += (double)entries[i].ticks / (double)sysconf(_SC_CLK_TCK);
    }
    bool failed = all.failed;
    ms_buffer_release(&all);
    return !failed || ms_fail_memory(error);
}
