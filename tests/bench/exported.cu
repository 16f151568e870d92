/* sortd as a CUDA program uses it: on keys that lie in a buffer which the daemon has exported. */
#include "tests/bench/exported.cuh"

#include <string.h>

namespace
{

sortd_client *client;
sortd_buffer *buffer;
cudaExternalMemory_t imported;
void *mapped;

void require(sortd_error result)
{
    if (result)
        errx(EXIT_FAILURE, "%s", sortd_message(client));
}

void import_buffer()
{
    sortd_export exported = {sizeof exported};
    cudaExternalMemoryHandleDesc handle = {};
    cudaExternalMemoryBufferDesc range = {};
    cudaDeviceProp device;

    require(sortd_buffer_export(buffer, &exported));
    must(cudaGetDeviceProperties(&device, 0));
    if (memcmp(device.uuid.bytes, exported.device_uuid, sizeof exported.device_uuid) != 0)
        errx(EXIT_FAILURE, "sortd and CUDA use different GPUs; set CUDA_VISIBLE_DEVICES");

    handle.type = cudaExternalMemoryHandleTypeOpaqueFd;
    handle.handle.fd = exported.fd;
    handle.size = exported.allocation_bytes;
    handle.flags = exported.dedicated ? cudaExternalMemoryDedicated : 0;
    must(cudaImportExternalMemory(&imported, &handle));
    range.size = sortd_buffer_size(buffer);
    must(cudaExternalMemoryGetMappedBuffer(&mapped, imported, &range));
}

} // namespace

char *exported_memory(const char *socket_path, uint64_t size_bytes)
{
    if (!client) {
        client = sortd_client_new();
        require(sortd_connect(client, socket_path));
    }
    if (buffer && sortd_buffer_size(buffer) >= size_bytes)
        return static_cast<char *>(mapped);
    if (buffer) {
        must(cudaFree(mapped));
        must(cudaDestroyExternalMemory(imported));
        sortd_buffer_free(buffer);
    }
    require(sortd_buffer_new(client, SORTD_BUFFER_DEVICE, size_bytes, SORTD_BUFFER_EXPORTABLE,
                             &buffer));
    import_buffer();
    return static_cast<char *>(mapped);
}

sortd_algorithm exported_sort(const task *task)
{
    sortd_job job = {sizeof job};
    sortd_outcome outcome = {sizeof outcome};

    job.key_type = task->type;
    job.count = task->count;
    job.algorithm = task->algorithm;
    job.keys.buffer = buffer;
    if (task->values_offset_bytes) {
        job.values = {buffer, task->values_offset_bytes, nullptr};
        job.value_size_bytes = 4;
    }
    must(cudaStreamSynchronize(nullptr));
    require(sortd_run(client, &job, &outcome));
    return outcome.algorithm;
}
