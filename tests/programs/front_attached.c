/* A process to attach to. Each argument names a scene, which gets a thread; the first has the main
 * one. It prints its pid, plays until SIGUSR1, and fails if a scene has noticed anything. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define CHECK(condition) ((condition) ? (void)0 : fail(#condition))

enum { PAGE = 4096, GUARD = 4 * PAGE };

static char **arguments;
static volatile unsigned long sink;

static void fail(const char *condition)
{
    fprintf(stderr, "failed: %s (%s)\n", condition, strerror(errno));
    _exit(1);
}

static void end(int signal)
{
    (void)signal;
    _exit(0);
}

static double seconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Its numbers live in vector registers and the red zone. */
NOINLINE static double crunch(int rounds)
{
    volatile long kept[4] = {1, 2, 3, 4};
    double sum = 0;

    for (int i = 0; i < rounds; i++)
        sum += 0.5 * (double)kept[i & 3];
    return sum;
}

static volatile int rounds = 400000;

static void compute(void)
{
    errno = EDOM;
    CHECK(crunch(rounds) == 500000 && *(volatile int *)&errno == EDOM);
}

NOINLINE static void allocate(void)
{
    static __thread void *blocks[64];
    static __thread unsigned turn;

    free(blocks[++turn % LENGTH(blocks)]);
    CHECK(blocks[turn % LENGTH(blocks)] = malloc(2000 + turn * 37 % 5000));
}

static void load(void)
{
    void *library = dlopen("libm.so.6", RTLD_NOW);

    CHECK(library && dlsym(library, "cos") && dlclose(library) == 0);
}

static void load_large(void)
{
    void *library = dlopen("./large.so", RTLD_NOW);

    CHECK(library);
    ((void (*)(void))dlsym(library, "fill"))();
    CHECK(dlclose(library) == 0);
}

/* Holds the library until it is asked again. */
static void reload_when_asked(void)
{
    char line[32];
    void *library = dlopen("./large.so", RTLD_NOW);

    CHECK(library && dprintf(STDOUT_FILENO, "loaded\n") > 0 && fgets(line, sizeof line, stdin));
    ((void (*)(void))dlsym(library, "fill"))();
    CHECK(dlclose(library) == 0);
}

/* As a symbolizer does. */
static void view_libc(void)
{
    static void *view;
    Dl_info libc;

    if (!view) {
        CHECK(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc));
        int file = open(libc.dli_fname, O_RDONLY);
        view = mmap(NULL, (size_t)lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
        CHECK(view != MAP_FAILED && close(file) == 0);
    }
    usleep(1000);
}

static void copy(void)
{
    static char bytes[1 << 22];

    memset(bytes, (int)sink, sizeof bytes - sink % 2);
    sink += (unsigned long)bytes[sink % 100];
}

static void await_events(void)
{
    int events = epoll_create1(0);

    epoll_wait(events, &(struct epoll_event){0}, 1, -1);
    CHECK(!"epoll_wait has returned");
}

static void poll_events(void)
{
    static int events;
    double start = seconds_now();

    events = events ? events : epoll_create1(0);
    CHECK(epoll_wait(events, &(struct epoll_event){0}, 1, 5) == 0);
    CHECK(seconds_now() - start >= 0.005);
}

static void await_events_long(void)
{
    epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 600000);
    CHECK(!"epoll_wait has returned");
}

static void await_signal_long(void)
{
    sigset_t none;

    sigemptyset(&none);
    sigtimedwait(&none, NULL, &(struct timespec){600, 0});
    CHECK(!"sigtimedwait has returned");
}

static pthread_mutex_t left_lock = PTHREAD_MUTEX_INITIALIZER,
                       right_lock = PTHREAD_MUTEX_INITIALIZER;

NOINLINE static void take_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
    static _Atomic int holders;

    pthread_mutex_lock(first);
    for (holders++; holders < 2;)
        usleep(1000);
    pthread_mutex_lock(second);
    CHECK(!"it has both locks");
}

static void take_left_first(void)
{
    take_both(&left_lock, &right_lock);
}

static void take_right_first(void)
{
    take_both(&right_lock, &left_lock);
}

static void compare_address(void)
{
    static int (*volatile first)(int);

    first = first ? first : fsync;
    CHECK(first == fsync && fsync(-1) < 0);
}

static void nap(void)
{
    double start = seconds_now();

    CHECK(usleep(20000) == 0 && poll(NULL, 0, 20) == 0 && seconds_now() - start >= 0.04);
}

static void await_signal(void)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGURG);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    CHECK(sigtimedwait(&set, NULL, &(struct timespec){0, 10000000}) < 0 && errno == EAGAIN);
}

static void compute_unreachably(void)
{
    sigset_t all;

    sigfillset(&all);
    sigdelset(&all, SIGUSR1);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    compute();
}

/* The reader is slow. */
static void write_much(void)
{
    static unsigned char bytes[251 * 4096];
    static int ends[2];

    if (!ends[1]) {
        CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
        if (!fork()) {
            close(ends[1]);
            size_t offset = 0;
            for (ssize_t size; (size = read(ends[0], bytes, 30000)) > 0; usleep(1000))
                for (ssize_t i = 0; i < size; i++)
                    CHECK(bytes[i] == offset++ % 251);
            _exit(0);
        }
        close(ends[0]);
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (unsigned char)(i % 251);
    }
    struct iovec pieces[] = {
        {bytes, 100}, {bytes + 100, 500000}, {bytes + 500100, sizeof bytes - 500100}};
    const struct msghdr message = {.msg_iov = pieces, .msg_iovlen = LENGTH(pieces)};
    CHECK(write(ends[1], bytes, sizeof bytes) == sizeof bytes);
    CHECK(writev(ends[1], pieces, LENGTH(pieces)) == sizeof bytes);
    CHECK(sendmsg(ends[1], &message, 0) == sizeof bytes);
}

static void nap_for_good(int signal)
{
    (void)signal;
    for (;;)
        nap();
}

/* As PostgreSQL's helpers do, which a handler forks. */
static void stay_in_handler(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = nap_for_good}, NULL);
    ualarm(1000, 0);
    pause();
}

static volatile sig_atomic_t alarms;

static void count_alarm(int signal)
{
    (void)signal;
    alarms++;
}

/* A signal that comes while the thread is borrowed must still end its sleep. */
static void await_alarm(void)
{
    sigset_t alarm, none;
    int before = alarms;

    sigemptyset(&none);
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_alarm}, NULL);
    ualarm(2000, 0);
    CHECK(ppoll(NULL, 0, &(struct timespec){20, 0}, &none) < 0 && alarms == before + 1);
    CHECK(sigprocmask(SIG_BLOCK, NULL, &alarm) == 0 && sigismember(&alarm, SIGALRM));
}

static void compute_for_good(void)
{
    for (;;)
        compute();
}

/* It has far less room than a signal's frame takes. */
static void stay_on_fiber(void)
{
    char *pages = mmap(NULL, GUARD + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ucontext_t fiber;

    CHECK(mprotect(pages + GUARD, PAGE, PROT_READ | PROT_WRITE) == 0 && getcontext(&fiber) == 0);
    fiber.uc_stack = (stack_t){.ss_sp = pages + GUARD, .ss_size = 1024};
    makecontext(&fiber, compute_for_good, 0);
    setcontext(&fiber);
}

static void *work_briefly(void *unused)
{
    for (int i = 0; i < 20; i++)
        compute();
    return unused;
}

static void start_threads(void)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, work_briefly, NULL) == 0 &&
          pthread_join(thread, NULL) == 0);
}

static void start_children(void)
{
    int status;
    pid_t child = fork();

    if (!child) {
        work_briefly(NULL);
        if (sink++ % 2)
            execlp("true", "true", NULL);
        exit(0);
    }
    sink++;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void start_quick_children(void)
{
    int status;
    pid_t child = fork();

    if (!child) {
        allocate();
        _exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* Under LD_BIND_NOT, this is mostly in the loader, on its way to setjmp. */
static void jump_back(void)
{
    jmp_buf place;

    for (int i = 0; i < 40; i++)
        sink++;
    if (!setjmp(place))
        longjmp(place, 1);
}

static void start_again(void)
{
    work_briefly(NULL);
    setenv("IS_AGAIN", "1", 1);
    execv("/proc/self/exe", arguments);
}

/* As servers do, each worker writes its title over its arguments. */
static void keep_workers(void)
{
    static const char *const titles[] = {"worker: red", "worker: blue"};
    size_t room = (size_t)(strchr(arguments[1], '\0') - arguments[0]);

    for (size_t i = 0; i < LENGTH(titles); i++) {
        if (fork())
            continue;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        strncpy(arguments[0], titles[i], room);
        for (;;)
            compute();
    }
    for (;;)
        pause();
}

/* Each line of input asks for so many calls, and is answered. */
NOINLINE static void serve_one(void)
{
    CHECK(crunch(rounds / 1000) == 500);
}

/* Its start has no room for a jump. */
void pushes_and_calls(void);
__asm__(".text; .type pushes_and_calls, @function; pushes_and_calls: .cfi_startproc; push %rbx; "
        ".cfi_def_cfa_offset 16; call keep_block; pop %rbx; .cfi_def_cfa_offset 8; ret; .nops 8; "
        ".cfi_endproc; .size pushes_and_calls, . - pushes_and_calls");

/* Its first two bytes lie in two cache lines, so no single store changes both. */
long straddle(long number);
__asm__(".text; .p2align 6; .nops 63; .type straddle, @function; straddle: .cfi_startproc; "
        "lea 0x1000(%rdi), %rax; ret; .cfi_endproc; .size straddle, . - straddle; .p2align 4");

static void call_straddler(void)
{
    for (long i = 0; i < 1000000; i++)
        CHECK(straddle(i) == i + 0x1000);
}

NOINLINE __attribute__((used)) static void keep_block(void)
{
    static void *volatile block;

    CHECK(block = malloc(1000));
}

NOINLINE long answer_slowly(const char *request, int number)
{
    return *request == '?' && usleep(2000) == 0 ? number + 1 : (long)(sink += (unsigned)number);
}

static void serve(void)
{
    char line[32];
    stack_t signal_stack;

    CHECK(fgets(line, sizeof line, stdin));
    for (long count = strtol(line, NULL, 10); count > 0; count--) {
        serve_one();
        pushes_and_calls();
    }
    answer_slowly(line, 7);
    CHECK(sigaltstack(NULL, &signal_stack) == 0);
    dprintf(STDOUT_FILENO, "%s\n", signal_stack.ss_flags & SS_DISABLE ? "bare" : "lent");
}

static void confine(unsigned number, unsigned action)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};

    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
          prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){LENGTH(steps), steps}) ==
              0);
}

static const struct scene {
    const char *name;
    void (*play)(void);
} scenes[] = {
    {"compute", compute},
    {"allocate", allocate},
    {"load", load},
    {"load-large", load_large},
    {"reload", reload_when_asked},
    {"straddle", call_straddler},
    {"copy", copy},
    {"await", await_events},
    {"poll", poll_events},
    {"nap", nap},
    {"view-libc", view_libc},
    {"sigwait", await_signal},
    {"masked", compute_unreachably},
    {"write", write_much},
    {"threads", start_threads},
    {"children", start_children},
    {"quick-children", start_quick_children},
    {"jump", jump_back},
    {"exec", start_again},
    {"keep-workers", keep_workers},
    {"serve", serve},
    {"await-long", await_events_long},
    {"sigwait-long", await_signal_long},
    {"compare", compare_address},
    {"left", take_left_first},
    {"right", take_right_first},
    {"alarm", await_alarm},
    {"fiber", stay_on_fiber},
    {"in-handler", stay_in_handler},
};

static void *play(void *name)
{
    for (size_t i = 0; i < LENGTH(scenes); i++)
        while (strcmp(scenes[i].name, name) == 0)
            scenes[i].play();
    CHECK(!"the scene is known");
    return NULL;
}

int main(int argc, char **argv)
{
    const char *filter = getenv("FILTER");
    pthread_t thread;

    arguments = argv;
    signal(SIGUSR1, end);
    if (filter)
        confine(strcmp(filter, "deadly") == 0 ? SYS_timer_create : SYS_reboot,
                SECCOMP_RET_KILL_PROCESS);
    if (getenv("TRACED"))
        CHECK(ptrace(PTRACE_TRACEME, 0, 0, 0) == 0);
    for (int i = 2; i < argc; i++)
        CHECK(pthread_create(&thread, NULL, play, argv[i]) == 0);
    if (!getenv("IS_AGAIN"))
        dprintf(STDOUT_FILENO, "%d\n", getpid());
    play(argv[1]);
}
