/* Divides each thread's life into running, pre-empted and blocked time. */
#ifndef KPRF_LIFE_H
#define KPRF_LIFE_H

#include "base/arch.h"

/* The function that the calling thread, which has just registered, is about to run. */
void life_note_start(uintptr_t function);

#endif
