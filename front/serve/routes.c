#include "serve/routes.h"

#include <ctype.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "load/inlined.h"
#include "serve/profiles.h"

#define USUAL_SECONDS 30
#define MOST_SECONDS 300
/* Half of a process's own, so that `kprf window` still gets one. */
#define MOST_WINDOWS (KPRF_MOST_WINDOWS / 2)

#define PLAIN_TEXT "text/plain; charset=utf-8"
#define ENDED "the process has ended"

struct request {
    struct server *server;
    struct MHD_Connection *connection;
    struct profile *sum;
    struct problem problem;
};

static enum MHD_Result respond(const struct request *request, unsigned status, const char *type,
                               struct MHD_Response *response)
{
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    if (status != MHD_HTTP_OK) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
        MHD_add_response_header(response, "X-Go-Pprof", "1"); /* so pprof shows the text */
    }
    enum MHD_Result result = MHD_queue_response(request->connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result say(const struct request *request, unsigned status, const char *text)
{
    char *line = format_text("%s\n", text);

    return respond(request, status, PLAIN_TEXT,
                   MHD_create_response_from_buffer(strlen(line), line, MHD_RESPMEM_MUST_FREE));
}

static enum MHD_Result answer_metrics(const struct request *request)
{
    struct server *server = request->server;
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);

    if (!out)
        out_of_memory();
    pthread_mutex_lock(&server->lock);
    metrics_update(server->metrics, &server->follower, false);
    metrics_write(server->metrics, &server->follower, out);
    pthread_mutex_unlock(&server->lock);
    if (fclose(out) != 0)
        out_of_memory();
    return respond(request, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8",
                   MHD_create_response_from_buffer(size, text, MHD_RESPMEM_MUST_FREE));
}

static bool has_hung_up(uint64_t wait_ns, void *data)
{
    const struct request *request = data;
    struct pollfd client = {
        MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        POLLRDHUP, 0};

    return ppoll(&client, 1, &(struct timespec){0, (long)wait_ns}, NULL) > 0;
}

static void take_window(struct followed *process, const struct image *window,
                        const struct window_facts *facts, void *data)
{
    struct request *request = data;

    (void)process, (void)facts;
    pthread_mutex_lock(&request->server->lock);
    add_window(request->sum, window, &request->server->options, SPLIT_NONE);
    pthread_mutex_unlock(&request->server->lock);
}

/* The first processes may be gone, and their children go on. */
static struct roots living_roots(struct server *server)
{
    struct roots roots = {.no_children = server->follower.roots->no_children};

    pthread_mutex_lock(&server->lock);
    follower_look(&server->follower);
    for (size_t i = 0; i < server->follower.count; i++)
        if (target_is_alive(&server->follower.processes[i].target))
            APPEND(roots.pids.items, roots.pids.count, server->follower.processes[i].target.pid);
    pthread_mutex_unlock(&server->lock);
    return roots;
}

/* Sums the next seconds, or with none all that the processes have recorded. Returns the status. */
static unsigned collect(struct request *request, double seconds)
{
    struct roots roots = living_roots(request->server);
    struct follower follower;
    unsigned status = MHD_HTTP_OK;

    if (!follower_start(&follower, &roots, seconds == 0, &request->problem)) {
        status = MHD_HTTP_GONE;
        problem_set(&request->problem, ENDED);
    } else if (seconds > 0) {
        uint64_t due = follower_clock_ns() + (uint64_t)(seconds * NS_PER_SECOND);
        if (follower_hold(&follower, due, &request->problem))
            follower_wait(&follower, due, has_hung_up, request);
        else
            status = MHD_HTTP_TOO_MANY_REQUESTS;
        follower_release(&follower);
    }
    if (status == MHD_HTTP_OK)
        follower_cut(&follower, false, take_window, request);
    follower_free(&follower);
    free(roots.pids.items);
    return status;
}

static enum MHD_Result send_profile(struct request *request, shaper *make_shape, bool is_moment)
{
    struct pprof_shape shape;

    if (!request->sum->process_count)
        return say(request, MHD_HTTP_INTERNAL_SERVER_ERROR, "the profile cannot be read");
    pthread_mutex_lock(&request->server->lock);
    request->sum = finish_with_inlined(request->sum, &request->server->options);
    pthread_mutex_unlock(&request->server->lock);
    if (!make_shape(&shape, request->sum, &request->problem))
        return say(request, MHD_HTTP_NOT_FOUND, request->problem.text);
    shape.is_moment = is_moment;
    FILE *out = fdopen(memfd_create("pprof", MFD_CLOEXEC), "w");
    bool is_written = out && pprof_write(request->sum, &request->server->options, &shape, out);
    int file = is_written ? dup(fileno(out)) : -1;
    if (out)
        fclose(out);
    if (file < 0)
        return say(request, MHD_HTTP_INTERNAL_SERVER_ERROR, "there is no room for the profile");
    return respond(request, MHD_HTTP_OK, "application/octet-stream",
                   MHD_create_response_from_fd((size_t)lseek(file, 0, SEEK_END), file));
}

static bool read_seconds(struct request *request, double *seconds)
{
    const char *text =
        MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, "seconds");
    char *end;

    if (!text)
        return true;
    *seconds = strtod(text, &end);
    return (isdigit((unsigned char)*text) && !*end && *seconds > 0 && *seconds <= MOST_SECONDS) ||
           FAIL(&request->problem, "seconds must be a number above 0, and at most %d",
                MOST_SECONDS);
}

static enum MHD_Result answer_profile(struct request *request, shaper *make_shape, double seconds)
{
    struct server *server = request->server;
    unsigned status = MHD_HTTP_TOO_MANY_REQUESTS;

    if (!read_seconds(request, &seconds))
        return say(request, MHD_HTTP_BAD_REQUEST, request->problem.text);
    request->sum = profile_new();
    if (__atomic_add_fetch(&server->windows, 1, __ATOMIC_RELAXED) <= MOST_WINDOWS)
        status = collect(request, seconds);
    else
        problem_set(&request->problem, "%d profiles are being taken already", MOST_WINDOWS);
    enum MHD_Result result = status == MHD_HTTP_OK ? send_profile(request, make_shape, seconds == 0)
                                                   : say(request, status, request->problem.text);
    __atomic_sub_fetch(&server->windows, 1, __ATOMIC_RELAXED);
    profile_free(request->sum);
    return result;
}

static bool has_body(struct MHD_Connection *connection)
{
    const char *length =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_LENGTH);

    return (length && strcmp(length, "0") != 0) ||
           MHD_lookup_connection_value(connection, MHD_HEADER_KIND,
                                       MHD_HTTP_HEADER_TRANSFER_ENCODING);
}

static enum MHD_Result route(struct request *request, const char *path)
{
    static const char index[] = "kprf serves /metrics, /debug/pprof/profile?seconds=N, "
                                "/debug/pprof/heap and /debug/pprof/allocs";

    if (strcmp(path, "/metrics") == 0)
        return answer_metrics(request);
    if (strcmp(path, "/debug/pprof/profile") == 0)
        return answer_profile(request, shape_cpu, USUAL_SECONDS);
    if (strcmp(path, "/debug/pprof/heap") == 0)
        return answer_profile(request, shape_heap, 0);
    if (strcmp(path, "/debug/pprof/allocs") == 0)
        return answer_profile(request, shape_allocations, 0);
    bool is_index = strcmp(path, "/") == 0 || strcmp(path, "/debug/pprof/") == 0;
    return say(request, is_index ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND, index);
}

/* The library calls this once for the headers, and again when the request is whole. */
enum MHD_Result answer_request(void *server, struct MHD_Connection *connection, const char *path,
                               const char *method, const char *version, const char *body,
                               size_t *body_size, void **state)
{
    struct request request = {.server = server, .connection = connection};

    (void)version, (void)body, (void)body_size;
    if (*state)
        return route(&request, path);
    *state = server;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return say(&request, MHD_HTTP_METHOD_NOT_ALLOWED, "only GET is served");
    if (has_body(connection))
        return say(&request, MHD_HTTP_CONTENT_TOO_LARGE, "a request has no body");
    return MHD_YES;
}
