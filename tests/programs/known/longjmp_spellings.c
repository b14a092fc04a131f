/* Each spelling of longjmp, the compiler's own included, which no library sees. */
// calls: leap 50
// path: main;attempt;descend;descend;descend;leap 50
// path: main;attempt;landed 50
// path: main;attempt;landed;after 50
// path: main;after 1
#include "known.h"

void __longjmp_chk(sigjmp_buf, int);

enum { PLAIN, BARE, WITH_MASK, CHECKED, BUILTIN, SPELLINGS };

/* clang has no such builtins for aarch64. */
#if defined(__clang__) && defined(__aarch64__)
#define __builtin_setjmp(buffer) _setjmp(landing)
#define __builtin_longjmp(buffer, value) _longjmp(landing, value)
#endif

static sigjmp_buf landing;
static void *builtin_landing[5];

LEAF(after);

NOINLINE void leap(int spelling)
{
    if (spelling == PLAIN)
        longjmp(landing, 1);
    if (spelling == BARE)
        _longjmp(landing, 1);
    if (spelling == WITH_MASK)
        siglongjmp(landing, 1);
    if (spelling == CHECKED)
        __longjmp_chk(landing, 1);
    __builtin_longjmp(builtin_landing, 1);
}

NOINLINE void descend(int spelling, int depth)
{
    if (depth)
        descend(spelling, depth - 1);
    else
        leap(spelling);
    USE(depth);
}

NOINLINE void landed(void)
{
    char wide[4000];

    USE(wide);
    after();
}

NOINLINE void attempt(int spelling)
{
    if (spelling == BUILTIN) {
        if (!__builtin_setjmp(builtin_landing))
            descend(spelling, 2);
    } else if (!sigsetjmp(landing, spelling == WITH_MASK)) {
        descend(spelling, 2);
    }
    landed();
}

int main(void)
{
    for (int i = 0; i < 10 * SPELLINGS; i++)
        attempt(i % SPELLINGS);
    after();
    return 0;
}
