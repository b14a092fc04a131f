/* libkprf-alloc.so beside other allocators, and under plugins that look past it. */
#include "scenes.h"

#define EXACT "KPRF_ALLOC_INTERVAL=1 "

static void expect_bytes(yajl_val report, const char *name, int bytes, int leaked, const char *how)
{
    int64_t seen = function_int(report, name, "alloc_bytes");
    int64_t left = function_int(report, name, "leaked_bytes");

    cr_expect(seen == bytes && left == leaked, "%s: %s allocates %ld and leaks %ld", how, name,
              seen, left);
}

static void check_allocator(const char *link, const char *variables)
{
    must_run("%s -o prog", link);
    yajl_val report = play(text_of(EXACT "%s ./prog word", variables));

    expect_bytes(report, "operators", 8 + 1000 + 4 + 256 + 7, 7, link);
    expect_bytes(report, "in_library", 5000, 0, link);
    expect_bytes(report, "c_functions", 100 + 10000 + 5, 0, link);
    expect_bytes(report, "own_functions", strstr(link, "jemalloc") ? 320 : 0, 0, link);
}

Test(runtime_allocations, are_exact_with_other_allocators)
{
    must_run("kprf-cc g++ -O2 -c " EXTRAS "other_allocator.cpp -o a.o");
    check_allocator("kprf-cc --alloc g++ a.o", "");
    check_allocator("kprf-cc --alloc g++ a.o -ljemalloc", "");
    check_allocator("kprf-cc --alloc g++ a.o -ltcmalloc -Wl,-z,now", "KPRF_WAITS=1");
    check_allocator("kprf-cc --alloc g++ a.o -lmimalloc -no-pie",
                    "KPRF_MODE=light KPRF_LIGHT_AFTER=1");
    check_allocator("kprf-cc g++ a.o -ljemalloc", "LD_PRELOAD=$PREFIX/lib/libkprf-alloc.so");
}

static const char *reason_after(const char *command)
{
    play(command);
    return must_run("kprf-report alloc out 2>&1 | paste -sd' '");
}

Test(runtime_allocations, say_why_they_cannot_be_traced)
{
    write_file("a.c", "#include <stdlib.h>\nint main(void) { return !malloc(5); }\n");
    write_file("passes.c", "#define _GNU_SOURCE\n#include <dlfcn.h>\n"
                           "void *malloc(unsigned long size) { return ((void *(*)(unsigned long))"
                           "dlsym(RTLD_NEXT, \"malloc\"))(size); }\n");
    must_run("kprf-cc --alloc gcc a.c -Wl,-Bstatic -ljemalloc_pic -Wl,-Bdynamic -lm -o own && "
             "nm own | grep ' T malloc$' && kprf-cc --alloc gcc a.c -o prog && "
             "gcc -c passes.c && kprf-cc --alloc gcc a.c passes.o -o passes");
    expect_contains(reason_after("./own"), "the program has its own");
    expect_lacks(reason_after("./own"), "Record it with");
    expect_contains(reason_after("LD_PRELOAD=libjemalloc.so.2 ./prog"),
                    "libjemalloc.so.2 was loaded before");
    expect_lacks(reason_after("./passes"), "not traced");
}

static void check_deep_plugin(const char *plugin, const char *host, const char *binding)
{
    must_run("%s -fPIC -shared plugin.c -o plugin.so && "
             "kprf-cc --alloc gcc host.c -DBINDING=%s %s -o prog",
             plugin, binding, host);
    yajl_val report = play(EXACT "./prog");

    expect_bytes(report, "give", 5000, 0, plugin);
    expect_bytes(report, "take", 1000, 1000, plugin);
}

Test(runtime_allocations, are_exact_in_a_deeply_bound_plugin)
{
    write_file("plugin.c", "#include <stdlib.h>\n"
                           "void *take(void *block) { free(block); return malloc(1000); }\n");
    write_file("host.c", "#include <dlfcn.h>\n#include <stdlib.h>\n"
                         "void *give(void) { return malloc(5000); }\n"
                         "void hand_over(void *(*take)(void *)) { take(give()); }\n"
                         "int main(void) { hand_over(dlsym(\n"
                         "    dlopen(\"./plugin.so\", BINDING | RTLD_DEEPBIND), \"take\")); }\n");
    check_deep_plugin("kprf-cc gcc", "", "RTLD_NOW");
    check_deep_plugin("kprf-cc --alloc gcc", "", "RTLD_LAZY");
    check_deep_plugin("gcc", "", "RTLD_LAZY");
    check_deep_plugin("gcc -Wl,--no-as-needed -ljemalloc", "-ljemalloc", "RTLD_NOW");
}
