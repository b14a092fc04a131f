#include "attach/requests.h"

#include <dlfcn.h>
#include <string.h>

#include "attach/grace.h"
#include "attach/visit.h"

#define PATIENCE_MS 3000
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

static bool load(struct space *space, struct visit *visit, const char *path, uint64_t *start,
                 struct problem *problem)
{
    uint64_t open = space_symbol(space_libc(space), "dlopen"), handle;
    const uint64_t arguments[3] = {pass_text(visit, path), RTLD_NOW | (open ? 0 : AS_DLOPEN)};

    if (!open && !(open = space_symbol(space_libc(space), "__libc_dlopen_mode")))
        return FAIL(problem, "its libc has no dlopen");
    if (!visit_call(visit, open, arguments, &handle, problem))
        return false;
    /* A handle is a struct link_map, whose first member is the library's address. */
    return (handle && space_read(space, handle, start, sizeof *start)) ||
           explain_load_failure(space, visit, problem);
}

static bool ask(struct space *space, enum kprf_request request, const struct lodging *lodging,
                enum kprf_answer *answer, struct problem *problem)
{
    struct visit *visit = visit_begin(space, PATIENCE_MS, problem);
    Elf64_Ehdr header = {0};
    uint64_t result = 0;

    if (!visit)
        return false;
    /* Only now is it sure that no earlier kprf's dlopen is half done. */
    space_refresh(space);
    Dwfl_Module *runtime = space_module(space, KPRF_ATTACH_LIBRARY);
    uint64_t start = runtime ? space_start_of(runtime) : 0;
    bool is_done = runtime || (lodging ? load(space, visit, lodging->library, &start, problem)
                                       : FAIL(problem, "it has begun another program"));
    if (is_done && !space_read(space, start, &header, sizeof header))
        is_done = FAIL(problem, "it has ended, or begun another program");
    const uint64_t arguments[3] = {KPRF_ATTACH_PROTOCOL, request,
                                   lodging ? pass_text(visit, lodging->order) : 0};
    is_done = is_done && visit_call(visit, start + header.e_entry, arguments, &result, problem);
    visit_end(visit);
    *answer = (enum kprf_answer)(uint32_t)result;
    return is_done;
}

bool request_leave(struct space *space, struct problem *problem)
{
    enum kprf_answer answer;

    return ask(space, KPRF_REQUEST_LEAVE, NULL, &answer, problem);
}

bool request_release(struct space *space, struct problem *problem)
{
    enum kprf_answer answer;

    if (!grace_await(space, PATIENCE_MS))
        return FAIL(problem, "one of its threads is still busy with the last attach; try again");
    return ask(space, KPRF_REQUEST_RELEASE, NULL, &answer, problem);
}

bool request_join(struct space *space, const struct lodging *lodging, struct problem *problem)
{
    enum kprf_answer answer;

    if (!ask(space, KPRF_REQUEST_JOIN, lodging, &answer, problem))
        return false;
    if (answer == KPRF_ANSWER_UNRELEASED &&
        !(request_release(space, problem) &&
          ask(space, KPRF_REQUEST_JOIN, lodging, &answer, problem)))
        return false;
    switch (answer) {
    case KPRF_ANSWER_DONE:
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
