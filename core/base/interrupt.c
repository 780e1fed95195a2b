#include "base/interrupt.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>

/* A signal wakes only one thread, which need not be the one that waits. */
enum { MILLISECONDS_BETWEEN_LOOKS = 100 };

static atomic_bool requested;

void ms_set_interrupted(bool interrupted) {
    atomic_store(&requested, interrupted);
}

bool ms_interrupted(void) {
    return atomic_load(&requested);
}

bool ms_wait_for_input(int descriptor) {
    struct pollfd input = {.fd = descriptor, .events = POLLIN};
    while (!ms_interrupted()) {
        int ready = poll(&input, 1, MILLISECONDS_BETWEEN_LOOKS);
        if (ready > 0 || (ready < 0 && errno != EINTR)) return true;
    }
    return false;
}
