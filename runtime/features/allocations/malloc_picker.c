#include "features/allocations/malloc_picker.h"

#include "process/primary.h"

THREAD_LOCAL struct picker_stream picker_stream;
uint8_t picker_filter[FILTER_SIZE];

static void count_in_filter(const void *block, int change)
{
    uint8_t count = load_relaxed(picker_count_of(block));

    while (count != UINT8_MAX &&
           !__atomic_compare_exchange_n(picker_count_of(block), &count, (uint8_t)(count + change),
                                        true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

static void pick_in_next_interval(void)
{
    uint64_t place = next_random(&picker_stream.random) % picker_stream.interval;

    picker_stream.to_pick += picker_stream.after_pick + place;
    picker_stream.after_pick = picker_stream.interval - place;
}

static bool start_stream(void)
{
    picker_stream.interval = primary_runtime()->heap_interval();
    picker_stream.random = scatter((uintptr_t)&picker_stream + arch_ticks()) | 1;
    if (picker_stream.interval == UINT64_MAX)
        picker_stream.to_pick = UINT64_MAX;
    else if (picker_stream.interval > 1)
        pick_in_next_interval();
    return picker_stream.interval && picker_stream.interval != UINT64_MAX;
}

uint64_t picker_tell(struct ledger_change *change, uintptr_t caller, uintptr_t caller_sp)
{
    return primary_runtime()->heap_change(change, caller, caller_sp);
}

void *picker_record(void *block, size_t size, uintptr_t caller, uintptr_t caller_sp)
{
    struct ledger_change change = {LEDGER_CHARGE, KPRF_ALLOC_MALLOC, .block = block, .size = size,
                                   .bytes = size};

    if (!block || (!picker_stream.interval && !start_stream()))
        return block;
    if (size < picker_stream.interval && picker_stream.interval > 1) {
        for (change.bytes = 0; picker_stream.to_pick < size; pick_in_next_interval())
            change.bytes += picker_stream.interval;
        picker_stream.to_pick -= size;
        if (!change.bytes)
            return block;
    }
    if (picker_tell(&change, caller, caller_sp))
        count_in_filter(block, 1);
    return block;
}

uint64_t picker_release(const void *block)
{
    uint64_t receipt = picker_tell(
        &(struct ledger_change){LEDGER_RELEASE, KPRF_ALLOC_MALLOC, .block = block}, 0, 0);

    if (receipt)
        count_in_filter(block, -1);
    return receipt;
}

void picker_restore(const void *block, uint64_t receipt)
{
    if (receipt) {
        picker_tell(&(struct ledger_change){LEDGER_RESTORE, KPRF_ALLOC_MALLOC, .block = block,
                                            .receipt = receipt},
                    0, 0);
        count_in_filter(block, 1);
    }
}
