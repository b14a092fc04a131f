/* Asks the runtime's small decoder about every address in libc's code and in random bytes, and has
 * Zydis confirm each register that it calls spare. Prints how many it confirmed. */
#include <Zydis/Zydis.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "code/image.h"
#include "code/moved.h"
#include "code/spare_registers.h"

static ZydisDecoder decoder;
static uintptr_t start, end;
static long confirmed;

bool image_holds(uintptr_t address, size_t size, uint32_t permission)
{
    (void)permission;
    return address >= start && address + size <= end;
}

bool moved_holds(uintptr_t address, size_t size)
{
    (void)address, (void)size;
    return false;
}

static bool is_part_of(ZydisRegister part, ZydisRegister whole)
{
    return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part) == whole;
}

static bool is_overwritten(uintptr_t at, ZydisRegister whole)
{
    ZydisDecodedInstruction is;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    bool reads = false, writes = false;
    ZyanU64 target = 0;

    /* The CPU would not get past such bytes. */
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, (void *)at, end - at, &is, operands)))
        return true;
    if (is.mnemonic == ZYDIS_MNEMONIC_NOP)
        return is_overwritten(at + is.length, whole);
    for (const ZydisDecodedOperand *each = operands; each < operands + is.operand_count; each++) {
        if (each->type == ZYDIS_OPERAND_TYPE_MEMORY)
            reads |= is_part_of(each->mem.base, whole) || is_part_of(each->mem.index, whole);
        if (each->type != ZYDIS_OPERAND_TYPE_REGISTER || !is_part_of(each->reg.value, whole))
            continue;
        bool clears = is.mnemonic == ZYDIS_MNEMONIC_XOR && operands[0].type == operands[1].type &&
                      operands[0].reg.value == operands[1].reg.value;
        bool is_whole = each->size >= 32 && (clears || each->actions == ZYDIS_OPERAND_ACTION_WRITE);
        writes |= is_whole;
        reads |= !is_whole;
    }
    if (reads || writes)
        return !reads;
    if (is.meta.category == ZYDIS_CATEGORY_COND_BR)
        return ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&is, operands, at, &target)) &&
               is_overwritten(target, whole) && is_overwritten(at + is.length, whole);
    return !is.meta.branch_type && is_overwritten(at + is.length, whole);
}

static void check(const void *code, size_t size)
{
    start = (uintptr_t)code;
    end = start + size;
    for (uintptr_t at = start; at < end; at++) {
        for (uint32_t spare = spare_registers_at(at); spare; spare &= spare - 1, confirmed++) {
            ZydisRegister whole = ZYDIS_REGISTER_RAX + __builtin_ctz(spare);
            if (is_overwritten(at, whole))
                continue;
            printf("%s is in use at", ZydisRegisterGetString(whole));
            for (int i = 0; i < 15; i++)
                printf(" %02x", ((const uint8_t *)at)[i]);
            exit(1);
        }
    }
}

static int check_libc(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size, (void)data;
    for (int i = 0; strstr(module->dlpi_name, "/libc.so") && i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            check((const void *)(module->dlpi_addr + segment->p_vaddr), segment->p_filesz);
    }
    return 0;
}

int main(void)
{
    static uint8_t noise[1 << 22];

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    dl_iterate_phdr(check_libc, NULL);
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (uint8_t)random();
    check(noise, sizeof noise);
    printf("%ld\n", confirmed);
}
