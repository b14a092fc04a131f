/* Functions whose code has broken tools that patch binaries. */
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define ROUNDS 20000
#define OWN __attribute__((noinline, used))
#define BEGIN(name) \
    ".text; .globl " #name "; .type " #name ", @function; " #name ": .cfi_startproc; "
#define END(name) "; .cfi_endproc; .size " #name ", . - " #name "\n"

long tiny(long), after_tiny(long), loops_to_start(long), shared_tail(long), jumps_in(long),
    relative(void), in_red_zone(long), push_and_call(long), by_carry(long), faults_at_once(long *);
long calls_itself(long), by_variable(long), keeps_red_zone(long), only_taken(long);
long (*pointer)(long) = after_tiny, (*volatile taken)(long) = only_taken;
long variable = 42;

/* clang-format off */
__asm__(BEGIN(tiny) "ret" END(tiny)
        BEGIN(after_tiny) "lea 1(%rdi), %rax; add $0, %rax; ret" END(after_tiny)
        BEGIN(loops_to_start) "1: dec %rdi; jg 1b; mov $7, %eax; ret" END(loops_to_start)
        BEGIN(shared_tail) "inc %rdi; 2: lea 2(%rdi), %rax; add $0, %rax; ret" END(shared_tail)
        BEGIN(jumps_in) "add $5, %rdi; nop; jmp 2b" END(jumps_in)
        BEGIN(relative) "cmpl $42, variable(%rip); sete %al; movzbl %al, %eax; ret" END(relative)
        BEGIN(in_red_zone) "lea after_tiny(%rip), %rax; mov %rax, -16(%rsp); jmp *-16(%rsp)"
        END(in_red_zone)
        ".p2align 4\n" BEGIN(push_and_call) "push %rbx; .cfi_def_cfa_offset 16; call after_tiny; "
        "pop %rbx; .cfi_def_cfa_offset 8; ret; .nops 16" END(push_and_call)
        BEGIN(calls_itself) "mov $0, %eax; dec %rdi; jl 3f; push %rbx; .cfi_def_cfa_offset 16; "
        "mov $1, %ebx; pop %rbx; .cfi_def_cfa_offset 8; jmp calls_itself; 3: add $0, %rax; ret"
        END(calls_itself)
        BEGIN(sets_carry) "mov $1, %eax; cmp %rax, %rdi; ret" END(sets_carry)
        BEGIN(by_carry) "xor %ecx, %ecx; nop; nop; nop; call sets_carry; adc $0, %rax; ret" END(by_carry)
        BEGIN(by_variable) "jmp *pointer(%rip)" END(by_variable)
        /* As gcc splits a function: it is entered only by its address, and its cold part branches
         * back. The other's cold part is entered only by its address too, with data in the red zone. */
        BEGIN(only_taken) "test $1, %dil; jnz only_taken.cold; 4: call by_variable; add $0, %rax; ret"
        END(only_taken)
        BEGIN(only_taken.cold) "inc %rdi; jnz 4b; ud2" END(only_taken.cold)
        BEGIN(keeps_red_zone) "mov %rdi, -16(%rsp); lea 5f(%rip), %rax; jmp *%rax; .p2align 4; nop"
        END(keeps_red_zone)
        BEGIN(keeps_red_zone.cold) "5: mov -16(%rsp), %rax; add $0, %rax; ret" END(keeps_red_zone.cold)
        BEGIN(faults_at_once) "mov (%rdi), %rax; add $1, %rax; ret" END(faults_at_once));
/* clang-format on */

static volatile long sink;
static _Thread_local jmp_buf way_back;
static sigjmp_buf after_fault;
static int frames_from_fault;

OWN long by_table(long n)
{
    switch (n & 7) {
    case 0:
        return 1;
    case 1:
        return n * 3;
    case 2:
        return after_tiny(n);
    case 3:
        sink = n;
        return 0;
    case 4:
        return n ^ 5;
    case 5:
        return n - 9;
    default:
        return n;
    }
}

OWN long by_labels(long n)
{
    static void *const labels[] = {&&even, &&odd};
    volatile long frame[40];

    frame[0] = n;
    goto *labels[n & 1];
even:
    return loops_to_start(3) + frame[0];
odd:
    return 2;
}

/* With -fipa-ra, its caller keeps values in the registers that it does not use. */
static OWN long keeps_scratch(long n)
{
    return n + 1;
}

OWN long crowded(long a, long b, long c, long d, long e, long f)
{
    return keeps_scratch(a) * b + keeps_scratch(c) * d + keeps_scratch(e) * f + a + c + e;
}

static __attribute__((cold, noinline)) void rare(void)
{
    sink = 1;
}

OWN long with_cold_part(long n)
{
    if (n % 100 == 0) {
        rare();
        return sink * 0;
    }
    return n * 2;
}

OWN void jumps_out(void)
{
    longjmp(way_back, 1);
}

OWN void lands(void)
{
    if (!setjmp(way_back))
        jumps_out();
}

static void *work(void *result)
{
    long sum = 0;

    for (long n = 0; n < ROUNDS; n++) {
        tiny(n);
        calls_itself(2);
        lands();
        sum += by_table(n) + by_labels(n) + shared_tail(n) + jumps_in(n) + relative() +
               in_red_zone(n) + push_and_call(n) + by_carry(n & 1) + with_cold_part(n) + taken(n) +
               keeps_red_zone(n) + crowded(n, n + 1, n + 2, n + 3, n + 4, n + 5);
    }
    *(long *)result = sum;
    return NULL;
}

/* The unwinder must get out of moved code, and on to libc's start. */
static void on_fault(int signal)
{
    void *frames[16];

    /* NOLINTNEXTLINE(bugprone-signal-handler): libgcc is loaded by then */
    frames_from_fault = backtrace(frames, 16);
    siglongjmp(after_fault, signal);
}

int main(void)
{
    pthread_t other;
    long sums[2];
    void *unused;

    pthread_create(&other, NULL, work, &sums[1]);
    work(&sums[0]);
    pthread_join(other, NULL);
    backtrace(&unused, 1);
    signal(SIGSEGV, on_fault);
    if (!sigsetjmp(after_fault, 1))
        sink = faults_at_once(NULL);
    printf("%ld %ld, unwound: %d\n", sums[0], sums[1], frames_from_fault >= 6);
    return 0;
}
