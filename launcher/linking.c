/* A program gets the archive, which saves a jump on every hook, and exports the hooks to its
 * libraries. A library gets libkprf.so, which serves if the program has no runtime. */
#include "assembler.h"
#include "cpu.h"
#include "flags.h"
#include "programs.h"

/* -Xlinker keeps a file from an earlier -x, and a path's commas whole. */
static void add_path(struct words *words, const char *path)
{
    ADD(words, "-Xlinker", text_of("%s/%s", programs_prefix(), path));
}

/* The archive comes last, so that the user's libraries keep the names that it yields. */
static void add_archive(struct flags *flags, const struct request *request)
{
    struct words *words = &flags->last;
    /* --exclude-libs hides what comes from an archive, but not the same code in an object. */
    bool must_export = request->excludes_libraries && !request->names_archive;

    ADD(words, "-Wl,-u,__cyg_profile_func_enter,--eh-frame-hdr");
    /* After one of our libraries, the linker would not take the runtime from the archive. */
    if (must_export || request->traces_allocations)
        add_path(request->traces_allocations ? &flags->first : words, ASSEMBLER_FOLDER "runtime.o");
    add_path(words, must_export ? ASSEMBLER_FOLDER "names.o" : "lib/libkprf.a");
    if (request->is_static)
        return;
    /* The linker exports the compilers' other hooks unasked, because libc has them too.
     * Each library calls __gmon_start__ as it is loaded. */
    ADD(words, "-Wl,--export-dynamic-symbol=__return__,--export-dynamic-symbol=__gmon_start__");
    for (const char *const *hook = HOOK_NAMES; *hook; hook++)
        ADD(words, text_of("-Wl,--export-dynamic-symbol=%s" HOOK_VERSION, *hook));
}

/* It goes first, since the first library to define a name wins: libtool names libc itself, which
 * has empty hooks, and the user may name an allocator. Its folder is searched last. */
static void add_library(struct flags *flags, const char *path)
{
    ADD(&flags->first, "-Wl,--push-state,--no-as-needed,-Bdynamic");
    add_path(&flags->first, path);
    ADD(&flags->first, "-Wl,--pop-state");
    ADD(&flags->last, "-Xlinker", "-rpath");
    add_path(&flags->last, "lib");
}

void flags_for_linking(struct flags *flags, const struct request *request)
{
    if (request->is_static && request->traces_allocations)
        fail(STATUS_USAGE, "--alloc cannot trace a static program");
    if (!request->is_shared)
        add_archive(flags, request);
    /* A program is linked against a likeness of libkprf-alloc.so that has no malloc, or the
     * linker would leave out an allocator that the program has in an archive. */
    if (request->is_shared)
        add_library(flags, request->traces_allocations ? "lib/libkprf-alloc.so" : "lib/libkprf.so");
    else if (request->traces_allocations)
        add_library(flags, ASSEMBLER_FOLDER "libkprf-alloc-stub.so");
    if (request->omits_libraries && !request->is_shared)
        ADD(&flags->last, "-lc", "-lgcc");
    /* Before glibc 2.34, these were libraries of their own. -pthread would also define a macro,
     * for which a precompiled header is rejected. */
    ADD(&flags->last, "-lpthread", "-ldl");
}
