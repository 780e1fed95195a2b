/* A program that is started and measured by the launcher (core/launcher.c). */
#ifndef MS_PROCESS_PROCESS_H
#define MS_PROCESS_PROCESS_H

#include "base/error.h"
#include "base/memory.h"
#include "process/protocol.h"

#include <sys/types.h>

typedef struct {
    ms_run_request request;
    const ms_buffer *strings; /* as protocol.h lays them out */
    const char *input;        /* a path, or NULL for a pipe that stays open and empty */
    const char *output, *errors;
} ms_launch;

/* A zeroed struct is a closed process, and a descriptor of 0 is none. */
typedef struct {
    pid_t launcher;
    int channel;
    int input;
} ms_process;

/* Starts the launcher, which delays the program so that profilers can attach first. */
bool ms_process_prepare(ms_process *process, const ms_launch *launch, ms_error *error);

/* The first call starts the program; any further one asks its group to end. */
void ms_process_signal(const ms_process *process);

/* Waits up to `seconds`, or until a signal arrives. */
bool ms_process_wait(const ms_process *process, double seconds, bool *ended, ms_outcome *outcome,
                     ms_error *error);

void ms_process_close_input(ms_process *process);

/* Kills the program's group if it still runs. */
void ms_process_close(ms_process *process);

/* The launcher's executable file. The build generates these. */
extern const unsigned char ms_launcher_image[];
extern const size_t ms_launcher_size;

#endif
