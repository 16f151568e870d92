/* The library calls is_frozen() ten times a second while it waits. */
#include "client/sortctl/jobs/liveness.h"

#include "client/sortctl/base/util.h"

#define ASK_AFTER_MS 1000
#define POLL_MS 100

static struct {
    const char *socket_path;
    sortd_client *probe; /* made when it is first needed, which for most commands is never */
    bool replied;
    double heard_ms;
} watch;

static sortd_error connect_probe(void)
{
    if (!watch.probe)
        watch.probe = sortd_client_new();
    if (watch.probe)
        sortd_client_set_timeout(watch.probe, SILENCE_LIMIT_S * 1000);
    return sortd_connect(watch.probe, watch.socket_path);
}

static sortd_error ask_daemon(void)
{
    sortd_status *status = NULL;

    if (!watch.probe || sortd_client_backend(watch.probe) == SORTD_BACKEND_NONE)
        return connect_probe();

    sortd_error result = sortd_status_new(watch.probe, &status);

    if (!result)
        sortd_status_free(status);
    return result;
}

/* Only silence counts. A daemon that refuses the probe, or has given up its socket, is at work. */
static int is_frozen(void *unused)
{
    (void)unused;
    if (!watch.replied && now_ms() - watch.heard_ms < ASK_AFTER_MS)
        return false;
    if (!watch.replied && ask_daemon() == SORTD_E_TIMEOUT)
        return true;
    watch.replied = false;
    watch.heard_ms = now_ms();
    return false;
}

void liveness_watch(sortd_client *client, const char *socket_path)
{
    sortd_client_free(watch.probe); /* A child of bench must not use its parent's. */
    watch.probe = NULL;
    watch.socket_path = socket_path;
    watch.replied = true;
    sortd_client_set_timeout(client, SORTD_FOREVER);
    sortd_client_set_interrupt(client, is_frozen, NULL);
}

sortd_error liveness_connect(void)
{
    return connect_probe() == SORTD_E_TIMEOUT ? SORTD_E_INTERRUPTED : SORTD_OK;
}

void liveness_note_reply(void)
{
    watch.replied = true;
}

sortd_error liveness_await(sortd_request *request)
{
    sortd_error result;

    while ((result = sortd_request_wait(request, POLL_MS, NULL)) == SORTD_E_TIMEOUT) {
        if (is_frozen(NULL))
            return SORTD_E_INTERRUPTED;
    }
    return result;
}
