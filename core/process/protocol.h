/* What process.c and the launcher say to each other, over a socket.
 *
 * The launcher reads an order, answers with a byte when it is ready, and waits for a byte before it
 * starts the program. A further byte asks it to stop the program. It writes an outcome, and exits
 * when the socket closes; if the program is still running then, it is killed. */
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
    bool keeps_children; /* what the program leaves in the background lives on */
    cpu_set_t cpus;      /* empty for no pinning */
} ms_order;

typedef enum {
    MS_EXITED,    /* `code` is the status */
    MS_SIGNALLED, /* `code` is the signal */
    MS_TIMED_OUT,
    MS_STOPPED,
    MS_NO_PROGRAM, /* in these three, `code` is an errno */
    MS_NO_FOLDER,
    MS_NO_CPUS,
} ms_ending;

typedef struct {
    ms_ending ending;
    int code;
    double wall, user, system; /* seconds */
    int64_t peak_bytes;
} ms_outcome;

#endif
