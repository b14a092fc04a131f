#include "features/waits/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/lock.h"
#include "base/map.h"
#include "base/text.h"
#include "base/work_stack.h"
#include "file/store.h"

#define CACHED_DESCRIPTORS 32768
#define MOST_NAMES 8192

/* Each word holds a descriptor above its name. */
static _Alignas(ARCH_LARGEST_PAGE) uint64_t cache[CACHED_DESCRIPTORS];

/* The write lock guards these. */
static struct map names;
static char text[PATH_MAX];

union address {
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
};

void descriptors_forget_all(void)
{
    int saved = errno;

    if (madvise(cache, sizeof cache, MADV_DONTNEED) != 0)
        memset(cache, 0, sizeof cache);
    errno = saved;
}

void descriptors_start(void)
{
    names = (struct map){0};
    descriptors_forget_all();
}

static void remember(int descriptor, kprf_ref name)
{
    __atomic_store_n(&cache[(unsigned)descriptor % CACHED_DESCRIPTORS],
                     (uint64_t)(unsigned)descriptor << 32 | name, __ATOMIC_RELAXED);
}

void descriptors_forget(int descriptor)
{
    remember(descriptor, 0);
}

/* The longest run of zeros is written as "::". */
static void append_v6(const struct in6_addr *address)
{
    enum { GROUPS = 8 };
    size_t gap = GROUPS, gap_length = 1;

    for (size_t i = 0, run = 0; i < GROUPS; i++) {
        run = address->s6_addr16[i] ? 0 : run + 1;
        if (run > gap_length)
            gap = i + 1 - (gap_length = run);
    }
    for (size_t i = 0; i < GROUPS; i += i == gap ? gap_length : 1) {
        if (i == gap)
            text_append(text, sizeof text, "::");
        else
            text_append(text, sizeof text, "%s%lx", i == 0 || i == gap + gap_length ? "" : ":",
                        (uint64_t)__builtin_bswap16(address->s6_addr16[i]));
    }
}

/* False, with `text` unchanged, for a socket without a name. */
static bool describe(const char *relation, const union address *address, size_t size)
{
    const size_t path_start = offsetof(struct sockaddr_un, sun_path);
    const uint8_t *bytes = (const uint8_t *)&address->v4.sin_addr;
    uint64_t port = __builtin_bswap16(address->v4.sin_port);
    sa_family_t family = address->v4.sin_family;

    if (family == AF_INET && port) {
        text_format(text, sizeof text, "socket %s %lu.%lu.%lu.%lu:%lu", relation,
                    (uint64_t)bytes[0], (uint64_t)bytes[1], (uint64_t)bytes[2], (uint64_t)bytes[3],
                    port);
    } else if (family == AF_INET6 && port) {
        text_format(text, sizeof text, "socket %s [", relation);
        append_v6(&address->v6.sin6_addr);
        text_append(text, sizeof text, "]:%lu", port);
    } else if (family == AF_UNIX && size > path_start) {
        bool is_abstract = !address->local.sun_path[0];
        const char *path = address->local.sun_path + is_abstract;
        size_t room = MIN(size, sizeof address->local) - path_start - is_abstract;
        text_format(text, sizeof text, "socket %s %s%.*s", relation, is_abstract ? "@" : "",
                    (int)strnlen(path, room), path);
    } else {
        return false;
    }
    return true;
}

static bool describe_end(int descriptor, long question, const char *relation)
{
    union address address = {0};
    socklen_t size = sizeof address;

    return syscall(question, descriptor, &address, &size) == 0 &&
           describe(relation, &address, size);
}

static void ask_kernel(int descriptor)
{
    static const char socket_start[] = "socket:";
    char link[48];

    text_format(link, sizeof link, "/proc/thread-self/fd/%lu", (uint64_t)descriptor);
    ssize_t length = readlink(link, text, sizeof text - 1);
    if (length > 0)
        text[length] = '\0';
    else
        text_format(text, sizeof text, "descriptor %lu", (uint64_t)descriptor);
    if (length > 0 && strncmp(text, socket_start, strlen(socket_start)) != 0)
        return;
    if (!describe_end(descriptor, SYS_getpeername, "to"))
        describe_end(descriptor, SYS_getsockname, "on");
}

static kprf_ref store_text(void)
{
    if (names.count >= MOST_NAMES && !map_get(&names, map_text_key(text)))
        text_format(text, sizeof text, "(others)");
    kprf_ref name = (kprf_ref)map_get(&names, map_text_key(text));
    if (!name && !store_is_full(STORE_PATHS) && (name = store_string(text)))
        map_put(&names, map_text_key(text), name);
    return name;
}

static NOINLINE kprf_ref learn(int descriptor)
{
    if (descriptor < 0 || store_is_full(STORE_PATHS))
        return 0;
    lock_write();
    ask_kernel(descriptor);
    /* A number that is not open may be given to anything, and a vfork child has its own. */
    bool lasts =
        getpid() == store_process->pid && (strncmp(text, "descriptor", strlen("descriptor")) != 0 ||
                                           syscall(SYS_fcntl, descriptor, F_GETFD) >= 0);
    kprf_ref name = store_text();
    if (lasts)
        remember(descriptor, name);
    lock_release();
    return name;
}

kprf_ref descriptors_name(int descriptor)
{
    uint64_t known = load_relaxed(&cache[(unsigned)descriptor % CACHED_DESCRIPTORS]);

    return likely(known >> 32 == (unsigned)descriptor && (kprf_ref)known)
               ? (kprf_ref)known
               : (kprf_ref)ON_WORK_STACK(learn, descriptor);
}

void descriptors_accept(int listener, int connection)
{
    remember(connection, descriptors_name(listener));
}

static kprf_ref learn_peer(int descriptor, const void *address, size_t size)
{
    union address copy = {0};

    lock_write();
    memcpy(&copy, address, MIN(size, sizeof copy));
    kprf_ref name = describe("to", &copy, size) ? store_text() : 0;
    remember(descriptor, name);
    lock_release();
    return name;
}

kprf_ref descriptors_connect(int descriptor, const void *address, size_t size)
{
    return (kprf_ref)ON_WORK_STACK(learn_peer, descriptor, address, size);
}
