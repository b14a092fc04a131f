#include "compiler.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs.h"

#if defined(__x86_64__)
#define OWN_TARGET TARGET_X86_64
#elif defined(__AARCH64EL__)
#define OWN_TARGET TARGET_AARCH64
#else
#define OWN_TARGET TARGET_OTHER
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
    if (MATCHES(name, "x86_64-linux-gnu-gcc-*", "x86_64-linux-gnu-g++-*", "aarch64-linux-gnu-gcc-*",
                "aarch64-linux-gnu-g++-*")) {
        compiler->target = after(name, "x86_64") ? TARGET_X86_64 : TARGET_AARCH64;
        return true;
    }
    /* A name such as aarch64-linux-gnu-clang gives clang its target. */
    if (!MATCHES(name, "clang", "clang-*") ||
        !MATCHES(basename(compiler->path), "clang*", "cc", "c++"))
        return false;
    compiler->is_clang = true;
    compiler->target = OWN_TARGET;
    compiler->clang_version =
        MATCHES(name, "clang") ? number_after(real_path, "/llvm-") : number_after(name, "clang-");
    return compiler->clang_version > 0;
}

static enum target target_of(const char *macros)
{
    if (!strstr(macros, "__linux__"))
        return TARGET_OTHER;
    if (strstr(macros, "__x86_64__"))
        return TARGET_X86_64;
    return strstr(macros, "__AARCH64EL__") ? TARGET_AARCH64 : TARGET_OTHER;
}

struct compiler compiler_identify(const char *path, const struct request *request)
{
    struct compiler compiler = {.path = path};
    struct words probe = {0};

    if (!identify_by_name(&compiler, request)) {
        ADD(&probe, path, "-dM", "-E", "-x", "c", "/dev/null", request->target_flag);
        const char *macros = programs_output(&probe, STDOUT_FILENO);
        compiler.is_clang = strstr(macros, "__clang__") != NULL;
        compiler.target = target_of(macros);
        compiler.clang_version = number_after(macros, "__clang_major__ ");
    }
    if (request->narrow_flag)
        compiler.target = TARGET_OTHER;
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

/* With -###, clang prints each command that it would run on a line. */
struct words compiler_last_step(const struct words *command)
{
    struct words query = {0};

    words_add_list(&query, command->items);
    ADD(&query, "-###");
    const char *answer = programs_output(&query, STDERR_FILENO), *last = NULL;
    for (const char *line = answer; (line = strstr(line, "\n \"")); line++)
        last = line;
    return last && !strstr(answer, "error:") ? words_split(text_of("%s", last)) : (struct words){0};
}

const char *compiler_linker(const char *path, const struct request *request)
{
    struct words query = {0};

    ADD(&query, path, "-lc", request->target_flag);
    words_add_list(&query, request->search_flags.items);
    words_add_list(&query, request->linker_choice.items);
    struct words step = compiler_last_step(&query);
    return step.count ? step.items[0] : NULL;
}
