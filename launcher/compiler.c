#include "compiler.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs.h"

#ifdef __x86_64__
static const bool runs_on_x86_64 = true;
#else
static const bool runs_on_x86_64 = false;
#endif

/* 0 if the text has no such number. */
static long number_after(const char *text, const char *marker)
{
    const char *found = strstr(text, marker);

    return found ? strtol(found + strlen(marker), NULL, 10) : 0;
}

/* Builds call us thousands of times, and a telling name saves running the compiler. */
static bool identify_by_name(struct compiler *compiler, const struct request *request)
{
    const char *real_path = realpath(compiler->path, NULL);

    if (!real_path || request->target_flag)
        return false;
    const char *name = basename(real_path);
    if (MATCHES(name, "x86_64-linux-gnu-gcc-*", "x86_64-linux-gnu-g++-*")) {
        compiler->is_x86_64 = true;
        return true;
    }
    /* A name such as aarch64-linux-gnu-clang gives clang its target. */
    if (!MATCHES(name, "clang", "clang-*") ||
        !MATCHES(basename(compiler->path), "clang*", "cc", "c++"))
        return false;
    compiler->is_clang = true;
    compiler->is_x86_64 = runs_on_x86_64;
    compiler->clang_version =
        MATCHES(name, "clang") ? number_after(real_path, "/llvm-") : number_after(name, "clang-");
    return compiler->clang_version > 0;
}

struct compiler compiler_identify(const char *path, const struct request *request)
{
    struct compiler compiler = {.path = path};
    struct words probe = {0};

    if (!identify_by_name(&compiler, request)) {
        ADD(&probe, path, "-dM", "-E", "-x", "c", "/dev/null", request->target_flag);
        const char *macros = programs_output(&probe, STDOUT_FILENO);
        compiler.is_clang = strstr(macros, "__clang__") != NULL;
        compiler.is_x86_64 = strstr(macros, "__x86_64__") && strstr(macros, "__linux__");
        compiler.clang_version = number_after(macros, "__clang_major__ ");
    }
    compiler.is_x86_64 &= !request->narrow_flag;
    return compiler;
}

const char *compiler_assembler(const char *path, const char *const *search_flags)
{
    struct words query = {0};

    ADD(&query, path, "-print-prog-name=as");
    words_add_list(&query, search_flags);
    const char *answer = programs_output(&query, STDOUT_FILENO);
    return *answer ? text_of("%.*s", (int)strcspn(answer, "\n"), answer) : "as";
}

/* With -###, clang prints each command that it would run on a line, and the linker's is last. */
const char *compiler_linker(const char *path, const struct request *request)
{
    struct words query = {0};

    ADD(&query, path, "-###", "-lc", request->target_flag);
    words_add_list(&query, request->search_flags.items);
    words_add_list(&query, request->linker_choice.items);
    const char *answer = programs_output(&query, STDERR_FILENO), *last = NULL;
    for (const char *line = answer; (line = strstr(line, "\n \"")); line++)
        last = line;
    return last && !strstr(answer, "error:") ? words_split(text_of("%s", last)).items[0] : NULL;
}
