/* The loader calls choose() in the middle of the first call of chosen(). */
#define NOINLINE __attribute__((noinline))

static volatile int calls;

NOINLINE static void only_choice(void)
{
    calls++;
}

NOINLINE static void (*choose(void))(void)
{
    calls++;
    return only_choice;
}

void chosen(void) __attribute__((ifunc("choose")));

int run_chosen(void)
{
    chosen();
    chosen();
    return calls;
}
