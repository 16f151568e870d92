/*
 * Reduce-scan: a pass counts each strip's digits, sums the counts, and scatters, in three
 * dispatches. That reads the keys once more than onesweep's pass, but no workgroup ever waits for
 * another, so it asks nothing of a device's scheduling.
 */
#include "daemon/gpu/sort/methods/method.h"
#include "daemon/util.h"

void add_scan(struct dispatch_list *list, uint32_t rows)
{
    uint32_t workgroup = list->tuning->portable_workgroup;
    uint32_t row_threads = workgroup;

    while (row_threads % 2 == 0 && row_threads / 2 * SCAN_RUN >= list->push.strips)
        row_threads /= 2;
    list->push.begin = row_threads;
    list->push.end = rows;
    dispatch_list_add(list, KERNEL_SCAN, divide_up(rows, workgroup / row_threads));
}

static void add_for_each_strip(struct dispatch_list *list, enum kernel kernel, struct location grid)
{
    dispatch_list_add(list, kernel, list->push.strips);
    dispatch_list_use_grid(list, grid);
}

static void add_pass(struct dispatch_list *list, uint32_t shift, struct location grid)
{
    list->push.step = shift;
    add_for_each_strip(list, KERNEL_UPSWEEP, grid);
    add_scan(list, 1U << list->tuning->scan_bits);
    add_for_each_strip(list, KERNEL_DOWNSWEEP, grid);
}

static bool shares_memory(Arrays a, Arrays b)
{
    return a.keys == b.keys || (a.values && a.values == b.values);
}

/* The passes end in `to`, unless the first would then have to write over its own input. */
void add_scan_passes(struct dispatch_list *list, struct location grid)
{
    const Buffers buffers = list->push.buffers;
    uint32_t bits = list->tuning->scan_bits;
    uint32_t passes = divide_up(list->key_bits, bits);
    bool is_in_to = passes % 2 == 0 || shares_memory(buffers.from, buffers.to);
    Arrays from = buffers.from;

    for (uint32_t pass = 0; pass < passes; pass++) {
        Arrays to = is_in_to ? buffers.spare : buffers.to;

        list->push.buffers = (Buffers){.from = from, .to = to};
        add_pass(list, list->bit_low + pass * bits, grid);
        from = to;
        is_in_to = !is_in_to;
    }
    if (!is_in_to) {
        list->push.buffers = (Buffers){.from = from, .to = buffers.to};
        add_for_each_strip(list, KERNEL_COPY, grid);
    }
}

static void add_reduce_scan(struct dispatch_list *list)
{
    dispatch_list_share_evenly(list);
    add_scan_passes(list, (struct location){0});
}

const struct method reduce_scan_method = {
    .id = METHOD_REDUCE_SCAN,
    .algorithm = ALGORITHM_REDUCE_SCAN,
    .kernels = SCAN_KERNELS,
    .uses_spares = true,
    .uses_strips = true,
    .add_dispatches = add_reduce_scan,
};
