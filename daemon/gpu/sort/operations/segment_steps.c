#include "daemon/gpu/sort/operations/segment_steps.h"

#include "daemon/gpu/sort/job_copies.h"
#include "daemon/util.h"

void segments_add_tiny(struct gpu_job *sort, const struct segments_layout *layout)
{
    segments_use_classes(sort, layout);
    dispatch_list_add(&sort->list, KERNEL_SORT_TINY, divide_up(sort->job->count, TINY_WINDOW));
}

void segments_add_medium(struct gpu_job *sort, const struct segments_layout *layout,
                         unsigned size_class, uint32_t count)
{
    struct dispatch_list *list = &sort->list;

    segments_use_classes(sort, layout);
    list->push.list = segments_address(sort, layout->classes.lists[size_class].spans);
    list->push.count = count;
    if (segments_use_chunks(sort->plan))
        dispatch_list_add(list, KERNEL_SORT_MEDIUM + size_class, count);
    else
        add_bitonic_blocks(list, count);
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
