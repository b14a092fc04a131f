#include "base/problem.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/safe_text.h"

void problem_set(struct problem *problem, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(problem->text, sizeof problem->text, format, arguments);
    va_end(arguments);
}

void complain(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    char *safe = text_safe(text);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, safe);
    free(safe);
    free(text);
}
