#include "base/message.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/attached.h"
#include "base/lock.h"
#include "base/text.h"

/* Headers before glibc 2.32 lack it. NOLINTNEXTLINE(readability-redundant-declaration) */
__attribute__((weak)) const char *strerrordesc_np(int error);

static struct stat first_stderr;
static THREAD_LOCAL const char *last_failure;

void message_start(void)
{
    fstat(STDERR_FILENO, &first_stderr);
}

static bool stderr_is_unchanged(void)
{
    struct stat now;

    return fstat(STDERR_FILENO, &now) == 0 && now.st_dev == first_stderr.st_dev &&
           now.st_ino == first_stderr.st_ino;
}

static void leave_for_kprf(const char *line, size_t length)
{
    struct kprf_order *order = attached.order;
    size_t start = order ? __atomic_fetch_add(&order->said, (uint32_t)length, __ATOMIC_RELAXED) : 0;

    if (order && start + length < sizeof order->messages)
        memcpy(order->messages + start, line, length);
}

void message_say(const char *format, ...)
{
    char line[1024];
    va_list arguments;

    shield_raise();
    text_format(line, sizeof line, "%s", attached.is_late ? "" : "kprf: ");
    va_start(arguments, format);
    text_append_list(line, sizeof line - 1, format, arguments);
    va_end(arguments);
    size_t length = strlen(line);
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)line[i] < ' ' || line[i] == '\x7f')
            line[i] = '?';
    line[length++] = '\n';
    if (attached.is_late)
        leave_for_kprf(line, length);
    else if (stderr_is_unchanged() && write(STDERR_FILENO, line, length) < 0 &&
             (errno == EPIPE || errno == EFBIG))
        shield_discard(errno == EPIPE ? SIGPIPE : SIGXFSZ);
    shield_lower();
}

const char *message_cause(int error)
{
    /* Before glibc 2.32 there is only strerror. */
    const char *cause = strerrordesc_np ? strerrordesc_np(error) : strerror(error);

    return cause ? cause : "unknown error";
}

int message_fail(int error, const char *cause)
{
    last_failure = cause;
    return error;
}

const char *message_last_failure(void)
{
    return last_failure ? last_failure : "";
}
