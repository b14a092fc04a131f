/* Threads that were asleep when kprf attached. No wrapper has seen them go to sleep and no tick
 * will come, so kprf has each of them call us. The wait then gets the frame and the record that its
 * wrapper would have given it, from now until the thread's next hook or tick. */
#ifndef KPRF_SLEEPERS_H
#define KPRF_SLEEPERS_H

#include "base/arch.h"

/* For the calling thread, which will go on with this system call from `context`. */
void sleepers_note(const ucontext_t *context, long number, long first_argument);

#endif
