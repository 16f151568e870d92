#include "daemon/gpu/sort/plan.h"

#include "daemon/gpu/memory_pool.h"
#include "daemon/gpu/sort/methods/sample_sort.h"
#include "daemon/util.h"

/* Below this many slices, a second sort's dispatches cost more than overlapping saves. */
#define MIN_OVERLAP_SLICES 2

uint64_t planned_count(const struct job *job)
{
    return max_u64(job->count, job->reserved_count);
}

uint64_t plan_sorted_count(const struct job *job, const struct operation *operation,
                           const struct tile_sizes *sizes)
{
    uint64_t count = planned_count(job);

    return operation->sorted_count ? operation->sorted_count(job, count, sizes) : count;
}

/*
 * Sizes the three scratch arrays of the keys, or of the values. An output in a device buffer holds
 * the result itself, unless it has room only for the top. An input is copied to where its result
 * will be, unless that is too short, or is an output that may have to stay untouched: when segment
 * offsets are refused, or past an indirect count.
 */
static void size_arrays(struct plan *plan, const struct job *job, bool are_values)
{
    const struct array *input = are_values ? &job->values : &job->keys;
    const struct array *output = are_values ? &job->values_out : &job->keys_out;
    uint64_t element_bytes = job_element_bytes(job, are_values ? ARRAY_VALUES : ARRAY_KEYS);
    uint64_t array_bytes = plan->max_count * element_bytes;
    bool holds_result = output->buffer && !needs_copy(output) && !job->is_top;
    bool is_input_apart =
        plan->sorted_count < planned_count(job) || (holds_result && !plan->operation->is_plain);

    plan->scratch_bytes[SCRATCH_KEYS + are_values] = holds_result ? 0 : array_bytes;
    plan->scratch_bytes[SCRATCH_SPARE_KEYS + are_values] =
        plan->method->uses_spares || plan->operation->id == OPERATION_SEGMENT_TOPS ? array_bytes
                                                                                   : 0;
    plan->scratch_bytes[SCRATCH_INPUT_KEYS + are_values] =
        needs_copy(input) && is_input_apart ? planned_count(job) * element_bytes : 0;
}

static void size_method_scratch(struct plan *plan, const struct tuning *tuning)
{
    const struct tile_sizes *sizes = plan->set->sizes;
    uint64_t tiles = divide_up(plan->max_count, pass_tile_keys(sizes));
    uint64_t windows = divide_up(plan->max_count, window_keys(sizes)) + 1;
    uint64_t statuses_bytes = 2 * tiles * (sizeof(uint32_t) << tuning->digit_bits);
    uint64_t chunks_bytes = max_chunks_for(plan->max_count, sizes) * CHUNK_LISTS * sizeof(Chunk);

    if (plan->method->uses_strips)
        plan->scratch_bytes[SCRATCH_METHOD] =
            strip_table_bytes(strips_for(plan->max_count, tuning, sizes), 1U << tuning->scan_bits);
    if (!plan->method->uses_state)
        return;
    plan->table_offset_bytes = round_up(sizeof(State), TABLE_ALIGNMENT);
    plan->windows_offset_bytes =
        round_up(plan->table_offset_bytes + statuses_bytes, TABLE_ALIGNMENT);
    plan->chunks_offset_bytes =
        round_up(plan->windows_offset_bytes + windows * sizeof(Window), TABLE_ALIGNMENT);
    plan->levels_offset_bytes = round_up(plan->chunks_offset_bytes + chunks_bytes, TABLE_ALIGNMENT);
    plan->scratch_bytes[SCRATCH_METHOD] = plan->levels_offset_bytes;
    if (plan->method == &splitting_hybrid_method)
        plan->scratch_bytes[SCRATCH_METHOD] += sample_sort_bytes(plan->max_count, tuning, sizes);
}

struct plan plan_of(const struct job *job, struct pipeline_set *set, const struct method *method,
                    const struct operation *operation, const struct tuning *tuning)
{
    uint64_t count = plan_sorted_count(job, operation, set->sizes);
    struct plan plan = {
        .set = set,
        .method = method,
        .operation = operation,
        .kernels = method->kernels | KERNEL_BIT(KERNEL_COPY) |
                   (tuning->verify ? KERNEL_BIT(KERNEL_VERIFY) : 0) |
                   (tuning->corrupt ? KERNEL_BIT(KERNEL_CORRUPT) : 0),
        .sorted_count = count,
        .max_count = pool_size_class(count * set->format.key_bytes) / set->format.key_bytes,
        .scratch_bytes[SCRATCH_OFFSETS] = needs_copy(&job->segments) ? job->segments.size_bytes : 0,
        .switches = {tuning->hybrid_passes, tuning->submission_keys, tuning->split_bits,
                     tuning->trial_from, tuning->packing_from, tuning->always_split,
                     .recounts = tuning->polls == 0},
        .addresses_host = tuning->direct_access == DIRECT_ACCESS_ANY,
        .min_overlap_bytes = (uint64_t)MIN_OVERLAP_SLICES * tuning->slice_bytes,
    };

    size_arrays(&plan, job, false);
    size_arrays(&plan, job, true);
    size_method_scratch(&plan, tuning);
    if (operation->extend_plan)
        operation->extend_plan(&plan, job, tuning);
    return plan;
}

uint64_t plan_packed_bytes(const struct plan *plan)
{
    uint64_t total_bytes = 0;

    for (enum scratch i = 0; i < SCRATCHES; i++)
        total_bytes += round_up(plan->scratch_bytes[i], TABLE_ALIGNMENT);
    return total_bytes;
}
