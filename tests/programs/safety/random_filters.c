/* Built with runtime/base/filter.c. Installs seeded random filters that judge getppid by its
 * arguments, and prints how often the kernel allowed it, refused it, and disagreed with us. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define SYSTEM_ARGUMENTS 6
#define FILTERS 300
#define CALLS 20
#define RANDOM_STEPS 12
#define ADD(...) (steps[count++] = (struct sock_filter)__VA_ARGS__)
#define ONE_OF(choices) (choices)[below(sizeof(choices) / sizeof *(choices))]

enum { REFUSED, ALLOWED, DISAGREED, OUTCOMES };

bool filter_allows(const struct sock_fprog *filter, long number, const long *arguments);
long system_call(long number, long a, long b, long c, long d, long e, long f);

long system_call(long number, long a, long b, long c, long d, long e, long f)
{
    return syscall(number, a, b, c, d, e, f);
}

static uint32_t below(size_t limit)
{
    return (uint32_t)((size_t)random() % limit);
}

static struct sock_filter random_step(size_t steps_left)
{
    static const uint16_t moves[] = {BPF_LD | BPF_IMM,
                                     BPF_LDX | BPF_IMM,
                                     BPF_LD | BPF_MEM,
                                     BPF_LDX | BPF_MEM,
                                     BPF_ST,
                                     BPF_STX,
                                     BPF_LD | BPF_LEN,
                                     BPF_MISC | BPF_TAX,
                                     BPF_MISC | BPF_TXA,
                                     BPF_ALU | BPF_NEG};
    static const uint16_t sums[] = {BPF_ADD, BPF_SUB, BPF_MUL, BPF_AND,
                                    BPF_OR,  BPF_XOR, BPF_LSH, BPF_RSH};
    static const uint16_t tests[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
    const uint16_t source = below(2) ? BPF_X : BPF_K;
    const uint32_t argument = (uint32_t)offsetof(struct seccomp_data, args) + 4 * below(12);

    switch (below(7)) {
    case 0:
    case 1:
        return (struct sock_filter)BPF_STMT(BPF_LD | BPF_ABS, argument);
    case 2:
        return (struct sock_filter)BPF_STMT(ONE_OF(moves), below(2));
    case 3:
        return (struct sock_filter)BPF_STMT(BPF_ALU | ONE_OF(sums) | source, below(8));
    case 4:
        return (struct sock_filter)BPF_STMT(BPF_ALU | BPF_DIV, 1 + below(3));
    case 5:
        return (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA, below(MIN(steps_left, 2)));
    default:
        return (struct sock_filter)BPF_JUMP(BPF_JMP | ONE_OF(tests) | source, below(8),
                                            (uint8_t)below(steps_left), (uint8_t)below(steps_left));
    }
}

static void try_filter(int outcomes[OUTCOMES])
{
    struct sock_filter steps[2 * RANDOM_STEPS];
    unsigned short count = 0;

    ADD(BPF_STMT(BPF_LD | BPF_ABS, offsetof(struct seccomp_data, nr)));
    ADD(BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_getppid, 1, 0));
    ADD(BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW));
    ADD(BPF_STMT(BPF_ST, 0));
    ADD(BPF_STMT(BPF_ST, 1));
    for (size_t left = RANDOM_STEPS; left > 0; left--)
        ADD(random_step(left));
    ADD(BPF_JUMP(BPF_JMP | BPF_JSET, 1U << below(3), 1, 0));
    ADD(BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM));
    ADD(BPF_STMT(BPF_LD | BPF_IMM, SECCOMP_RET_ALLOW));
    ADD(BPF_STMT(BPF_RET | BPF_A, 0));
    const struct sock_fprog filter = {count, steps};
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
        return;
    for (int call = 0; call < CALLS; call++) {
        long words[SYSTEM_ARGUMENTS];
        for (size_t i = 0; i < SYSTEM_ARGUMENTS; i++)
            words[i] = (long)below(8) << 32 | below(8);
        bool is_allowed = system_call(SYS_getppid, words[0], words[1], words[2], words[3], words[4],
                                      words[5]) >= 0;
        outcomes[is_allowed == filter_allows(&filter, SYS_getppid, words) ? is_allowed
                                                                          : DISAGREED]++;
    }
}

int main(void)
{
    int *outcomes = mmap(NULL, OUTCOMES * sizeof *outcomes, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    for (unsigned seed = 1; seed <= FILTERS; seed++) {
        if (fork() == 0) {
            srandom(seed);
            try_filter(outcomes);
            _exit(0);
        }
        wait(NULL);
    }
    printf("{\"allowed\": %d, \"refused\": %d, \"disagreed\": %d}\n", outcomes[ALLOWED],
           outcomes[REFUSED], outcomes[DISAGREED]);
    return 0;
}
