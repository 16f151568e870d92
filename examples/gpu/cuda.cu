/*
 * Sorts keys that a CUDA kernel wrote, without copying them off the GPU.
 *
 *     nvcc cuda.cu $(pkg-config --cflags --libs libsortd)
 */
#include <stdio.h>

#include "scene.h"

static void check(cudaError_t error)
{
    if (error != cudaSuccess)
        errx(EXIT_FAILURE, "%s", cudaGetErrorString(error));
}

/* Stands in for a culling pass: writes a frame's keys, and how many of them there are. */
__global__ static void fill(struct scene *scene, uint32_t frame)
{
    uint32_t index = blockIdx.x * blockDim.x + threadIdx.x;

    scene->keys[index] = (index + frame) * 2654435761U;
    if (index == 0)
        scene->count = 1000 * frame;
}

/* Has sortd create this client's buffers and semaphores on the GPU that CUDA is using. */
static void choose_device(sortd_client *client)
{
    cudaDeviceProp properties;
    int device;

    check(cudaGetDevice(&device));
    check(cudaGetDeviceProperties(&properties, device));
    check_sortd(client,
                sortd_client_set_device_uuid(client, (const uint8_t *)properties.uuid.bytes));
}

static struct scene *import_scene(const sortd_export *exported)
{
    cudaExternalMemoryHandleDesc handle = {};
    cudaExternalMemoryBufferDesc range = {};
    cudaExternalMemory_t memory;
    void *scene;

    handle.type = cudaExternalMemoryHandleTypeOpaqueFd;
    handle.handle.fd = exported->fd;
    handle.size = exported->allocation_bytes;
    handle.flags = exported->dedicated ? cudaExternalMemoryDedicated : 0;
    check(cudaImportExternalMemory(&memory, &handle));
    range.size = exported->allocation_bytes;
    check(cudaExternalMemoryGetMappedBuffer(&scene, memory, &range));
    return static_cast<struct scene *>(scene);
}

/* Creates a semaphore and imports it. Returns NULL if the driver cannot share semaphores. */
static cudaExternalSemaphore_t share_semaphore(sortd_client *client, sortd_semaphore **semaphore)
{
    sortd_export exported = {sizeof exported};
    cudaExternalSemaphoreHandleDesc handle = {};
    cudaExternalSemaphore_t imported;
    sortd_error error = sortd_semaphore_new(client, 0, semaphore);

    if (error == SORTD_E_UNSUPPORTED)
        return NULL;
    check_sortd(client, error);
    check_sortd(client, sortd_semaphore_export(*semaphore, &exported));
    handle.type = cudaExternalSemaphoreHandleTypeTimelineSemaphoreFd;
    handle.handle.fd = exported.fd;
    check(cudaImportExternalSemaphore(&imported, &handle));
    return imported;
}

/* Nothing here waits: the stream signals the job, and the job signals the stream. */
static sortd_request *queue_sort(sortd_client *client, sortd_job *job, uint32_t frame,
                                 cudaExternalSemaphore_t written, cudaExternalSemaphore_t sorted)
{
    cudaExternalSemaphoreSignalParams signal = {};
    cudaExternalSemaphoreWaitParams wait = {};
    sortd_request *request;

    signal.params.fence.value = job->wait.value = frame;
    wait.params.fence.value = job->signal.value = frame;
    check(cudaSignalExternalSemaphoresAsync(&written, &signal, 1));
    check_sortd(client, sortd_submit(client, job, &request));
    check(cudaWaitExternalSemaphoresAsync(&sorted, &wait, 1));
    return request;
}

int main()
{
    sortd_client *client = sortd_client_new();
    sortd_export exported = {sizeof exported};
    sortd_buffer *buffer;
    struct scene *copy;

    check_sortd(client, sortd_connect(client, NULL));
    choose_device(client);
    check_sortd(client, sortd_buffer_new(client, SORTD_BUFFER_DEVICE, sizeof(struct scene),
                                         SORTD_BUFFER_EXPORTABLE, &buffer));
    check_sortd(client, sortd_buffer_export(buffer, &exported));
    check(cudaMallocHost(&copy, sizeof *copy));

    struct scene *scene = import_scene(&exported);
    sortd_job job = scene_job(buffer);
    cudaExternalSemaphore_t written = share_semaphore(client, &job.wait.semaphore);
    cudaExternalSemaphore_t sorted = share_semaphore(client, &job.signal.semaphore);

    check_sortd(client, sortd_reserve(client, &job, &job.reservation));
    for (uint32_t frame = 1; frame <= FRAME_COUNT; frame++) {
        sortd_request *request = NULL;

        fill<<<CAPACITY / 64, 64>>>(scene, frame);
        if (written) {
            request = queue_sort(client, &job, frame, written, sorted);
        } else {
            check(cudaDeviceSynchronize());
            check_sortd(client, sortd_run(client, &job, NULL));
        }
        check(cudaMemcpyAsync(copy, scene, sizeof *copy, cudaMemcpyDeviceToHost));

        /* A real program would go on, and learn the result from sortd_request_on_done(). */
        if (request)
            check_sortd(client, sortd_request_wait(request, SORTD_FOREVER, NULL));
        sortd_request_free(request);
        check(cudaDeviceSynchronize());
        scene_check(copy, frame);
    }
    printf("sorted %d frames, %s semaphores\n", FRAME_COUNT, written ? "with" : "without");
    sortd_client_free(client);
    return 0;
}
