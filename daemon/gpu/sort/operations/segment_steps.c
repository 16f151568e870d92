#include "daemon/gpu/sort/operations/segment_steps.h"

#include "daemon/gpu/sort/job_copies.h"
#include "daemon/util.h"

void segments_add_tiny(struct gpu_job *sort, const struct segments_layout *layout)
{
    segments_use_classes(sort, layout);
    dispatch_list_add(&sort->list, KERNEL_SORT_TINY, divide_up(sort->job->count, TINY_WINDOW));
}

/* Gives the next dispatches the first `count` segments in the list of this class. */
static void use_list(struct gpu_job *sort, const struct segments_layout *layout,
                     unsigned size_class, uint32_t count)
{
    segments_use_classes(sort, layout);
    sort->list.push.list = segments_address(sort, layout->classes.lists[size_class].spans);
    sort->list.push.count = count;
}

void segments_add_medium(struct gpu_job *sort, const struct segments_layout *layout,
                         unsigned size_class, uint32_t count)
{
    use_list(sort, layout, size_class, count);
    if (segments_use_chunks(sort->plan))
        dispatch_list_add(&sort->list, KERNEL_SORT_MEDIUM + size_class, count);
    else
        add_bitonic_blocks(&sort->list, count);
}

static uint32_t strip_keys_for(const struct dispatch_list *list, uint64_t keys)
{
    const struct tile_sizes *sizes = list->set->sizes;

    return round_up(divide_up(keys, strips_for(keys, list->tuning, sizes)),
                    tuning_scan_tile(list->tuning, sizes));
}

void segments_add_strips(struct gpu_job *sort, const struct segments_layout *layout, uint32_t count,
                         uint32_t keys)
{
    use_list(sort, layout, LONG_CLASS, count);
    sort->list.push.table = segments_address(sort, layout->strips_bytes);
    sort->list.push.end = strip_keys_for(&sort->list, keys);
    dispatch_list_add(&sort->list, KERNEL_CUT_STRIPS, count);
}

void segments_add_passes(struct gpu_job *sort, const struct segments_layout *layout, uint32_t count,
                         uint32_t keys)
{
    struct dispatch_list *list = &sort->list;

    gpu_job_set_range(sort, 0, sort->job->count);
    list->push.strips = keys / strip_keys_for(list, keys) + count;
    list->push.list = segments_address(sort, layout->strips_bytes);
    list->push.table = segments_address(sort, layout->table_bytes);
    add_scan_passes(list,
                    location_after(sort->operation_scratch, offsetof(SegmentClasses, strip_grid)));
}

/* Tops cannot be packed in place. Unless they go straight to an output, `spare` becomes `to`. */
void segments_add_delivery(struct gpu_job *sort)
{
    const struct job *job = sort->job;
    struct dispatch_list *list = &sort->list;
    struct segments_layout layout = segments_layout_of(job, sort->plan, list->tuning);
    Arrays sorted = gpu_job_buffers(sort, 0).to;

    if (sort->is_delivered || sort->output_count == 0 || !(job->is_top || job->indices_in_segment))
        return;
    sort->is_delivered = true;
    for (unsigned i = GPU_ARRAY_KEYS; job->is_top && i <= GPU_ARRAY_VALUES; i++)
        sort->arrays[i].to = sort->arrays[i].spare;

    Arrays output = copies_claim_outputs(sort);
    bool moves_keys = job->keys_out.buffer && output.keys != sorted.keys;

    segments_use_classes(sort, &layout);
    list->push.buffers = (Buffers){.from = sorted, .to = output};
    list->push.list = segments_address(sort, layout.starts_bytes);
    list->push.count = list->keys = sort->output_count;
    list->push.step = (moves_keys ? DELIVER_KEYS : 0) | (job->is_top ? DELIVER_TOPS : 0) |
                      (job->indices_in_segment ? DELIVER_IN_SEGMENT : 0);
    dispatch_list_add(list, KERNEL_DELIVER, portable_blocks_in(list, list->push.count));
}
