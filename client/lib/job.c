#include "client/lib/job.h"

#include <inttypes.h>
#include <stdio.h>

#include "client/lib/column.h"
#include "client/lib/errors.h"

/* Small enough that the sizes of all of a job's arrays can be added up. */
#define MAX_KEYS (UINT64_C(1) << 56)

/* The room that a top-k's outputs need. */
static uint64_t top_room(const sortd_job *options)
{
    uint64_t result_count = is_given(&options->segments) ? options->segment_count : 1;
    uint64_t wanted;

    if (__builtin_mul_overflow(options->top_count, result_count, &wanted))
        return options->count;
    return min_u64(wanted, options->count);
}

static uint64_t element_count(const sortd_job *options, const struct client_array *array)
{
    if (array->has_fixed_count)
        return array->fixed_count;
    if (array->is_output && (options->flags & SORTD_TOP))
        return top_room(options);
    return options->count;
}

uint64_t job_array_bytes(const struct client_job *job, const struct client_array *array)
{
    return element_count(&job->options, array) * array->element_bytes;
}

bool job_has_variable_output(const struct client_job *job)
{
    return (job->options.flags & SORTD_TOP) && is_given(&job->options.segments);
}

static sortd_error read_options(sortd_client *client, const sortd_job *given, sortd_job *options)
{
    sortd_error error = read_struct(client, "job", given, SIZE_THROUGH(sortd_job, index_size_bytes),
                                    options, sizeof *options);
    if (!error)
        error = check_flags(client, "job", options->flags,
                            SORTD_DESCENDING | SORTD_TOP | SORTD_INDICES_IN_SEGMENT);
    if (error)
        return error;
    if (!options->key_type && !options->column_count)
        return fail(client, SORTD_E_INVALID, "the job has no key_type");
    if (options->key_type && !sortd_key_size(options->key_type))
        return fail(client, SORTD_E_UNSUPPORTED, "this library knows no key type %d",
                    options->key_type);
    if (!sortd_algorithm_name(options->algorithm))
        return fail(client, SORTD_E_UNSUPPORTED, "this library knows no algorithm %d",
                    options->algorithm);
    if (options->count > MAX_KEYS)
        return fail(client, SORTD_E_INVALID, "no memory holds a count of %" PRIu64 " keys",
                    options->count);
    if (options->segment_count > MAX_KEYS)
        return fail(client, SORTD_E_INVALID, "no memory holds a count of %" PRIu64 " segments",
                    options->segment_count);
    return SORTD_OK;
}

/* Checks an array, and appends it to the list unless the job does not have it. */
static sortd_error add_array(sortd_client *client, struct client_job *job,
                             struct client_array array)
{
    sortd_array *place = &array.place;

    if (place->buffer && place->memory)
        return fail(client, SORTD_E_INVALID, "%s has both a buffer and memory", array.name);
    if (!place->buffer && place->offset_bytes)
        return fail(client, SORTD_E_INVALID, "%s has an offset but no buffer", array.name);
    if (!is_given(place) && array.element_bytes == 0)
        return SORTD_OK;
    if (array.size_field && array.element_bytes != 4 && array.element_bytes != 8)
        return fail(client, SORTD_E_INVALID, "%s needs a %s of 4 or 8, not %u", array.name,
                    array.size_field, array.element_bytes);

    /* An output that is left out is sorted in place, except by a top-k. */
    if (!is_given(place) && array.follows_input && !(job->options.flags & SORTD_TOP))
        *place = job->arrays[job->array_count - 1].place;
    job->arrays[job->array_count++] = array;

    /* An empty array's pointer is often NULL. */
    if (is_given(place) || element_count(&job->options, &array) == 0)
        return SORTD_OK;
    if (array.follows_input)
        return fail(client, SORTD_E_INVALID,
                    "the job has no %s; with SORTD_TOP, no output defaults to its input",
                    array.name);
    if (array.size_field)
        return fail(client, SORTD_E_INVALID, "%s is set, but %s is not", array.size_field,
                    array.name);
    return fail(client, SORTD_E_INVALID, "the job has no %s", array.name);
}

/* For the rows below: where an array is in sortd_job and sort_message, and what gives its size. */
#define FIELDS(field, in_message) #field, options->field, offsetof(struct sort_message, in_message)
#define SIZE_FROM(field) .element_bytes = options->field, .size_field = #field

/* The one list of the arrays that a job can have. A size of 0 means that this job lacks it. */
static sortd_error list_arrays(sortd_client *client, struct client_job *job)
{
    const sortd_job *options = &job->options;
    bool is_top = options->flags & SORTD_TOP;
    bool wants_only_payload = options->index_size_bytes || (is_top && options->value_size_bytes);
    uint32_t key_bytes = job->key_type->size_bytes;
    uint32_t key_out_bytes = !wants_only_payload || is_given(&options->keys_out) ? key_bytes : 0;
    uint32_t offset_bytes = is_given(&options->segments) ? sizeof(uint64_t) : 0;
    uint32_t count_bytes = is_given(&options->indirect_count) ? sizeof(uint32_t) : 0;
    const struct client_array rows[OWN_JOB_ARRAYS] = {
        {FIELDS(keys, sort.keys), .element_bytes = key_bytes},
        {FIELDS(keys_out, sort.keys_out), key_out_bytes, .is_output = true, .follows_input = true},
        {FIELDS(values, sort.values), SIZE_FROM(value_size_bytes)},
        {FIELDS(values_out, sort.values_out), SIZE_FROM(value_size_bytes), .is_output = true,
         .follows_input = true},
        {FIELDS(indices_out, sort.indices_out), SIZE_FROM(index_size_bytes), .is_output = true},
        {FIELDS(segments, segments.offsets), offset_bytes, .has_fixed_count = true,
         .fixed_count = options->segment_count + 1},
        /* This stays last, for job_remove_indirect_count(). No job has both it and columns. */
        {FIELDS(indirect_count, sort.indirect_count), count_bytes, .has_fixed_count = true,
         .fixed_count = 1},
    };
    sortd_error error = SORTD_OK;

    job->array_count = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(rows) && !error; i++)
        error = add_array(client, job, rows[i]);
    return error;
}

/* For the rows below: the same, for an array of a column. */
#define COLUMN_FIELDS(field)                                                      \
#field, column->field, message_offset + offsetof(Sortd__Wire__Column, field), \
        .has_fixed_count = true

static sortd_error list_column_arrays(sortd_client *client, struct client_job *job, unsigned index)
{
    const sortd_column *column = &job->columns[index];
    size_t message_offset =
        offsetof(struct sort_message, columns) + index * sizeof(Sortd__Wire__Column);
    uint64_t count = job->options.count;
    bool has_ends = is_given(&column->ends);
    const struct client_array rows[ARRAYS_PER_COLUMN] = {
        {COLUMN_FIELDS(data), .element_bytes = column_data_element_bytes(column),
         .fixed_count = column_data_length(column, count)},
        {COLUMN_FIELDS(offsets), .element_bytes = column->offset_size_bytes,
         .fixed_count = count + (count > 0 && !has_ends)},
        {COLUMN_FIELDS(ends), .element_bytes = has_ends ? column->offset_size_bytes : 0,
         .fixed_count = count},
        {COLUMN_FIELDS(validity), .element_bytes = is_given(&column->validity),
         .fixed_count = div_round_up(column->validity_offset_bits + count, 8)},
    };
    sortd_error error = SORTD_OK;

    for (size_t i = 0; i < ARRAY_LENGTH(rows) && !error; i++) {
        struct client_array array = rows[i];

        snprintf(array.name, sizeof array.name, "columns[%hhu].%.8s", (unsigned char)index,
                 rows[i].name);
        error = add_array(client, job, array);
    }
    return error;
}

static sortd_error check_combination(sortd_client *client, const sortd_job *options)
{
    bool is_top = options->flags & SORTD_TOP;

    if (options->value_size_bytes && options->index_size_bytes)
        return fail(client, SORTD_E_INVALID, "a job has values or indices_out, not both");
    if (options->top_count && !is_top)
        return fail(client, SORTD_E_INVALID, "top_count is set, but the flag SORTD_TOP is not");
    if (options->segment_count && !is_given(&options->segments))
        return fail(client, SORTD_E_INVALID, "segment_count is set, but segments is not");
    if (is_given(&options->segments) && is_given(&options->indirect_count))
        return fail(client, SORTD_E_INVALID, "a job has segments or indirect_count, not both");
    return SORTD_OK;
}

sortd_error job_init(sortd_client *client, const sortd_job *given, struct client_job *job)
{
    sortd_error error = read_options(client, given, &job->options);
    if (error)
        return error;

    job->key_type = key_type_find(job->options.key_type);
    error = columns_read(client, &job->options, job->columns);
    if (!error)
        error = list_arrays(client, job);
    for (unsigned i = 0; i < job->options.column_count && !error; i++)
        error = list_column_arrays(client, job, i);
    return error ? error : check_combination(client, &job->options);
}

const struct client_array *job_remove_indirect_count(struct client_job *job)
{
    if (!is_given(&job->options.indirect_count))
        return NULL;
    job->options.indirect_count = (sortd_array){0};
    return &job->arrays[--job->array_count];
}
