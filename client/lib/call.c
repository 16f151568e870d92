#include "client/lib/call.h"

#include <errno.h>
#include <stdlib.h>

#include "client/lib/connection.h"
#include "client/lib/errors.h"
#include "client/lib/request.h"
#include "client/lib/timeout.h"

sortd_error call_start(sortd_client *client, Sortd__Wire__Request *message, int fd,
                       sortd_request **request)
{
    sortd_request *started = calloc(1, sizeof *started);
    if (!started)
        return fail(client, SORTD_E_NO_MEMORY, "out of memory");

    sortd_error error = connection_send(client, message, fd);
    if (error) {
        free(started);
        return error;
    }
    started->client = client;
    started->id = message->id;
    started->fd = NO_FD;
    request_move(started, &client->in_flight);
    *request = started;
    return SORTD_OK;
}

void call_await(sortd_request *request)
{
    while (request_is_in_flight(request))
        connection_await_reply(request->client);
}

sortd_error call_finish(sortd_request *request)
{
    call_await(request);
    return request->reply ? request_result(request) : connection_lost_error(request->client);
}

sortd_error call_daemon(sortd_client *client, Sortd__Wire__Request *message, int fd,
                        Sortd__Wire__Reply__KindCase kind, sortd_request **request)
{
    sortd_error error = call_start(client, message, fd, request);
    if (error)
        return error;

    error = call_finish(*request);
    if (!error && (*request)->reply->kind_case != kind)
        error = fail(client, SORTD_E_FAILED, "sortd sent the wrong kind of reply");
    if (error)
        sortd_request_free(*request);
    return error;
}

static bool is_in_use(const sortd_buffer *buffer)
{
    /* Search from the newest request: it tends to end last, so it is usually the first match. */
    for (const sortd_request *request = TAILQ_LAST(&buffer->handle.client->in_flight, request_list);
         request; request = TAILQ_PREV(request, request_list, link))
        for (size_t i = 0; i < MAX_NOTED_BUFFERS; i++)
            if (request->uses_more_buffers || request->buffer_ids[i] == buffer->handle.id)
                return true;
    return false;
}

sortd_error call_await_users(const sortd_buffer *buffer)
{
    sortd_client *client = buffer->handle.client;

    while (buffer->handle.connection == client->connection && is_in_use(buffer)) {
        connection_await_reply(client);
        if (connection_gave_up(client))
            return connection_lost_error(client);
    }
    return SORTD_OK;
}

sortd_error outcome_check(sortd_client *client, const sortd_outcome *outcome)
{
    if (!outcome)
        return SORTD_OK;
    return check_struct_size(client, "outcome", outcome->struct_size,
                             SIZE_THROUGH(sortd_outcome, total_ns));
}

static void outcome_fill(sortd_outcome *outcome, const Sortd__Wire__Reply *reply)
{
    sortd_outcome known = {.struct_size = outcome->struct_size};

    if (reply->kind_case == SORTD__WIRE__REPLY__KIND_OUTCOME) {
        known.backend = (sortd_backend)reply->outcome->backend;
        known.algorithm = (sortd_algorithm)reply->outcome->algorithm;
        known.plan_cached = reply->outcome->plan_cached != 0;
        known.sort_ns = reply->outcome->sort_ns;
        known.total_ns = reply->outcome->total_ns;
        known.output_count = reply->outcome->output_count;
        known.device = reply->outcome->device;
    }
    copy_struct(outcome, known.struct_size, &known, sizeof known);
}

sortd_error sortd_request_wait(sortd_request *request, int timeout_ms, sortd_outcome *outcome)
{
    sortd_client *client = request->client;
    int64_t deadline_us = timeout_ms > 0 ? now_us() + (int64_t)timeout_ms * 1000 : 0;

    sortd_error error = outcome_check(client, outcome);
    if (error)
        return error;

    for (int left_ms = timeout_ms; request_is_in_flight(request);) {
        int failure = connection_receive(client, left_ms);

        if (failure == EINTR)
            return fail(client, SORTD_E_INTERRUPTED, "a signal interrupted the wait");
        if (failure == EAGAIN && left_ms == 0)
            return fail(client, SORTD_E_TIMEOUT, "the request is still in flight after %d ms",
                        timeout_ms);
        if (left_ms > 0)
            left_ms = ms_until(deadline_us);
    }

    error = request_result(request);
    if (!error && outcome)
        outcome_fill(outcome, request->reply);
    return error;
}

sortd_error sortd_request_cancel(sortd_request *request)
{
    Sortd__Wire__Cancel cancel = {WIRE(cancel), .request_id = request->id};

    if (!request_is_in_flight(request))
        return SORTD_OK;
    return connection_send(request->client, WIRE_REQUEST(CANCEL, .cancel = &cancel), NO_FD);
}

sortd_error sortd_client_dispatch(sortd_client *client)
{
    size_t due_count = 0;

    connection_receive_pending(client);

    /* Run only the callbacks that are due now. Otherwise they could keep adding more for ever. */
    for (sortd_request *due = TAILQ_FIRST(&client->due); due; due = TAILQ_NEXT(due, link))
        due_count++;
    for (; due_count > 0 && !TAILQ_EMPTY(&client->due); due_count--) {
        sortd_request *request = TAILQ_FIRST(&client->due);

        request_move(request, &client->ended);
        request->done(request->context, request, request_result(request));
    }

    if (client->socket_fd == NO_FD && client->close_reason[0])
        return fail(client, SORTD_E_DISCONNECTED, "%s", client->close_reason);
    return connection_check(client);
}
