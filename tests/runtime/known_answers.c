/* Every program in tests/programs/known, in each build and mode. */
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

ParameterizedTest(struct program *program, runtime_known, answers_are_right)
{
    const char *source = read_file(program->path);
    int builds = header_value(source, "inlined") ? KPRF_CC_GCC : RECIPES;
    bool is_large = header_value(source, "large");

    /* The programs then share out the builds among them. */
    if (getenv("KPRFTEST_ONE_BUILD")) {
        check_known(program->path,
                    &recipes[is_large ? KPRF_CC_GCC : strlen(source) % (size_t)builds]);
        return;
    }
    for (int recipe = 0; recipe < builds; recipe++)
        if (!is_large || recipe == CLANG_O2 || recipe == KPRF_CC_GCC)
            check_known(program->path, &recipes[recipe]);
}
