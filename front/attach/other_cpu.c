/* What stands in for x86_64/ elsewhere. */
#include "attach/visit.h"

#ifndef __x86_64__
#include <stdlib.h>

struct visit *visit_begin(struct space *space, unsigned patience_ms, struct problem *problem)
{
    (void)space, (void)patience_ms;
    problem_set(problem, "attaching works only on x86-64; start the program with `kprf run`");
    return NULL;
}

bool visit_halt(struct visit *visit, struct places *standing)
{
    (void)visit, (void)standing;
    abort();
}

uint64_t visit_bytes(struct visit *visit, const void *bytes, size_t size)
{
    (void)visit, (void)bytes, (void)size;
    abort();
}

bool visit_call(struct visit *visit, uint64_t function, const uint64_t arguments[static 3],
                uint64_t *result, struct problem *problem)
{
    (void)visit, (void)function, (void)arguments, (void)result, (void)problem;
    abort();
}

void visit_end(struct visit *visit)
{
    (void)visit;
    abort();
}

bool visit_in_passing(struct space *space, int32_t tid, bool is_urgent, uint64_t function,
                      const uint64_t arguments[static 2], uint64_t *result)
{
    (void)space, (void)tid, (void)is_urgent, (void)function, (void)arguments, (void)result;
    return false;
}

bool visit_filters(struct space *space, int32_t tid,
                   void (*judge)(const struct sock_filter *steps, size_t count, void *data),
                   void *data)
{
    (void)space, (void)tid, (void)judge, (void)data;
    return true;
}
#endif
