/* Every program in tests/programs/known, in several builds and each mode. */
#include <criterion/criterion.h>
#include <criterion/parameterized.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "answers.h"

struct program {
    char path[PATH_MAX];
};

/* KPRFTEST_PROGRAMS is a pattern that picks some of them. */
static struct criterion_test_params all_programs(void)
{
    const char *pattern = getenv("KPRFTEST_PROGRAMS");
    glob_t found = {0};

    if (glob(text_of("%s/tests/programs/known/%s.c*", getenv("KPRFTEST_ROOT"),
                     pattern ? pattern : "*"),
             0, NULL, &found) != 0)
        found.gl_pathc = 0;
    /* With none found, an empty path makes the test fail. */
    size_t count = found.gl_pathc ? found.gl_pathc : 1;
    struct program *programs = cr_calloc(count, sizeof *programs);
    for (size_t i = 0; i < found.gl_pathc; i++)
        snprintf(programs[i].path, sizeof programs[i].path, "%s", found.gl_pathv[i]);
    globfree(&found);
    return cr_make_param_array(struct program, programs, count);
}

ParameterizedTestParameters(runtime_known, answers_are_right)
{
    return all_programs();
}

/* Programs share out the builds with the flag, and `make test-debug` takes one of those left. */
static bool has_turn(const char *source, int recipe)
{
    size_t turn = strlen(source) % KPRF_CC_GCC;
    bool is_large = header_value(source, "large"), has_inlined = header_value(source, "inlined");
    bool is_of_first_pair = recipe == GCC_O2 || recipe == CLANG_O0;

    if (getenv("KPRFTEST_ALL_BUILDS"))
        return recipe < KPRF_CC_GCC || !has_inlined;
    if (getenv("KPRFTEST_ONE_BUILD"))
        return recipe == (is_large ? CLANG_O2 : (int[]){CLANG_O2, GCC_O2, GCC_O0, CLANG_O0}[turn]);
    if (is_large)
        return recipe == KPRF_CC_GCC;
    if (recipe >= KPRF_CC_GCC)
        return !has_inlined;
    return has_inlined || is_of_first_pair == (turn % 2 == 0);
}

ParameterizedTest(struct program *program, runtime_known, answers_are_right)
{
    const char *source = read_file(program->path);

    for (int recipe = 0; recipe < RECIPES; recipe++)
        if (has_turn(source, recipe))
            check_known(program->path, &recipes[recipe]);
}

/* With that clock no hook has a fast path, so signals land in all parts of the slow one. */
Test(runtime_known, handlers_may_interrupt_the_slow_path)
{
    static const char *const names[] = {"fork_in_handler", "signal_exact_counts",
                                        "signal_jump_from_hook"};
    const struct recipe slow = {
        "kprf-cc gcc" KEEP_CALLS, NULL, "", "env KPRF_CLOCK=monotonic", {"exact", "light"}};

    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        check_known(text_of("%s/tests/programs/known/%s.c", getenv("KPRFTEST_ROOT"), names[i]),
                    &slow);
}
