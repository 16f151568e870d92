/* Highway's VQSort as a sorter: u64 keys in ordinary memory, on one core, as it is made to run. */
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <err.h>
#include <hwy/contrib/sort/vqsort.h>
#include <hwy/highway.h>

#include "daemon/util.h"
#include "tests/bench/sorter.h"

static const hwy::Sorter sorter;

[[noreturn]] static void refuse()
{
    errx(EXIT_FAILURE, "not a task for VQSort");
}

void sorter_open(char **)
{
    printf("Highway VQSort %d.%d.%d\n", HWY_MAJOR, HWY_MINOR, HWY_PATCH);
}

void *sorter_pinned_memory(uint64_t)
{
    refuse();
}

void sorter_prepare(const task *task)
{
    if (task->type != SORTD_U64 || task->values_offset_bytes || task->place != PLACE_ORDINARY)
        refuse();
}

uint64_t sorter_run(const task *task)
{
    uint64_t start_ns = now_ns();

    sorter(static_cast<uint64_t *>(task->block), task->count, hwy::SortAscending());
    return now_ns() - start_ns;
}

void sorter_fetch(const task *)
{
    refuse();
}

const char *sorter_remark()
{
    int64_t targets = hwy::SupportedTargets();

    return hwy::TargetName(targets & -targets); /* the best has the lowest bit */
}

void slot_init(slot *slot)
{
    slot->input = new uint64_t[slot->count];
    slot->output = new uint64_t[slot->count];
}

void slot_deinit(slot *slot)
{
    delete[] slot->input;
    delete[] slot->output;
}

void slot_submit(slot *slot)
{
    memcpy(slot->output, slot->input, slot->count * sizeof(uint64_t));
    sorter(slot->output, slot->count, hwy::SortAscending());
}

void slot_wait(slot *)
{
}
