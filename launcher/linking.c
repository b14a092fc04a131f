/* A program gets the archive, which saves a jump on every hook, and exports the hooks to its
 * libraries. A library gets libkprf.so, which serves if the program has no runtime. */
#include "flags.h"
#include "programs.h"

/* -Xlinker keeps a file from an earlier -x, and a path's commas whole. */
static void add_path(struct words *words, const char *path)
{
    ADD(words, "-Xlinker", text_of("%s/%s", programs_prefix(), path));
}

void flags_for_linking(struct flags *flags, const struct request *request)
{
    if (request->is_static && request->traces_allocations)
        fail(STATUS_USAGE, "--alloc cannot trace a static program");
    if (!request->is_shared) {
        ADD(&flags->last, "-Wl,-u,__cyg_profile_func_enter,--eh-frame-hdr");
        add_path(&flags->last, "lib/libkprf.a");
        if (!request->is_static)
            ADD(&flags->last, "-Wl,--export-dynamic-symbol=__return__");
        if (request->omits_libraries)
            ADD(&flags->last, "-lc", "-lgcc");
    }
    if (request->is_shared || request->traces_allocations) {
        ADD(&flags->last, "-Wl,--push-state,--no-as-needed,-Bdynamic");
        add_path(&flags->last,
                 request->traces_allocations ? "lib/libkprf-alloc.so" : "lib/libkprf.so");
        ADD(&flags->last, "-Wl,--pop-state", "-Xlinker", "-rpath");
        add_path(&flags->last, "lib");
    }
    ADD(&flags->last, "-pthread");
}
