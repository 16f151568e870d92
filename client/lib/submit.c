#include "client/lib/submit.h"

#include "client/lib/call.h"
#include "client/lib/device.h"
#include "client/lib/errors.h"
#include "client/lib/handle.h"

/* These enums are converted to and from the protocol's by a cast. */
#define ASSERT_SAME(ours, wire) _Static_assert((int)(ours) == (int)SORTD__WIRE__##wire, #ours)
ASSERT_SAME(SORTD_ALGORITHM_CPU, ALGORITHM__ALGORITHM_CPU);
ASSERT_SAME(SORTD_ALGORITHM_ONESWEEP, ALGORITHM__ALGORITHM_ONESWEEP);
ASSERT_SAME(SORTD_ALGORITHM_HYBRID, ALGORITHM__ALGORITHM_HYBRID);
ASSERT_SAME(SORTD_ALGORITHM_REDUCE_SCAN, ALGORITHM__ALGORITHM_REDUCE_SCAN);
ASSERT_SAME(SORTD_ALGORITHM_BITONIC, ALGORITHM__ALGORITHM_BITONIC);
ASSERT_SAME(SORTD_COLUMN_NUMBERS, COLUMN_KIND__COLUMN_KIND_NUMBERS);
ASSERT_SAME(SORTD_COLUMN_STRINGS, COLUMN_KIND__COLUMN_KIND_STRINGS);
ASSERT_SAME(SORTD_COLUMN_FIXED_STRINGS, COLUMN_KIND__COLUMN_KIND_FIXED_STRINGS);
ASSERT_SAME(SORTD_BACKEND_CPU, BACKEND__BACKEND_CPU);
ASSERT_SAME(SORTD_BACKEND_GPU, BACKEND__BACKEND_GPU);

static sortd_error array_to_wire(sortd_client *client, const sortd_array *array, const char *name,
                                 Sortd__Wire__Array *wire)
{
    if (!array->buffer || array->memory)
        return fail(client, SORTD_E_INVALID,
                    "%s must be in a buffer; only sortd_run() takes ordinary memory", name);

    *wire = (Sortd__Wire__Array){WIRE(array), .buffer_id = array->buffer->handle.id,
                                 .offset_bytes = array->offset_bytes};
    return handle_check(client, &array->buffer->handle, name);
}

static sortd_error arrays_to_wire(sortd_client *client, const struct client_job *job,
                                  sortd_buffer *staging, struct sort_message *wire)
{
    sortd_error error = SORTD_OK;

    for (size_t i = 0; i < job->array_count && !error; i++) {
        const struct client_array *array = &job->arrays[i];
        sortd_array place = array->place;

        if (staging && !place.buffer)
            place = (sortd_array){staging, array->staging_offset_bytes, NULL};
        *(Sortd__Wire__Array **)((char *)wire + array->message_offset) = &wire->arrays[i];
        error = array_to_wire(client, &place, array->name, &wire->arrays[i]);
    }
    return error;
}

static sortd_error point_to_wire(sortd_client *client, const sortd_point *point, const char *name,
                                 Sortd__Wire__Point *wire)
{
    if (!point->semaphore)
        return SORTD_OK;

    *wire = (Sortd__Wire__Point){WIRE(point), .semaphore_id = point->semaphore->handle.id,
                                 .value = point->value};
    return handle_check(client, &point->semaphore->handle, name);
}

/* All but their arrays. */
static void columns_to_wire(const struct client_job *job, struct sort_message *wire)
{
    for (size_t i = 0; i < job->options.column_count; i++) {
        const sortd_column *column = &job->columns[i];

        wire->columns[i] = (Sortd__Wire__Column){
            WIRE(column),
            .kind = (Sortd__Wire__ColumnKind)column->kind,
            .descending = (column->flags & SORTD_DESCENDING) != 0,
            .key_type = key_type_find(column->key_type)->wire,
            .width_bytes = column->width_bytes,
            .data_size_bytes = column->data_size_bytes,
            .offset_size_bytes = column->offset_size_bytes,
            .validity_offset_bits = column->validity_offset_bits,
        };
        wire->column_list[i] = &wire->columns[i];
    }
}

sortd_error job_to_wire(sortd_client *client, const struct client_job *job, sortd_buffer *staging,
                        struct sort_message *wire)
{
    const sortd_job *options = &job->options;

    wire->bits = (Sortd__Wire__BitRange){WIRE(bit_range), .low = options->bit_low,
                                         .high = options->bit_high};
    wire->segments = (Sortd__Wire__Segments){WIRE(segments), .count = options->segment_count};
    wire->top = (Sortd__Wire__Top){WIRE(top), .count = options->top_count};
    columns_to_wire(job, wire);
    wire->sort = (Sortd__Wire__Sort){
        WIRE(sort),
        .key_type = job->key_type->wire,
        .count = options->count,
        .descending = (options->flags & SORTD_DESCENDING) != 0,
        .bits = options->bit_low || options->bit_high ? &wire->bits : NULL,
        .algorithm = (Sortd__Wire__Algorithm)options->algorithm,
        .value_size_bytes = options->value_size_bytes,
        .index_size_bytes = options->index_size_bytes,
        .segments = is_given(&options->segments) ? &wire->segments : NULL,
        .top = options->flags & SORTD_TOP ? &wire->top : NULL,
        .reservation_id = options->reservation ? options->reservation->handle.id : 0,
        .wait = options->wait.semaphore ? &wire->wait : NULL,
        .signal = options->signal.semaphore ? &wire->signal : NULL,
        .indices_in_segment = (options->flags & SORTD_INDICES_IN_SEGMENT) != 0,
        .n_columns = options->column_count,
        .columns = wire->column_list,
        .device = device_to_wire(client, client->device, &wire->device),
    };

    sortd_error error = arrays_to_wire(client, job, staging, wire);
    if (!error)
        error = point_to_wire(client, &options->wait, "wait", &wire->wait);
    if (!error)
        error = point_to_wire(client, &options->signal, "signal", &wire->signal);
    if (!error && options->reservation)
        error = handle_check(client, &options->reservation->handle, "reservation");
    return error;
}

static void note_buffer(sortd_request *request, uint64_t id)
{
    for (size_t i = 0; i < MAX_NOTED_BUFFERS; i++) {
        if (request->buffer_ids[i] == 0 || request->buffer_ids[i] == id) {
            request->buffer_ids[i] = id;
            return;
        }
    }
    request->uses_more_buffers = true;
}

/* Sends the message, and notes which buffers it uses, for call_await_users(). */
static sortd_error start_on_arrays(sortd_client *client, Sortd__Wire__Request *message,
                                   const Sortd__Wire__Array *arrays, size_t array_count,
                                   sortd_request **request)
{
    sortd_error error = call_start(client, message, NO_FD, request);

    for (size_t i = 0; i < array_count && !error; i++)
        note_buffer(*request, arrays[i].buffer_id);
    return error;
}

sortd_error job_submit(sortd_client *client, const struct client_job *job, sortd_buffer *staging,
                       sortd_request **request)
{
    struct sort_message wire;
    sortd_error error = job_to_wire(client, job, staging, &wire);
    if (error)
        return error;
    return start_on_arrays(client, WIRE_REQUEST(SORT, .sort = &wire.sort), wire.arrays,
                           job->array_count, request);
}

sortd_error sortd_submit(sortd_client *client, const sortd_job *job, sortd_request **request)
{
    struct client_job checked;
    sortd_error error = job_init(client, job, &checked);

    return error ? error : job_submit(client, &checked, NULL, request);
}

sortd_error sortd_submit_copy(sortd_client *client, const sortd_array *target,
                              const sortd_array *source, uint64_t size_bytes,
                              sortd_request **request)
{
    Sortd__Wire__Array arrays[2];
    Sortd__Wire__Copy copy = {WIRE(copy), .target = &arrays[0], .source = &arrays[1],
                              .size_bytes = size_bytes};

    sortd_error error = array_to_wire(client, target, "target", copy.target);
    if (!error)
        error = array_to_wire(client, source, "source", copy.source);
    if (error)
        return error;
    return start_on_arrays(client, WIRE_REQUEST(COPY, .copy = &copy), arrays, ARRAY_LENGTH(arrays),
                           request);
}
