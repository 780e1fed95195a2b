/* An interrupt flag, which long operations poll. An interrupted one fails as if it were out of
 * memory. Only the REPL makes such requests; elsewhere Ctrl-C ends the process. */
#ifndef MS_BASE_INTERRUPT_H
#define MS_BASE_INTERRUPT_H

#include <stdbool.h>

/* Safe in a signal handler. */
void ms_set_interrupted(bool interrupted);

bool ms_interrupted(void);

/* Waits until a read would not block. False if it is interrupted first. */
bool ms_wait_for_input(int descriptor);

#endif
