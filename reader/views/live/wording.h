/* The lines that the screen of `top` and its batch form share. Each is safe text from malloc. */
#ifndef READER_VIEWS_LIVE_WORDING_H
#define READER_VIEWS_LIVE_WORDING_H

#include "views/live/watch.h"

#define ACTIVITY_TITLES "      calls/s   total    self"
#define THREAD_TITLES "    tid thread          stack, innermost first"
#define THREAD_NAME_WIDTH 15

char *wording_process(const struct watch *watch, bool is_frozen);
char *wording_interval(const struct watch *watch);
/* The numbers under ACTIVITY_TITLES. */
char *wording_activity(const struct watch *watch, const struct activity *activity);
char *wording_stack(const struct watch *watch, const struct thread *thread, int width);

#endif
