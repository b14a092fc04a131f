/* What the programs that tests/runtime/random_programs.c generates are built from. */
#include "known/known.h"

/* `landing` and `may_throw` say which ways out some caller is ready for. */
#define PARAMETERS int depth, jmp_buf *landing, int may_throw

struct later {
    void (*function)(PARAMETERS);
    int depth;
    jmp_buf *landing;
    int may_throw;
};

static volatile int fuel, chances;
struct later signalled;

#ifdef __cplusplus
extern "C" {
#endif

LEAF(caught);

NOINLINE void jump(jmp_buf *landing)
{
    longjmp(*landing, 1);
}

#ifdef __cplusplus
NOINLINE void toss(void)
{
    throw 1;
}
}
#endif

UNSEEN void *call_later(void *data)
{
    struct later later = *(struct later *)data;

    later.function(later.depth, later.landing, later.may_throw);
    return NULL;
}

UNSEEN int call_from_libc(const void *data, const void *unused)
{
    USE(unused);
    call_later((void *)data);
    return 0;
}

UNSEEN void on_signal(int number)
{
    USE(number);
    call_later(&signalled);
}

UNSEEN void through_libc(struct later later)
{
    static __typeof__(bsearch) *volatile search = bsearch;

    USE(search(&later, "", 1, 1, call_from_libc));
}

UNSEEN void in_thread(struct later later)
{
    run_thread(call_later, &later);
}

UNSEEN void in_handler(struct later later)
{
    signalled = later;
    handle(SIGUSR1, on_signal, SA_NODEFER);
    raise(SIGUSR1);
}
