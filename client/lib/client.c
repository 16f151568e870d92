/* A client's life: finding the daemon, greeting it, and parting from it. */
#include "client/lib/client.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/connection.h"
#include "client/lib/events.h"
#include "client/lib/patience.h"
#include "client/lib/request.h"
#include "proto/endpoint.h"
#include "proto/packet.h"

void client_explain(sortd_client *client, const char *format, ...)
{
    va_list arguments;
    int saved_errno = errno;

    va_start(arguments, format);
    vsnprintf(client->message, sizeof client->message, format, arguments);
    va_end(arguments);
    errno = saved_errno;
}

sortd_error system_error(void)
{
    switch (errno) {
    case ENOMEM:
    case ENOBUFS:
    case ENOSPC:
        return SORTD_E_NO_MEMORY;
    case EMFILE:
    case ENFILE:
    case ETOOMANYREFS:
        return SORTD_E_LIMIT;
    case ETIMEDOUT:
        return SORTD_E_TIMEOUT;
    case EACCES:
    case EPERM:
        return SORTD_E_DENIED;
    case EINVAL:
    case EBADF:
    case ENAMETOOLONG:
        return SORTD_E_INVALID;
    default:
        return SORTD_E_FAILED;
    }
}

sortd_client *sortd_client_new(void)
{
    sortd_client *client = calloc(1, sizeof *client);
    if (!client)
        return NULL;

    client->socket_fd = NO_FD;
    client->poll_fd = NO_FD;
    client->due_fd = NO_FD;
    client->copy_threads = 1;
    client->patience.timeout_ms = SORTD_FOREVER;
    TAILQ_INIT(&client->in_flight);
    TAILQ_INIT(&client->due);
    TAILQ_INIT(&client->ended);
    LIST_INIT(&client->buffers);
    LIST_INIT(&client->reservations);
    LIST_INIT(&client->semaphores);
    return client;
}

void sortd_client_free(sortd_client *client)
{
    if (!client)
        return;

    /* In this order nothing is sent or signalled, as a forked child requires. */
    events_close(client);
    connection_close(client, "");
    request_free_all(client);
    while (!LIST_EMPTY(&client->semaphores))
        sortd_semaphore_free(LIST_FIRST(&client->semaphores));
    while (!LIST_EMPTY(&client->reservations))
        sortd_reservation_free(LIST_FIRST(&client->reservations));
    while (!LIST_EMPTY(&client->buffers))
        sortd_buffer_free(LIST_FIRST(&client->buffers));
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
    client->copy_threads = count == 0 ? 1 : (unsigned)least(count, MOST_COPY_THREADS);
}

static sortd_error greet(sortd_client *client)
{
    Sortd__Wire__Request message = SORTD__WIRE__REQUEST__INIT;
    Sortd__Wire__Hello hello = SORTD__WIRE__HELLO__INIT;
    Sortd__Wire__Reply *reply;
    char name[64] = "";

    /* A program's name may be any bytes, but a protobuf string is UTF-8. */
    for (size_t i = 0; i < sizeof name - 1 && program_invocation_short_name[i]; i++) {
        char letter = program_invocation_short_name[i];
        name[i] = (char)(letter >= ' ' && letter <= '~' ? letter : '?');
    }
    hello.version = PROTOCOL_VERSION;
    hello.name = name;
    message.kind_case = SORTD__WIRE__REQUEST__KIND_HELLO;
    message.hello = &hello;

    sortd_error error = request_call(client, &message, SORTD__WIRE__REPLY__KIND_WELCOME, &reply);
    if (error)
        return error;

    if (reply->welcome->version != PROTOCOL_VERSION)
        error = fail(client, SORTD_E_UNSUPPORTED,
                     "sortd speaks protocol %u and this library speaks %d; upgrade the older one",
                     reply->welcome->version, PROTOCOL_VERSION);
    client->backend = (sortd_backend)reply->welcome->backend;
    sortd__wire__reply__free_unpacked(reply, NULL);
    return error;
}

/* Takes the result of the endpoint's init. SORTD_E_NO_DAEMON means that a search may go on. */
static sortd_error connect_to(sortd_client *client, struct endpoint *endpoint, int failure)
{
    int socket_fd = NO_FD;

    endpoint->timeout_ms = client->patience.timeout_ms;
    if (!failure)
        failure = endpoint_connect(endpoint, &socket_fd);
    if (endpoint_is_vacant(failure))
        return fail(client, SORTD_E_NO_DAEMON, "%s", endpoint->problem);
    if (failure) {
        bool is_system = strcmp(endpoint->address.sun_path, ENDPOINT_SYSTEM_PATH) == 0;

        errno = failure;
        return fail(client, system_error(), "%s%s", endpoint->problem,
                    failure == EACCES && is_system
                        ? "; join the group sortd, or run a daemon of your own with `sortd`"
                        : "");
    }

    sortd_error error = connection_open(client, socket_fd);
    if (!error)
        error = greet(client);
    if (!error)
        return SORTD_OK;

    connection_close(client, "sortd did not accept this client");

    /* A daemon that hangs up without a word was on its way out. */
    if (error == SORTD_E_DISCONNECTED)
        return client->farewell ? client->farewell : SORTD_E_NO_DAEMON;
    return error;
}

static sortd_error connect_to_named(sortd_client *client, const char *path)
{
    struct endpoint endpoint;
    sortd_error error = connect_to(client, &endpoint, endpoint_init(&endpoint, path));

    if (error == SORTD_E_NO_DAEMON)
        client_explain(client, "no daemon answers at %s; start one with `sortd --socket %s`", path,
                       path);
    return error;
}

static sortd_error connect_to_usual(sortd_client *client)
{
    struct endpoint user, system;

    sortd_error error = connect_to(client, &user, endpoint_init_user(&user, false));
    if (error == SORTD_E_NO_DAEMON)
        error = connect_to(client, &system, endpoint_init(&system, ENDPOINT_SYSTEM_PATH));
    if (error == SORTD_E_NO_DAEMON)
        client_explain(client,
                       "no daemon answers at %s or %s; start one with `sortd` or `systemctl --user "
                       "start sortd.socket`, or name its socket in SORTD_SOCKET",
                       user.address.sun_path, ENDPOINT_SYSTEM_PATH);
    return error;
}

sortd_error sortd_connect(sortd_client *client, const char *socket_path)
{
    if (!client)
        return SORTD_E_NO_MEMORY;

    connection_catch_up(client);
    if (client->socket_fd != NO_FD)
        return fail(client, SORTD_E_INVALID, "this client is connected already");

    const char *path = socket_path ? socket_path : endpoint_named_path();
    return path ? connect_to_named(client, path) : connect_to_usual(client);
}

sortd_error sortd_stop_daemon(sortd_client *client)
{
    Sortd__Wire__Request message = SORTD__WIRE__REQUEST__INIT;
    Sortd__Wire__Stop stop = SORTD__WIRE__STOP__INIT;
    Sortd__Wire__Reply *reply;

    message.kind_case = SORTD__WIRE__REQUEST__KIND_STOP;
    message.stop = &stop;
    sortd_error error = request_call(client, &message, SORTD__WIRE__REPLY__KIND__NOT_SET, &reply);
    if (error)
        return error;

    sortd__wire__reply__free_unpacked(reply, NULL);
    while (client->socket_fd != NO_FD)
        connection_await(client);
    return patience_ran_out(client) ? patience_explain_loss(client) : SORTD_OK;
}
