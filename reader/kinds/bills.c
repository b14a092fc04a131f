/* What each process cost by the kernel's account. model/commands.h adds it up. */
#include "load/recording/window.h"

static void read_bill(struct recording *recording)
{
    struct cursor at = records_of(&recording->records, KPRF_SECTION_BILL);

    if (!cursor_next(&at))
        return;
    const struct kprf_bill *bill = at.record;
    profile_add_bill(recording->profile,
                     &(struct bill){0, bill->flags, bill->before_ns, bill->runtime_ns,
                                    bill->children_ns, bill->helpers_ns, 0});
}

static void subtract_bill(void *later, const void *earlier)
{
    (void)earlier;
    *(struct kprf_bill *)later = (struct kprf_bill){0};
}

const struct kind bill_kind = {
    .name = "bills",
    .sections = SECTIONS({KPRF_SECTION_BILL, sizeof(struct kprf_bill), subtract_bill}),
    .read = read_bill,
    KEPT_IN(bills, bill_count),
    .merged_section = 332,
    .fields = FIELDS(ID(bill, process, process, FIRST), NUMBER(bill, flags, FIRST),
                     NUMBER(bill, before_ns, FIRST), NUMBER(bill, runtime_ns, FIRST),
                     NUMBER(bill, children_ns, FIRST), NUMBER(bill, hidden_ns, FIRST),
                     NUMBER(bill, helpers_ns, FIRST)),
};
