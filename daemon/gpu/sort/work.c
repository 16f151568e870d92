#include "daemon/gpu/sort/work.h"

static bool is_kind(const struct array *array, enum buffer_kind kind)
{
    return array->buffer && array->buffer->kind == kind;
}

/* An output in a device buffer serves as scratch itself. */
void work_size_scratch(const struct job *job, const struct plan *plan,
                       uint64_t sizes_bytes[SCRATCHES])
{
    bool spares = plan->method->uses_spares;

    sizes_bytes[SCRATCH_KEYS] = is_kind(&job->keys_out, BUFFER_DEVICE) ? 0 : plan->keys_bytes;
    sizes_bytes[SCRATCH_VALUES] = is_kind(&job->values_out, BUFFER_DEVICE) ? 0 : plan->values_bytes;
    sizes_bytes[SCRATCH_SPARE_KEYS] = spares ? plan->keys_bytes : 0;
    sizes_bytes[SCRATCH_SPARE_VALUES] = spares ? plan->values_bytes : 0;
    sizes_bytes[SCRATCH_CONTROL] = plan->control_bytes;
}

/* With `direct`, kernels read an imported input over the bus themselves, which saves a copy. */
static struct column column_of(uint32_t width_bytes, const struct array *in, bool direct,
                               const struct array *out, const struct block *scratch,
                               const struct block *spare)
{
    bool is_at_hand = !is_kind(in, BUFFER_SHARED) || (direct && array_place(in).block);
    struct column column = {
        .width_bytes = width_bytes,
        .upload = is_at_hand ? NULL : in,
        .download = is_kind(out, BUFFER_SHARED) ? out : NULL,
        .to = scratch ? (struct place){scratch, 0} : array_place(out),
        .spare = {spare, 0},
    };

    column.from = column.upload ? column.to : array_place(in);
    return column;
}

static Push push_of(const struct job *job, const struct plan *plan, struct place control)
{
    const struct key_traits *key = &key_traits[job->key_type];
    uint64_t sign_bit =
        key->encoding == KEY_UNSIGNED ? 0 : UINT64_C(1) << (8 * key->size_bytes - 1);

    return (Push){
        .state_address = place_address(control),
        .chains = place_address(place_after(control, plan->chains_offset_bytes)),
        .windows = place_address(place_after(control, plan->windows_offset_bytes)),
        .flip = job->descending ? ~sign_bit : sign_bit,
        .mask = UINT64_MAX >> (64 - job->bit_high) & UINT64_MAX << job->bit_low,
        .all_ones = UINT32_MAX,
    };
}

struct work work_of(struct lane *lane, size_t seat, const struct job *job, const struct plan *plan,
                    struct block *const scratch[SCRATCHES])
{
    bool direct = plan->method->reads_once && lane->tuning->direct_reads;
    struct place control = {scratch[SCRATCH_CONTROL], 0};
    struct column keys = column_of(plan->family->id.key_bytes, &job->keys, direct, &job->keys_out,
                                   scratch[SCRATCH_KEYS], scratch[SCRATCH_SPARE_KEYS]);
    struct column values = column_of(job->value_size_bytes, &job->values, direct, &job->values_out,
                                     scratch[SCRATCH_VALUES], scratch[SCRATCH_SPARE_VALUES]);
    struct script script = {
        .tuning = lane->tuning,
        .family = plan->family,
        .push = push_of(job, plan, control),
        .state = control,
        .steps = lane->steps[seat],
        .key_bits = job->bit_high - job->bit_low,
    };

    return (struct work){
        .lane = lane,
        .method = plan->method,
        .count = job->count,
        .ends_in_scratch =
            !is_kind(&job->keys_out, BUFFER_DEVICE) && !is_kind(&job->values_out, BUFFER_DEVICE),
        .columns = {keys, values},
        .script = script,
    };
}

static uint64_t address_of(const struct column *column, struct place place, uint64_t position)
{
    return place_address(place_after(place, position * column->width_bytes));
}

static Route route_at(const struct work *work, uint32_t position)
{
    const struct column *keys = &work->columns[0];
    const struct column *values = &work->columns[1];

    return (Route){
        .from = {address_of(keys, keys->from, position),
                 address_of(values, values->from, position)},
        .to = {address_of(keys, keys->to, position), address_of(values, values->to, position)},
        .spare = {address_of(keys, keys->spare, position),
                  address_of(values, values->spare, position)},
    };
}

void work_add_sort(struct work *work, uint32_t begin, uint32_t end)
{
    struct script *script = &work->script;

    script->push.route = route_at(work, begin);
    script->push.count = end - begin;
    script->push.first_index = begin;
    work->method->write(script);
}

void work_add_merge(struct work *work, uint32_t split, uint32_t begin, uint32_t end)
{
    struct script *script = &work->script;
    Route route = route_at(work, 0);

    script->push.route = (Route){.from = route.to, .to = route.spare};
    script->push.count = work->count;
    script->push.step = split;
    script->push.begin = begin;
    script->push.end = end;
    script_add(script, KERNEL_MERGE, script_blocks_in(script, end - begin));
}
