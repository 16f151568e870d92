/* Creates and frees clients, finds the daemon and says hello to it. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/call.h"
#include "client/lib/connection.h"
#include "client/lib/device.h"
#include "client/lib/errors.h"
#include "client/lib/handle.h"
#include "client/lib/poll_fd.h"
#include "client/lib/request.h"
#include "proto/endpoint.h"
#include "proto/packet.h"

#define MAX_COPY_THREADS 64

sortd_client *sortd_client_new(void)
{
    sortd_client *client = calloc(1, sizeof *client);
    if (!client)
        return NULL;

    client->socket_fd = NO_FD;
    client->poll_fd = NO_FD;
    client->due_fd = NO_FD;
    client->copy_threads = 1;
    client->device = SORTD_ANY_DEVICE;
    client->limits.timeout_ms = SORTD_FOREVER;
    TAILQ_INIT(&client->in_flight);
    TAILQ_INIT(&client->due);
    TAILQ_INIT(&client->ended);
    LIST_INIT(&client->buffers);
    LIST_INIT(&client->other_handles);
    return client;
}

void sortd_client_free(sortd_client *client)
{
    if (!client)
        return;

    /* Close first, so that the frees send and signal nothing: a forked child must not do either. */
    poll_fd_close(client);
    connection_close(client, "");
    request_free_all(client);
    while (!LIST_EMPTY(&client->other_handles))
        handle_free(LIST_FIRST(&client->other_handles));
    while (!LIST_EMPTY(&client->buffers))
        sortd_buffer_free((sortd_buffer *)LIST_FIRST(&client->buffers));
    free(client);
}

const char *sortd_message(const sortd_client *client)
{
    return client ? client->message : "out of memory";
}

sortd_backend sortd_client_backend(const sortd_client *client)
{
    return client->backend;
}

void sortd_client_set_copy_threads(sortd_client *client, unsigned count)
{
    client->copy_threads = count == 0 ? 1 : (unsigned)min_u64(count, MAX_COPY_THREADS);
}

static sortd_error say_hello(sortd_client *client)
{
    char name[64] = "";
    Sortd__Wire__Hello hello = {WIRE(hello), .version = PROTOCOL_VERSION, .name = name};
    sortd_request *request;

    /* A program's name may be any bytes, but a protobuf string is UTF-8. */
    for (size_t i = 0; i < sizeof name - 1 && program_invocation_short_name[i]; i++) {
        char letter = program_invocation_short_name[i];
        name[i] = (char)(letter >= ' ' && letter <= '~' ? letter : '?');
    }

    sortd_error error = call_daemon(client, WIRE_REQUEST(HELLO, .hello = &hello), NO_FD,
                                    SORTD__WIRE__REPLY__KIND_WELCOME, &request);
    if (error)
        return error;

    const Sortd__Wire__Welcome *welcome = request->reply->welcome;
    if (welcome->version != PROTOCOL_VERSION)
        error = fail(client, SORTD_E_UNSUPPORTED,
                     "sortd speaks protocol %u and this library speaks %d; upgrade the older one",
                     welcome->version, PROTOCOL_VERSION);
    client->backend = (sortd_backend)welcome->backend;
    devices_init(client, welcome);
    sortd_request_free(request);
    return error;
}

/* `failure` is what the endpoint's init returned. After SORTD_E_NO_DAEMON, try the next path. */
static sortd_error connect_to(sortd_client *client, struct endpoint *endpoint, int failure)
{
    int socket_fd = NO_FD;

    endpoint->timeout_ms = client->limits.timeout_ms;
    if (!failure)
        failure = endpoint_connect(endpoint, &socket_fd);
    if (endpoint_is_vacant(failure))
        return fail(client, SORTD_E_NO_DAEMON, "%s", endpoint->problem);
    if (failure) {
        bool is_system = strcmp(endpoint->address.sun_path, ENDPOINT_SYSTEM_PATH) == 0;

        errno = failure;
        return fail(client, error_from_errno(), "%s%s", endpoint->problem,
                    failure == EACCES && is_system
                        ? "; join the group sortd, or run a daemon of your own with `sortd`"
                        : "");
    }

    sortd_error error = connection_open(client, socket_fd);
    if (!error)
        error = say_hello(client);
    if (!error)
        return SORTD_OK;

    connection_close(client, "sortd did not accept this client");

    /* If the daemon closed the connection and gave no reason, it was exiting. */
    if (error == SORTD_E_DISCONNECTED)
        return client->close_error ? client->close_error : SORTD_E_NO_DAEMON;
    return error;
}

static sortd_error connect_to_named(sortd_client *client, const char *path)
{
    struct endpoint endpoint;
    sortd_error error = connect_to(client, &endpoint, endpoint_init(&endpoint, path));

    if (error == SORTD_E_NO_DAEMON)
        set_message(client, "no daemon answers at %s; start one with `sortd --socket %s`", path,
                    path);
    return error;
}

static sortd_error connect_to_default(sortd_client *client)
{
    struct endpoint user, system;

    sortd_error error = connect_to(client, &user, endpoint_init_user(&user, false));
    if (error == SORTD_E_NO_DAEMON)
        error = connect_to(client, &system, endpoint_init(&system, ENDPOINT_SYSTEM_PATH));
    if (error == SORTD_E_NO_DAEMON)
        set_message(client,
                    "no daemon answers at %s or %s; start one with `sortd` or `systemctl --user "
                    "start sortd.socket`, or name its socket in SORTD_SOCKET",
                    user.address.sun_path, ENDPOINT_SYSTEM_PATH);
    return error;
}

sortd_error sortd_connect(sortd_client *client, const char *socket_path)
{
    if (!client)
        return SORTD_E_NO_MEMORY;

    connection_receive_pending(client);
    if (client->socket_fd != NO_FD)
        return fail(client, SORTD_E_INVALID, "this client is connected already");

    const char *path = socket_path ? socket_path : endpoint_named_path();
    return path ? connect_to_named(client, path) : connect_to_default(client);
}

sortd_error sortd_stop_daemon(sortd_client *client)
{
    Sortd__Wire__Stop stop = {WIRE(stop)};
    sortd_request *request;

    sortd_error error = call_daemon(client, WIRE_REQUEST(STOP, .stop = &stop), NO_FD,
                                    SORTD__WIRE__REPLY__KIND__NOT_SET, &request);
    if (error)
        return error;

    sortd_request_free(request);
    while (client->socket_fd != NO_FD)
        connection_await_reply(client);
    return connection_gave_up(client) ? connection_lost_error(client) : SORTD_OK;
}
