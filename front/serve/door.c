#include "serve/door.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define IDLE_SECONDS 10U
#define LARGEST_REQUEST ((size_t)16384)
/* Closing a socket with an unread request resets it, and the client may then lose the answer. So
 * the latest refused ones stay open. */
#define MOST_LINGERING 64U

static void refuse(int client)
{
    static const char reason[] = "too many connections are open\n";

    dprintf(
        client,
        "HTTP/1.1 429 Too Many Requests\r\nContent-Type: text/plain; charset=utf-8\r\n"
        "Content-Length: %zu\r\nRetry-After: %u\r\nConnection: close\r\nX-Go-Pprof: 1\r\n\r\n%s",
        strlen(reason), IDLE_SECONDS, reason);
    shutdown(client, SHUT_WR);
}

static void admit(struct door *door, int client, const struct sockaddr *peer, socklen_t size)
{
    __atomic_add_fetch(&door->connections, 1, __ATOMIC_RELAXED);
    if (MHD_add_connection(door->daemon, client, peer, size) != MHD_YES)
        __atomic_sub_fetch(&door->connections, 1, __ATOMIC_RELAXED);
}

static void count_departure(void *data, struct MHD_Connection *connection, void **context,
                            enum MHD_ConnectionNotificationCode change)
{
    struct door *door = data;

    (void)connection, (void)context;
    if (change == MHD_CONNECTION_NOTIFY_CLOSED)
        __atomic_sub_fetch(&door->connections, 1, __ATOMIC_RELAXED);
}

static void *keep_door(void *data)
{
    struct door *door = data;
    int lingering[MOST_LINGERING];

    for (size_t refused = 0;;) {
        struct sockaddr_storage peer;
        socklen_t size = sizeof peer;
        int client =
            accept4(door->listener, (struct sockaddr *)&peer, &size, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (client < 0 && errno == EINVAL) /* door_close has shut the listener down */
            return NULL;
        if (client < 0) {
            usleep(10000); /* for a descriptor to come free */
        } else if (__atomic_load_n(&door->connections, __ATOMIC_RELAXED) < MOST_CONNECTIONS) {
            admit(door, client, (struct sockaddr *)&peer, size);
        } else {
            refuse(client);
            if (refused >= MOST_LINGERING)
                close(lingering[refused % MOST_LINGERING]);
            lingering[refused++ % MOST_LINGERING] = client;
        }
    }
}

bool door_open(struct door *door, MHD_AccessHandlerCallback answer, void *data)
{
    door->daemon =
        MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD |
                             MHD_USE_ITC | MHD_USE_NO_LISTEN_SOCKET,
                         0, NULL, NULL, answer, data, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
                         MHD_OPTION_CONNECTION_MEMORY_LIMIT, LARGEST_REQUEST,
                         MHD_OPTION_NOTIFY_CONNECTION, count_departure, door, MHD_OPTION_END);

    return door->daemon && (errno = pthread_create(&door->keeper, NULL, keep_door, door)) == 0;
}

void door_close(struct door *door)
{
    shutdown(door->listener, SHUT_RDWR);
    pthread_join(door->keeper, NULL);
    MHD_stop_daemon(door->daemon);
}
