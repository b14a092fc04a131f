/* A launcher in the manner of ccache: runs a compiler so that it instruments functions after
 * inlining, and links kprf's runtime. */
#include <stdlib.h>
#include <string.h>

#include "assembler.h"
#include "flags.h"
#include "linker.h"
#include "programs.h"
#include "remote.h"

static const char usage[] =
    "Usage: kprf-cc [OPTION]... COMPILER [ARGUMENT]...\n"
    "Compiles and links for profiling with kprf.\n"
    "\n"
    "  --all-functions  instrument inlined functions too (-finstrument-functions)\n"
    "  --alloc          also trace allocations (link libkprf-alloc.so)\n"
    "  --show           print the command instead of running it\n"
    "  --help, --version\n"
    "\n"
    "Examples:\n"
    "  kprf-cc gcc -O2 -g prog.c -o prog && ./prog && kprf-report\n"
    "  make CC=\"kprf-cc gcc\" CXX=\"kprf-cc g++\"\n"
    "  ./configure CC=\"kprf-cc clang\"\n"
    "  CC=\"kprf-cc gcc\" CXX=\"kprf-cc g++\" cmake -B build";

struct launch {
    struct words command;
    struct request request;
    const char *compiler;
    bool only_shows;
};

static _Noreturn void answer(const char *option)
{
    if (!MATCHES(option, "--help", "-h", "--version"))
        fail(STATUS_USAGE,
             "unknown option %s: use --all-functions, --alloc or --show, then the compiler",
             option);
    puts(MATCHES(option, "--version") ? "kprf-cc " KPRF_VERSION : usage);
    exit(EXIT_SUCCESS);
}

/* Our own options may follow the compiler too, which is where CFLAGS puts them. */
static void read_argument(struct launch *launch, const char *argument)
{
    bool awaits_compiler = launch->command.count == 0;

    if (MATCHES(argument, "--all-functions"))
        launch->request.all_functions = true;
    else if (MATCHES(argument, "--alloc", "-lkprf-alloc"))
        launch->request.traces_allocations = true;
    else if (MATCHES(argument, "--show"))
        launch->only_shows = true;
    else if (MATCHES(argument, "-lkprf") ||
             (awaits_compiler && MATCHES(basename(argument), "kprf-cc")))
        return;
    else if (awaits_compiler && argument[0] == '-')
        answer(argument);
    else
        ADD(&launch->command, argument);
}

/* In "ccache gcc", the compiler is the second word. */
static size_t place_of_compiler(const struct words *command)
{
    return command->count > 1 && command->items[1][0] != '-' &&
           MATCHES(basename(command->items[0]), "ccache", "sccache", "distcc", "icecc");
}

static struct flags choose_flags(const struct request *request, const char *compiler_path)
{
    bool links = !request->stops_before_link;
    struct flags flags = {0};

    /* The runtime needs libc, so a program without it is built as it is. */
    if (!request->has_input ||
        (links && request->omits_libraries && !request->is_shared && !request->names_libc))
        return flags;
    if (links && request->narrow_flag)
        fail(STATUS_USAGE, "the runtime is for 64-bit programs, so %s cannot link",
             request->narrow_flag);
    struct compiler compiler = compiler_identify(compiler_path, request);
    flags_for_compiling(&flags, request, &compiler);
    if (links && request->has_code)
        flags_for_linking(&flags, request);
    return flags;
}

/* Nothing else is sent to another machine. */
static bool compiles_one_source(const struct request *request)
{
    return request->makes_objects && request->input_count == 1 && request->has_source &&
           request->has_code && !request->emits_bitcode && !request->keeps_assembly;
}

static struct words full_command(struct launch *launch)
{
    size_t place = place_of_compiler(&launch->command);
    const char *const *given = launch->command.items;
    bool is_hidden = false;
    const char *compiler = programs_find(given[place], getenv("PATH"), &is_hidden);
    struct words command = {0};

    if (!compiler)
        fail(STATUS_NOT_FOUND, "cannot find the compiler %s", given[place]);
    launch->compiler = compiler;
    request_read(&launch->request, given + place + 1);
    launch->request.is_remote =
        compiles_one_source(&launch->request) && remote_is_used_by(given[0]);
    struct flags flags = choose_flags(&launch->request, compiler);
    if (place)
        ADD(&command, given[0]);
    ADD(&command, is_hidden ? compiler : given[place]);
    words_add_list(&command, flags.first.items);
    words_add_list(&command, given + place + 1);
    words_add_list(&command, flags.last.items);
    return command;
}

/* LLVM's tools may be in PATH only under names with a version, but they lie beside clang. */
static const char *find_tool(const char *name, const char *clang_name)
{
    const char *clang = programs_find(clang_name, getenv("PATH"), NULL);
    const char *real_clang = clang ? realpath(clang, NULL) : NULL;
    const char *beside =
        real_clang ? text_of("%.*s%s", (int)(basename(real_clang) - real_clang), real_clang, name)
                   : "";

    return programs_is_executable(beside) ? beside : name;
}

/* CMake takes "kprf-" for a toolchain's prefix, so with link-time optimization it looks for
 * kprf-gcc-ar and the like. */
static _Noreturn void become_archiver(const char *name, const char *const *arguments)
{
    const char *path = programs_find(name, getenv("PATH"), NULL);
    struct words command = {0};

    ADD(&command, path ? path : find_tool(name, "clang"));
    words_add_list(&command, arguments);
    programs_become(&command);
}

/* CMake also finds us as the scanner of C++20's modules. That reads the command after "--"
 * as clang would, so there we must give way to the compiler. */
static _Noreturn void become_scanner(const char *name, const char *const *arguments)
{
    struct launch launch = {0};
    struct words command = {0};

    ADD(&command, "");
    while (*arguments && !MATCHES(*arguments, "--"))
        ADD(&command, *arguments++);
    if (*arguments)
        ADD(&command, *arguments++);
    while (*arguments)
        read_argument(&launch, *arguments++);
    const char *const *given = launch.command.items;
    given += given ? place_of_compiler(&launch.command) : 0;
    const char *compiler = given ? programs_find(*given, getenv("PATH"), NULL) : NULL;
    const char *scanner = find_tool("clang-scan-deps", compiler ? compiler : "clang");
    command.items[0] = strchr(scanner, '/') ? scanner : name;
    if (compiler) {
        ADD(&command, compiler);
        words_add_list(&command, given + 1);
        ADD(&command, "-idirafter", text_of("%s/include", programs_prefix()));
    }
    programs_become(&command);
}

int main(int argc, char **argv)
{
    const char *name = basename(argv[0]);
    struct launch launch = {0};

    if (MATCHES(name, "as"))
        assembler_run((const char *const *)argv + 1);
    if (MATCHES(name, "ld", "ld.lld"))
        linker_run(name, (const char *const *)argv + 1);
    if (strstr(name, "clang-scan-deps"))
        become_scanner(strstr(name, "clang-scan-deps"), (const char *const *)argv + 1);
    if (MATCHES(name, "kprf-gcc-*", "kprf-llvm-*"))
        become_archiver(after(name, "kprf-"), (const char *const *)argv + 1);
    /* A link to kprf-cc that is named as a compiler stands in for that compiler. */
    if (!MATCHES(name, "kprf-cc*"))
        ADD(&launch.command, name);
    for (int i = 1; i < argc; i++)
        read_argument(&launch, argv[i]);
    if (launch.command.count == 0)
        fail(STATUS_USAGE, "no compiler was named; try: kprf-cc gcc -O2 prog.c");
    struct words command = full_command(&launch);
    if (launch.only_shows)
        words_print(stdout, &command);
    else if (launch.request.is_remote)
        remote_compile(&command, &launch.request, launch.compiler);
    else
        programs_become(&command);
    return EXIT_SUCCESS;
}
