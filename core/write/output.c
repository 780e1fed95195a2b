#include "write/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool adopt(ms_output *output, int descriptor, ms_error *error) {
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
        if (!adopt(output, descriptor, error)) break;
        output->temporary_path = temporary;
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

bool ms_output_open(ms_output *output, const char *path, ms_error *error) {
    struct stat status;
    bool standard = strcmp(path, "-") == 0;
    if (!standard && stat(path, &status) != 0) return open_temporary(output, path, error);
    if (standard || is_standard_output(&status)) {
        return adopt(output, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), error);
    }
    if (!S_ISREG(status.st_mode)) return adopt(output, open(path, O_WRONLY | O_CLOEXEC), error);

    /* An existing file keeps its permissions, and a symbolic link stays one. */
    char target[PATH_MAX];
    if (access(path, W_OK) != 0 || !realpath(path, target)) return ms_fail_system(error, errno);
    if (!open_temporary(output, target, error)) return false;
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
        if (written < 0 && errno != EINTR) return ms_fail_system(error, errno);
        if (written > 0) done += (size_t)written;
    }
    return true;
}

bool ms_output_commit(ms_output *output, ms_error *error) {
    if (!output->has_descriptor) return true;
    output->has_descriptor = false;
    if (close(output->descriptor) != 0) return ms_fail_system(error, errno);
    if (!output->temporary_path) return true;
    if (rename(output->temporary_path, output->path) != 0) return ms_fail_system(error, errno);
    ms_free(output->temporary_path);
    output->temporary_path = NULL;
    return true;
}

void ms_output_release(ms_output *output) {
    if (output->has_descriptor) close(output->descriptor);
    if (output->temporary_path) unlink(output->temporary_path);
    ms_free(output->path);
    ms_free(output->temporary_path);
    ms_buffer_release(&output->memory);
    *output = (ms_output){0};
}
