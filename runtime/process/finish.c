#include "process/finish.h"

#include "base/guests.h"
#include "base/lock.h"
#include "base/work_stack.h"
#include "code/symbols.h"
#include "process/bill.h"
#include "process/brief.h"
#include "process/control.h"
#include "process/facts.h"
#include "process/process.h"
#include "process/unload.h"
#include "threads/threads.h"

void finish_refresh(void)
{
    FEATURES_TELL(refresh, ());
    symbols_rewind();
    symbols_store();
    threads_refresh();
    facts_record_progress();
    bill_settle(0);
}

static bool may_finish(void)
{
    return gate_is_open() && !guests_is_caller() && !shield_is_up() && process_is_own();
}

static void mark_finished(void *bill_flags)
{
    if (!gate_is_open())
        return;
    finish_refresh();
    bill_settle(*(const uint32_t *)bill_flags);
    store_release(&store_process->state, KPRF_STATE_FINISHED);
    mapping_finish(store_size());
}

static void finish_here(bool is_final)
{
    if (brief_is_asleep)
        brief_list(0);
    if (!may_finish())
        return;
    uint64_t began = bill_begin_work();
    threads_close_own_frames();
    FEATURES_TELL(finish, ());
    if (is_final)
        control_stop();
    unload_hold_off(mark_finished, &(uint32_t){0});
    bill_end_work(began);
    brief_judge();
}

void finish_profile(bool is_final)
{
    ON_WORK_STACK(finish_here, is_final);
}

static uintptr_t finish_here_for_now(void)
{
    if (brief_is_asleep)
        brief_list(KPRF_BILL_EXECED);
    if (!may_finish() || store_process->state == KPRF_STATE_FINISHED)
        return false;
    uint64_t began = bill_begin_work();
    unload_hold_off(mark_finished, &(uint32_t){KPRF_BILL_EXECED});
    bill_end_work(began);
    brief_judge();
    return true;
}

bool finish_for_now(void)
{
    return ON_WORK_STACK(finish_here_for_now);
}

void finish_take_back(void)
{
    lock_write();
    if (gate_is_open()) {
        mapping_resume();
        bill_settle(0);
        store_release(&store_process->state, KPRF_STATE_RUNNING);
    }
    lock_release();
}
