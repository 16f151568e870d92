#include "client/lib/submit.h"

#include "client/lib/handle.h"
#include "client/lib/request.h"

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

static sortd_error array_to_wire(sortd_client *client, const sortd_array *array, const char *name,
                                 Sortd__Wire__Array *wire)
{
    if (!array->buffer || array->memory)
        return fail(client, SORTD_E_INVALID,
                    "%s must be in a buffer; only sortd_run() takes ordinary memory", name);

    sortd__wire__array__init(wire);
    wire->buffer_id = array->buffer->handle.id;
    wire->offset_bytes = array->offset_bytes;
    return handle_check(client, &array->buffer->handle, name);
}

static sortd_error arrays_to_wire(sortd_client *client, const struct job *job,
                                  struct wire_job *wire)
{
    Sortd__Wire__Sort *sort = &wire->sort;
    Sortd__Wire__Array **fields[ROLE_COUNT] = {
        [KEYS] = &sort->keys,
        [KEYS_OUT] = &sort->keys_out,
        [VALUES] = &sort->values,
        [VALUES_OUT] = &sort->values_out,
        [INDICES_OUT] = &sort->indices_out,
        [SEGMENTS] = &wire->segments.offsets,
        [INDIRECT_COUNT] = &sort->indirect_count,
    };
    sortd_error error = SORTD_OK;

    for (enum role role = 0; role < ROLE_COUNT && !error; role++) {
        if (job->element_bytes[role] == 0)
            continue;
        *fields[role] = &wire->arrays[role];
        error = array_to_wire(client, &job->arrays[role], role_traits[role].name, *fields[role]);
    }
    return error;
}

static sortd_error point_to_wire(sortd_client *client, const sortd_point *point, const char *name,
                                 Sortd__Wire__Point *wire)
{
    if (!point->semaphore)
        return SORTD_OK;

    sortd__wire__point__init(wire);
    wire->semaphore_id = point->semaphore->handle.id;
    wire->value = point->value;
    return handle_check(client, &point->semaphore->handle, name);
}

static void options_to_wire(const struct job *job, struct wire_job *wire)
{
    const sortd_job *options = &job->options;
    Sortd__Wire__Sort *sort = &wire->sort;

    wire->bits.low = options->bit_low;
    wire->bits.high = options->bit_high;
    wire->segments.count = options->segment_count;
    wire->top.count = options->top_count;

    sort->key_type = (Sortd__Wire__KeyType)options->key_type;
    sort->count = options->count;
    sort->descending = (options->flags & SORTD_DESCENDING) != 0;
    sort->bits = options->bit_low || options->bit_high ? &wire->bits : NULL;
    sort->algorithm = (Sortd__Wire__Algorithm)options->algorithm;
    sort->value_size_bytes = options->value_size_bytes;
    sort->index_size_bytes = options->index_size_bytes;
    sort->segments = job->element_bytes[SEGMENTS] ? &wire->segments : NULL;
    sort->top = options->flags & SORTD_TOP ? &wire->top : NULL;
    sort->reservation_id = options->reservation ? options->reservation->handle.id : 0;
    sort->wait = options->wait.semaphore ? &wire->wait : NULL;
    sort->signal = options->signal.semaphore ? &wire->signal : NULL;
}

sortd_error job_to_wire(sortd_client *client, const struct job *job, struct wire_job *wire)
{
    const sortd_job *options = &job->options;

    *wire = (struct wire_job){
        .sort = SORTD__WIRE__SORT__INIT,
        .bits = SORTD__WIRE__BIT_RANGE__INIT,
        .segments = SORTD__WIRE__SEGMENTS__INIT,
        .top = SORTD__WIRE__TOP__INIT,
    };
    options_to_wire(job, wire);

    sortd_error error = arrays_to_wire(client, job, wire);
    if (!error)
        error = point_to_wire(client, &options->wait, "wait", &wire->wait);
    if (!error)
        error = point_to_wire(client, &options->signal, "signal", &wire->signal);
    if (!error && options->reservation)
        error = handle_check(client, &options->reservation->handle, "reservation");
    return error;
}

sortd_error job_submit(sortd_client *client, const struct job *job, sortd_request **request)
{
    Sortd__Wire__Request message = SORTD__WIRE__REQUEST__INIT;
    struct wire_job wire;

    sortd_error error = job_to_wire(client, job, &wire);
    if (error)
        return error;

    message.kind_case = SORTD__WIRE__REQUEST__KIND_SORT;
    message.sort = &wire.sort;
    return request_start(client, &message, NO_FD, request);
}

sortd_error sortd_submit(sortd_client *client, const sortd_job *job, sortd_request **request)
{
    struct job checked;
    sortd_error error = job_init(client, job, &checked);

    return error ? error : job_submit(client, &checked, request);
}

sortd_error sortd_submit_copy(sortd_client *client, const sortd_array *target,
                              const sortd_array *source, uint64_t size_bytes,
                              sortd_request **request)
{
    Sortd__Wire__Request message = SORTD__WIRE__REQUEST__INIT;
    Sortd__Wire__Copy copy = SORTD__WIRE__COPY__INIT;
    Sortd__Wire__Array wire_target, wire_source;

    sortd_error error = array_to_wire(client, target, "target", &wire_target);
    if (!error)
        error = array_to_wire(client, source, "source", &wire_source);
    if (error)
        return error;

    copy.target = &wire_target;
    copy.source = &wire_source;
    copy.size_bytes = size_bytes;
    message.kind_case = SORTD__WIRE__REQUEST__KIND_COPY;
    message.copy = &copy;
    return request_start(client, &message, NO_FD, request);
}
