/* Generates programs in which nearly every function ends with a tail call, and which count their
 * own edges. Some frames are too large to copy, so that the jumps below them stay jumps. */
#include <stdio.h>
#include <stdlib.h>

#include "generated_calls.h"
#include "shell.h"

enum { FUNCTIONS = 14, TARGETS = 4 };
enum way { DIRECT, BY_REGISTER, BY_TABLE, CALLED_BACK, TO_LIBRARY, TO_LIBC, WAYS };

static const char prelude[] =
    "#include <stdio.h>\n#include <stdlib.h>\n"
    "typedef void function(int caller, unsigned choice);\n"
    "function plain; void call_back(int, unsigned, function *);\n"
    "static long calls[99][99]; static void *volatile nothing; static volatile int sink;\n";

static int any_after(int caller)
{
    return caller + 1 + random_below(FUNCTIONS - 1 - caller);
}

static void print_call(FILE *out, int caller)
{
    enum way way =
        (enum way)(caller + 1 < FUNCTIONS ? random_below(caller ? WAYS : TO_LIBRARY) : TO_LIBRARY);
    const char *arguments = text_of("%d, choice * %ldU + 1", caller, random() | 1);

    if (way == DIRECT) {
        fprintf(out, "f%d(%s);", any_after(caller), arguments);
    } else if (way == CALLED_BACK) {
        fprintf(out, "call_back(%s, f%d);", arguments, any_after(caller));
    } else if (way == TO_LIBRARY) {
        fprintf(out, "plain(%s);", arguments);
    } else if (way == TO_LIBC) {
        fputs("free(nothing);", out);
    } else {
        fprintf(out, "{ static function *%s table[] = {", way == BY_REGISTER ? "volatile" : "");
        for (int i = 0; i < TARGETS; i++)
            fprintf(out, random_below(8) ? "f%d," : "plain,", any_after(caller));
        fprintf(out, "}; table[choice >> 30](%s); }", arguments);
    }
}

static void print_function(FILE *out, int index)
{
    static const int rooms[] = {0, 0, 0, 0, 0, 100, 20000, 100000};
    int room = rooms[random_below(sizeof rooms / sizeof *rooms)];

    fprintf(out, "void f%d(int caller, unsigned choice) { calls[caller][%d]++;\n", index, index);
    if (room)
        fprintf(out, "char room[%d]; __asm__ volatile(\"\" : : \"r\"(room) : \"memory\");\n", room);
    for (int i = index ? random_below(3) : 3; i > 0; i--) {
        fputs(random_below(3) ? "" : "for (int k = 0; k < 2; k++, choice *= 77777777) ", out);
        print_call(out, index);
    }
    print_call(out, index);
    fputs(room ? "sink = 0; }\n" : "}\n", out);
}

static void print_program(unsigned seed)
{
    FILE *out;

    write_file("random.c", prelude);
    cr_assert((out = fopen("random.c", "a")) != NULL);
    srandom(seed);
    for (int i = 0; i < FUNCTIONS; i++)
        fprintf(out, "__attribute__((noinline)) function f%d;\n", i);
    for (int i = 0; i < FUNCTIONS; i++)
        print_function(out, i);
    fprintf(
        out,
        "int main(void) { for (unsigned i = 0; i < 3000; i++) f0(98, i * 2654435761U);\n"
        "for (int from = 0; from < %d; from++) for (int to = 0; to < %d; to++)\n"
        "if (calls[from][to]) printf(\"caller,f%%d,f%%d,%%ld\\n\", from, to, calls[from][to]); }",
        FUNCTIONS, FUNCTIONS);
    fclose(out);
}

static void check_seeds(const char *compiler, unsigned first)
{
    static const char *const ways[] = {"KPRF_MODE=exact", "", "KPRF_PATCH=never",
                                       "KPRF_LIGHT_AFTER=3",
                                       "KPRF_LIGHT_AFTER=3 KPRF_TIME='f1*,f3,f7'"};

    must_run("gcc -O2 -shared -fPIC $ROOT/tests/programs/edge_library.c -o library.so");
    for (unsigned seed = first; seed < first + generated_seeds(8); seed++) {
        print_program(seed);
        must_run("kprf-cc %s -O2 random.c ./library.so -o prog", compiler);
        for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
            struct outcome difference =
                run("KPRF_FILE=p.kPrf2 KPRF_MODE=light %s ./prog | sort >truth && test -s truth && "
                    "kprf-report callers '*' -n 0 -f csv -c relation,name,function,calls p.kPrf2 | "
                    "grep -E '^caller,f[0-9]+,f[0-9]+,[1-9]' | sort | diff truth -",
                    ways[i]);
            cr_expect(difference.status == 0, "seed %u, %s:\n%s", seed, ways[i], difference.out);
        }
    }
}

Test(runtime_random, jumps_have_their_true_callers_with_gcc)
{
    check_seeds("gcc", 1);
}

Test(runtime_random, jumps_have_their_true_callers_with_clang)
{
    check_seeds("clang", 1001);
}
