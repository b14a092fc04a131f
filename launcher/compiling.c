/* Chooses how the compiler instruments functions. */
#include "flags.h"
#include "programs.h"

void flags_for_compiling(struct flags *flags, const struct request *request,
                         const struct compiler *compiler)
{
    /* clang would warn of each flag that a step does not use. */
    if (compiler->is_clang)
        ADD(&flags->last, "-Qunused-arguments");
    ADD(&flags->last, "-idirafter", text_of("%s/include", programs_prefix()));
    if (request->all_functions)
        ADD(&flags->last, "-finstrument-functions");
    else if (compiler->is_clang)
        ADD(&flags->last, "-finstrument-functions-after-inlining");
    else if (compiler->is_x86_64)
        ADD(&flags->last, "-fprofile", "-mfentry", "-minstrument-return=call",
            "-fno-optimize-sibling-calls", "-fno-partial-inlining", "-fno-ipa-icf");
    else
        ADD(&flags->last, "-finstrument-functions",
            "-finstrument-functions-exclude-file-list=/usr/include/,/usr/lib/gcc,/include/c++/");
}
