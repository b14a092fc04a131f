/* Runs a script beside tests/programs/front_server.c. */
#ifndef TESTS_FRONT_SERVER_H
#define TESTS_FRONT_SERVER_H

#include "report.h"

/* `ask LINE` returns once the server has done that and sleeps again. `begin SECONDS` starts a
 * window, with the pid $window, and returns once that is sleeping; `finish` ends it early. */
#define HELPERS                                                                                   \
    "rest() { while grep -qs '^State:.[RD]' /proc/$pid/status; do :; done; }; "                   \
    "ask() { echo \"$1\" >&\"$input\" && read -r answer <&\"$output\" && rest; }; "               \
    "begin() { kprf window $pid $1 -o ${2-w.kPrf2} 2>>notes {input}>&- & window=$!; "             \
    "until grep -qs sigtimedwait /proc/$window/wchan; do kill -0 $window && sleep 0.01 || "       \
    "return; done; }; "                                                                           \
    "finish() { kill $window; wait $window || test $? = 143; }; "                                 \
    "calls() { kprf report -f csv -c calls --name request \"$@\" 2>/dev/null | awk 'NR == 2 { n " \
    "= $1 } END { print n + 0 }'; }; "

/* Runs the script beside a server, and fails if that had a sleep interrupted. */
static inline const char *with_server(const char *launch, const char *script)
{
    must_run("test -e prog || kprf cc gcc -O2 -g $ROOT/tests/programs/front_server.c -o prog");
    return must_run(HELPERS "set -e; rm -f in out live*; mkfifo in out; "
                            "KPRF_FILE=live.kPrf2 %s ./prog <in >out & server=$!; "
                            "exec {input}>in {output}<out; read -r pid <&$output; rest; %s; "
                            "exec {input}>&-; wait $server",
                    launch, script);
}

#endif
