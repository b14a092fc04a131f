/* The HTML page in real browsers, from file://. Each script in tests/browser uses the pages in the
 * folder of its name. Starting a browser is costly, so a test runs several scripts. */
#include <stdlib.h>
#include <unistd.h>

#include "hangs.h"

static void enter_folder(const char *name)
{
    static bool has_entered;
    const char *path = text_of("%s%s", has_entered ? "../" : "", name);

    must_run("mkdir %s", path);
    cr_assert(chdir(path) == 0);
    has_entered = true;
}

static void browse(const char *browser, const char *scripts)
{
    /* A reader with sanitizers has been tried once it has made the pages. */
    if (getenv("KPRFTEST_READER_FOLDER"))
        return;
    must_run("cd .. && $ROOT/scripts/with-npm $PREFIX node $ROOT/tests/browser/run.js %s %s",
             browser, scripts);
}

static void make_report(void)
{
    enter_folder("report");
    must_run("gcc -O2 -g -finstrument-functions $ROOT/tests/programs/varied.c $SHARED "
             "-lkprf-alloc -o prog");
    must_run("KPRF_FILE=p.kPrf2 KPRF_SAMPLE_HZ=1000 KPRF_ALLOC_INTERVAL=1 "
             "KPRF_COUNTERS=page-faults ./prog");
    /* A stray sample in libc would give only the page a row for an inlined function. */
    must_run(
        "kprf-report --no-inline -o report.html p.kPrf2 && kprf-report -o report.json p.kPrf2");
}

static void make_marks(void)
{
    enter_folder("marks");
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
    must_run("KPRF_FILE=p.kPrf2 KPRF_MODE=light ./prog && kprf-report --raw -m time -o auto.html "
             "p.kPrf2");
    build_program("known/end_sigkill.c", "");
    must_run("KPRF_FILE=p.kPrf2 ./prog; kprf-report -o killed.html p.kPrf2");
    build_program("varied.c", "");
    must_run("KPRF_FILE=p.kPrf2 KPRF_MODE=count ./prog && kprf-report -o count.html p.kPrf2");
    must_run("KPRF_FILE=p.kPrf2 KPRF_START=paused ./prog 1 && kprf-report -o empty.html p.kPrf2");
    must_run("kprf-report -o classic.html $ROOT/tests/data/classic/demo.kPrf2");
}

static void make_diff(void)
{
    enter_folder("diff");
    build_program("varied.c", "");
    must_run("mkdir old new && for i in 1 2 3 4; do KPRF_FILE=old/$i.kPrf2 ./prog 2 200; done");
    build_program("varied.c", "-O1");
    must_run("for i in 1 2 3; do KPRF_FILE=new/$i.kPrf2 ./prog 150 2; done");
    must_run("kprf-report diff old new -o diff.html");
    must_run("kprf-report diff old new -o calls.html --metric calls");
}

static void make_diff_numbers(void)
{
    enter_folder("diff_numbers");
    build_program("page_shifted.c", "");
    must_run("mkdir old new; for i in 1 2 3 4 5; do "
             "KPRF_FILE=old/$i.kPrf2 ./prog $((i == 5 ? 2000 : 100)) 20 320 & "
             "KPRF_FILE=new/$i.kPrf2 ./prog 300 320 20; wait; done");
    must_run("kprf-report diff old new -o diff.html && kprf-report diff old new -o diff.json");
}

static void make_threads(void)
{
    enter_folder("threads");
    build_program("page_crew.c", "");
    must_run("mkdir runs && KPRF_FILE=runs/%%p.kPrf2 ./prog");
    must_run("kprf-report -o report.html runs && kprf-report -o report.json runs");
    must_run("kprf-report --thread packer -o packer.json runs");
    must_run("kprf-report merge -o all.kPrf2 $(yes runs | head -9) && kprf-report -o merged.html "
             "all.kPrf2");
}

static void make_finding(void)
{
    enter_folder("finding");
    must_run("g++ -g -finstrument-functions $ROOT/tests/programs/page_maze.cpp $SHARED "
             "-lkprf-alloc -o prog");
    must_run("KPRF_FILE=p.kPrf2 KPRF_ALLOC_INTERVAL=1 ./prog");
    must_run("kprf-report --metric calls -o report.html p.kPrf2");
}

static void make_timeline(void)
{
    enter_folder("timeline");
    must_run("kprf-cc gcc -O2 -g $ROOT/tests/programs/page_server.c -o prog");
    must_run("KPRF_FILE=p.kPrf2 KPRF_TIMELINE=5M KPRF_SLOW=250ms KPRF_TIME=request KPRF_WAITS=1 "
             "./prog 150000; kprf-report -o report.html p.kPrf2");
    must_run("kprf-report slow -o slow.json p.kPrf2 && kprf-report waits -o waits.json p.kPrf2");
    must_run("KPRF_FILE=p.kPrf2 KPRF_MODE=light KPRF_LIGHT_AFTER=20 ./prog 2000000; "
             "kprf-report -o light.html p.kPrf2 && kprf-report -o light.json p.kPrf2");
}

static void make_agreement(void)
{
    enter_folder("agreement");
    record_hang("hang", "--slow 20ms");
    must_run("kprf-cc g++ -O1 -g -I$PREFIX/include $ROOT/tests/programs/page_family.cpp -o prog && "
             "kprf run -q -o family --slow 10ms --time '*serve*' ./prog");
    must_run("kprf-report -o hang.html hang && kprf-report -o family.html family && "
             "kprf-report --name 'cr*,audit' -o named.html hang");
    must_run("kprf-cc --alloc gcc -O2 -g $ROOT/samples/cache.c -o cache && "
             "kprf run -q --alloc -o memory ./cache && kprf-report -o memory.html memory");
    must_run("kprf run -q -o pipeline sh -c 'seq 30000 | sort -r | wc' && "
             "kprf-report -o pipeline.html pipeline");
    must_run("kprf-report --source -o source.html hang");
    must_run("for side in 0 1; do mkdir $side; kprf-cc gcc -O1 -g -DIS_NEW=$side "
             "$ROOT/tests/programs/page_changed.c -o prog || exit; for run in 0 1 2; do "
             "KPRF_MODE=exact KPRF_SAMPLE_HZ=1000 "
             "KPRF_FILE=$side/$run.kPrf2 ./prog $run || exit; done; done");
    must_run(
        "kprf-report diff 0 1 -o diff.html && kprf-report diff 0 1 --name 'a*,n*' -o part.html");
}

/* It uses the pages of the one before. */
static void make_place(void)
{
    enter_folder("place");
    must_run("cp ../agreement/*.html .");
}

static void make_large(void)
{
    enter_folder("large");
    must_run("kprf-cc gcc -O2 -I$PREFIX/include $ROOT/tests/programs/page_large.c -o prog");
    must_run("KPRF_MODE=exact KPRF_FILE=p.kPrf2 ./prog 30000 0 && kprf-report -o functions.html "
             "p.kPrf2 && "
             "kprf-report --name 'region 29999' -o named.html p.kPrf2");
    must_run("KPRF_MODE=exact KPRF_FILE=p.kPrf2 KPRF_TIMELINE=32M ./prog 0 600000 && "
             "kprf-report -o calls.html p.kPrf2");
}

Test(reader_html, agrees_with_the_text_and_keeps_its_place_in_both_browsers)
{
    make_agreement();
    make_place();
    make_large();
    browse("chromium", "agreement place large");
    browse("firefox", "agreement place");
}

Test(reader_html, works_by_mouse_and_by_keyboard)
{
    make_report();
    make_finding();
    make_timeline();
    browse("chromium", "report finding timeline");
}

Test(reader_html, shows_unusual_profiles_comparisons_and_single_threads)
{
    make_marks();
    make_diff();
    make_diff_numbers();
    make_threads();
    browse("chromium", "marks diff diff_numbers threads");
}
