/* The small program that starts and measures each run. A child inherits its parent's peak in
 * `ru_maxrss`, so runs cannot be started from moonstat itself. See process/protocol.h. */
#include "process/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { CHANNEL = MS_LAUNCHER_DESCRIPTOR, GRACE_SECONDS = 1 };

typedef enum { ENDED, DEADLINE, ASKED_TO_STOP, DISCONNECTED } event;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds_of(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static bool receive(void *bytes, size_t size) {
    return recv(CHANNEL, bytes, size, MSG_WAITALL) == (ssize_t)size;
}

/* Leaves the child unreaped, so that no other group can reuse its id before we kill it. */
static bool has_ended(pid_t child) {
    for (;;) {
        siginfo_t ended = {0};
        if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) != 0) return true;
        if (ended.si_pid == 0 || ended.si_pid == child) return ended.si_pid == child;
        waitpid(ended.si_pid, NULL, 0); /* an orphan that was reparented to us */
    }
}

/* A process that left the group, as `timeout` and `setsid` do, is reparented to us when its parent
 * exits. */
static void kill_orphans(void) {
    for (;;) {
        char text[32] = {0};
        int children = open("/proc/thread-self/children", O_RDONLY);
        if (children < 0) return;
        pid_t orphan =
            read(children, text, sizeof text - 1) > 0 ? (pid_t)strtol(text, NULL, 10) : 0;
        close(children);
        if (orphan <= 0 || kill(orphan, SIGKILL) != 0) return;
        waitpid(orphan, NULL, 0);
    }
}

static event await(pid_t child, int signals, double deadline) {
    for (;;) {
        struct pollfd waiting[] = {{signals, POLLIN, 0}, {CHANNEL, POLLIN, 0}};
        double left = deadline - now();
        if (deadline > 0 && left <= 0) return has_ended(child) ? ENDED : DEADLINE;
        struct timespec limit = {(time_t)left, (long)((left - (double)(time_t)left) * 1e9)};
        if (ppoll(waiting, 2, deadline > 0 ? &limit : NULL, NULL) <= 0) continue;
        if (has_ended(child)) return ENDED;
        char request;
        if (waiting[1].revents) return receive(&request, 1) ? ASKED_TO_STOP : DISCONNECTED;
        struct signalfd_siginfo caught;
        if (read(signals, &caught, sizeof caught) > 0 && caught.ssi_signo != SIGCHLD) {
            return ASKED_TO_STOP;
        }
    }
}

static ms_outcome run(const ms_run_request *settings, const char *program, char **arguments,
                      int signals) {
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    char **environment = arguments + settings->argument_count + 1;

    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t child;
    double start = now();
    int failure = posix_spawn(&child, program, NULL, &attributes, arguments, environment);
    if (failure) return (ms_outcome){.kind = MS_NO_PROGRAM, .code = failure};
    event first = await(child, signals, settings->timeout > 0 ? start + settings->timeout : 0);
    ms_outcome outcome = {.wall = now() - start};

    if (first == DEADLINE || first == ASKED_TO_STOP) {
        killpg(child, SIGTERM);
        await(child, signals, now() + GRACE_SECONDS);
    }
    bool kills_all = first != ENDED || !settings->keeps_children;
    if (kills_all) killpg(child, SIGKILL);
    kill(child, SIGKILL); /* it may have left its group */
    int status = 0;
    struct rusage usage = {0};
    wait4(child, &status, 0, &usage);
    if (kills_all) kill_orphans();
    outcome.kind = first == DEADLINE   ? MS_TIMED_OUT
                   : first != ENDED    ? MS_STOPPED
                   : WIFEXITED(status) ? MS_EXITED
                                       : MS_SIGNALLED;
    outcome.code = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
    outcome.user = seconds_of(usage.ru_utime);
    outcome.system = seconds_of(usage.ru_stime);
    outcome.peak_bytes = (int64_t)usage.ru_maxrss * 1024;
    return outcome;
}

/* The kernel silently drops CPUs that we may not use, so the result is checked. */
static bool pin(const cpu_set_t *cpus) {
    cpu_set_t granted;
    if (CPU_COUNT(cpus) == 0) return true;
    return sched_setaffinity(0, sizeof *cpus, cpus) == 0 &&
           sched_getaffinity(0, sizeof granted, &granted) == 0 && CPU_EQUAL(cpus, &granted);
}

static int watch_signals(void) {
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    sigaddset(&watched, SIGTERM);
    sigaddset(&watched, SIGINT);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    return signalfd(-1, &watched, SFD_CLOEXEC);
}

static bool serve(const ms_run_request *settings, char *strings, char **lists) {
    int signals = watch_signals();
    if (signals < 0 || !receive(strings, settings->string_bytes)) return false;
    const char *program = strings;
    char *folder = strings + strlen(strings) + 1;
    char *next = folder;
    for (size_t i = 0; i < settings->argument_count + 1 + settings->variable_count; i++) {
        if (i != settings->argument_count) lists[i] = next += strlen(next) + 1;
    }
    ms_outcome outcome = {0};
    if (chdir(folder) != 0) outcome = (ms_outcome){.kind = MS_NO_FOLDER, .code = errno};
    if (!pin(&settings->cpus)) outcome = (ms_outcome){.kind = MS_NO_CPUS, .code = EINVAL};

    char byte = 0;
    if (send(CHANNEL, &byte, 1, MSG_NOSIGNAL) != 1 || !receive(&byte, 1)) return false;
    if (outcome.code == 0) outcome = run(settings, program, lists, signals);
    send(CHANNEL, &outcome, sizeof outcome, MSG_NOSIGNAL);
    /* A profiler attached to this process should not see it exit before the run has been read. */
    while (receive(&byte, 1)) continue;
    return true;
}

int main(void) {
    prctl(PR_SET_NAME, "moonstat-launch");
    fcntl(CHANNEL, F_SETFD, FD_CLOEXEC);
    ms_run_request settings;
    if (!receive(&settings, sizeof settings)) return EXIT_FAILURE;
    char *strings = malloc(settings.string_bytes);
    char **lists = calloc(settings.argument_count + settings.variable_count + 2, sizeof *lists);
    bool served = strings && lists && serve(&settings, strings, lists);
    free(strings);
    free(lists);
    return served ? EXIT_SUCCESS : EXIT_FAILURE;
}
