/* The protocol between process.c and the launcher, over a socket.
 *
 * The launcher reads a request, answers with a byte when it is ready, and waits for a byte before
 * it starts the program. A further byte asks it to stop the program. It writes an outcome, and
 * exits when the socket closes; if the program is still running then, it is killed. */
#ifndef MS_PROCESS_PROTOCOL_H
#define MS_PROCESS_PROTOCOL_H

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

enum { MS_LAUNCHER_DESCRIPTOR = 3 };

/* Followed by strings that each end with a zero: the program's path, the folder, the arguments and
 * the environment. */
typedef struct {
    uint64_t string_bytes;
    uint64_t argument_count;
    uint64_t variable_count;
    double timeout;      /* seconds; 0 for none */
    bool keeps_children; /* its background processes are not killed */
    cpu_set_t cpus;      /* empty for no pinning */
} ms_run_request;

typedef enum {
    MS_EXITED,    /* `code` is the status */
    MS_SIGNALLED, /* `code` is the signal */
    MS_TIMED_OUT,
    MS_STOPPED,
    MS_NO_PROGRAM, /* in these three, `code` is an errno */
    MS_NO_FOLDER,
    MS_NO_CPUS,
} ms_exit_kind;

typedef struct {
    ms_exit_kind kind;
    int code;
    double wall, user, system; /* seconds */
    int64_t peak_bytes;
} ms_outcome;

#endif
