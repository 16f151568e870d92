/* Turns a caller's sorts and copies into requests. */
#include "client/lib/job.h"

#include <inttypes.h>
#include <string.h>

#include "client/lib/buffer.h"
#include "client/lib/request.h"

/* Small enough that the sizes of all of a job's arrays can be added up. */
#define MOST_KEYS (UINT64_C(1) << 56)

#define KNOWN_FLAGS (SORTD_DESCENDING | SORTD_TOP)

/* These enums cross the wire, in both directions, by a cast. */
#define ASSERT_SAME(ours, wire) _Static_assert((int)(ours) == (int)SORTD__WIRE__##wire, #ours)
ASSERT_SAME(SORTD_U32, KEY_TYPE__KEY_TYPE_U32);
ASSERT_SAME(SORTD_I32, KEY_TYPE__KEY_TYPE_I32);
ASSERT_SAME(SORTD_F32, KEY_TYPE__KEY_TYPE_F32);
ASSERT_SAME(SORTD_U64, KEY_TYPE__KEY_TYPE_U64);
ASSERT_SAME(SORTD_I64, KEY_TYPE__KEY_TYPE_I64);
ASSERT_SAME(SORTD_F64, KEY_TYPE__KEY_TYPE_F64);
ASSERT_SAME(SORTD_ALGORITHM_CPU, ALGORITHM__ALGORITHM_CPU);
ASSERT_SAME(SORTD_ALGORITHM_ONESWEEP, ALGORITHM__ALGORITHM_ONESWEEP);
ASSERT_SAME(SORTD_ALGORITHM_HYBRID, ALGORITHM__ALGORITHM_HYBRID);
ASSERT_SAME(SORTD_ALGORITHM_REDUCE_SCAN, ALGORITHM__ALGORITHM_REDUCE_SCAN);
ASSERT_SAME(SORTD_ALGORITHM_BITONIC, ALGORITHM__ALGORITHM_BITONIC);
ASSERT_SAME(SORTD_BACKEND_CPU, BACKEND__BACKEND_CPU);
ASSERT_SAME(SORTD_BACKEND_GPU, BACKEND__BACKEND_GPU);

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

static sortd_error array_to_wire(sortd_client *client, const sortd_array *array, const char *name,
                                 Sortd__Wire__Array *wire)
{
    if (!array->buffer || array->memory)
        return fail(client, SORTD_E_INVALID,
                    "%s must be in a buffer; only sortd_run() takes ordinary memory", name);

    sortd__wire__array__init(wire);
    wire->buffer_id = array->buffer->id;
    wire->offset_bytes = array->offset_bytes;
    return buffer_check(client, array->buffer, name);
}

sortd_error job_submit(sortd_client *client, const struct job *job, sortd_request **request)
{
    const sortd_job *options = &job->options;
    Sortd__Wire__Request message = SORTD__WIRE__REQUEST__INIT;
    Sortd__Wire__Sort sort = SORTD__WIRE__SORT__INIT;
    Sortd__Wire__BitRange bits = SORTD__WIRE__BIT_RANGE__INIT;
    Sortd__Wire__Segments segments = SORTD__WIRE__SEGMENTS__INIT;
    Sortd__Wire__Top top = SORTD__WIRE__TOP__INIT;
    Sortd__Wire__Array arrays[ROLE_COUNT];
    Sortd__Wire__Array **fields[ROLE_COUNT] = {
        &sort.keys,        &sort.keys_out,    &sort.values,        &sort.values_out,
        &sort.indices_out, &segments.offsets, &sort.indirect_count};

    for (enum role role = 0; role < ROLE_COUNT; role++) {
        if (job->element_bytes[role] == 0)
            continue;

        sortd_error error =
            array_to_wire(client, &job->arrays[role], role_traits[role].name, &arrays[role]);
        if (error)
            return error;
        *fields[role] = &arrays[role];
    }

    bits.low = options->bit_low;
    bits.high = options->bit_high;
    sort.bits = bits.low || bits.high ? &bits : NULL;
    segments.count = options->segment_count;
    sort.segments = segments.offsets ? &segments : NULL;
    top.count = options->top_count;
    sort.top = options->flags & SORTD_TOP ? &top : NULL;
    sort.key_type = (Sortd__Wire__KeyType)options->key_type;
    sort.count = options->count;
    sort.descending = (options->flags & SORTD_DESCENDING) != 0;
    sort.algorithm = (Sortd__Wire__Algorithm)options->algorithm;
    sort.value_size_bytes = options->value_size_bytes;
    sort.index_size_bytes = options->index_size_bytes;
    message.kind_case = SORTD__WIRE__REQUEST__KIND_SORT;
    message.sort = &sort;
    return request_start(client, &message, NO_FD, request);
}

sortd_error sortd_submit(sortd_client *client, const sortd_job *job, sortd_request **request)
{
    struct job checked;
    sortd_error error = job_init(client, job, &checked);

    return error ? error : job_submit(client, &checked, request);
}

sortd_error sortd_submit_copy(sortd_client *client, const sortd_array *to, const sortd_array *from,
                              uint64_t size_bytes, sortd_request **request)
{
    Sortd__Wire__Request message = SORTD__WIRE__REQUEST__INIT;
    Sortd__Wire__Copy copy = SORTD__WIRE__COPY__INIT;
    Sortd__Wire__Array wire_to, wire_from;

    sortd_error error = array_to_wire(client, to, "to", &wire_to);
    if (!error)
        error = array_to_wire(client, from, "from", &wire_from);
    if (error)
        return error;

    copy.to = &wire_to;
    copy.from = &wire_from;
    copy.size_bytes = size_bytes;
    message.kind_case = SORTD__WIRE__REQUEST__KIND_COPY;
    message.copy = &copy;
    return request_start(client, &message, NO_FD, request);
}
