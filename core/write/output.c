#include "write/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

/* The latest temporary file, for as long as it exists. */
static _Atomic(char *) unfinished;

void ms_output_discard_unfinished(void) {
    const char *path = atomic_load(&unfinished);
    if (path) unlink(path);
}

static void forget_temporary(ms_output *output) {
    char *own = output->temporary_path;
    atomic_compare_exchange_strong(&unfinished, &own, NULL);
    ms_free(output->temporary_path);
    output->temporary_path = NULL;
}

static bool use_descriptor(ms_output *output, int descriptor, ms_error *error) {
    output->descriptor = descriptor;
    output->has_descriptor = descriptor >= 0;
    return output->has_descriptor || ms_fail_system(error, errno);
}

static bool open_temporary(ms_output *output, const char *path, ms_error *error) {
    size_t size = strlen(path) + 48;
    output->path = ms_allocate(size, 1);
    char *temporary = ms_allocate(size, 1);
    if (!output->path || !temporary) {
        ms_free(temporary);
        return ms_fail_memory(error);
    }
    snprintf(output->path, size, "%s", path);
    const char *slash = strrchr(path, '/');
    int folder_length = slash ? (int)(slash - path) + 1 : 0;
    for (int attempt = 0;; attempt++) {
        snprintf(temporary, size, "%.*s.moonstat-%d-%d", folder_length, path, getpid(), attempt);
        int descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor < 0 && errno == EEXIST) continue;
        if (!use_descriptor(output, descriptor, error)) break;
        output->temporary_path = temporary;
        atomic_store(&unfinished, temporary);
        return true;
    }
    ms_free(temporary);
    return false;
}

static bool is_standard_output(const struct stat *status) {
    struct stat standard;
    return fstat(STDOUT_FILENO, &standard) == 0 && standard.st_dev == status->st_dev &&
           standard.st_ino == status->st_ino;
}

/* Follows symbolic links to the name that they end at, which need not exist yet. */
static bool follow_links(char target[PATH_MAX], const char *path, ms_error *error) {
    size_t folder_length = 0;
    char link[PATH_MAX];
    for (int hops = 0; hops <= MAX_LINKS; hops++) {
        size_t room = PATH_MAX - folder_length;
        if (strlen(path) >= room) return ms_fail_system(error, ENAMETOOLONG);
        snprintf(target + folder_length, room, "%s", path);
        ssize_t length = readlink(target, link, sizeof link - 1);
        if (length < 0) return true;
        link[length] = '\0';
        const char *slash = strrchr(target, '/');
        folder_length = slash && link[0] != '/' ? (size_t)(slash - target) + 1 : 0;
        path = link;
    }
    return ms_fail_system(error, ELOOP);
}

/* The temporary file goes beside the real one, so that a symbolic link stays a link. */
static bool open_replacement(ms_output *output, const char *path, ms_error *error) {
    char target[PATH_MAX];
    return follow_links(target, path, error) && open_temporary(output, target, error);
}

bool ms_output_open(ms_output *output, const char *path, ms_error *error) {
    struct stat status;
    bool standard = strcmp(path, "-") == 0;
    if (!standard && stat(path, &status) != 0) return open_replacement(output, path, error);
    if (standard || is_standard_output(&status)) {
        return use_descriptor(output, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), error);
    }
    if (!S_ISREG(status.st_mode))
        return use_descriptor(output, open(path, O_WRONLY | O_CLOEXEC), error);

    if (access(path, W_OK) != 0) return ms_fail_system(error, errno);
    if (!open_replacement(output, path, error)) return false;
    /* An existing file keeps its permissions. */
    fchmod(output->descriptor, status.st_mode & 0777);
    return true;
}

bool ms_output_write(ms_output *output, ms_text text, ms_error *error) {
    if (!output->has_descriptor) {
        ms_buffer_append(&output->memory, text.bytes, text.length);
        return !output->memory.failed || ms_fail_memory(error);
    }
    for (size_t done = 0; done < text.length;) {
        ssize_t written = write(output->descriptor, text.bytes + done, text.length - done);
        if (written >= 0) {
            done += (size_t)written;
        } else if (errno == EAGAIN) { /* whoever made the pipe left it non-blocking */
            poll(&(struct pollfd){.fd = output->descriptor, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return ms_fail_system(error, errno);
        }
    }
    return true;
}

static bool remove_companions(const ms_output *output, ms_error *error) {
    for (const char *const *suffix = output->companions; suffix && *suffix; suffix++) {
        char path[PATH_MAX + NAME_MAX];
        snprintf(path, sizeof path, "%s%s", output->path, *suffix);
        if (unlink(path) != 0 && errno != ENOENT && errno != ENAMETOOLONG) {
            return ms_fail(error, "cannot remove %s: %s", path, strerror(errno));
        }
    }
    return true;
}

bool ms_output_commit(ms_output *output, ms_error *error) {
    if (!output->has_descriptor) return true;
    /* Some file systems report a full disk only now. EINVAL means that this one cannot sync. */
    if (output->temporary_path && fsync(output->descriptor) != 0 && errno != EINVAL) {
        return ms_fail_system(error, errno);
    }
    output->has_descriptor = false;
    if (close(output->descriptor) != 0) return ms_fail_system(error, errno);
    if (!output->temporary_path) return true;
    if (!remove_companions(output, error)) return false;
    if (rename(output->temporary_path, output->path) != 0) return ms_fail_system(error, errno);
    forget_temporary(output);
    return true;
}

void ms_output_release(ms_output *output) {
    if (output->has_descriptor) close(output->descriptor);
    if (output->temporary_path) unlink(output->temporary_path);
    ms_free(output->path);
    forget_temporary(output);
    ms_buffer_release(&output->memory);
    *output = (ms_output){0};
}
