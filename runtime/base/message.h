/* What the runtime tells the user. */
#ifndef KPRF_MESSAGE_H
#define KPRF_MESSAGE_H

#include "base/arch.h"

/* Notes which file standard error is: a daemon may reuse its number for data. */
void message_start(void);

/* One line on standard error, with text_append's formats. Signal handlers may call it. */
__attribute__((format(printf, 1, 2))) void message_say(const char *format, ...);

/* As strerror, without the locale or malloc. */
const char *message_cause(int error);

/* Sets and gets what kprf_last_error() returns. `cause` must live for ever. */
int message_fail(int error, const char *cause);
const char *message_last_failure(void);

#endif
