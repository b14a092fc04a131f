/* Divides each thread's life into running, blocked and pre-empted time. */
#ifndef READER_LOAD_RECORDING_LIVES_H
#define READER_LOAD_RECORDING_LIVES_H

#include "load/recording/recording.h"

void read_lives(struct recording *recording);

#endif
