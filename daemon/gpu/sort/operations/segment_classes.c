#include "daemon/gpu/sort/operations/segment_classes.h"

#include "daemon/util.h"

/* A segment is huge if it has at least this many chunks, and this fraction of all keys. */
#define MIN_HUGE_CHUNKS 64
#define HUGE_FRACTION 16

/* Adds a part to the layout, and returns its offset. */
static uint64_t append(struct segments_layout *layout, uint64_t size_bytes)
{
    uint64_t offset_bytes = round_up(layout->size_bytes, TABLE_ALIGNMENT);

    layout->size_bytes = offset_bytes + size_bytes;
    return offset_bytes;
}

uint32_t segments_max_keys(unsigned size_class, const struct plan *plan)
{
    if (segments_use_chunks(plan))
        return plan->set->mediums[size_class].capacity;
    return size_class == 0 ? BITONIC_BLOCK : 0;
}

/* Reduce-scan sorts long segments. If a job must use another algorithm, they all count as huge. */
static uint32_t max_long_keys(const struct job *job, const struct plan *plan)
{
    uint64_t min_huge = (uint64_t)MIN_HUGE_CHUNKS * chunk_capacity(plan->set->sizes);

    if (plan->method == &reduce_scan_method)
        return UINT32_MAX;
    if (job->algorithm != ALGORITHM_AUTO || plan->avoids_reduce_scan)
        return 0;
    return max_u64(min_huge, job->count / HUGE_FRACTION) - 1;
}

static void append_list(struct segments_layout *layout, unsigned size_class, uint32_t max_keys,
                        uint64_t max_segments)
{
    uint64_t room = min_u64(layout->classes.offset_count, max_segments);

    layout->classes.lists[size_class] =
        (SegmentList){append(layout, room * sizeof(Span)), max_keys, room};
}

struct segments_layout segments_layout_of(const struct job *job, const struct plan *plan,
                                          const struct tuning *tuning)
{
    uint64_t count = planned_count(job);
    uint64_t min_keys = TINY_SEGMENT + 1;
    struct segments_layout layout = {
        .classes = {.offset_count = job->segments.size_bytes / 8,
                    .first_bad = NO_OFFSET,
                    .strip_grid = {0, 1, 1}},
        .size_bytes = sizeof(SegmentClasses),
    };

    for (unsigned size_class = 0; size_class < MEDIUM_CLASSES; size_class++) {
        uint32_t max_keys = segments_max_keys(size_class, plan);

        append_list(&layout, size_class, max_keys, max_keys ? count / min_keys : 0);
        min_keys = max_u64(min_keys, max_keys + 1);
    }
    append_list(&layout, LONG_CLASS, max_long_keys(job, plan), count / min_keys);
    append_list(&layout, HUGE_CLASS, UINT32_MAX, count / min_keys);

    /* Each long segment may end in a short strip. */
    uint64_t strips = strips_for(count, tuning, plan->set->sizes) +
                      (uint64_t)layout.classes.lists[LONG_CLASS].room;
    layout.heads_bytes =
        append(&layout, (count + TINY_WINDOW + TINY_SEGMENT) / 32 * sizeof(uint32_t));
    layout.strips_bytes = append(&layout, strips * sizeof(Strip));
    layout.table_bytes = append(&layout, strip_table_bytes(strips, 1U << tuning->scan_bits));
    if (job->is_top) {
        uint64_t offsets = layout.classes.offset_count;
        uint64_t blocks =
            divide_up(offsets, (uint64_t)STREAM_KEYS_PER_THREAD * tuning->portable_workgroup);

        layout.starts_bytes = append(&layout, offsets * sizeof(uint32_t));
        layout.sums_bytes = append(&layout, strip_table_bytes(blocks, 1));
    }
    return layout;
}

uint64_t segments_address(const struct gpu_job *sort, uint64_t offset_bytes)
{
    return location_address(location_after(sort->operation_scratch, offset_bytes));
}

void segments_use_classes(struct gpu_job *sort, const struct segments_layout *layout)
{
    gpu_job_set_range(sort, 0, sort->job->count);
    sort->list.push.state_address = location_address(sort->operation_scratch);
    sort->list.push.table = segments_address(sort, layout->heads_bytes);
}

static void write_empty_classes(struct gpu_job *sort, const struct segments_layout *layout)
{
    SegmentClasses classes = layout->classes;

    classes.offsets = location_address(sort->arrays[GPU_ARRAY_BOUNDS].from);
    for (unsigned size_class = 0; size_class < SEGMENT_CLASSES; size_class++)
        classes.lists[size_class].spans += location_address(sort->operation_scratch);
    gpu_job_write(sort, sort->operation_scratch, &classes, sizeof classes);
}

bool segments_add_classify(struct gpu_job *sort, const struct segments_layout *layout,
                           struct error *error)
{
    struct dispatch_list *list = &sort->list;
    struct location heads = location_after(sort->operation_scratch, layout->heads_bytes);

    if (!stream_zero(sort->stream, heads, layout->table_bytes - layout->heads_bytes, error))
        return false;
    write_empty_classes(sort, layout);
    segments_use_classes(sort, layout);
    list->keys = layout->classes.offset_count;
    dispatch_list_add(list, KERNEL_CLASSIFY, portable_blocks_in(list, list->keys));
    return true;
}

bool segments_check_offsets(struct gpu_job *sort, const SegmentClasses *classes,
                            struct error *error)
{
    uint64_t index = classes->first_bad;
    uint64_t offset;

    if (index == NO_OFFSET)
        return true;

    struct location location = location_after(sort->arrays[GPU_ARRAY_BOUNDS].from, 8 * index);
    return gpu_job_read(sort, &offset, location, sizeof offset, error) &&
           job_refuse_offset(sort->job, index, offset, error);
}
