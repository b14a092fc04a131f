/* `top --batch`: each interval as plain text, for logs and pipes. */
#ifndef READER_VIEWS_LIVE_BATCH_H
#define READER_VIEWS_LIVE_BATCH_H

#include <stdio.h>

#include "views/live/watch.h"

/* Goes on for --iterations intervals, or until the process ends. */
enum status batch_run(struct watch *watch, FILE *out);

#endif
