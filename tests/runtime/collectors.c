/* Pools and traps in programs that do much with signals. */
#include "scenes.h"

Test(runtime_allocations, stay_exact_when_a_collector_stops_the_world)
{
    build_scenes("kprf-cc gcc", "collector.c");
    yajl_val report = play("./prog stops_the_world");

    expect_number(function_int(report, "collect", "alloc_bytes"), 200 * 50 * 10);
    expect_number(function_int(report, "collect", "leaked_bytes"), 10);
    expect_number(json_sum(report, "functions", "leaked_bytes"), 10);
    expect_number(json_length(report, "alloc_kinds"), 1);
    expect_number(json_int(report, "losses.allocations"), 0);
}

Test(runtime_allocations, are_trapped_in_handlers_that_block_every_signal)
{
    build_scenes("kprf-cc gcc", "collector.c");
    expect_number(
        function_int(play("./prog traps_in_handlers"), "allocating_handler", "alloc_bytes"), 16);
}
