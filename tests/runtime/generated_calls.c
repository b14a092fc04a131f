#include "generated_calls.h"

#include <stdio.h>
#include <stdlib.h>

#include "shell.h"

enum { GROUPS = 8, MEMBERS = 5, MOST_PARAMETERS = 20, SIMPLE_TYPES = 2 };
enum place { IN_MAIN, IN_OTHER, IN_LIBRARY, PLACES };

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define ANY_OF(array) (array)[below(COUNT(array))]

/* How to make a value from the number `n`, and a number from the value. */
static const struct type {
    const char *name, *made, *read;
} types[] = {{"long", "n", ""},
             {"double", "n / 4.0", ""},
             {"long double", "n / 8.0L", ""},
             {"float", "n / 2.0F", ""},
             {"struct big", "(struct big){{1, 2, 3, 4, n}}", ".words[4]"},
             {"struct mixed", "(struct mixed){1, n}", ".number"},
             {"vector", "(vector){1, n}", "[1]"}};

/* Functions of one signature, which make tail calls to each other. */
static struct group {
    const char *convention, *result;
    const struct type *parameters[MOST_PARAMETERS];
    size_t parameter_count;
    const char *names[MEMBERS];
} groups[GROUPS];

static size_t below(size_t limit)
{
    return (size_t)random() % limit;
}

static void choose_group(size_t index)
{
    static const char *const unusual[] = {"ms_abi",    "preserve_most",
                                          "regcall",   "preserve_none",
                                          "swiftcall", "no_callee_saved_registers"};
    static const char *const results[] = {"long", "double", "long double"};
    static const char *const of_libc[GROUPS] = {"link", "send", "error", "step",
                                                "rand", "y0",   "nice",  "index"};
    struct group *group = &groups[index];
    bool is_usual = below(2);

    group->convention = is_usual ? "sysv_abi" : ANY_OF(unusual);
    group->result = is_usual ? ANY_OF(results) : "double";
    group->parameter_count = below(MOST_PARAMETERS + 1);
    for (size_t i = 0; i < group->parameter_count; i++)
        group->parameters[i] = &types[below(is_usual && below(2) ? COUNT(types) : SIMPLE_TYPES)];
    for (size_t i = 0; i < MEMBERS; i++)
        group->names[i] = i ? text_of("g%zu_%zu", index, i) : of_libc[index];
}

static void write_head(FILE *file, size_t index, const char *name)
{
    const struct group *group = &groups[index];

    fprintf(file, "CONVENTION%zu %s %s(long n", index, group->result, name);
    for (size_t i = 0; i < group->parameter_count; i++)
        fprintf(file, ", %s p%zu", group->parameters[i]->name, i);
    fputs(")", file);
}

static void write_header(FILE *file)
{
    fprintf(file,
            "struct big { long words[5]; }; struct mixed { double part; long number; };\n"
            "typedef double vector __attribute__((vector_size(16)));\n"
            "int printf(const char *, ...); extern long counts[%d][%d];\n",
            GROUPS, MEMBERS);
    for (size_t i = 0; i < GROUPS; i++) {
        fprintf(file,
                "#if __has_attribute(%s)\n#define CONVENTION%zu __attribute__((%s))\n"
                "#else\n#define CONVENTION%zu\n#endif\ntypedef ",
                groups[i].convention, i, groups[i].convention, i);
        write_head(file, i, text_of("type%zu", i));
        fputs(";\n", file);
        for (size_t j = 0; j < MEMBERS; j++)
            fprintf(file, "type%zu %s __asm__(\"%s\");\n", i, groups[i].names[j],
                    groups[i].names[j]);
    }
}

static void write_member(FILE *file, size_t index, size_t member)
{
    const struct group *group = &groups[index];
    const char *one = group->names[(member + 1 + below(MEMBERS - 1)) % MEMBERS];
    const char *two = group->names[(member + 1) % MEMBERS];
    size_t changed = below(MOST_PARAMETERS);

    fputs("__attribute__((noinline)) ", file);
    write_head(file, index, group->names[member]);
    fprintf(file, "\n{\n    counts[%zu][%zu]++;\n    if (n == 0)\n        return 1", index, member);
    for (size_t i = 0; i < group->parameter_count; i++)
        fprintf(file, " + %zu * p%zu%s", i + 1, i, group->parameters[i]->read);
    fprintf(file, ";\n    type%zu *odd[] = {%s, %s}, *even[] = {%s, %s};\n    return %s(n - 1",
            index, one, two, two, two, below(2) ? one : "(n & 2 ? odd : even)[n & 1]");
    for (size_t i = 0; i < group->parameter_count; i++)
        fprintf(file, ", %s", i == changed ? group->parameters[i]->made : text_of("p%zu", i));
    fputs(");\n}\n", file);
}

/* Many values live across each call, in whichever registers the convention keeps. */
static void write_driver(FILE *file, size_t index)
{
    static const int frame_sizes[] = {1, 1, 200, 3000, 20000};
    const struct group *group = &groups[index];

    fprintf(file,
            "__attribute__((noinline)) static void drive%zu(void)\n{\n"
            "    volatile char frame[%d]; double sum = frame[0] = 0; TEN(DECLARE)\n"
            "    for (long n = 0; n < 400; n++) {\n",
            index, ANY_OF(frame_sizes));
    for (size_t j = 0; j < MEMBERS; j++) {
        fprintf(file, "        sum += %s(n %% 4", group->names[j]);
        for (size_t i = 0; i < group->parameter_count; i++)
            fprintf(file, ", %s", group->parameters[i]->made);
        fputs("); TEN(STEP)\n", file);
    }
    fputs("    }\n    printf(\"sum %.3f %.3f\\n\", sum, 0 TEN(ADD));\n}\n", file);
}

static void write_main(FILE *file, enum place places[GROUPS][MEMBERS])
{
    fputs("#define TEN(each) each(0) each(1) each(2) each(3) each(4) each(5) each(6) each(7) "
          "each(8) each(9)\n"
          "#define DECLARE(k) long i##k = one + k; double d##k = one * k;\n"
          "#define STEP(k) i##k += n ^ k; d##k = d##k / 2 + n;\n"
          "#define ADD(k) + i##k + d##k\nvolatile long one = 1;\n",
          file);
    for (size_t i = 0; i < GROUPS; i++)
        write_driver(file, i);
    fputs("int main(void)\n{\n", file);
    for (size_t i = 0; i < GROUPS; i++) {
        fprintf(file, "    drive%zu();\n", i);
        for (size_t j = 0; j < MEMBERS; j++)
            if (places[i][j] != IN_LIBRARY)
                fprintf(file, "    printf(\"%%ld,%s\\n\", counts[%zu][%zu]);\n", groups[i].names[j],
                        i, j);
    }
    fputs("}\n", file);
}

static void write_sources(void)
{
    static const char *const names[PLACES] = {"main.c", "other.c", "library.c"};
    enum place places[GROUPS][MEMBERS];
    FILE *files[PLACES];

    for (size_t i = 0; i < GROUPS; i++)
        choose_group(i);
    for (size_t i = 0; i < PLACES; i++) {
        cr_assert((files[i] = fopen(names[i], "w")));
        write_header(files[i]);
    }
    for (size_t i = 0; i < GROUPS; i++)
        for (size_t j = 0; j < MEMBERS; j++)
            write_member(files[places[i][j] = (enum place)below(PLACES)], i, j);
    fprintf(files[IN_LIBRARY], "long counts[%d][%d];\n", GROUPS, MEMBERS);
    write_main(files[IN_MAIN], places);
    for (size_t i = 0; i < PLACES; i++)
        fclose(files[i]);
}

static void check_run(unsigned seed, const char *build, const char *command, bool has_counts)
{
    struct outcome outcome =
        run("rm -rf out; mkdir out; KPRF_FILE=out %s | diff expected -", command);

    cr_assert(outcome.status == 0, "seed %u, %s, %s:\n%.600s%.600s", seed, build, command,
              outcome.out, outcome.err);
    if (!has_counts)
        return;
    outcome = run("kprf-report -f csv -c calls,name out | tr -d '\\r' >counted; "
                  "grep -v '^sum' expected | grep -vxFf counted");
    cr_assert_str_empty(outcome.out, "seed %u, %s, %s did not count:\n%s", seed, build, command,
                        outcome.out);
}

void check_generated_calls(unsigned seed, const char *compiler, const char *launcher,
                           const char *emulator)
{
    const char *build = text_of("%s -w -fno-builtin", compiler);

    must_run("rm -f *.c");
    srandom(seed);
    write_sources();
    /* Lazy binding would itself change the registers. */
    must_run(
        "link='-L. -lrary -Wl,-z,now,-rpath,.'; %s -fno-lto -fPIC -shared library.c -Wl,-z,now "
        "-o library.so && %s main.c other.c $link -o plain && %s ./plain >expected",
        build, build, emulator);
    cr_assert_str_empty(must_run("%s %s main.c other.c -L. -lrary -Wl,-z,now,-rpath,. -o prog 2>&1",
                                 launcher, build));
    check_run(seed, build, text_of("KPRF_MODE=exact %s ./prog", emulator), true);
    check_run(seed, build, text_of("KPRF_MODE=light %s ./prog", emulator), true);
    if (*emulator)
        return;
    check_run(seed, build, "kprf run -q -o out --mode exact --calls '*' ./plain", false);
    check_run(seed, build, "kprf run -q -o out --instrument '*,*@library' ./plain", true);
}

int random_below(int limit)
{
    return (int)(random() % limit);
}

unsigned generated_seeds(unsigned usual)
{
    const char *wanted = getenv("KPRFTEST_SEEDS");

    return wanted ? (unsigned)strtoul(wanted, NULL, 10) : usual;
}
