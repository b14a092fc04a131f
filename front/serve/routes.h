/* What `kprf serve` answers. Each connection has a thread of its own. */
#ifndef FRONT_SERVE_ROUTES_H
#define FRONT_SERVE_ROUTES_H

#include <microhttpd.h>
#include <pthread.h>

#include "serve/metrics.h"

struct server {
    struct options options;
    unsigned windows; /* atomic */
    /* For the rest, and for loading any profile, as the reader keeps binaries open. */
    pthread_mutex_t lock;
    struct follower follower;
    struct metrics *metrics;
};

/* An MHD_AccessHandlerCallback, whose first argument is the server. */
enum MHD_Result answer_request(void *server, struct MHD_Connection *connection, const char *path,
                               const char *method, const char *version, const char *body,
                               size_t *body_size, void **state);

#endif
