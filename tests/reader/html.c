/* The HTML report in headless Chromium. The scripts in tests/browser do the clicking. */
#include "shell.h"

static void browse(const char *script)
{
    must_run("node $ROOT/tests/browser/%s", script);
}

Test(reader_html, works_by_mouse_and_by_keyboard)
{
    must_run("gcc -O2 -g -finstrument-functions $ROOT/tests/programs/varied.c $SHARED "
             "-lkprf-alloc -o prog");
    must_run("KPRF_FILE=p.kPrf2 KPRF_SAMPLE_HZ=1000 KPRF_ALLOC_INTERVAL=1 "
             "KPRF_COUNTERS=page-faults ./prog");
    must_run("kprf-report -o report.html p.kPrf2 && kprf-report -o report.json p.kPrf2");
    browse("report.js");
}

Test(reader_html, keeps_names_as_text_and_marks_what_is_uncertain)
{
    build_program("markup_names.c", "");
    must_run("KPRF_FILE=p.kPrf2 ./prog '</title><i>' && kprf-report -o names.html p.kPrf2");
    build_program("../workloads/branching.c", "");
    must_run("KPRF_FILE=p.kPrf2 ./prog 16 && kprf-report -o pruned.html --metric calls p.kPrf2");
    must_run("KPRF_FILE=p.kPrf2 KPRF_MAX_SIZE=1M ./prog 16 && kprf-report -o cut.html p.kPrf2");
    build_program("known/deep_recursion.c", "");
    must_run("KPRF_FILE=p.kPrf2 ./prog && kprf-report -o deep.html --metric calls p.kPrf2");
    write_file("tiny.c", "volatile int sum; __attribute__((noinline)) void tiny(void) { sum++; }\n"
                         "int main(void) { for (int i = 0; i < 3000000; i++) tiny(); }\n");
    must_run("gcc -O2 -finstrument-functions tiny.c $ARCHIVE -o prog");
    must_run("KPRF_FILE=p.kPrf2 KPRF_MODE=light ./prog && kprf-report --raw -o auto.html p.kPrf2");
    build_program("known/end_sigkill.c", "");
    must_run("KPRF_FILE=p.kPrf2 ./prog; kprf-report -o killed.html p.kPrf2");
    build_program("varied.c", "");
    must_run("KPRF_FILE=p.kPrf2 KPRF_MODE=count ./prog && kprf-report -o count.html p.kPrf2");
    must_run("KPRF_FILE=p.kPrf2 KPRF_START=paused ./prog 1 && kprf-report -o empty.html p.kPrf2");
    must_run("kprf-report -o classic.html $ROOT/tests/data/classic/demo.kPrf2");
    browse("marks.js");
}

Test(reader_html, diff_is_red_and_blue)
{
    build_program("varied.c", "");
    must_run("mkdir old new && for i in 1 2 3 4; do KPRF_FILE=old/$i.kPrf2 ./prog 2 200; done");
    build_program("varied.c", "-O1");
    must_run("for i in 1 2 3; do KPRF_FILE=new/$i.kPrf2 ./prog 150 2; done");
    must_run("kprf-report diff old new -o diff.html");
    must_run("kprf-report diff old new -o calls.html --metric calls");
    browse("diff.js");
}

Test(reader_html, diff_shows_the_numbers_of_the_text)
{
    build_program("page_shifted.c", "");
    must_run("mkdir old new; for i in 1 2 3 4 5; do "
             "KPRF_FILE=old/$i.kPrf2 ./prog $((i == 5 ? 2000 : 100)) 20 320 & "
             "KPRF_FILE=new/$i.kPrf2 ./prog 300 320 20; wait; done");
    must_run("kprf-report diff old new -o diff.html && kprf-report diff old new -o diff.json");
    browse("diff_numbers.js");
}

Test(reader_html, narrows_to_a_thread_or_process_and_shows_open_stacks)
{
    build_program("page_crew.c", "");
    must_run("mkdir runs && KPRF_FILE=runs/%%p.kPrf2 ./prog");
    must_run("kprf-report -o report.html runs && kprf-report -o report.json runs");
    must_run("kprf-report --thread packer -o packer.json runs");
    must_run("kprf-report merge -o all.kPrf2 $(yes runs | head -9) && kprf-report -o merged.html "
             "all.kPrf2");
    browse("threads.js");
}

Test(reader_html, searches_filters_and_keeps_its_view)
{
    must_run("g++ -g -finstrument-functions $ROOT/tests/programs/page_maze.cpp $SHARED "
             "-lkprf-alloc -o prog");
    must_run("KPRF_FILE=p.kPrf2 KPRF_ALLOC_INTERVAL=1 ./prog");
    must_run("kprf-report --metric calls -o report.html p.kPrf2");
    browse("finding.js");
}

Test(reader_html, shows_the_timeline_waits_and_counted_functions)
{
    must_run("kprf-cc gcc -O2 -g $ROOT/tests/programs/page_server.c -o prog");
    must_run("KPRF_FILE=p.kPrf2 KPRF_TIMELINE=5M KPRF_SLOW=250ms KPRF_TIME=request KPRF_WAITS=1 "
             "./prog 150000; kprf-report -o report.html p.kPrf2");
    must_run("kprf-report slow -o slow.json p.kPrf2 && kprf-report waits -o waits.json p.kPrf2");
    must_run("KPRF_FILE=p.kPrf2 KPRF_MODE=light KPRF_LIGHT_AFTER=20 ./prog 2000000; "
             "kprf-report -o light.html p.kPrf2 && kprf-report -o light.json p.kPrf2");
    browse("timeline.js");
}
