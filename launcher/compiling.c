/* Chooses how functions get their hooks. The compiler only marks them, and our filter
 * writes the hooks into its assembly. Where there is none to filter, the compiler calls hooks. */
#include <string.h>

#include "assembler.h"
#include "flags.h"
#include "linker.h"
#include "programs.h"

/* The first with -fbinutils-version, without which clang leaves out what an old `as` rejects. */
enum { OLDEST_FILTERED_CLANG = 12 };

/* The first where -masm=intel applies to asm statements. */
enum { OLDEST_CLANG_WITH_INTEL_ASM = 14 };

/* The first whose assembler for aarch64 has a switch for all extensions. This lists the others'. */
enum { OLDEST_CLANG_WITH_ALL_FEATURES = 15 };
#define OLD_AARCH64_FEATURES                                                                     \
    "-march=armv8.6-a+crypto+sha3+sm4+fp16fml+memtag+rng+profile+tme+f32mm+f64mm+sve2+sve2-aes+" \
    "sve2-sha3+sve2-sm4+sve2-bitperm"

static const char *own_folder(const char *folder, const char *program)
{
    const char *path = text_of("%s/%s", programs_prefix(), folder);

    if (!programs_is_executable(text_of("%s%s", path, program)))
        fail(STATUS_NOT_FOUND, "%s%s is missing: copy libexec/ with the rest of kprf", path,
             program);
    return path;
}

/* `carrier` is the flag that passes a word on to one of the compiler's steps. */
static void tell_step(struct flags *flags, const char *carrier, const char *option,
                      const char *const *values)
{
    for (; values && *values; values++)
        ADD(&flags->last, carrier, text_of("%s%s", option, *values));
}

static void tell_filter(struct flags *flags, const char *option, const char *const *values)
{
    tell_step(flags, "-Xassembler", option, values);
}

static void allow_extensions(struct flags *flags, const char *carrier,
                             const struct compiler *compiler)
{
    if (compiler->target != TARGET_AARCH64)
        return;
    ADD(&flags->last, carrier,
        compiler->clang_version >= OLDEST_CLANG_WITH_ALL_FEATURES
            ? ASSEMBLER_FEATURES_OPTION
            : ASSEMBLER_CLANG_OPTION OLD_AARCH64_FEATURES);
}

static void add_clang_filter(struct flags *flags, const struct request *request,
                             const struct compiler *compiler)
{
    if (!request->wants_external_assembler)
        ADD(&flags->first, "-fbinutils-version=none", "-faddrsig");
    ADD(&flags->last, "-fverbose-asm", "-fno-integrated-as");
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
    if (request->has_source)
        allow_extensions(flags, "-Xassembler", compiler);
    /* Its assembler warns of the checksums in its own debug information. */
    tell_filter(flags, ASSEMBLER_CLANG_OPTION,
                request->has_assembly ? request->handwritten_flags.items : LIST("-Wa,--no-warn"));
    if (request->has_assembly && !request->has_source && request->wants_intel_syntax)
        tell_filter(flags, ASSEMBLER_CLANG_OPTION, LIST("-masm=intel"));
}

/* Any input may hold bitcode, with or without -flto in this command. */
static void add_clang_linker(struct flags *flags, const struct request *request,
                             const struct compiler *compiler)
{
    const char *linker = compiler_linker(compiler->path, request);
    const char *name = linker && MATCHES(linker, "*lld", "*lld-*") ? "ld.lld" : "ld";

    if (!linker)
        return;
    ADD(&flags->last, text_of("--ld-path=%s%s", own_folder(LINKER_FOLDER, name), name));
    tell_step(flags, "-Xlinker", LINKER_OPTION, LIST(linker));
    tell_step(flags, "-Xlinker", ASSEMBLER_CLANG_OPTION,
              LIST(compiler->path, request->target_flag));
    allow_extensions(flags, "-Xlinker", compiler);
}

static void add_clang_flags(struct flags *flags, const struct request *request,
                            const struct compiler *compiler)
{
    if (!compiler->target || compiler->clang_version < OLDEST_FILTERED_CLANG) {
        ADD(&flags->last, "-finstrument-functions-after-inlining");
        return;
    }
    if (request->has_source)
        ADD(&flags->last, "-Xclang", "-pg", "-Xclang", "-mfentry");
    /* An outlined part may take a function's mark or its way out. */
    if (compiler->target == TARGET_AARCH64)
        ADD(&flags->last, "-mno-outline");
    if (request->has_code && (!request->stops_before_link || request->is_partial_link))
        add_clang_linker(flags, request, compiler);
    /* The machine code in such an object would pass the filter by. */
    if (request->wants_fat_objects)
        ADD(&flags->last, "-fno-fat-lto-objects");
    if (request->emits_bitcode || !(request->has_source || request->has_assembly))
        return;
    if (request->is_remote) {
        ADD(&flags->last, "-fverbose-asm");
    } else {
        ADD(&flags->first, "-B", own_folder(ASSEMBLER_FOLDER, "as"));
        add_clang_filter(flags, request, compiler);
    }
}

/* A link gets these too, since with -flto it is what writes the assembly. */
static void add_gcc_marks(struct flags *flags, const struct request *request,
                          const struct compiler *compiler)
{
    /* -fprofile is -pg without its start-up file, which would write gmon.out. Identical functions
     * that were folded into one would share a count. */
    ADD(&flags->last, "-fprofile", "-fno-ipa-icf");
    if (compiler->target == TARGET_AARCH64)
        ADD(&flags->last, "-dp");
    else
        ADD(&flags->last, "-mfentry", "-minstrument-return=call");
    if (request->changes_marks)
        ADD(&flags->last, "-mno-nop-mcount", "-mfentry-name=__fentry__");
    if (request->is_remote)
        return;
    const char *folder = own_folder(ASSEMBLER_FOLDER, "as");
    /* A gcc that was configured with --with-as ignores -B, but runs any wrapper. */
    if (strcmp(compiler_assembler(compiler->path, LIST("-B", folder)), text_of("%sas", folder)) ==
        0)
        ADD(&flags->first, "-B", folder);
    else
        ADD(&flags->last, "-wrapper", text_of("%sas," ASSEMBLER_STEP_OPTION, folder));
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
    else if (compiler->target)
        add_gcc_marks(flags, request, compiler);
    else
        ADD(&flags->last, "-finstrument-functions",
            "-finstrument-functions-exclude-file-list=/usr/include/,/usr/lib/gcc,/include/c++/");
}
