/* The libc functions that KPRF_WAITS stands in front of. A wrapper serves one real function, so a
 * name that has two versions has two rows. */
#ifndef KPRF_WAIT_LIST_H
#define KPRF_WAIT_LIST_H

/* clang-format off */

/* X(function, kind, style, the function that attempts it, deadline) */
#define WAITS_AFTER_ATTEMPT(X) \
    X(pthread_mutex_timedlock,    LOCK,      MUTEX,     pthread_mutex_trylock,    DEADLINE) \
    X(pthread_mutex_clocklock,    LOCK,      MUTEX,     pthread_mutex_trylock,    CLOCK_AND_DEADLINE) \
    X(mtx_lock,                   LOCK,      C11_MUTEX, mtx_trylock,              NO_DEADLINE) \
    X(mtx_timedlock,              LOCK,      C11_MUTEX, mtx_trylock,              DEADLINE) \
    X(pthread_rwlock_rdlock,      LOCK,      READ_LOCK, pthread_rwlock_tryrdlock, NO_DEADLINE) \
    X(pthread_rwlock_timedrdlock, LOCK,      READ_LOCK, pthread_rwlock_tryrdlock, DEADLINE) \
    X(pthread_rwlock_clockrdlock, LOCK,      READ_LOCK, pthread_rwlock_tryrdlock, CLOCK_AND_DEADLINE) \
    X(pthread_rwlock_wrlock,      LOCK,      RWLOCK,    pthread_rwlock_trywrlock, NO_DEADLINE) \
    X(pthread_rwlock_timedwrlock, LOCK,      RWLOCK,    pthread_rwlock_trywrlock, DEADLINE) \
    X(pthread_rwlock_clockwrlock, LOCK,      RWLOCK,    pthread_rwlock_trywrlock, CLOCK_AND_DEADLINE) \
    X(sem_wait,                   CONDITION, SEMAPHORE, sem_trywait,              NO_DEADLINE) \
    X(sem_timedwait,              CONDITION, SEMAPHORE, sem_trywait,              DEADLINE) \
    X(sem_clockwait,              CONDITION, SEMAPHORE, sem_trywait,              CLOCK_AND_DEADLINE)

/* X(function, kind, style), and ALIAS(row, symbol, the name in reports, kind, style) */
#define WAITS(X, ALIAS) \
    X(pthread_cond_wait,      CONDITION, CONDITION) \
    X(pthread_cond_timedwait, CONDITION, CONDITION) \
    X(pthread_cond_clockwait, CONDITION, CONDITION) \
    X(cnd_wait,               CONDITION, CONDITION) \
    X(cnd_timedwait,          CONDITION, CONDITION) \
    X(pthread_barrier_wait,   CONDITION, ADDRESS) \
    X(semop,                  CONDITION, NOTHING) \
    X(semtimedop,             CONDITION, NOTHING) \
    X(pthread_join,           JOIN,      NOTHING) \
    X(pthread_timedjoin_np,   JOIN,      NOTHING) \
    X(pthread_clockjoin_np,   JOIN,      NOTHING) \
    X(thrd_join,              JOIN,      NOTHING) \
    X(wait,                   JOIN,      NOTHING) \
    X(wait3,                  JOIN,      NOTHING) \
    X(wait4,                  JOIN,      NOTHING) \
    X(waitid,                 JOIN,      NOTHING) \
    X(waitpid,                JOIN,      NOTHING) \
    X(system,                 JOIN,      NOTHING) \
    X(sleep,                  SLEEP,     NOTHING) \
    X(usleep,                 SLEEP,     NOTHING) \
    X(nanosleep,              SLEEP,     NOTHING) \
    X(clock_nanosleep,        SLEEP,     NOTHING) \
    X(thrd_sleep,             SLEEP,     NOTHING) \
    X(pause,                  SLEEP,     NOTHING) \
    X(sigsuspend,             SLEEP,     NOTHING) \
    X(sigwait,                SLEEP,     NOTHING) \
    X(sigwaitinfo,            SLEEP,     NOTHING) \
    X(sigtimedwait,           SLEEP,     NOTHING) \
    X(poll,                   POLL,      POLLED) \
    X(ppoll,                  POLL,      POLLED) \
    X(select,                 POLL,      NOTHING) \
    X(pselect,                POLL,      NOTHING) \
    X(epoll_wait,             POLL,      DESCRIPTOR) \
    X(epoll_pwait,            POLL,      DESCRIPTOR) \
    X(epoll_pwait2,           POLL,      DESCRIPTOR) \
    X(read,                   IO,        DESCRIPTOR) \
    X(readv,                  IO,        DESCRIPTOR) \
    X(pread,                  IO,        DESCRIPTOR) \
    X(preadv,                 IO,        DESCRIPTOR) \
    X(preadv2,                IO,        DESCRIPTOR) \
    X(write,                  IO,        DESCRIPTOR) \
    X(writev,                 IO,        DESCRIPTOR) \
    X(pwrite,                 IO,        DESCRIPTOR) \
    X(pwritev,                IO,        DESCRIPTOR) \
    X(pwritev2,               IO,        DESCRIPTOR) \
    X(recv,                   IO,        DESCRIPTOR) \
    X(recvfrom,               IO,        DESCRIPTOR) \
    X(recvmsg,                IO,        DESCRIPTOR) \
    X(recvmmsg,               IO,        DESCRIPTOR) \
    X(send,                   IO,        DESCRIPTOR) \
    X(sendto,                 IO,        DESCRIPTOR) \
    X(sendmsg,                IO,        DESCRIPTOR) \
    X(sendmmsg,               IO,        DESCRIPTOR) \
    X(sendfile,               IO,        DESCRIPTOR) \
    X(splice,                 IO,        DESCRIPTOR) \
    X(copy_file_range,        IO,        DESCRIPTOR) \
    X(eventfd_read,           IO,        DESCRIPTOR) \
    X(fsync,                  IO,        DESCRIPTOR) \
    X(fdatasync,              IO,        DESCRIPTOR) \
    X(sync_file_range,        IO,        DESCRIPTOR) \
    X(flock,                  IO,        DESCRIPTOR) \
    X(accept,                 IO,        LISTENER) \
    X(accept4,                IO,        LISTENER) \
    X(connect,                IO,        CONNECTING) \
    X(msync,                  IO,        NOTHING) \
    X(msgrcv,                 IO,        NOTHING) \
    X(mq_receive,             IO,        NOTHING) \
    X(mq_timedreceive,        IO,        NOTHING) \
    X(getaddrinfo,            IO,        NOTHING) \
    ALIAS(other_cond_wait,      pthread_cond_wait,      "pthread_cond_wait",      CONDITION, CONDITION) \
    ALIAS(other_cond_timedwait, pthread_cond_timedwait, "pthread_cond_timedwait", CONDITION, CONDITION) \
    ALIAS(checked_poll,         __poll_chk,             "poll",           POLL, POLLED) \
    ALIAS(checked_ppoll,        __ppoll_chk,            "ppoll",          POLL, POLLED) \
    ALIAS(checked_read,         __read_chk,             "read",           IO,   DESCRIPTOR) \
    ALIAS(checked_pread,        __pread_chk,            "pread",          IO,   DESCRIPTOR) \
    ALIAS(checked_pread64,      __pread64_chk,          "pread",          IO,   DESCRIPTOR) \
    ALIAS(checked_recv,         __recv_chk,             "recv",           IO,   DESCRIPTOR) \
    ALIAS(checked_recvfrom,     __recvfrom_chk,         "recvfrom",       IO,   DESCRIPTOR) \
    ALIAS(large_pread,          pread64,                "pread",          IO,   DESCRIPTOR) \
    ALIAS(large_preadv,         preadv64,               "preadv",         IO,   DESCRIPTOR) \
    ALIAS(large_preadv2,        preadv64v2,             "preadv2",        IO,   DESCRIPTOR) \
    ALIAS(large_pwrite,         pwrite64,               "pwrite",         IO,   DESCRIPTOR) \
    ALIAS(large_pwritev,        pwritev64,              "pwritev",        IO,   DESCRIPTOR) \
    ALIAS(large_pwritev2,       pwritev64v2,            "pwritev2",       IO,   DESCRIPTOR) \
    ALIAS(large_sendfile,       sendfile64,             "sendfile",       IO,   DESCRIPTOR) \
    ALIAS(stream_read,          _IO_file_read,          "_IO_file_read",  IO,   STREAM) \
    ALIAS(stream_write,         _IO_file_write,         "_IO_file_write", IO,   STREAM)

/* The barriers of libgomp and of LLVM's libomp. openmp.h has the one that ends a region. */
#define WAITS_OF_OPENMP(X) \
    X(GOMP_barrier,             CONDITION, BARRIER) \
    X(GOMP_barrier_cancel,      CONDITION, BARRIER) \
    X(GOMP_loop_end,            CONDITION, BARRIER) \
    X(GOMP_loop_end_cancel,     CONDITION, BARRIER) \
    X(GOMP_sections_end,        CONDITION, BARRIER) \
    X(GOMP_sections_end_cancel, CONDITION, BARRIER) \
    X(__kmpc_barrier,           CONDITION, BARRIER) \
    X(__kmpc_cancel_barrier,    CONDITION, BARRIER)

/* Calls that are not recorded, but tell who holds a lock or what a descriptor is.
 * X(function, what follows from it) */
#define WAIT_WITNESSES(X) \
    X(pthread_mutex_trylock,    TAKES_MUTEX) \
    X(mtx_trylock,              TAKES_MUTEX) \
    X(pthread_rwlock_tryrdlock, TAKES_READ_LOCK) \
    X(pthread_rwlock_trywrlock, TAKES_RWLOCK) \
    X(pthread_mutex_unlock,     RELEASES_MUTEX) \
    X(mtx_unlock,               RELEASES_MUTEX) \
    X(pthread_rwlock_unlock,    RELEASES_RWLOCK) \
    X(close,                    CLOSES_DESCRIPTOR) \
    X(_IO_file_close,           CLOSES_STREAM) \
    X(pclose,                   CLOSES_STREAM) \
    X(closedir,                 CLOSES_DIRECTORY) \
    X(dup2,                     REPLACES_SECOND) \
    X(dup3,                     REPLACES_SECOND) \
    X(freopen,                  REPLACES_ANY) \
    X(freopen64,                REPLACES_ANY) \
    X(close_range,              REPLACES_ANY) \
    X(closefrom,                REPLACES_ANY)

/* clang-format on */

#endif
