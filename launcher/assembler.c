#include "assembler.h"

#include <stdlib.h>
#include <string.h>

#include "compiler.h"
#include "cpu.h"
#include "filter.h"
#include "programs.h"

struct job {
    struct words command; /* without the input */
    const char *input;    /* "-" for standard input */
    bool has_output, wants_all_features;
};

/* gcc leaves its name and options in the environment. With -flto it also lists there each folder
 * that it searches, and so ours. */
static const char *ask_gcc_for_assembler(void)
{
    const char *gcc = getenv("COLLECT_GCC"), *options = getenv("COLLECT_GCC_OPTIONS");
    const char *folders = getenv("COMPILER_PATH");
    struct request request = {0};

    if (!gcc || !options)
        return "as";
    if (folders && strstr(folders, ASSEMBLER_HOME))
        unsetenv("COMPILER_PATH");
    request_read(&request, words_split(text_of("%s", options)).items);
    return compiler_assembler(gcc, request.search_flags.items);
}

static const char *find_assembler(const char *name)
{
    const char *path = programs_find(name ? name : ask_gcc_for_assembler(), getenv("PATH"), NULL);

    if (!path)
        fail(STATUS_NOT_FOUND, "cannot find the assembler, as; it comes with binutils");
    return path;
}

/* Compilers name the input after the output. Of the options that they write for GNU as,
 * clang's own assembler gets only -o and -I: the launcher gave it the rest in clang's words. */
static struct job read_job(const char *const *arguments)
{
    struct words for_clang = {0}, for_gnu = {0}, for_either = {0};
    struct job job = {.input = "-"};
    const char *assembler = NULL;

    for (; *arguments; arguments++) {
        const char *word = *arguments;

        job.has_output |= MATCHES(word, "-o");
        if (after(word, ASSEMBLER_CLANG_OPTION))
            ADD(&for_clang, after(word, ASSEMBLER_CLANG_OPTION));
        else if (MATCHES(word, ASSEMBLER_FEATURES_OPTION))
            job.wants_all_features = true;
        else if (after(word, ASSEMBLER_OPTION))
            assembler = after(word, ASSEMBLER_OPTION);
        else if (MATCHES(word, "-o", "-I") && arguments[1])
            ADD(&for_either, word, *++arguments);
        else if (after(word, "-I"))
            ADD(&for_either, word);
        else if (job.has_output && (word[0] != '-' || !word[1]))
            job.input = word;
        else
            ADD(&for_gnu, word);
    }
    job.command = for_clang;
    if (!for_clang.count) {
        ADD(&job.command, find_assembler(assembler));
        words_add_list(&job.command, for_gnu.items);
    }
    words_add_list(&job.command, for_either.items);
    return job;
}

static const char *const *read_step(const char *const *step)
{
    struct words words = {0};

    if (!step[0])
        fail(STATUS_USAGE, ASSEMBLER_STEP_OPTION " needs a command");
    bool is_assembler = MATCHES(basename(step[0]), "as", "gas", "*-as");
    ADD(&words, is_assembler ? text_of(ASSEMBLER_OPTION "%s", step[0]) : step[0]);
    words_add_list(&words, step + 1);
    if (!is_assembler)
        programs_become(&words);
    return words.items;
}

/* Only the driver's own step takes this option. */
static void allow_all_features(struct words *command)
{
    struct words step = compiler_last_step(command);

    if (!step.count)
        return;
    ADD(&step, "-target-feature", "+all");
    *command = step;
}

static const struct cpu *cpu_that_marked(const char *text)
{
    static const struct cpu *const cpus[] = {&cpu_aarch64, &cpu_x86_64, NULL};

    for (const struct cpu *const *cpu = cpus; *cpu; cpu++)
        for (const char *const *mark = (*cpu)->entry_marks; *mark; mark++)
            if (strstr(text, *mark))
                return *cpu;
    return NULL;
}

void assembler_run(const char *const *arguments)
{
    bool is_step = *arguments && MATCHES(*arguments, ASSEMBLER_STEP_OPTION);
    struct job job = read_job(is_step ? read_step(arguments + 1) : arguments);
    bool is_piped = MATCHES(job.input, "-");
    FILE *in = is_piped ? stdin : fopen(job.input, "re");
    size_t size;
    pid_t child;

    /* The real assembler answers a query, or says what is wrong. */
    if (!job.has_output || !in) {
        ADD(&job.command, job.input);
        programs_become(&job.command);
    }
    char *text = read_all(in, &size);
    const struct cpu *cpu = cpu_that_marked(text);
    struct assembly assembly = cpu ? assembly_read(cpu, text, size) : (struct assembly){0};
    bool needs_feeding = assembly.has_marks || is_piped || ftell(in) < 0;
    ADD(&job.command, needs_feeding ? "-" : job.input);
    if (job.wants_all_features)
        allow_all_features(&job.command);
    if (!needs_feeding)
        programs_become(&job.command);
    FILE *out = programs_start_fed(&job.command, &child);
    if (assembly.has_marks)
        filter_write(&assembly, out);
    else if (assembly.lines)
        for (size_t i = 0; i < assembly.line_count; i++)
            fprintf(out, "%s\n", assembly.lines[i].text);
    else
        fwrite(text, 1, size, out);
    exit(programs_finish(out, child));
}
