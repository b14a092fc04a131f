#include "base/invariant.h"

#include "base/message.h"

void invariant_fail(const char *file, unsigned long line, const char *condition)
{
    message_say("%s:%lu: the invariant `%s` is broken", file, line, condition);
    __builtin_trap();
}
