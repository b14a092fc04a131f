/* For the tests that play the scenes of tests/programs/extras. */
#ifndef TESTS_SCENES_H
#define TESTS_SCENES_H

#include "report.h"

#define EXTRAS "$ROOT/tests/programs/extras/"
#define MS INT64_C(1000000)

/* `compiler` brings the runtime, as "kprf-cc gcc" does, or leaves it out. Builds ./prog. */
static inline void build_scenes(const char *compiler, const char *source)
{
    must_run("%s -O2 -g -D_GNU_SOURCE -I$PREFIX/include " EXTRAS "%s -o prog", compiler, source);
}

/* Runs a command that must be silent on stderr and end with `status`, and reports on all the
 * profiles that it leaves. They stay in ./out. */
static inline yajl_val play_to(int status, const char *command)
{
    struct outcome outcome =
        run("rm -rf out; mkdir -m 777 out; export KPRF_FILE=out/%%p.kPrf2; exec 3>&2 2>/dev/null; "
            "(%s) 2>&3 3>&- >printed; exit $?",
            command);

    cr_assert(outcome.status == status && (status || !*outcome.err), "status %d from %s\n%s",
              outcome.status, command, outcome.err);
    return report_of("out");
}

static inline yajl_val play(const char *command)
{
    return play_to(0, command);
}

#endif
