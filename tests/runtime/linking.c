/* kprf-cc under each linker, and under CMake with link-time optimization. */
#include "scenes.h"

static void write_library_and_program(void)
{
    write_file("part.c", "volatile int sink;\n"
                         "__attribute__((noinline)) void part(void) { sink++; }\n");
    write_file("main.c", "void part(void); int main(void) { part(); part(); return 0; }\n");
}

Test(runtime_linking, exports_the_hooks_under_every_linker)
{
    static const char *const linkers[] = {"bfd", "gold", "lld", "mold"};

    write_library_and_program();
    must_run("kprf-cc gcc -fPIC -shared part.c -o part.so && kprf-cc gcc -c main.c");
    for (size_t i = 0; i < 2 * sizeof linkers / sizeof *linkers; i++) {
        const char *link = text_of("kprf-cc gcc main.o -fuse-ld=%s %s", linkers[i / 2],
                                   i % 2 ? "-Wl,--exclude-libs,ALL,--gc-sections" : "");

        must_run("%s ./part.so -o prog && nm -D --defined-only prog >names && "
                 "grep __kprf_through_1 names && grep __cyg_profile_func_exit names",
                 link);
        cr_expect(path_calls(play("./prog"), "main;part") == 2, "%s", link);
    }
}

Test(runtime_linking, lets_an_ifunc_resolver_run_before_relocation)
{
    write_library_and_program();
    write_file("part.c", "static void chosen(void) {}\n"
                         "static void (*choose(void))(void) { return chosen; }\n"
                         "static void picked(void) __attribute__((ifunc(\"choose\")));\n"
                         "void (*pointer)(void) = picked;\n"
                         "void part(void) { pointer(); }\n");
    must_run("kprf-cc gcc -fPIC -shared -Wl,-z,now part.c -o part.so && "
             "kprf-cc gcc main.c ./part.so -o prog && kprf-cc gcc -static main.c part.c -o static");
    expect_number(path_calls(play("./prog"), "main;part;chosen"), 2);
    expect_number(path_calls(play("./static"), "main;part;chosen"), 2);
}

/* libtool links a C++ library with -nostdlib, and names libc, which has empty hooks. */
Test(runtime_linking, serves_a_library_linked_as_libtool_does)
{
    write_library_and_program();
    must_run("kprf-cc --all-functions gcc -fPIC -shared -nostdlib part.c -lc -lgcc -o part.so && "
             "gcc main.c ./part.so -o prog");
    expect_number(calls_of(play("./prog"), "part"), 2);
}

Test(runtime_linking, gives_cmake_the_archiver_for_link_time_optimization)
{
    write_library_and_program();
    write_file("CMakeLists.txt", "cmake_minimum_required(VERSION 3.13)\n"
                                 "project(example C)\n"
                                 "set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)\n"
                                 "add_library(part STATIC part.c)\n"
                                 "add_executable(prog main.c)\n"
                                 "target_link_libraries(prog part)\n");
    must_run("CC='kprf-cc gcc' cmake -B b && cmake --build b");
    expect_number(path_calls(play("b/prog"), "main;part"), 2);
}
