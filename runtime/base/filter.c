#include "base/filter.h"

#include <linux/audit.h>
#include <linux/seccomp.h>

#include "base/arch.h"

#ifdef __x86_64__
#define OWN_ARCH AUDIT_ARCH_X86_64
#else
#define OWN_ARCH AUDIT_ARCH_AARCH64
#endif

struct machine {
    uint32_t a, x, memory[BPF_MEMWORDS];
    union {
        struct seccomp_data call;
        uint32_t words[sizeof(struct seccomp_data) / sizeof(uint32_t)];
    };
};

static uint32_t load(const struct machine *machine, struct sock_filter step)
{
    switch (BPF_MODE(step.code)) {
    case BPF_ABS:
        return machine->words[step.k / sizeof(uint32_t) % COUNT_OF(machine->words)];
    case BPF_MEM:
        return machine->memory[step.k % BPF_MEMWORDS];
    case BPF_LEN:
        return sizeof machine->call;
    default:
        return step.k;
    }
}

static uint32_t calculate(unsigned operation, uint32_t a, uint32_t b)
{
    switch (operation) {
    case BPF_ADD:
        return a + b;
    case BPF_SUB:
        return a - b;
    case BPF_MUL:
        return a * b;
    case BPF_DIV:
        return a / b;
    case BPF_AND:
        return a & b;
    case BPF_OR:
        return a | b;
    case BPF_XOR:
        return a ^ b;
    case BPF_LSH:
        return a << b % 32;
    case BPF_RSH:
        return a >> b % 32;
    default:
        return -a;
    }
}

static uint32_t distance_of(struct sock_filter jump, uint32_t a, uint32_t b)
{
    switch (BPF_OP(jump.code)) {
    case BPF_JEQ:
        return a == b ? jump.jt : jump.jf;
    case BPF_JGT:
        return a > b ? jump.jt : jump.jf;
    case BPF_JGE:
        return a >= b ? jump.jt : jump.jf;
    case BPF_JSET:
        return a & b ? jump.jt : jump.jf;
    default:
        return jump.k;
    }
}

static uint32_t verdict_of(const struct sock_fprog *filter, struct machine *machine)
{
    for (size_t at = 0; at < filter->len; at++) {
        const struct sock_filter step = filter->filter[at];
        uint32_t operand = BPF_SRC(step.code) == BPF_X ? machine->x : step.k;
        switch (BPF_CLASS(step.code)) {
        case BPF_LD:
            machine->a = load(machine, step);
            break;
        case BPF_LDX:
            machine->x = load(machine, step);
            break;
        case BPF_ST:
            machine->memory[step.k % BPF_MEMWORDS] = machine->a;
            break;
        case BPF_STX:
            machine->memory[step.k % BPF_MEMWORDS] = machine->x;
            break;
        case BPF_ALU:
            if (BPF_OP(step.code) == BPF_DIV && operand == 0)
                return SECCOMP_RET_KILL;
            machine->a = calculate(BPF_OP(step.code), machine->a, operand);
            break;
        case BPF_JMP:
            at += distance_of(step, machine->a, operand);
            break;
        case BPF_RET:
            return BPF_RVAL(step.code) == BPF_A ? machine->a : step.k;
        default:
            if (BPF_MISCOP(step.code) == BPF_TAX)
                machine->x = machine->a;
            else
                machine->a = machine->x;
        }
    }
    return SECCOMP_RET_KILL;
}

bool filter_allows(const struct sock_fprog *filter, long number,
                   const long arguments[static SYSTEM_ARGUMENTS])
{
    struct machine machine = {.call = {(int)number, OWN_ARCH, (uintptr_t)system_call, {0}}};

    for (size_t i = 0; i < SYSTEM_ARGUMENTS; i++)
        machine.call.args[i] = (uint64_t)arguments[i];
    uint32_t action = verdict_of(filter, &machine) & ~SECCOMP_RET_DATA;
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
}
