/* `kprf serve`: metrics and profiles over HTTP. It is a program of its own, so that no other
 * command loads an HTTP library. */
#include <errno.h>
#include <getopt.h>
#include <locale.h>
#include <malloc.h>
#include <netdb.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "serve/door.h"
#include "serve/routes.h"

static const char usage[] =
    "Usage: kprf serve [OPTION]... --listen ADDRESS:PORT PID...\n"
    "Serves running processes and their descendants to Prometheus, at /metrics, and to pprof's\n"
    "clients, at /debug/pprof/profile?seconds=N and /debug/pprof/heap. It asks for no password.\n"
    "\n"
    "  --listen ADDRESS:PORT  such as 127.0.0.1:9464 or [::1]:9464; port 0 takes a free one\n"
    "  --name GLOBS           functions to give metrics, beside those of `kprf run --time`\n"
    "  --debug-dir DIRECTORY  where to look for debug files\n"
    "  --no-children          leave the descendants out\n";

struct command {
    struct roots roots;
    struct options options;
    const char *address;
};

static enum status parse(struct command *command, int argc, char **argv)
{
    static const struct option flags[] = {{"listen", required_argument, NULL, 'l'},
                                          {"name", required_argument, NULL, 'n'},
                                          {"debug-dir", required_argument, NULL, 'd'},
                                          {"no-children", no_argument, NULL, 'c'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    int flag;

    while ((flag = getopt_long(argc, argv, ":h", flags, NULL)) != -1) {
        if (flag == 'h')
            exit(fputs(usage, stdout) < 0);
        else if (flag == 'l')
            command->address = optarg;
        else if (flag == 'n')
            command->options.name = optarg;
        else if (flag == 'd')
            command->options.debug_dir = optarg;
        else if (flag == 'c')
            command->roots.no_children = true;
        else
            break;
    }
    if (flag != -1 || !command->address || optind == argc) {
        complain("serve needs --listen ADDRESS:PORT and a PID, as in: kprf serve --listen "
                 "127.0.0.1:9464 1234");
        return STATUS_USAGE;
    }
    for (int i = optind; i < argc; i++)
        if (!pids_parse(&command->roots.pids, argv[i])) {
            complain("'%s' is not the number of a process", argv[i]);
            return STATUS_USAGE;
        }
    return STATUS_DONE;
}

/* ":9464" is refused, as it would mean every interface. */
static struct addrinfo *resolve(const char *address)
{
    static const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : "";
    int bracket = colon && colon > address && *address == '[' && colon[-1] == ']';
    struct addrinfo *found = NULL;

    if (!*port || colon - address <= bracket + bracket || port[strspn(port, "0123456789")] ||
        strtoul(port, NULL, 10) > UINT16_MAX) {
        complain("--listen wants an address and a port, such as 127.0.0.1:9464, not '%s'", address);
        return NULL;
    }
    char *host = format_text("%.*s", (int)(colon - address) - 2 * bracket, address + bracket);
    int error = getaddrinfo(host, port, &hints, &found);
    if (error)
        complain("cannot listen on %s: %s", address, gai_strerror(error));
    free(host);
    return error ? NULL : found;
}

static int listen_on(const struct addrinfo *place)
{
    int listener = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(listener, place->ai_addr, place->ai_addrlen) || listen(listener, SOMAXCONN))
        return -1;
    return listener;
}

static void announce(int listener)
{
    struct sockaddr_storage own = {0};
    socklen_t size = sizeof own;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";

    getsockname(listener, (struct sockaddr *)&own, &size);
    getnameinfo((struct sockaddr *)&own, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    complain(own.ss_family == AF_INET6 ? "serving on http://[%s]:%s" : "serving on http://%s:%s",
             host, port);
}

/* Workers that have ended are booked each second, so that none piles up between scrapes. */
static void tend(struct server *server, const sigset_t *interruptions)
{
    bool has_told = false;

    while (sigtimedwait(interruptions, NULL, &(struct timespec){1, 0}) < 0) {
        pthread_mutex_lock(&server->lock);
        metrics_update(server->metrics, &server->follower, true);
        if (!server->follower.count && !has_told)
            complain("the process has ended; /metrics keeps its last figures");
        has_told = !server->follower.count;
        pthread_mutex_unlock(&server->lock);
    }
}

static enum status serve(struct server *server, int listener)
{
    struct door door = {.listener = listener};
    sigset_t interruptions;

    sigemptyset(&interruptions);
    sigaddset(&interruptions, SIGINT);
    sigaddset(&interruptions, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &interruptions, NULL);
    signal(SIGPIPE, SIG_IGN);
    /* This reads the binaries, which would make the first scrape slow. */
    metrics_update(server->metrics, &server->follower, false);
    if (server->options.name && !metrics_has_named(server->metrics))
        complain("--name '%s' matches no function whose calls have been counted so far",
                 server->options.name);
    if (!door_open(&door, answer_request, server)) {
        complain("cannot start serving: %s", strerror(errno));
        return STATUS_FAILED;
    }
    announce(listener);
    tend(server, &interruptions);
    door_close(&door);
    return STATUS_DONE;
}

static enum status follow_and_serve(const struct command *command, int listener)
{
    struct server server = {.options = command->options, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct problem problem;
    enum status status = STATUS_FAILED;

    server.metrics = metrics_new(&server.options);
    if (follower_start(&server.follower, &command->roots, true, &problem))
        status = serve(&server, listener);
    else
        complain("pid %d: %s", command->roots.pids.items[0], problem.text);
    follower_free(&server.follower);
    metrics_free(server.metrics);
    return status;
}

int main(int argc, char **argv)
{
    static struct command command;
    struct family family;

    setlocale(LC_CTYPE, "");
    mallopt(M_ARENA_MAX, 1); /* threads take turns, and each would keep a profile's worth */
    command.options = options_default();
    command.options.with_inline = true;
    command.options.pooling = POOL_ALL;
    struct addrinfo *place =
        parse(&command, argc, argv) == STATUS_DONE ? resolve(command.address) : NULL;
    if (!place)
        return STATUS_USAGE;
    bool is_found = family_find(&family, &command.roots);
    int listener = is_found ? listen_on(place) : -1;
    if (is_found && listener < 0)
        complain("cannot listen on %s: %s", command.address, strerror(errno));
    family_free(&family);
    freeaddrinfo(place);
    return (int)(listener < 0 ? STATUS_FAILED : follow_and_serve(&command, listener));
}
