/* Who holds memory: callers without a rebuild, leaks, mappings, and live bytes over time. */
#include <stdio.h>
#include <stdlib.h>

#include "scenes.h"

#define TRACED "KPRF_MODE=light KPRF_ALLOC_INTERVAL=1 LD_PRELOAD=$PREFIX/lib/libkprf-alloc.so "
#define MEGA (INT64_C(1) << 20)

static const char *const builds[] = {"gcc -DKPRF_DISABLE", "kprf-cc gcc"};

static const char *rows(const char *options)
{
    return must_run("kprf-report alloc -f csv %s out | tr -d '\\r' | tail -n +2", options);
}

Test(runtime_memory, a_plain_program_has_callers_also_through_new_and_libc)
{
    static const char *const compilers[] = {"g++", "clang++", "g++ -static-libstdc++"};

    write_file("prog.cpp",
               "#include <cstdlib>\n#include <cstring>\n#include <iostream>\n"
               "#define KEPT extern \"C\" __attribute__((noinline))\n"
               "void *volatile held; char text[3000];\n"
               "KEPT void by_malloc() { free(held = malloc(1000)); held = 0; }\n"
               "KEPT void by_new() { held = new char[2000]; delete[] (char *)held; held = 0; }\n"
               "KEPT void by_strdup() { free(held = strdup(text)); held = 0; }\n"
               "KEPT void load() { by_malloc(); by_new(); by_strdup(); held = 0; }\n"
               "int main() { memset(text, 'x', 2999); for (int i = 0; i < 10; i++) load(); }\n");
    for (size_t i = 0; i < 3; i++) {
        must_run("%s -O2 prog.cpp -o prog", compilers[i]);
        play(TRACED "./prog");
        const char *paths = must_run("kprf-report -f folded --metric alloc_bytes out");
        expect_contains(paths, "main;load;by_malloc 10000\n");
        expect_contains(paths, "main;load;by_new 20000\n");
        expect_contains(paths, "main;load;by_strdup 30000\n");
    }
}

Test(runtime_memory, what_libraries_keep_for_themselves_is_no_leak)
{
    for (size_t i = 0; i < 2; i++) {
        build_scenes(builds[i], "holding.c");
        expect_number(json_sum(play(TRACED "./prog tidy"), "functions", "leaked_bytes"), 0);
        yajl_val report = play(TRACED "./prog untidy");
        int64_t stream = function_int(report, "forget_stream", "leaked_bytes");
        cr_expect(stream >= (int64_t)sizeof(FILE));
        expect_number(function_int(report, "forget_copy", "leaked_bytes"), 13);
        expect_number(json_sum(report, "functions", "leaked_bytes"), 13 + stream);
    }
    write_file("prog.cpp", "#include <iostream>\n"
                           "int main() { std::ios::sync_with_stdio(false); std::cout << 1; }\n");
    must_run("g++ -O2 prog.cpp -o prog");
    expect_number(json_sum(play(TRACED "./prog"), "functions", "leaked_bytes"), 0);
}

Test(runtime_memory, the_first_screen_names_who_held_it_at_the_peak)
{
    for (size_t i = 0; i < 2; i++) {
        build_scenes(builds[i], "holding.c");
        play(TRACED "./prog cache");
        const char *screen = must_run("kprf-report alloc --width 200 --through xmalloc,map out");
        expect_contains(screen,
                        "At the peak: 32.0 MiB on the heap, 48.0 MiB in anonymous mappings");
        expect_between(strtod(strstr(screen, "Resident at most: ") + 18, NULL), 80, 95);
        expect_lacks(screen, "is in no row");
        cr_expect(strstr(screen, "load_table") < strstr(screen, "fill_cache") &&
                      strstr(screen, "fill_cache") < strstr(screen, "churn"),
                  "%s", screen);
        must_run("kprf-report alloc --width 200 out | grep -E 'xmalloc .*cache > fill_cache'");
    }
}

static void check_growth(const char *input)
{
    yajl_val report = report_of("alloc --through xmalloc %s", input);
    bool is_first = strcmp(json_text(json_item(report, "growth", 0), "kind"), "malloc") == 0;
    yajl_val heap = json_item(report, "growth", is_first ? 0 : 1);
    size_t count = json_length(heap, "points"), levels = 0;
    int64_t before = 0;

    cr_expect_str_eq(json_text(heap, "kind"), "malloc");
    cr_expect_str_eq(YAJL_GET_STRING(json_item(heap, "holders", 0)), "fill_cache");
    expect_between(count, 12, 130);
    for (size_t i = 0; i < count && before < 32 * MEGA; i++) {
        int64_t held = YAJL_GET_INTEGER(json_item(json_item(heap, "points", i), "held_bytes", 0));
        cr_expect(held >= before && held % MEGA == 0, "%ld after %ld", held, before);
        levels += held > before;
        before = held;
    }
    expect_number(before, 32 * MEGA);
    cr_expect(levels >= 8);
}

Test(runtime_memory, live_bytes_have_a_bounded_history_that_survives_a_kill_and_a_merge)
{
    build_scenes(builds[0], "holding.c");
    play_to(137, TRACED "./prog cache kill");
    check_growth("out");
    must_run("kprf-report merge -o merged.kPrf2 out");
    check_growth("merged.kPrf2");
}

Test(runtime_memory, mappings_are_followed_in_pieces)
{
    build_scenes(builds[0], "holding.c");
    for (int seed = 1; seed <= 5; seed++) {
        play(text_of("SEED=%d " TRACED "./prog random_mappings", seed));
        cr_expect_str_eq(must_run("kprf-report alloc -f csv --kind mmap -c peak_bytes,leaked_bytes "
                                  "out | awk -F, '{ p += $1; l += $2 } END { print p \",\" l }'"),
                         read_file("printed"), "seed %d", seed);
    }
    play(TRACED "./prog moved_mapping");
    cr_expect_str_eq(rows("--kind mmap -c name,alloc_bytes,leaked_bytes"),
                     "grow,3145728,3145728\nmap,1048576,0\n");
}

Test(runtime_memory, an_allocators_own_mappings_are_not_counted_again)
{
    build_scenes("gcc -DKPRF_DISABLE -Wl,--no-as-needed -ljemalloc", "holding.c");
    play(TRACED "./prog cache");
    cr_expect_str_eq(rows("--kind mmap -c name,alloc_bytes"), "map,50331648\n");
}
