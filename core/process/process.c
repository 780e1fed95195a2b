#include "process/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

/* The launcher's descriptors, by their numbers there. */
enum { INPUT, OUTPUT, ERRORS, CHANNEL = MS_LAUNCHER_DESCRIPTOR, IMAGE, DESCRIPTOR_COUNT };

/* Moves a descriptor above those numbers, so that handing one over cannot overwrite another. */
static int move_up(int descriptor) {
    if (descriptor < 0) return descriptor;
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, DESCRIPTOR_COUNT);
    close(descriptor);
    return copy;
}

/* The launcher runs from memory, so that the program and the module need no file beside them. */
static int open_image(void) {
    int image = memfd_create("moonstat-launch", MFD_CLOEXEC | MFD_EXEC);
    if (image < 0) image = memfd_create("moonstat-launch", MFD_CLOEXEC); /* before Linux 6.3 */
    if (image >= 0 && write(image, ms_launcher_image, ms_launcher_size) != (long)ms_launcher_size) {
        close(image);
        return -1;
    }
    return move_up(image);
}

static bool fail_launcher(ms_error *error, int code) {
    return ms_fail(error, "cannot start the launcher: %s", strerror(code));
}

static bool open_pair(int *parent_end, int *child_end, bool is_pipe, ms_error *error) {
    int ends[2];
    if (is_pipe ? pipe2(ends, O_CLOEXEC)
                : socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) {
        return fail_launcher(error, errno);
    }
    *child_end = move_up(ends[0]);
    *parent_end = move_up(ends[1]);
    return (*child_end > 0 && *parent_end > 0) || fail_launcher(error, errno);
}

static bool open_file(int *descriptor, const char *path, int flags, ms_error *error) {
    *descriptor = move_up(open(path, flags | O_CLOEXEC, 0666));
    return *descriptor >= 0 || ms_fail(error, "%s: %s", path, strerror(errno));
}

/* The launcher has its own group: Ctrl-C must reach us alone, and it must outlive a `kill -9`. */
static bool spawn_launcher(ms_process *process, const int *descriptors, ms_error *error) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int failure = 0;
    for (int i = 0; i <= CHANNEL && !failure; i++) {
        failure = posix_spawn_file_actions_adddup2(&actions, descriptors[i], i);
    }
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptors[IMAGE]);
    char *arguments[] = {"moonstat-launch", NULL};
    if (!failure) {
        failure =
            posix_spawn(&process->launcher, path, &actions, &attributes, arguments, arguments + 1);
    }
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return !failure || fail_launcher(error, failure);
}

static bool transfer(int channel, const void *sent, void *received, size_t size, ms_error *error) {
    for (size_t done = 0; done < size;) {
        ssize_t count = sent ? send(channel, (const char *)sent + done, size - done, MSG_NOSIGNAL)
                             : recv(channel, (char *)received + done, size - done, 0);
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0) return ms_fail(error, "the launcher was killed");
        done += (size_t)count;
    }
    return true;
}

bool ms_process_prepare(ms_process *process, const ms_launch *launch, ms_error *error) {
    int child_end[DESCRIPTOR_COUNT] = {[IMAGE] = open_image()};
    int writing = O_WRONLY | O_CREAT | O_TRUNC | O_APPEND;
    bool started = (child_end[IMAGE] >= 0 || fail_launcher(error, errno)) &&
                   (launch->input ? open_file(&child_end[INPUT], launch->input, O_RDONLY, error)
                                  : open_pair(&process->input, &child_end[INPUT], true, error)) &&
                   open_file(&child_end[OUTPUT], launch->output, writing, error) &&
                   open_file(&child_end[ERRORS], launch->errors, writing, error) &&
                   open_pair(&process->channel, &child_end[CHANNEL], false, error) &&
                   spawn_launcher(process, child_end, error);
    for (int i = 0; i < DESCRIPTOR_COUNT; i++) {
        if (child_end[i] > 0) close(child_end[i]);
    }
    char ready;
    return started &&
           transfer(process->channel, &launch->request, NULL, sizeof(ms_run_request), error) &&
           transfer(process->channel, launch->strings->bytes, NULL, launch->strings->length,
                    error) &&
           transfer(process->channel, NULL, &ready, 1, error);
}

void ms_process_signal(const ms_process *process) {
    send(process->channel, "", 1, MSG_NOSIGNAL);
}

bool ms_process_wait(const ms_process *process, double seconds, bool *ended, ms_outcome *outcome,
                     ms_error *error) {
    struct pollfd channel = {.fd = process->channel, .events = POLLIN};
    struct timespec limit = {(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
    *ended = ppoll(&channel, 1, &limit, NULL) > 0;
    return !*ended || transfer(process->channel, NULL, outcome, sizeof *outcome, error);
}

void ms_process_close_input(ms_process *process) {
    if (process->input > 0) close(process->input);
    process->input = 0;
}

void ms_process_close(ms_process *process) {
    ms_process_close_input(process);
    if (process->channel > 0) close(process->channel);
    while (process->launcher > 0 && waitpid(process->launcher, NULL, 0) < 0 && errno == EINTR) {
    }
    *process = (ms_process){0};
}
