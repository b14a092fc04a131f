#include "features/waits/openmp.h"

#include <string.h>

#include "base/attached.h"
#include "code/functions.h"
#include "features/waits/waits.h"
#include "process/detour.h"
#include "process/primary.h"
#include "record/frames.h"

#define END_OF_REGION "omp_region_end"

/* clang-format off */
#define STARTERS(X) \
    X(GOMP_parallel) X(GOMP_parallel_sections) X(GOMP_parallel_loop_static) \
    X(GOMP_parallel_loop_dynamic) X(GOMP_parallel_loop_guided) X(GOMP_parallel_loop_runtime) \
    X(GOMP_parallel_loop_nonmonotonic_dynamic) X(GOMP_parallel_loop_nonmonotonic_guided) \
    X(GOMP_parallel_loop_nonmonotonic_runtime) X(GOMP_parallel_loop_maybe_nonmonotonic_runtime)
/* clang-format on */

/* Each takes the region's function, its argument, and at most six integers. */
#define REST long a, long b, long c, long d, long e, long f
typedef void starter(void (*body)(void *), void *data, REST);

struct region {
    void (*body)(void *);
    void *data;
};

static bool has_tasks, has_other_starter;

static THREAD_LOCAL struct {
    uintptr_t function; /* of its frame; 0 if the thread is not at a region's end */
    struct waiting waiting;
} ending;

bool openmp_barriers_only_wait(void)
{
    return !load_relaxed(&has_tasks);
}

static void begin_waiting(uintptr_t body)
{
    if (!gate_is_open() || !openmp_barriers_only_wait() || load_relaxed(&has_other_starter))
        return;
    this_runtime.region_begin(END_OF_REGION);
    uintptr_t top = gate_is_open() && this_lane->thread ? this_lane->top->function : 0;
    if (!(top & TAG_REGION) || strcmp((const char *)(top & ADDRESS_BITS), END_OF_REGION) != 0)
        return;
    ending.function = top & ADDRESS_BITS;
    ending.waiting = (struct waiting){.subject = {.kind = KPRF_WAIT_CONDITION, .site = body + 1}};
    if (waits_is_recording(ending.function))
        waits_begin(&ending.waiting);
}

/* A handler's hook may have closed the frame already. */
static NOINLINE void end_waiting(void)
{
    if (!ending.function)
        return;
    struct detour detour = detour_begin(&CALL_HERE());
    if (detour.lane && (detour.lane->top->function & ADDRESS_BITS) == ending.function)
        frames_pop(detour.lane, detour.began);
    detour_end(detour);
    if (detour.lane && ending.waiting.record)
        waits_end(&ending.waiting, &ending.waiting.subject);
    ending.function = 0;
}

static void run_body(void *data)
{
    const struct region region = *(const struct region *)data;

    end_waiting();
    region.body(region.data);
    begin_waiting((uintptr_t)region.body);
}

#define DEFINE(name)                                                           \
    static starter *real_##name;                                               \
    static void start_##name(void (*body)(void *), void *data, REST)           \
    {                                                                          \
        real_##name(run_body, &(struct region){body, data}, a, b, c, d, e, f); \
        end_waiting();                                                         \
    }
#define ROW(name) {#name, &real_##name, start_##name},

STARTERS(DEFINE)

static const struct starter_row {
    const char *name;
    starter **real, *wrapper;
} starters[] = {STARTERS(ROW)};

static const struct starter_row *row_of(const char *name)
{
    for (size_t i = 0; name[0] == 'G' && i < COUNT_OF(starters); i++)
        if (strcmp(starters[i].name, name) == 0)
            return &starters[i];
    return NULL;
}

bool openmp_starts_region(const char *name)
{
    return row_of(name) != NULL;
}

static bool starts_with(const char *name, const char *start)
{
    return strncmp(name, start, strlen(start)) == 0;
}

/* A region that starts some other way would seem to run within the last one's wait. */
bool openmp_notice_import(const char *name)
{
    if (!starts_with(name, "GOMP_") && !starts_with(name, "__kmpc_"))
        return false;
    has_tasks |= strstr(name, "_task") != NULL;
    has_other_starter |=
        (starts_with(name, "GOMP_parallel") && !row_of(name)) || starts_with(name, "__kmpc_fork");
    return true;
}

/* libomp has these names too, but its threads sleep in libc, where they are seen anyway. A runtime
 * that may leave cannot stay on the stacks of a whole region. */
uintptr_t openmp_wrap(const struct scope *scope, const char *name, uintptr_t function)
{
    const struct starter_row *row = row_of(name);
    const struct linkage *module = binding_module_at(scope, function);

    if (function == (uintptr_t)row->wrapper)
        return function;
    if (attached.is_late || !module || binding_find(module, "__kmpc_fork_call", NULL) ||
        (*row->real && (uintptr_t)*row->real != function) ||
        !functions_declare(map_text_key(END_OF_REGION), END_OF_REGION, KPRF_FUNCTION_WAIT))
        return 0;
    *row->real = (starter *)function;
    return (uintptr_t)row->wrapper;
}
