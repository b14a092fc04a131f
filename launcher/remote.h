/* distcc and icecc assemble on another machine, out of the filter's reach. So they are asked only
 * for the assembly, which is most of the work, and that is assembled here. */
#ifndef KPRF_LAUNCHER_REMOTE_H
#define KPRF_LAUNCHER_REMOTE_H

#include "request.h"

/* Whether a command that starts with this program may compile elsewhere. */
bool remote_is_used_by(const char *program);

/* Runs a command that compiles one source to an object, in those two steps. */
_Noreturn void remote_compile(const struct words *command, const struct request *request,
                              const char *compiler);

#endif
