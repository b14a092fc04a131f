#include "file/dump.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/aside.h"
#include "base/clock.h"
#include "base/message.h"
#include "base/text.h"
#include "file/output.h"
#include "file/store.h"

static int patch(int file, const void *field, const void *value, size_t size)
{
    off_t offset = (const char *)field - mapping.base;

    return pwrite(file, value, size, offset) == (ssize_t)size ? 0 : EIO;
}

static int copy_profile(int file)
{
    int error = mapping_copy_out(file, 0, store_size());

    if (error || store_process->state == KPRF_STATE_FINISHED)
        return error;
    const uint32_t state = KPRF_STATE_SNAPSHOT;
    const uint64_t now = clock_now();
    error = patch(file, &store_process->state, &state, sizeof state);
    return error ? error : patch(file, &store_process->last_tick, &now, sizeof now);
}

static int write_and_rename(void *data)
{
    static char draft[PATH_MAX];
    const char *path = data;

    if (!text_format(draft, sizeof draft, "%s.%lx.part", path, clock_ns(CLOCK_REALTIME)))
        return ENAMETOOLONG;
    int file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, OUTPUT_MODE);
    if (file < 0)
        return errno;
    int error = copy_profile(file);
    if (close(file) != 0 && !error)
        error = errno;
    if (!error && rename(draft, path) != 0)
        error = errno;
    if (error)
        unlink(draft);
    return error;
}

int dump_write(const char *path)
{
    if (!path || !*path)
        return message_fail(EINVAL, "the snapshot's path is empty");
    if (mapping_is_at(path))
        return message_fail(EBUSY, "that is the running profile itself");
    int error = output_check_replaceable(path);
    if (error)
        return message_fail(error, "something other than a plain file has that name");
    error = aside_run(write_and_rename, (void *)path);
    return error ? message_fail(error, message_cause(error)) : 0;
}
