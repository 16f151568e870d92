#include "client/lib/job.h"

#include <inttypes.h>
#include <string.h>

/* Small enough that the sizes of all of a job's arrays can be added up. */
#define MOST_KEYS (UINT64_C(1) << 56)

#define KNOWN_FLAGS (SORTD_DESCENDING | SORTD_TOP)

const struct role_traits role_traits[ROLE_COUNT] = {
    [KEYS] = {"keys", false, KEYS},
    [KEYS_OUT] = {"keys_out", true, KEYS},
    [VALUES] = {"values", false, VALUES},
    [VALUES_OUT] = {"values_out", true, VALUES},
    [INDICES_OUT] = {"indices_out", true, INDICES_OUT},
    [SEGMENTS] = {"segments", false, SEGMENTS},
    [INDIRECT_COUNT] = {"indirect_count", false, INDIRECT_COUNT},
};

static uint64_t output_count(const sortd_job *options)
{
    return options->flags & SORTD_TOP ? least(options->top_count, options->count) : options->count;
}

static uint64_t element_count(const sortd_job *options, enum role role)
{
    if (role == SEGMENTS)
        return options->segment_count + 1;
    if (role == INDIRECT_COUNT)
        return 1;
    return role_traits[role].is_output ? output_count(options) : options->count;
}

uint64_t job_array_bytes(const struct job *job, enum role role)
{
    return element_count(&job->options, role) * job->element_bytes[role];
}

/* A struct from an older header is padded with zeros. One from a newer may use nothing new. */
static sortd_error read_options(sortd_client *client, const sortd_job *given, sortd_job *options)
{
    if (given->struct_size < SIZE_THROUGH(sortd_job, index_size_bytes) ||
        given->struct_size > MOST_STRUCT_BYTES)
        return fail(client, SORTD_E_INVALID,
                    "the job's struct_size is %u; set it to sizeof(sortd_job)", given->struct_size);
    for (size_t at = sizeof *given; at < given->struct_size; at++)
        if (((const char *)given)[at])
            return fail(client, SORTD_E_UNSUPPORTED,
                        "the job sets a field, at byte %zu, that libsortd %s lacks; upgrade it", at,
                        sortd_version());
    memcpy(options, given, least(given->struct_size, sizeof *options));

    if (options->flags & ~KNOWN_FLAGS)
        return fail(client, SORTD_E_UNSUPPORTED, "this library knows no job flags 0x%x",
                    options->flags & ~KNOWN_FLAGS);
    if (!options->key_type)
        return fail(client, SORTD_E_INVALID, "the job has no key_type");
    if (!sortd_key_size(options->key_type))
        return fail(client, SORTD_E_UNSUPPORTED, "this library knows no key type %d",
                    options->key_type);
    if (!sortd_algorithm_name(options->algorithm))
        return fail(client, SORTD_E_UNSUPPORTED, "this library knows no algorithm %d",
                    options->algorithm);
    if (options->count > MOST_KEYS)
        return fail(client, SORTD_E_INVALID, "no memory holds a count of %" PRIu64 " keys",
                    options->count);
    if (options->segment_count > MOST_KEYS)
        return fail(client, SORTD_E_INVALID, "no memory holds a count of %" PRIu64 " segments",
                    options->segment_count);
    return SORTD_OK;
}

static bool is_given(const sortd_array *array)
{
    return array->buffer || array->memory;
}

static sortd_error check_array(sortd_client *client, const struct job *job, enum role role)
{
    const sortd_array *array = &job->arrays[role];
    const char *name = role_traits[role].name;
    uint32_t element_bytes = job->element_bytes[role];
    const char *size_name = role == INDICES_OUT ? "index_size_bytes" : "value_size_bytes";

    if (array->buffer && array->memory)
        return fail(client, SORTD_E_INVALID, "%s has both a buffer and memory", name);
    if (!array->buffer && array->offset_bytes)
        return fail(client, SORTD_E_INVALID, "%s has an offset but no buffer", name);
    if (!is_given(array) && element_bytes == 0)
        return SORTD_OK;
    if (element_bytes != 4 && element_bytes != 8)
        return fail(client, SORTD_E_INVALID, "%s needs a %s of 4 or 8, not %u", name, size_name,
                    element_bytes);

    /* An empty array's pointer is often NULL. */
    if (is_given(array) || element_count(&job->options, role) == 0)
        return SORTD_OK;
    if (role == KEYS)
        return fail(client, SORTD_E_INVALID, "the job has no keys");
    if (role == KEYS_OUT || role == VALUES_OUT)
        return fail(client, SORTD_E_INVALID,
                    "the job has no %s; with SORTD_TOP, no output defaults to its input", name);
    return fail(client, SORTD_E_INVALID, "%s is set, but %s is not", size_name, name);
}

static sortd_error check_shape(sortd_client *client, const sortd_job *options)
{
    bool is_top = options->flags & SORTD_TOP;

    if (options->value_size_bytes && options->index_size_bytes)
        return fail(client, SORTD_E_INVALID, "a job has values or indices_out, not both");
    if (options->top_count && !is_top)
        return fail(client, SORTD_E_INVALID, "top_count is set, but the flag SORTD_TOP is not");
    if (options->segment_count && !is_given(&options->segments))
        return fail(client, SORTD_E_INVALID, "segment_count is set, but segments is not");
    if (is_given(&options->segments) && (is_top || is_given(&options->indirect_count)))
        return fail(client, SORTD_E_INVALID, "a job has segments or %s, not both",
                    is_top ? "SORTD_TOP" : "indirect_count");
    return SORTD_OK;
}

static void default_to_in_place(struct job *job, enum role output)
{
    sortd_array *array = &job->arrays[output];

    if (!is_given(array) && !array->offset_bytes)
        *array = job->arrays[role_traits[output].input];
}

sortd_error job_init(sortd_client *client, const sortd_job *given, struct job *job)
{
    sortd_job options = {0};
    sortd_error error = read_options(client, given, &options);
    if (error)
        return error;

    uint32_t key_bytes = (uint32_t)sortd_key_size(options.key_type);
    bool is_top = options.flags & SORTD_TOP;
    bool wants_only_payload = options.index_size_bytes || (is_top && options.value_size_bytes);
    bool writes_keys = !wants_only_payload || is_given(&options.keys_out);
    *job = (struct job){
        .options = options,
        .arrays = {options.keys, options.keys_out, options.values, options.values_out,
                   options.indices_out, options.segments, options.indirect_count},
        .element_bytes = {key_bytes, writes_keys ? key_bytes : 0, options.value_size_bytes,
                          options.value_size_bytes, options.index_size_bytes,
                          is_given(&options.segments) ? sizeof(uint64_t) : 0,
                          is_given(&options.indirect_count) ? sizeof(uint32_t) : 0},
    };
    if (!is_top && writes_keys)
        default_to_in_place(job, KEYS_OUT);
    if (!is_top)
        default_to_in_place(job, VALUES_OUT);

    for (enum role role = 0; role < ROLE_COUNT && !error; role++)
        error = check_array(client, job, role);
    return error ? error : check_shape(client, &options);
}
