#include "request.h"

#include <string.h>
#include <sys/stat.h>

#include "assembler.h"

/* A response file may name itself. */
enum { MOST_RESPONSE_FILES = 100 };

static void expand(struct words *words, const char *const *arguments, int *files_left)
{
    for (; arguments && *arguments; arguments++) {
        const char *path = after(*arguments, "@");
        struct stat status;

        if (!path) {
            ADD(words, *arguments);
            continue;
        }
        /* To read a pipe would take its words from the compiler. */
        bool is_file = stat(path, &status) == 0 && S_ISREG(status.st_mode);
        FILE *file = is_file && (*files_left)-- > 0 ? fopen(path, "r") : NULL;
        if (file) {
            char *text = read_all(file, NULL);
            fclose(file);
            expand(words, words_split(text).items, files_left);
        }
    }
}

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
    else if (MATCHES(option, "*-integrated-as", "-fintegrated-as"))
        request->wants_external_assembler = MATCHES(option, "*no-integrated-as");
    else if (after(option, "-masm="))
        request->wants_intel_syntax = MATCHES(option, "*=intel");
    else if (after(option, "-B") && !MATCHES(option, "*/" ASSEMBLER_FOLDER))
        ADD(&request->search_flags, option);
    else if (after(option, "-Xassembler="))
        ADD(&request->assembler_flags, "-Xassembler", after(option, "-Xassembler="));
    else if (MATCHES(option, "-Wa,*", "--target=*", "-gdwarf*", "-gz*", "-mrelax-all", "-w",
                     "-mbranches-within-32B-boundaries", "-malign-branch*"))
        ADD(&request->assembler_flags, option);
    else if (MATCHES(option, "-g", "-g0", "-g1", "-g2", "-g3", "-ggdb*", "-fdebug-prefix-map=*",
                     "-ffile-prefix-map=*", "-fdebug-compilation-dir=*"))
        ADD(&request->handwritten_flags, option);
}

static void read_option(struct request *request, const char *option)
{
    request->stops_before_link |= MATCHES(option, "-c", "-S", "-E", "-M", "-MM", "-fsyntax-only",
                                          "-r", "--precompile", "--analyze");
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
    int files_left = MOST_RESPONSE_FILES;
    struct words words = {0};

    expand(&words, arguments, &files_left);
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
