#include "tests/support/client.h"

#include <string.h>

sortd_client *client_connect(const struct process *daemon)
{
    sortd_client *client = sortd_client_new();

    /* The daemon listens before it opens the GPU, so it may yet have failed to start. */
    if (sortd_connect(client, daemon->socket_path))
        ck_abort_msg("%s\n%.2000s", sortd_message(client), read_text(daemon->log_path));
    return client;
}

sortd_buffer *client_buffer(sortd_client *client, sortd_buffer_kind kind, uint64_t size_bytes)
{
    sortd_buffer *buffer;

    assert_ok(client, sortd_buffer_new(client, kind, size_bytes, 0, &buffer));
    return buffer;
}

const sortd_metric *client_find_metric(const sortd_status *status, const char *name)
{
    const sortd_metric *metric;

    for (size_t i = 0; (metric = sortd_status_metric(status, i)); i++)
        if (strcmp(metric->name, name) == 0)
            break;
    ck_assert_msg(metric, "the status has no %s", name);
    return metric;
}

uint64_t client_metric(sortd_client *client, const char *name)
{
    sortd_status *status;

    assert_ok(client, sortd_status_new(client, &status));

    uint64_t number = client_find_metric(status, name)->number;

    sortd_status_free(status);
    return number;
}
