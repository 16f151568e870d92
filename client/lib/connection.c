/*
 * The socket blocks, so that a lone job costs one call to send it and one to wait. Sends never do:
 * a daemon whose replies go unread stops reading, so a client that cannot send must receive.
 */
#include "client/lib/connection.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "client/lib/events.h"
#include "client/lib/patience.h"
#include "client/lib/request.h"
#include "proto/packet.h"

sortd_error connection_open(sortd_client *client, int socket_fd)
{
    if (!events_watch(client, socket_fd)) {
        sortd_error error = fail(client, system_error(), "cannot watch the socket: %m");

        close(socket_fd);
        return error;
    }
    client->socket_fd = socket_fd;
    client->owner = getpid();
    client->connection++;
    client->farewell = SORTD_OK;
    return SORTD_OK;
}

void connection_close(sortd_client *client, const char *reason)
{
    if (client->socket_fd == NO_FD)
        return;

    /* A forked child shares the socket and the epoll set, and closing undoes neither for both. */
    if (client->owner == getpid()) {
        events_unwatch(client, client->socket_fd);
        shutdown(client->socket_fd, SHUT_RDWR);
    }
    close(client->socket_fd);
    client->socket_fd = NO_FD;
    client->backend = SORTD_BACKEND_NONE;

    snprintf(client->loss, sizeof client->loss, "%s", reason);
    while (!TAILQ_EMPTY(&client->in_flight))
        request_end(TAILQ_FIRST(&client->in_flight), NULL);
}

sortd_error connection_check(sortd_client *client)
{
    if (client->socket_fd != NO_FD)
        return SORTD_OK;
    if (client->loss[0])
        return fail(client, SORTD_E_NO_DAEMON, "no longer connected: %s", client->loss);
    return fail(client, SORTD_E_NO_DAEMON, "not connected: call sortd_connect() first");
}

static void take_reply(sortd_client *client, Sortd__Wire__Reply *reply, struct packet *packet)
{
    /* Replies come roughly in order, so the search is short. */
    for (sortd_request *request = TAILQ_FIRST(&client->in_flight);
         request && request->id <= reply->id; request = TAILQ_NEXT(request, link)) {
        if (request->id == reply->id) {
            if (packet->fd_count == 1)
                request->fd = packet->fds[--packet->fd_count];
            request_end(request, reply);
            return;
        }
    }

    if (reply->id == 0 && reply->kind_case == SORTD__WIRE__REPLY__KIND_ERROR) {
        char reason[sizeof client->loss];

        snprintf(reason, sizeof reason, "sortd closed the connection: %s", reply->error->message);
        client->farewell = reply_result(reply);
        connection_close(client, reason);
    }
    sortd__wire__reply__free_unpacked(reply, NULL);
}

static void take_packet(sortd_client *client, struct packet *packet)
{
    Sortd__Wire__Reply *reply = sortd__wire__reply__unpack(NULL, packet->size_bytes, packet->bytes);

    if (reply)
        take_reply(client, reply, packet);
    else
        connection_close(client, "a reply from sortd could not be decoded");
}

int connection_receive(sortd_client *client, int timeout_ms)
{
    struct pollfd readable = {.fd = client->socket_fd, .events = POLLIN};
    struct packet packet;

    if (timeout_ms > 0 && poll(&readable, 1, timeout_ms) < 0 && errno == EINTR)
        return EINTR;

    int failure = packet_receive(client->socket_fd, timeout_ms < 0 ? 0 : MSG_DONTWAIT, &packet);
    if (!failure)
        take_packet(client, &packet);
    packet_close_fds(&packet);
    if (failure == EAGAIN || failure == EINTR)
        return failure;
    if (failure)
        connection_close(client,
                         failure == EPIPE ? "sortd has exited, or was killed" : strerror(failure));
    return 0;
}

void connection_await(sortd_client *client)
{
    bool is_limited = patience_is_limited(client);

    if (is_limited)
        patience_await(client, POLLIN);
    if (client->socket_fd != NO_FD)
        connection_receive(client, is_limited ? 0 : SORTD_FOREVER);
}

void connection_catch_up(sortd_client *client)
{
    while (client->socket_fd != NO_FD && connection_receive(client, 0) == 0)
        continue;
}

sortd_error connection_send(sortd_client *client, Sortd__Wire__Request *message, int fd)
{
    sortd_error error = connection_check(client);
    if (error)
        return error;

    message->id = ++client->last_request_id;
    while (client->socket_fd != NO_FD) {
        int failure = packet_send(client->socket_fd, &message->base, fd, MSG_DONTWAIT);

        if (!failure)
            return SORTD_OK;
        if (failure != EAGAIN && failure != EPIPE) {
            errno = failure;
            return fail(client, system_error(), "cannot send to sortd: %m");
        }
        if (failure == EAGAIN)
            patience_await(client, POLLIN | POLLOUT);
        connection_catch_up(client);
        if (failure == EPIPE)
            connection_close(client, "sortd no longer reads requests");
    }
    return patience_explain_loss(client);
}
