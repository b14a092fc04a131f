/* KPRF_WAITS and KPRF_CALLS under qemu-user. Only `make test-aarch64` runs this suite. */
#include "waits.h"

#define EMULATE \
    " qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_PRELOAD=$KPRFTEST_AARCH64/lib/libkprf.so "

Test(runtime_aarch64, imported_calls_and_waits)
{
    must_run("aarch64-linux-gnu-gcc -O2 -fPIC -shared " WAITING "library.c -o library.so");
    build_scenes("aarch64-linux-gnu-g++", "../waits/importing.cpp -L. -lrary -Wl,-rpath,\\$ORIGIN");
    yajl_val report = play("KPRF_CALLS='lib_*,malloc,*jmp'" EMULATE "./prog signatures");

    expect_number(calls_of(report, "lib_large"), 100);
    expect_number(calls_of(report, "lib_call_back"), 5 + 3);
    expect_number(calls_of(report, "malloc"), 8);
    build_scenes("aarch64-linux-gnu-gcc", "../waits/waiting.c");
    report = play("KPRF_WAITS=1" EMULATE "./prog sockets");
    expect_wait(report, "recv", text_of("socket on %s", read_file("printed")), "sockets", 3);
}
