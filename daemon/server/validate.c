#include "daemon/server/validate.h"

#include <inttypes.h>

#include "daemon/server/validate_array.h"
#include "daemon/server/validate_columns.h"
#include "daemon/server/wire.h"
#include "daemon/util.h"

/* One array of a request, under the name that the client knows it by. */
struct operand {
    const char *name;
    const Sortd__Wire__Array *wire; /* NULL if it was left out */
    enum array_role role;

    /* Left zero for keys and values, whose shape follows from the job. */
    uint32_t element_bytes;
    uint64_t count;
};

static bool resolve(const struct operand *operand, const struct handle_table *handles,
                    struct job *job, struct error *error)
{
    bool has_shape = operand->element_bytes != 0;
    uint64_t count = has_shape ? operand->count : job_array_length(job, operand->role);
    uint32_t element_bytes =
        has_shape ? operand->element_bytes : job_element_bytes(job, operand->role);

    return validate_array(operand->name, operand->wire, count, element_bytes, handles,
                          &job->arrays[operand->role], error);
}

static bool check_overlap(const struct job *job, const struct operand *output,
                          const struct operand *other, struct error *error)
{
    const struct array *written = &job->arrays[output->role];

    if (!array_overlaps(written, &job->arrays[other->role]))
        return true;
    if (job->kind == JOB_COPY || other->role != array_traits[output->role].input)
        return error_set(error, ERROR_INVALID, "%s overlaps %s", output->name, other->name);
    if (!array_same(written, &job->arrays[other->role]))
        return error_set(error, ERROR_INVALID,
                         "%s partly overlaps %s: give the same buffer and offset, or a range apart",
                         output->name, other->name);
    return true;
}

static bool resolve_all(const struct operand *operands, size_t operand_count,
                        const struct handle_table *handles, struct job *job, struct error *error)
{
    const struct operand *end = operands + operand_count;

    for (const struct operand *operand = operands; operand < end; operand++)
        if (operand->wire && !resolve(operand, handles, job, error))
            return false;

    for (const struct operand *output = operands; output < end; output++) {
        if (!output->wire || !array_traits[output->role].is_output)
            continue;
        for (const struct operand *other = operands; other < end; other++)
            if (other->wire && other != output && !check_overlap(job, output, other, error))
                return false;
    }
    return true;
}

static bool check_width(const char *name, uint32_t size_bytes, const char *array_name,
                        bool has_array, struct error *error)
{
    if (has_array && size_bytes != 4 && size_bytes != 8)
        return error_set(error, ERROR_INVALID, "%s must be 4 or 8, not %u", name, size_bytes);
    if (!has_array && size_bytes != 0)
        return error_set(error, ERROR_INVALID, "%s is set, but %s is missing", name, array_name);
    return true;
}

/* Whether the arrays that are present make up one kind of sort. */
static bool check_shape(const Sortd__Wire__Sort *sort, struct error *error)
{
    if (!sort->n_columns && sort->key_type == SORTD__WIRE__KEY_TYPE__KEY_TYPE_UNSET)
        return error_set(error, ERROR_INVALID, "key_type is missing");
    if (!sort->n_columns && !sort->keys)
        return error_set(error, ERROR_INVALID, "keys is missing");
    if (!sort->values != !sort->values_out)
        return error_set(error, ERROR_INVALID, "values and values_out must be given together");
    if (sort->values && sort->indices_out)
        return error_set(error, ERROR_INVALID, "a sort takes values or indices_out, not both");
    if (!sort->keys_out && !sort->values_out && !sort->indices_out)
        return error_set(error, ERROR_INVALID,
                         "the sort has no output: give keys_out, values_out or indices_out");
    if (sort->index_size_bytes == 4 && sort->count > (uint64_t)UINT32_MAX + 1)
        return error_set(error, ERROR_INVALID,
                         "the positions of %" PRIu64 " keys do not fit in 4-byte indices",
                         sort->count);
    return check_width("value_size_bytes", sort->value_size_bytes, "values", sort->values, error) &&
           check_width("index_size_bytes", sort->index_size_bytes, "indices_out", sort->indices_out,
                       error);
}

static bool check_segments(const Sortd__Wire__Sort *sort, struct error *error)
{
    if (sort->indices_in_segment && (!sort->segments || !sort->indices_out))
        return error_set(error, ERROR_INVALID, "indices_in_segment needs segments and indices_out");
    if (!sort->segments)
        return true;
    if (!sort->segments->offsets)
        return error_set(error, ERROR_INVALID, "segments has no offsets");
    if (sort->segments->count == UINT64_MAX)
        return error_set(error, ERROR_INVALID, "segments: the count of offsets overflows 64 bits");
    if (sort->indirect_count)
        return error_set(error, ERROR_INVALID, "a sort takes segments or indirect_count, not both");
    return true;
}

static bool resolve_bits(const Sortd__Wire__BitRange *bits, struct job *job, struct error *error)
{
    const struct key_traits *key = &key_traits[job->key_type];
    uint32_t key_bits = key->size_bytes * 8;

    job->bit_low = bits ? bits->low : 0;
    job->bit_high = bits ? bits->high : key_bits;
    if (bits && key->encoding != KEY_UNSIGNED)
        return error_set(error, ERROR_INVALID, "a bit range needs unsigned keys, not %s",
                         key->name);
    if (job->bit_low >= job->bit_high || job->bit_high > key_bits)
        return error_set(error, ERROR_INVALID,
                         "bit range %u:%u must have LO < HI <= %u for %s keys", job->bit_low,
                         job->bit_high, key_bits, key->name);
    return true;
}

bool validate_sort(const Sortd__Wire__Sort *sort, const struct handle_table *handles,
                   struct column columns[MAX_COLUMNS], struct job *job, struct error *error)
{
    if (!validate_column_shape(sort, error) || !check_shape(sort, error) ||
        !check_segments(sort, error))
        return false;

    *job = (struct job){
        .kind = JOB_SORT,
        .key_type = sort->n_columns ? KEY_U64 : wire_to_key_type(sort->key_type),
        .algorithm = (enum algorithm)sort->algorithm,
        .count = sort->count,
        .descending = sort->descending,
        .value_size_bytes = sort->indices_out ? sort->index_size_bytes : sort->value_size_bytes,
        .indices_in_segment = sort->indices_in_segment,
        .is_top = sort->top != NULL,
        .top_count = sort->top ? sort->top->count : 0,
    };
    const Sortd__Wire__Array *offsets = sort->segments ? sort->segments->offsets : NULL;
    uint64_t offset_count = sort->segments ? sort->segments->count + 1 : 0;
    const struct operand operands[] = {
        /* First, since the length of a top-k's outputs depends on it. */
        {"segments", offsets, ARRAY_SEGMENTS, sizeof(uint64_t), offset_count},
        {"keys", sort->keys, .role = ARRAY_KEYS},
        {"keys_out", sort->keys_out, .role = ARRAY_KEYS_OUT},
        {"values", sort->values, .role = ARRAY_VALUES},
        {"values_out", sort->values_out, .role = ARRAY_VALUES_OUT},
        {"indices_out", sort->indices_out, .role = ARRAY_VALUES_OUT},
        {"indirect_count", sort->indirect_count, ARRAY_COUNT_SOURCE, sizeof(uint32_t), 1},
    };

    return resolve_bits(sort->bits, job, error) &&
           resolve_all(operands, ARRAY_LENGTH(operands), handles, job, error) &&
           validate_columns(sort, handles, columns, job, error);
}

bool validate_copy(const Sortd__Wire__Copy *copy, const struct handle_table *handles,
                   struct job *job, struct error *error)
{
    const struct operand operands[] = {
        {"source", copy->source, ARRAY_KEYS, 1, copy->size_bytes},
        {"target", copy->target, ARRAY_KEYS_OUT, 1, copy->size_bytes},
    };

    if (!copy->source || !copy->target)
        return error_set(error, ERROR_INVALID, "a copy needs both source and target");
    *job = (struct job){.kind = JOB_COPY};
    return resolve_all(operands, ARRAY_LENGTH(operands), handles, job, error);
}

bool validate_reserve(const Sortd__Wire__Reserve *reserve, const struct handle_table *handles,
                      struct job *largest, struct error *error)
{
    const Sortd__Wire__Sort *sort = reserve->largest;
    struct column columns[MAX_COLUMNS];

    if (!sort)
        return error_set(error, ERROR_INVALID, "largest is missing");
    if (sort->reservation_id || sort->wait || sort->signal)
        return error_set(error, ERROR_INVALID, "largest takes no reservation_id, wait or signal");
    if (sort->n_columns)
        return error_set(error, ERROR_UNSUPPORTED, "a sort by columns cannot be reserved");
    return validate_sort(sort, handles, columns, largest, error);
}

static bool resolve_point(const char *name, const Sortd__Wire__Point *wire,
                          const struct handle_table *handles, struct semaphore_point *point,
                          struct error *error)
{
    *point = (struct semaphore_point){0};
    if (!wire)
        return true;
    *point =
        (struct semaphore_point){handle_table_semaphore(handles, wire->semaphore_id), wire->value};
    if (!point->semaphore)
        return error_set(error, ERROR_INVALID, "%s: this connection has no semaphore %" PRIu64,
                         name, wire->semaphore_id);
    return true;
}

bool validate_signal(const Sortd__Wire__Sort *sort, const struct handle_table *handles,
                     struct semaphore_point *signal, struct error *error)
{
    if (sort->wait && sort->signal && sort->wait->semaphore_id == sort->signal->semaphore_id)
        return error_set(error, ERROR_INVALID,
                         "wait and signal name the same semaphore; use one for each");
    return resolve_point("signal", sort->signal, handles, signal, error);
}

bool validate_device(const Sortd__Wire__Device *wire, const struct backends *backends,
                     unsigned *device, struct error *error)
{
    unsigned count = backends_device_count(backends);

    if (wire && wire->index >= count)
        return error_set(error, ERROR_INVALID, "there is no device %" PRIu32 ": the daemon has %u",
                         wire->index, count);
    *device = wire ? wire->index : ANY_DEVICE;
    return true;
}

bool validate_options(const Sortd__Wire__Sort *sort, const struct handle_table *handles,
                      struct job_options *options, struct error *error)
{
    options->reservation = handle_table_reservation(handles, sort->reservation_id);
    if (sort->reservation_id && !options->reservation)
        return error_set(error, ERROR_INVALID, "this connection has no reservation %" PRIu64,
                         sort->reservation_id);
    return resolve_point("wait", sort->wait, handles, &options->wait, error) &&
           validate_signal(sort, handles, &options->signal, error);
}
