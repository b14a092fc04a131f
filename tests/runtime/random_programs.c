/* Generates programs of calls, recursion, jumps, throws, signals and threads, works out their
 * call trees by simulating them, and compares those with the profiles. */
#include <stdio.h>
#include <stdlib.h>

#include "answers.h"
#include "generated_calls.h"

enum { FUNCTIONS = 24, STEPS = 4, DEPTH = 9, ROUNDS = 60, FUEL = 150, MAX_CALLS = 1 << 16 };

enum kind { NOINLINE, UNSEEN, INLINED, COMPILER_DECIDES, KINDS };
enum action { CALL, LOOP, LAND, JUMP, LIBC, THREAD, HANDLER, CATCH, THROW, ACTIONS };
enum ending { RETURNED, JUMPED, THREW };

struct step {
    enum action action;
    int callee, number;
};

static struct function {
    enum kind kind;
    int frame;
    struct step steps[STEPS];
} functions[FUNCTIONS];

/* A function that may be inlined calls only later ones, so that inlining ends. It does not catch,
 * as clang's hooks could not tell that from a catch in its host. Nor could they tell a catch in an
 * uninstrumented function from one in its caller. */
static struct step random_step(int index, bool throws, int recipe)
{
    static const enum action likely[] = {CALL,   CALL,    CALL,  CALL,  CALL,  LOOP,
                                         LOOP,   LAND,    LAND,  JUMP,  LIBC,  JUMP,
                                         THREAD, HANDLER, CATCH, CATCH, THROW, THROW};
    struct step step = {likely[random_below(throws ? 18 : 14)], random_below(FUNCTIONS),
                        2 + random_below(3)};

    if (functions[index].kind >= INLINED) {
        step.callee = index + 1 + random_below(FUNCTIONS - index - 1);
        if (step.action == LAND || step.action == CATCH)
            step.action = CALL;
    }
    if (functions[index].kind == UNSEEN && step.action == CATCH &&
        (recipe == CLANG_O2 || recipe == CLANG_O0))
        step.action = CALL;
    return step;
}

static void generate(unsigned seed, bool throws, int recipe)
{
    srandom(seed);
    for (int i = 0; i < FUNCTIONS; i++) {
        /* Every third is whole, which keeps the inlined code small. */
        enum kind kind = (enum kind)random_below(recipe < KPRF_CC_GCC ? KINDS : INLINED);
        functions[i].kind = i % 3 == 2 ? NOINLINE : kind;
        functions[i].frame = random_below(6);
        for (int j = 0; j < STEPS; j++)
            functions[i].steps[j] = random_step(i, throws, recipe);
    }
}

static void print_step(FILE *out, struct step step)
{
    static const char *const forms[ACTIONS] = {
        [CALL] = "F(depth - 1, landing, may_throw);",
        [LOOP] = "for (volatile int i = 0; i < N; i = i + 1) F(depth - 1, landing, may_throw);",
        [LAND] = "jmp_buf here; if (!setjmp(here)) F(depth - 1, &here, may_throw);",
        [JUMP] = "if (landing && ++chances % N == 0) jump(landing);",
        [LIBC] = "struct later call = {F, depth - 1, landing, may_throw}; through_libc(call);",
        [THREAD] = "struct later call = {F, depth - 3, NULL, 0}; in_thread(call);",
        [HANDLER] = "struct later call = {F, depth - 1, landing, 0}; in_handler(call);",
        [CATCH] = "try { F(depth - 1, landing, 1); } catch (int) { caught(); }",
        [THROW] = "if (may_throw && ++chances % N == 0) toss();",
    };

    fprintf(out, "#define F f%d\n#define N %d\n{ %s }\n#undef F\n#undef N\n", step.callee,
            step.number, forms[step.action]);
}

static void print_program(const char *path)
{
    static const char *const kinds[KINDS] = {"NOINLINE", "UNSEEN", "INLINED", "static"};
    static const char *const frames[] = {"char room[5000]; USE(room);",
                                         "char room[1 + (fuel & 7) * 100]; USE(room);",
                                         "char room[8] __attribute__((aligned(256))); USE(room);"};
    FILE *out = fopen(path, "w");

    cr_assert(out != NULL);
    fputs("#include \"random_prelude.h\"\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n", out);
    for (int i = 0; i < FUNCTIONS; i++)
        fprintf(out, "%s void f%d(PARAMETERS);\n", kinds[functions[i].kind], i);
    for (int i = 0; i < FUNCTIONS; i++) {
        fprintf(out, "%s void f%d(PARAMETERS) {\n%s\nif (depth <= 0 || --fuel < 0) return;\n",
                kinds[functions[i].kind], i,
                functions[i].frame < 3 ? frames[functions[i].frame] : "");
        for (int j = 0; j < STEPS; j++)
            print_step(out, functions[i].steps[j]);
        /* A cycle of tail calls is folded, by the compiler or in the profile. */
        fputs(functions[i].steps[STEPS - 1].callee <= i ? "USE(0); }\n" : "}\n", out);
    }
    fputs("#ifdef __cplusplus\n}\n#endif\nint main(void) {\n", out);
    fprintf(out,
            "void (*const starts[])(PARAMETERS) = {f2, f5, f8, f11, f14, f17};\n"
            "for (int i = 0; i < %d; i++) { fuel = %d; starts[i %% 6](%d, NULL, 0); }\n}\n",
            ROUNDS, FUEL, DEPTH);
    fclose(out);
}

struct tally {
    char *path;
    int64_t calls;
};

static struct tally truth[MAX_CALLS];
static size_t truth_count;
static int fuel, chances;

struct arguments {
    const char *path;
    int depth;
    bool may_jump, may_throw;
};

static const char *enter(const char *path, const char *name)
{
    if (truth_count == MAX_CALLS)
        cr_assert_fail("the program makes too many calls");
    truth[truth_count] = (struct tally){text_of("%s;%s", path, name), 1};
    return truth[truth_count++].path;
}

static enum ending simulate(int index, struct arguments given);

static enum ending simulate_step(struct step step, struct arguments own)
{
    enum ending ending = RETURNED;

    own.depth--;
    switch (step.action) {
    case JUMP:
    case THROW:
        if (!(step.action == JUMP ? own.may_jump : own.may_throw) || ++chances % step.number)
            return RETURNED;
        enter(own.path, step.action == JUMP ? "jump" : "toss");
        return step.action == JUMP ? JUMPED : THREW;
    case LOOP:
        for (int i = 0; i < step.number && ending == RETURNED; i++)
            ending = simulate(step.callee, own);
        return ending;
    case LAND:
        own.may_jump = true;
        return simulate(step.callee, own) == THREW ? THREW : RETURNED;
    case CATCH:
        own.may_throw = true;
        if ((ending = simulate(step.callee, own)) == THREW)
            enter(own.path, "caught");
        return ending == JUMPED ? JUMPED : RETURNED;
    case THREAD:
        return simulate(step.callee, (struct arguments){"", own.depth - 2, false, false});
    default:
        own.may_throw &= step.action != HANDLER;
        return simulate(step.callee, own);
    }
}

static enum ending simulate(int index, struct arguments given)
{
    enum ending ending = RETURNED;
    char name[16];

    snprintf(name, sizeof name, "f%d", index);
    if (functions[index].kind != UNSEEN)
        given.path = enter(given.path, name);
    if (given.depth <= 0 || --fuel < 0)
        return RETURNED;
    for (int i = 0; i < STEPS && ending == RETURNED; i++)
        ending = simulate_step(functions[index].steps[i], given);
    return ending;
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct tally *)a)->path, ((const struct tally *)b)->path);
}

/* One line for each path, sorted. */
static void write_tree(const char *file, struct tally *tallies, size_t count)
{
    FILE *out = fopen(file, "w");
    int64_t calls = 0;

    cr_assert(out != NULL);
    qsort(tallies, count, sizeof *tallies, by_path);
    for (size_t i = 0; i < count; i++) {
        calls += tallies[i].calls;
        if (calls && (i + 1 == count || by_path(&tallies[i], &tallies[i + 1]) != 0)) {
            fprintf(out, "%s %ld\n", tallies[i].path, calls);
            calls = 0;
        }
    }
    fclose(out);
}

static void write_true_tree(void)
{
    truth_count = 0;
    chances = 0;
    const char *top = enter("", "main");
    for (int i = 0; i < ROUNDS; i++) {
        fuel = FUEL;
        simulate(2 + i % 6 * 3, (struct arguments){top, DEPTH, false, false});
    }
    cr_assert(truth_count > 500, "only %zu calls", truth_count);
    write_tree("truth", truth, truth_count);
}

static const char *function_name(yajl_val report, int64_t id)
{
    size_t i = 0;

    while (json_int(json_item(report, "functions", i), "id") != id)
        i++;
    return json_text(json_item(report, "functions", i), "name");
}

static void write_profiled_tree(yajl_val report)
{
    size_t count = json_length(report, "contexts");
    struct tally *tallies = calloc(count, sizeof *tallies);

    for (size_t i = 0; i < count; i++) {
        yajl_val context = json_item(report, "contexts", i);
        const char *name = function_name(report, json_int(context, "function"));
        const char *above =
            json_is_null(context, "parent") ? "" : tallies[json_int(context, "parent")].path;
        /* clang mangles static functions. What was only sampled has no calls. */
        tallies[i] =
            (struct tally){text_of("%s;%.*s", above, (int)strcspn(name, "("), name),
                           json_is_null(context, "calls") ? 0 : json_int(context, "calls")};
    }
    write_tree("profiled", tallies, count);
    free(tallies);
    yajl_tree_free(report);
}

#define SUM_BY_FUNCTION(file) \
    "<(sed 's/.*;//' " file   \
    " | awk '{ sum[$1] += $2 } END { for (f in sum) print f, sum[f] }' | sort)"
#define TRUE_EDGES                                                                            \
    "<(sed -E 's/.*;([^;]*);([^;]*) /\\1,\\2 /; s/^;/,/' truth | awk '{ sum[$1] += $2 } END " \
    "{ for (edge in sum) print edge \",\" sum[edge] }' | grep -v '^,' | sort)"
#define PROFILED_EDGES(estimated)                                                              \
    "<(kprf-report callers '*' -n 0 -f csv -c relation,name,function,calls,calls_estimated . " \
    "2>/dev/null | sed -E 's/\"([a-z0-9]*)\\([^\"]*\"/\\1/g' | "                               \
    "sed -n 's/^caller,\\(.*\\)," estimated "$/\\1/p' | grep -E '^[a-z].*,[1-9][0-9]*$' | sort)"
#define PINNED(file) "<(grep -E ';(f1[0-9]*|jump|toss|caught) ' " file ")"

/* Inlined under the flag, a caller may be in doubt. Each edge must be right, or else say so. */
static struct outcome compare_edges(int recipe)
{
    bool has_doubts =
        recipe < KPRF_CC_GCC &&
        run("kprf-report callers '*' -n 0 -f csv -c calls_estimated . | grep true").status == 0;

    return has_doubts ? run("! comm -13 " TRUE_EDGES " " PROFILED_EDGES("false") " | grep .")
                      : run("diff " TRUE_EDGES " " PROFILED_EDGES("[a-z]*"));
}

/* Counts and edges are always exact, and so are the paths of functions that stay timed, unless a
 * count-only function above them has no machine frame: it was inlined, or it left by a tail call.
 */
static void check_light(unsigned seed, int recipe, bool has_all_frames)
{
    must_run(
        "rm *.kPrf2; KPRF_MODE=light KPRF_LIGHT_AFTER=%u KPRF_TIME='f1*,jump,toss,caught' ./prog",
        1 + seed % 5);
    write_profiled_tree(report_of("."));
    struct outcome difference =
        run("diff " SUM_BY_FUNCTION("truth") " " SUM_BY_FUNCTION("profiled"));
    if (difference.status == 0 && has_all_frames)
        difference = run("diff " PINNED("truth") " " PINNED("profiled"));
    if (difference.status == 0)
        difference = compare_edges(recipe);
    if (difference.status == 0 && recipe <= CLANG_O2) {
        must_run("strip --strip-debug prog");
        difference = compare_edges(recipe);
    }
    cr_assert(difference.status == 0, "seed %u, %s, light:\n%.600s", seed, recipes[recipe].c,
              difference.out);
}

static void check_seed(unsigned seed, int recipe)
{
    static const char *const modes[] = {"exact", "count"};
    bool throws = seed % 2;
    bool keeps_frames = recipe >= KPRF_CC_GCC && seed % 4 < 2;
    const char *source = throws ? "random.cpp" : "random.c";

    must_run("rm -f *.kPrf2");
    generate(seed, throws, recipe);
    print_program(source);
    write_true_tree();
    must_run("%s %s -w -I$ROOT/tests/programs %s %s -o prog && KPRF_MODE=%s ./prog",
             throws ? recipes[recipe].cpp : recipes[recipe].c,
             keeps_frames ? "-fno-optimize-sibling-calls" : "", source, recipes[recipe].runtime,
             modes[seed % 3 == 2]);
    write_profiled_tree(report_of("."));
    struct outcome difference = run("diff truth profiled");
    cr_assert(difference.status == 0, "seed %u, %s:\n%.600s", seed, recipes[recipe].c,
              difference.out);
    check_light(seed, recipe, keeps_frames);
}

static void check_seeds(int recipe)
{
    for (unsigned i = 0; i < generated_seeds(4); i++)
        check_seed(1000 * (unsigned)recipe + 1 + i, recipe);
}

Test(runtime_random, seeds_with_rare_code)
{
    check_seed(48, GCC_O2);     /* a function's start is inlined in an uninstrumented one */
    check_seed(105, GCC_O2);    /* a realigned frame catches in its cold part */
    check_seed(1030, CLANG_O2); /* one function, inlined and called, under a VLA */
    check_seed(10, GCC_O2);     /* a jump leaves a timed call that is inlined in a count-only one */
    check_seed(1023, CLANG_O2); /* a landing pad follows a call that never returns */
}

#define SEEDS_FOR(name, recipe) \
    Test(runtime_random, name)  \
    {                           \
        check_seeds(recipe);    \
    }

SEEDS_FOR(gcc_optimized, GCC_O2)
SEEDS_FOR(clang_optimized, CLANG_O2)
SEEDS_FOR(gcc_plain, GCC_O0)
SEEDS_FOR(clang_plain, CLANG_O0)
SEEDS_FOR(gcc_after_inlining, KPRF_CC_GCC)
SEEDS_FOR(clang_after_inlining, KPRF_CC_CLANG)
