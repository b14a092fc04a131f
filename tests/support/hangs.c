#include "hangs.h"

void record_hang(const char *folder, const char *flags)
{
    must_run("kprf-cc gcc -O2 -g $ROOT/tests/programs/page_hang.c -o hung");
    must_run("rm -f pid; mkfifo pid; kprf run -q -o %s %s ./hung >pid & read -r pid <pid; "
             "until kprf-report -p $pid -o live.json && grep -q Deadlock live.json; do "
             "kill -0 $pid || exit; sleep 0.02; done; kill -KILL $pid; wait $!; test $? = 137",
             folder, flags);
}
