#include "linker.h"

#include <dirent.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "assembler.h"
#include "bitcode.h"
#include "programs.h"

/* The name of the first link's output. Each part of the code is a file whose name starts so. */
#define CODE "code"

struct link {
    const char *linker, *folder;
    struct words words, library_folders, for_assembler;
    enum bitcode *bitcode; /* for each word */
    const char **paths;    /* of each word that has bitcode */
};

/* An option that the next word belongs to, if that could be taken for an input. */
static bool takes_file(const char *option)
{
    return MATCHES(option, "-o", "--output", "-Map", "--Map", "-soname", "-h");
}

static const char *find_library(const struct link *link, const char *name, bool is_static)
{
    for (size_t i = 0; i < link->library_folders.count; i++) {
        const char *folder = link->library_folders.items[i];
        const char *path =
            *name == ':' ? text_of("%s/%s", folder, name + 1) : text_of("%s/lib%s.a", folder, name);

        if (!is_static && access(text_of("%s/lib%s.so", folder, name), F_OK) == 0)
            break;
        if (access(path, F_OK) == 0)
            return path;
    }
    return "";
}

static struct link read_link(const char *name, const char *const *arguments)
{
    struct link link = {.linker = name};
    struct words words = words_expand(arguments);

    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];

        if (MATCHES(word, "-L", "-l") && i + 1 < words.count)
            word = text_of("%s%s", word, words.items[++i]);
        if (after(word, "-L"))
            ADD(&link.library_folders, after(word, "-L"));
        if (after(word, LINKER_OPTION))
            link.linker = after(word, LINKER_OPTION);
        else if (after(word, "--kprf-"))
            ADD(&link.for_assembler, word);
        else
            ADD(&link.words, word);
    }
    return link;
}

static bool find_bitcode(struct link *link)
{
    bool is_static = false, has_any = false;

    link->bitcode = resize(NULL, link->words.count + 1, sizeof *link->bitcode);
    link->paths = resize(NULL, link->words.count + 1, sizeof *link->paths);
    for (size_t i = 0; i < link->words.count; i++) {
        const char *word = link->words.items[i];
        bool is_input = word[0] != '-' && !(i && takes_file(link->words.items[i - 1]));

        if (MATCHES(word, "-static", "-Bstatic", "-Bdynamic"))
            is_static = !MATCHES(word, "-Bdynamic");
        link->paths[i] = after(word, "-l") ? find_library(link, word + 2, is_static)
                         : is_input        ? word
                                           : "";
        link->bitcode[i] = bitcode_in(link->paths[i]);
        has_any |= link->bitcode[i] != BITCODE_NONE;
    }
    return has_any;
}

/* By a response file, as the words may have come from one that is too long for a command. */
static int run_linker(struct link *link, const struct words *words)
{
    const char *path = text_of("%s/words", link->folder);
    FILE *file = fopen(path, "we");
    struct words command = {0};

    if (file)
        words_print(file, words);
    if (!file || fclose(file) != 0)
        fail(EXIT_FAILURE, "cannot write %s", path);
    ADD(&command, link->linker, text_of("@%s", path));
    return programs_run(&command);
}

/* A cache would be filled with assembly, and split debug information needs objects. */
static int make_assembly(struct link *link)
{
    struct words words = {0};

    for (size_t i = 0; i < link->words.count; i++) {
        const char *word = link->words.items[i];
        bool is_of_plugin = MATCHES(word, "-plugin-opt*", "--plugin-opt*", "--thinlto-*");

        if (MATCHES(word, "-o", "--thinlto-cache-dir"))
            i++;
        else if (!is_of_plugin || !(strstr(word, "cache-") || strstr(word, "dwo_dir=")))
            ADD(&words, word);
    }
    ADD(&words, "-plugin-opt=emit-asm", "-o", text_of("%s/" CODE, link->folder));
    return run_linker(link, &words);
}

static int is_code(const struct dirent *entry)
{
    return after(entry->d_name, CODE) != NULL;
}

static int wait_for_one(void)
{
    int status;

    return wait(&status) > 0 && status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

static _Noreturn void assemble_part(const struct link *link, const char *part, const char *object)
{
    struct words words = link->for_assembler;

    /* Its assembler warns of the checksums in its own debug information. */
    for (const char *const *flag = LIST("-c", "-xassembler", "-Wa,--no-warn", "-Qunused-arguments");
         *flag; flag++)
        ADD(&words, text_of(ASSEMBLER_CLANG_OPTION "%s", *flag));
    ADD(&words, "-o", object, part);
    assembler_run(words.items);
}

/* The parts are numbered in the order of the inputs, which is that of their constructors. */
static int assemble(const struct link *link, struct words *objects)
{
    struct dirent **parts;
    int count = scandir(link->folder, &parts, is_code, versionsort), status = count < 0;
    long running = 0;

    for (int i = 0; i < count && !status; i++) {
        const char *object = text_of("%s/lto%d.o", link->folder, i);
        pid_t child = fork();

        if (child == 0)
            assemble_part(link, text_of("%s/%s", link->folder, parts[i]->d_name), object);
        ADD(objects, object);
        status = child < 0;
        if (++running >= sysconf(_SC_NPROCESSORS_ONLN)) {
            status |= wait_for_one();
            running--;
        }
    }
    while (running--)
        status |= wait_for_one();
    return status;
}

/* Where the linker itself puts the new code: lld at the end, and the others at the first bitcode.
 * But it has to come before an archive that has the same functions, and be no lazy input. */
static size_t place_for_objects(const struct link *link)
{
    size_t first = link->words.count, lazy_from = SIZE_MAX;
    bool is_last = MATCHES(link->linker, "*lld");

    for (size_t i = 0; i < link->words.count; i++) {
        if (MATCHES(link->words.items[i], "--start-lib", "--end-lib"))
            lazy_from = MATCHES(link->words.items[i], "--start-lib") ? i : SIZE_MAX;
        if (link->bitcode[i] && first == link->words.count)
            first = lazy_from < i ? lazy_from : i;
        is_last &= link->bitcode[i] != BITCODE_IN_ARCHIVE;
    }
    return is_last ? link->words.count : first;
}

/* An archive may stay, as nothing will be missing that its bitcode has, unless all of it is asked
 * for. */
static int link_objects(struct link *link, const struct words *objects)
{
    size_t place = place_for_objects(link);
    struct words words = {0};
    bool is_whole = false;

    for (size_t i = 0; i < link->words.count; i++) {
        const char *word = link->words.items[i];

        if (i == place)
            words_add_list(&words, objects->items);
        if (word[0] == '-' && MATCHES(word, "*-whole-archive"))
            is_whole = !MATCHES(word, "*-no-whole-archive");
        if (link->bitcode[i] == BITCODE_IN_ARCHIVE && is_whole)
            words_add_list(&words, bitcode_other_members(link->paths[i], link->folder).items);
        else if (link->bitcode[i] != BITCODE_OBJECT)
            ADD(&words, word);
    }
    if (place == link->words.count)
        words_add_list(&words, objects->items);
    return run_linker(link, &words);
}

void linker_run(const char *name, const char *const *arguments)
{
    struct link link = read_link(name, arguments);
    struct words objects = {0}, command = {0};

    if (link.for_assembler.count && find_bitcode(&link)) {
        link.folder = programs_scratch_folder();
        int status = make_assembly(&link);
        status = status ? status : assemble(&link, &objects);
        exit(status ? status : link_objects(&link, &objects));
    }
    const char *linker = programs_find(link.linker, getenv("PATH"), NULL);
    if (!linker)
        fail(STATUS_NOT_FOUND, "cannot find the linker %s", link.linker);
    ADD(&command, linker);
    for (; *arguments; arguments++)
        if (!after(*arguments, "--kprf-"))
            ADD(&command, *arguments);
    /* With a response file, our own options are inside it. */
    if (link.for_assembler.count && command.count == 2 && command.items[1][0] == '@') {
        link.folder = programs_scratch_folder();
        exit(run_linker(&link, &link.words));
    }
    programs_become(&command);
}
