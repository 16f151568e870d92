/*
 * Makes batches of keys in memory that the daemon shares, so that this process copies nothing.
 *
 *     cc zero-copy.c -o zero-copy $(pkg-config --cflags --libs libsortd)
 */
#include <inttypes.h>
#include <sortd.h>
#include <stdio.h>

#define BATCHES 3
#define COUNT 1000000

/* Writes the COUNT numbers from `first` on, shuffled. */
static void produce(uint64_t *keys, uint64_t first)
{
    for (uint64_t i = 0; i < COUNT; i++)
        keys[i] = first + (i + 1) * 7919 % COUNT;
}

static sortd_error sort_batches(sortd_client *client)
{
    /* Creating a buffer costs more than sorting it, so every batch uses this one. */
    sortd_buffer *buffer;
    sortd_error error =
        sortd_buffer_new(client, SORTD_BUFFER_SHARED, COUNT * sizeof(uint64_t), 0, &buffer);

    if (error)
        return error;

    uint64_t *keys = (uint64_t *)sortd_buffer_data(buffer);

    for (uint64_t batch = 0; batch < BATCHES && !error; batch++) {
        produce(keys, batch * COUNT);
        error = sortd_sort(client, SORTD_U64, keys, COUNT);
        if (!error)
            printf("least %" PRIu64 ", median %" PRIu64 ", greatest %" PRIu64 "\n", keys[0],
                   keys[COUNT / 2], keys[COUNT - 1]);
    }
    sortd_buffer_free(buffer);
    return error;
}

int main(void)
{
    sortd_client *client = sortd_client_new();
    int failed = sortd_connect(client, NULL) || sort_batches(client);

    if (failed)
        fprintf(stderr, "zero-copy: %s\n", sortd_message(client));
    sortd_client_free(client);
    return failed;
}
