/* Hooks that only count calls in a tree, with no care for jumps, signals, threads or kills: the
 * least that counting paths can cost. Compile this file without instrumentation. */
#include <stdint.h>

#define CONTEXTS (1 << 16)
#define DEEPEST 10000

static struct context {
    const struct context *parent;
    const void *function;
    uint64_t calls;
} contexts[CONTEXTS];

static struct context *stack[DEEPEST];
static _Thread_local struct context **top = stack;

void __cyg_profile_func_enter(void *function, void *call_site)
{
    const struct context *parent = *top;
    struct context *context =
        &contexts[((uintptr_t)function / 16 ^ (uintptr_t)parent / 8) % CONTEXTS];

    if (context->parent != parent || context->function != function)
        *context = (struct context){parent, function, 0};
    context->calls++;
    *++top = context;
}

void __cyg_profile_func_exit(void *function, void *call_site)
{
    top--;
}
