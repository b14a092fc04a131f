#include "request.h"

#include <string.h>

#include "assembler.h"

static bool takes_next_word(const char *option)
{
    return MATCHES(option, "-o", "-x", "-I", "-L", "-D", "-U", "-B", "-T", "-u", "-z", "-l", "-MF",
                   "-MT", "-MQ", "-MJ", "-target", "-Xlinker", "-Xassembler", "-Xpreprocessor",
                   "-Xclang", "-mllvm", "-include", "-imacros", "-isystem", "-iquote", "-idirafter",
                   "-isysroot", "--sysroot", "--param");
}

static void read_input(struct request *request, const char *path, const char *language)
{
    bool goes_by_name = MATCHES(language, "none");
    bool is_header = goes_by_name ? MATCHES(path, "*.h", "*.hh", "*.hpp", "*.hxx", "*.H")
                                  : MATCHES(language, "*-header");
    bool is_assembly =
        goes_by_name ? MATCHES(path, "*.s", "*.S", "*.sx") : MATCHES(language, "assembler*");

    request->source = path;
    request->input_count++;
    request->has_input = true;
    request->has_code |= !is_header;
    request->has_assembly |= is_assembly;
    request->has_source |= !is_assembly && !(goes_by_name && MATCHES(path, "*.o", "*.a", "*.so"));
    request->names_archive |= MATCHES(path, "*libkprf.a");
}

static void read_assembling_option(struct request *request, const char *option)
{
    if (MATCHES(option, "-flto", "-flto=*", "-fno-lto", "-emit-llvm", "-Xclang=-emit-*"))
        request->emits_bitcode = !MATCHES(option, "-fno-lto");
    else if (MATCHES(option, "-ffat-lto-objects"))
        request->wants_fat_objects = true;
    else if (MATCHES(option, "*-integrated-as", "-fintegrated-as"))
        request->wants_external_assembler = MATCHES(option, "*no-integrated-as");
    else if (after(option, "-masm="))
        request->wants_intel_syntax = MATCHES(option, "*=intel");
    else if (after(option, "-B") && !MATCHES(option, "*/" ASSEMBLER_FOLDER, "*/" ASSEMBLER_HOME))
        ADD(&request->search_flags, option);
    else if (after(option, "-Xassembler="))
        ADD(&request->assembler_flags, "-Xassembler", after(option, "-Xassembler="));
    else if (MATCHES(option, "-Wa,*", "--target=*", "-gdwarf*", "-gz*", "-mrelax-all", "-w",
                     "-mbranches-within-32B-boundaries", "-malign-branch*", "-march=*", "-mcpu=*",
                     "-mmark-bti-property"))
        ADD(&request->assembler_flags, option);
    else if (MATCHES(option, "-g", "-g0", "-g1", "-g2", "-g3", "-ggdb*", "-fdebug-prefix-map=*",
                     "-ffile-prefix-map=*", "-fdebug-compilation-dir=*"))
        ADD(&request->handwritten_flags, option);
}

static void read_option(struct request *request, const char *option)
{
    request->stops_before_link |= MATCHES(option, "-c", "-S", "-E", "-M", "-MM", "-fsyntax-only",
                                          "-r", "--precompile", "--analyze");
    request->makes_objects |= MATCHES(option, "-c");
    request->is_partial_link |= MATCHES(option, "-r");
    request->splits_debug_information |= MATCHES(option, "-gsplit-dwarf", "-gsplit-dwarf=split");
    request->keeps_assembly |= MATCHES(option, "-S");
    request->changes_marks |= MATCHES(option, "-mnop-mcount", "-mfentry-name=*");
    request->is_shared |= MATCHES(option, "-shared", "--shared");
    request->is_static |= MATCHES(option, "-static", "--static", "-static-pie");
    request->omits_libraries |= MATCHES(option, "-nostdlib", "-nodefaultlibs", "-nolibc");
    request->excludes_libraries |= strstr(option, "-exclude-libs") != NULL;
    read_assembling_option(request, option);
    if (MATCHES(option, "-finstrument-functions", "-finstrument-functions-after-inlining",
                "-fno-instrument-functions"))
        request->instruments_itself = !MATCHES(option, "-fno-*");
    else if (MATCHES(option, "-m16", "-m32", "-mx32", "-m64"))
        request->narrow_flag = MATCHES(option, "-m64") ? NULL : option;
    else if (MATCHES(option, "--target=*"))
        request->target_flag = option;
    else if (MATCHES(option, "-fuse-ld=*", "--ld-path=*", "--config=*", "--gcc-toolchain=*"))
        ADD(&request->linker_choice, option);
    else if (after(option, "-o"))
        request->output = after(option, "-o");
    else if (MATCHES(option, "-lc"))
        request->names_libc = true;
    else if (MATCHES(option, "-l*", "-Wl,*"))
        request->has_input = request->has_code = true;
}

/* One spelling for an option and its value. */
static const char *joined(const char *option, const char *value)
{
    if (MATCHES(option, "-target"))
        return text_of("--target=%s", value);
    return text_of("%s%s%s", option, option[2] ? "=" : "", value);
}

void request_read(struct request *request, const char *const *arguments)
{
    const char *language = "none";
    struct words words = words_expand(arguments);

    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];

        if (takes_next_word(word) && i + 1 < words.count)
            word = joined(word, words.items[++i]);
        if (word[0] != '-' || !word[1])
            read_input(request, word, language);
        else if (after(word, "-x"))
            language = after(word, "-x");
        else
            read_option(request, word);
    }
}
