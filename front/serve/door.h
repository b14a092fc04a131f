/* Lets a bounded number of connections in, and tells all others why not. The HTTP library would
 * close those without a word. */
#ifndef FRONT_SERVE_DOOR_H
#define FRONT_SERVE_DOOR_H

#include <microhttpd.h>
#include <pthread.h>
#include <stdbool.h>

#define MOST_CONNECTIONS 64U

struct door {
    int listener;
    unsigned connections; /* atomic */
    struct MHD_Daemon *daemon;
    pthread_t keeper;
};

/* Starts serving at `door->listener`. On failure, errno has the cause. */
bool door_open(struct door *door, MHD_AccessHandlerCallback answer, void *data);
void door_close(struct door *door);

#endif
