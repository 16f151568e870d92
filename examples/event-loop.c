/*
 * Keeps several sorts in flight from a poll() loop, which could watch other descriptors too.
 *
 *     cc event-loop.c -o event-loop $(pkg-config --cflags --libs libsortd)
 */
#include <poll.h>
#include <sortd.h>
#include <stdio.h>

#define SCENES 4
#define COUNT 100000

struct scene_sort {
    int number;
    sortd_error result;
    float *depths;
    int *pending;
};

/* Runs inside sortd_client_dispatch(). Jobs end in any order. */
static void on_sorted(void *context, sortd_request *request, sortd_error result)
{
    struct scene_sort *scene = (struct scene_sort *)context;

    if (!result)
        printf("scene %d: from %g to %g\n", scene->number, scene->depths[0],
               scene->depths[COUNT - 1]);
    scene->result = result;
    --*scene->pending;
    sortd_request_free(request);
}

/* Starts sorting a scene's depths, farthest first. sortd_client_free() frees the buffer. */
static sortd_error start(sortd_client *client, struct scene_sort *scene)
{
    sortd_job job = {.struct_size = sizeof job,
                     .key_type = SORTD_F32,
                     .count = COUNT,
                     .flags = SORTD_DESCENDING};
    sortd_request *request;
    sortd_error error =
        sortd_buffer_new(client, SORTD_BUFFER_SHARED, COUNT * sizeof(float), 0, &job.keys.buffer);

    if (error)
        return error;

    scene->depths = (float *)sortd_buffer_data(job.keys.buffer);
    for (int i = 0; i < COUNT; i++)
        scene->depths[i] = (float)(scene->number + (i + 1) * 7919 % COUNT);

    error = sortd_submit(client, &job, &request);
    if (error)
        return error;
    sortd_request_on_done(request, on_sorted, scene);
    ++*scene->pending;
    return SORTD_OK;
}

static sortd_error sort_scenes(sortd_client *client)
{
    struct pollfd replies = {.fd = sortd_client_fd(client), .events = POLLIN};
    sortd_error error = replies.fd < 0 ? SORTD_E_FAILED : SORTD_OK;
    struct scene_sort scenes[SCENES] = {{0}};
    int pending = 0;

    for (int i = 0; i < SCENES && !error; i++) {
        scenes[i].number = i;
        scenes[i].pending = &pending;
        error = start(client, &scenes[i]);
    }
    while (pending && !error)
        if (poll(&replies, 1, -1) > 0)
            error = sortd_client_dispatch(client);
    for (int i = 0; i < SCENES && !error; i++)
        error = scenes[i].result;
    return error;
}

int main(void)
{
    sortd_client *client = sortd_client_new();
    int failed = sortd_connect(client, NULL) || sort_scenes(client);

    if (failed)
        fprintf(stderr, "event-loop: %s\n", sortd_message(client));
    sortd_client_free(client);
    return failed;
}
