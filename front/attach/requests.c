#include "attach/requests.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "attach/grace.h"
#include "attach/proc_files.h"
#include "attach/visit.h"
#include "base/memory.h"

#define PATIENCE_MS 3000
#define MOST_HALTS 500
#define MOST_IN_THE_WAY 8
#define BETWEEN_HALTS_US 2000
#define RETRY_AFTER_US 20000
/* What the loader of a glibc before 2.34 takes for a dlopen of the program's. */
#define AS_DLOPEN UINT32_C(0x80000000)

static uint64_t pass_text(struct visit *visit, const char *text)
{
    return visit_bytes(visit, text, strlen(text) + 1);
}

static bool explain_load_failure(struct space *space, struct visit *visit, struct problem *problem)
{
    uint64_t tell_cause = space_symbol(space_libc(space), "dlerror"), cause = 0;
    char text[200] = "";

    /* The program's own next dlerror must not get our failure. */
    if (tell_cause && visit_call(visit, tell_cause, (uint64_t[3]){0}, &cause, problem) && cause)
        for (size_t i = 0; i + 1 < sizeof text && (!i || text[i - 1]); i++)
            space_read(space, cause + i, text + i, 1);
    return FAIL(problem, "it could not load the runtime: %s%s", *text ? text : "no cause is known",
                strstr(text, "GLIBC_") ? "; build kprf against its glibc" : "");
}

static bool load(struct space *space, const char *path, struct problem *problem)
{
    uint64_t open = space_symbol(space_libc(space), "dlopen"), handle;
    uint64_t flags = RTLD_NOW | (open ? 0 : AS_DLOPEN);

    if (!open && !(open = space_symbol(space_libc(space), "__libc_dlopen_mode")))
        return FAIL(problem, "its libc has no dlopen");
    struct visit *visit = visit_begin(space, PATIENCE_MS, problem);
    if (!visit)
        return false;
    bool is_done =
        visit_call(visit, open, (uint64_t[3]){pass_text(visit, path), flags}, &handle, problem) &&
        (handle || explain_load_failure(space, visit, problem));
    visit_end(visit);
    return is_done && space_refresh(space);
}

/* The thread of a kprf that was killed may still be loading the library. A visit waits for that. */
static bool await_loader(struct space *space, struct problem *problem)
{
    struct visit *visit = visit_begin(space, PATIENCE_MS, problem);

    if (visit)
        visit_end(visit);
    return visit && space_refresh(space);
}

/* 0 if the library is not there. */
static uint64_t entry_point(const struct space *space)
{
    Dwfl_Module *runtime = space_module(space, KPRF_ATTACH_LIBRARY);
    uint64_t start = runtime ? space_start_of(runtime) : 0;
    Elf64_Ehdr header;

    return start && space_read(space, start, &header, sizeof header) ? start + header.e_entry : 0;
}

static bool call(struct visit *visit, const struct space *space, enum kprf_request request,
                 uint64_t argument, enum kprf_answer *answer, struct problem *problem)
{
    uint64_t entry = entry_point(space), result = 0;
    bool is_done =
        entry ? visit_call(visit, entry, (uint64_t[3]){KPRF_ATTACH_PROTOCOL, request, argument},
                           &result, problem)
              : FAIL(problem, "it has ended, or begun another program");

    *answer = (enum kprf_answer)(uint32_t)result;
    return is_done;
}

static bool ask(struct space *space, enum kprf_request request, const char *text,
                enum kprf_answer *answer, struct problem *problem)
{
    struct visit *visit = visit_begin(space, PATIENCE_MS, problem);

    if (!visit)
        return false;
    bool is_done = call(visit, space, request, text ? pass_text(visit, text) : 0, answer, problem);
    visit_end(visit);
    return is_done;
}

static enum kprf_answer ask_in_halt(struct space *space, enum kprf_request request,
                                    struct problem *problem)
{
    struct visit *visit = visit_begin(space, PATIENCE_MS, problem);
    enum kprf_answer answer = KPRF_ANSWER_AGAIN;
    struct places places;

    if (!visit)
        return KPRF_ANSWER_FAILED;
    if (visit_halt(visit, &places)) {
        size_t size = sizeof(struct kprf_standing) + places.count * sizeof *places.items;
        struct kprf_standing *standing = allocate(size, 1);
        standing->count = places.count;
        memcpy(standing->places, places.items, places.count * sizeof *places.items);
        uint64_t address = visit_bytes(visit, standing, size);
        if (address && !call(visit, space, request, address, &answer, problem))
            answer = KPRF_ANSWER_FAILED;
        free(standing);
    }
    visit_end(visit);
    free(places.items);
    return answer;
}

/* Whether the last thread that could be asked has answered DONE. */
static bool ask_each_thread(struct space *space, enum kprf_request request, bool is_urgent)
{
    const uint64_t arguments[] = {KPRF_ATTACH_PROTOCOL, request}, entry = entry_point(space);
    struct pids threads = proc_files_threads(space->pid);
    bool is_done = false;

    for (size_t i = 0; entry && i < threads.count; i++) {
        uint64_t result;
        if (request == KPRF_REQUEST_NOTE_SLEEP && !proc_files_whereabouts(threads.items[i]).pc)
            continue;
        if (visit_in_passing(space, threads.items[i], is_urgent, entry, arguments, &result))
            is_done = (uint32_t)result == KPRF_ANSWER_DONE;
        if (is_done && request == KPRF_REQUEST_RETURN_STACK)
            break;
    }
    free(threads.items);
    return is_done;
}

static void take_stacks_back(struct space *space)
{
    if (!ask_each_thread(space, KPRF_REQUEST_RETURN_STACK, false))
        ask_each_thread(space, KPRF_REQUEST_RETURN_STACK, true);
}

bool request_leave(struct space *space, struct problem *problem)
{
    enum kprf_answer answer;

    if (!ask(space, KPRF_REQUEST_LEAVE, NULL, &answer, problem))
        return false;
    if (answer == KPRF_ANSWER_AGAIN)
        request_code_change(space);
    return true;
}

static enum kprf_answer try_to_release(struct space *space, struct problem *problem)
{
    enum kprf_answer answer;

    if (!ask(space, KPRF_REQUEST_RELEASE, NULL, &answer, problem))
        return KPRF_ANSWER_FAILED;
    return answer == KPRF_ANSWER_AGAIN ? ask_in_halt(space, KPRF_REQUEST_RELEASE, problem) : answer;
}

/* A tick's handler may still be running on a lent stack until the grace is over. Even then, a
 * thread may be inside dlclose or pthread_create, or just ending. */
bool request_release(struct space *space, struct problem *problem)
{
    bool is_quiet = grace_await(space, PATIENCE_MS);

    if (is_quiet)
        take_stacks_back(space);
    for (uint64_t end_ms = monotonic_ms() + PATIENCE_MS; is_quiet && monotonic_ms() < end_ms;) {
        enum kprf_answer answer = try_to_release(space, problem);
        if (answer != KPRF_ANSWER_UNRELEASED && answer != KPRF_ANSWER_AGAIN)
            return answer != KPRF_ANSWER_FAILED;
        usleep(RETRY_AFTER_US);
    }
    return FAIL(problem, "one of its threads is still busy with the last attach; try again");
}

/* The runtime lists the functions that it never got to. */
void request_code_change(struct space *space)
{
    struct problem problem;

    for (unsigned halts = 0, in_the_way = 0; halts < MOST_HALTS && in_the_way < MOST_IN_THE_WAY;
         halts++) {
        enum kprf_answer answer = ask_in_halt(space, KPRF_REQUEST_CHANGE_CODE, &problem);
        if (answer != KPRF_ANSWER_AGAIN && answer != KPRF_ANSWER_TAKEN)
            return;
        in_the_way += answer == KPRF_ANSWER_AGAIN;
        usleep(BETWEEN_HALTS_US);
    }
}

static bool try_to_join(struct space *space, const struct lodging *lodging,
                        enum kprf_answer *answer, struct problem *problem)
{
    ask_each_thread(space, KPRF_REQUEST_LEND_STACK, false);
    if (!ask(space, KPRF_REQUEST_JOIN, lodging->order, answer, problem)) {
        take_stacks_back(space);
        return false;
    }
    if (*answer == KPRF_ANSWER_FAILED)
        request_release(space, problem);
    return true;
}

bool request_join(struct space *space, const struct lodging *lodging, struct problem *problem)
{
    enum kprf_answer answer;

    if (!(entry_point(space) ? await_loader(space, problem)
                             : load(space, lodging->library, problem)) ||
        !try_to_join(space, lodging, &answer, problem))
        return false;
    if (answer == KPRF_ANSWER_UNRELEASED &&
        !(request_leave(space, problem) && request_release(space, problem) &&
          try_to_join(space, lodging, &answer, problem)))
        return false;
    switch (answer) {
    case KPRF_ANSWER_DONE:
        ask_each_thread(space, KPRF_REQUEST_NOTE_SLEEP, false);
        return true;
    case KPRF_ANSWER_OTHER_PROTOCOL:
        return FAIL(problem, "another release of kprf has attached to it before; use that one, or "
                             "restart the process");
    case KPRF_ANSWER_FAILED:
        return FAIL(problem, "it could not start a profile in its %s", lodging->path);
    default:
        return FAIL(problem, "another kprf is attached to it; wait for that, or use `kprf window`");
    }
}
