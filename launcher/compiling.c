/* Chooses how functions get their hooks. On x86-64 the compiler only marks them, and our filter
 * writes the hooks into its assembly. Where there is none to filter, the compiler calls hooks. */
#include <string.h>

#include "assembler.h"
#include "flags.h"
#include "programs.h"

/* The first with -fbinutils-version, without which clang leaves out what an old `as` rejects. */
enum { OLDEST_FILTERED_CLANG = 12 };

/* The first where -masm=intel applies to asm statements. */
enum { OLDEST_CLANG_WITH_INTEL_ASM = 14 };

static const char *filter_folder(void)
{
    return text_of("%s/" ASSEMBLER_FOLDER, programs_prefix());
}

/* A gcc that was configured with --with-as ignores -B. */
static bool reaches_filter(const struct request *request, const struct compiler *compiler)
{
    const char *filter = text_of("%sas", filter_folder());

    if (request->is_remote || !programs_is_executable(filter))
        return false;
    if (compiler->is_clang)
        return compiler->clang_version >= OLDEST_FILTERED_CLANG && !request->emits_bitcode;
    return strcmp(compiler_assembler(compiler->path, LIST("-B", filter_folder())), filter) == 0;
}

static void tell_filter(struct flags *flags, const char *option, const char *const *values)
{
    for (; values && *values; values++)
        ADD(&flags->last, "-Xassembler", text_of("%s%s", option, *values));
}

static void add_clang_filter(struct flags *flags, const struct request *request,
                             const struct compiler *compiler)
{
    if (!request->wants_external_assembler)
        ADD(&flags->first, "-fbinutils-version=none", "-faddrsig");
    ADD(&flags->last, "-Xclang", "-pg", "-Xclang", "-mfentry", "-fverbose-asm",
        "-fno-integrated-as");
    /* In Intel syntax, a variable named "si" or "offset" could not be read back. */
    if (request->wants_intel_syntax && !request->keeps_assembly) {
        ADD(&flags->last, "-masm=att");
        if (compiler->clang_version >= OLDEST_CLANG_WITH_INTEL_ASM)
            ADD(&flags->last, "-Xclang", "-inline-asm=intel");
    }
    if (request->wants_external_assembler) {
        tell_filter(flags, ASSEMBLER_OPTION,
                    LIST(compiler_assembler(compiler->path, request->search_flags.items)));
        return;
    }
    tell_filter(flags, ASSEMBLER_CLANG_OPTION,
                LIST(compiler->path, "-c", "-xassembler", "-Qunused-arguments"));
    tell_filter(flags, ASSEMBLER_CLANG_OPTION, request->assembler_flags.items);
    /* Its assembler warns of the checksums in its own debug information. */
    tell_filter(flags, ASSEMBLER_CLANG_OPTION,
                request->has_assembly ? request->handwritten_flags.items : LIST("-Wa,--no-warn"));
    if (request->has_assembly && !request->has_source && request->wants_intel_syntax)
        tell_filter(flags, ASSEMBLER_CLANG_OPTION, LIST("-masm=intel"));
}

static void add_clang_flags(struct flags *flags, const struct request *request,
                            const struct compiler *compiler)
{
    if (!compiler->is_x86_64 || !reaches_filter(request, compiler)) {
        ADD(&flags->last, "-finstrument-functions-after-inlining");
    } else if (request->has_source || request->has_assembly) {
        ADD(&flags->first, "-B", filter_folder());
        add_clang_filter(flags, request, compiler);
    }
}

/* A link gets these too, since with -flto it is what writes the assembly. */
static void add_gcc_marks(struct flags *flags, const struct request *request,
                          const struct compiler *compiler)
{
    /* -fprofile is -pg without its start-up file, which would write gmon.out. Identical functions
     * that were folded into one would share a count. */
    ADD(&flags->last, "-fprofile", "-mfentry", "-minstrument-return=call", "-fno-ipa-icf");
    if (request->changes_marks)
        ADD(&flags->last, "-mno-nop-mcount", "-mfentry-name=__fentry__");
    /* Without the filter the marks serve as hooks, and a tail call hands its time to another. */
    if (reaches_filter(request, compiler))
        ADD(&flags->first, "-B", filter_folder());
    else
        ADD(&flags->last, "-fno-optimize-sibling-calls");
}

void flags_for_compiling(struct flags *flags, const struct request *request,
                         const struct compiler *compiler)
{
    /* clang would warn of each flag that a step does not use. */
    if (compiler->is_clang)
        ADD(&flags->last, "-Qunused-arguments");
    ADD(&flags->last, "-idirafter", text_of("%s/include", programs_prefix()));
    /* The user's own flag brings hooks, and a second set would count each call twice. */
    if (request->instruments_itself && !request->all_functions)
        return;
    if (request->all_functions)
        ADD(&flags->last, "-finstrument-functions");
    else if (compiler->is_clang)
        add_clang_flags(flags, request, compiler);
    else if (compiler->is_x86_64)
        add_gcc_marks(flags, request, compiler);
    else
        ADD(&flags->last, "-finstrument-functions",
            "-finstrument-functions-exclude-file-list=/usr/include/,/usr/lib/gcc,/include/c++/");
}
