/* The runtime's slow paths run on stacks of its own. */
#include "safety.h"
#include "scenes.h"

#define LEAF_CALLS (3 * 30000)

static void expect_room_in_every_mode(const char *compiler)
{
    build_scenes(text_of("%s -Wl,-z,now", compiler), "cramped.c");
    FOR_EACH(settings, "KPRF_MODE=light KPRF_WAITS=1", "KPRF_MODE=count",
             "KPRF_MODE=exact KPRF_WAITS=1 KPRF_SLOW=1us KPRF_TIMELINE=64K")
    {
        expect_number(calls_of(play(text_of("%s ./prog small_stacks", *settings)), "leaf"),
                      LEAF_CALLS);
        cr_expect_str_eq(read_file("printed"), "", "with %s:\n%s", *settings, read_file("printed"));
    }
    cr_expect_str_eq(must_run("KPRF_MODE=off ./prog small_stacks"), "");
}

Test(runtime_cramped, kprf_cc_s_hooks_need_under_1_kb)
{
    expect_room_in_every_mode("kprf-cc gcc");
}

Test(runtime_cramped, the_flag_s_hooks_need_under_1_kb)
{
    expect_room_in_every_mode("gcc -finstrument-functions -Wl,--no-as-needed $SHARED");
}

Test(runtime_cramped, wrappers_need_under_1_kb)
{
    build_scenes("gcc -DKPRF_DISABLE -Wl,-z,now", "cramped.c");
    cr_expect_str_eq(must_run("./prog small_stacks"), "");
    cr_expect_str_eq(must_run("kprf run -q -o out --alloc --alloc-interval 1 ./prog small_stacks"),
                     "");
}

Test(runtime_cramped, handlers_stay_on_the_program_s_stack_and_their_jumps_leak_none_of_ours)
{
    build_scenes("kprf-cc gcc", "cramped.c");
    FOR_EACH(mode, "light", "exact")
    {
        play(text_of("KPRF_MODE=%s ./prog handlers", *mode));
        cr_expect_str_eq(read_file("printed"), "");
    }
}
