#include "tests/cpu/rig.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/reference.h"

static const enum key_type key_types[] = {
    [SORTD_U32] = KEY_U32, [SORTD_I32] = KEY_I32, [SORTD_F32] = KEY_F32,
    [SORTD_U64] = KEY_U64, [SORTD_I64] = KEY_I64, [SORTD_F64] = KEY_F64,
};

struct backend *backend_with(unsigned thread_count, uint32_t cache_bytes, bool portable)
{
    struct cpu_settings settings = {GIB, thread_count, cache_bytes, portable};
    struct error error;
    struct backend *backend = cpu_backend_new_with(&settings, &error);

    ck_assert_msg(backend, "%s", error.message);
    return backend;
}

static struct array array_new(struct buffer *buffer, uint64_t size_bytes)
{
    uint64_t page_bytes = (uint64_t)getpagesize();
    uint64_t usable_bytes = round_up(size_bytes, page_bytes);

    buffer->kind = BUFFER_SHARED;
    buffer->size_bytes = usable_bytes + page_bytes;
    buffer->host = mmap(NULL, buffer->size_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(buffer->host, MAP_FAILED);
    ck_assert_int_eq(mprotect(buffer->host, usable_bytes, PROT_READ | PROT_WRITE), 0);
    return (struct array){buffer, usable_bytes - size_bytes, size_bytes};
}

struct rig *rig_new(struct order order, uint64_t count, enum payload payload, bool in_place)
{
    static const uint32_t payload_sizes[] = {0, 4, 8, 4, 8};
    uint32_t key_bytes = key_size(order.type);
    uint32_t value_bytes = payload_sizes[payload];
    bool has_values = payload == PAYLOAD_VALUES_4 || payload == PAYLOAD_VALUES_8;
    struct rig *rig = calloc(1, sizeof *rig);
    struct job *job = &rig->job;

    rig->order = order;
    *job = (struct job){
        .key_type = key_types[order.type],
        .count = count,
        .descending = order.descending,
        .bit_low = order.bit_low,
        .bit_high = order.bit_high ? order.bit_high : key_bytes * 8,
        .keys = array_new(&rig->buffers[0], count * key_bytes),
        .value_size_bytes = value_bytes,
    };
    if (payload != PAYLOAD_INDICES_8)
        job->keys_out = in_place ? job->keys : array_new(&rig->buffers[1], count * key_bytes);
    if (has_values) {
        job->values = array_new(&rig->buffers[2], count * value_bytes);
        for (uint64_t i = 0; i < count; i++)
            element_set(array_host(&job->values), value_bytes, i, random_word(count, i));
    }
    if (value_bytes)
        job->values_out =
            has_values && in_place ? job->values : array_new(&rig->buffers[3], count * value_bytes);
    return rig;
}

void rig_free(struct rig *rig)
{
    for (size_t i = 0; i < ARRAY_LENGTH(rig->buffers); i++)
        if (rig->buffers[i].host)
            munmap(rig->buffers[i].host, rig->buffers[i].size_bytes);
    free(rig);
}

void *rig_keys(const struct rig *rig)
{
    return array_host(&rig->job.keys);
}

struct outcome rig_run(const struct rig *rig, struct backend *backend)
{
    struct outcome outcome;
    struct error error;

    ck_assert_msg(backend->ops->accepts(backend, &rig->job, &error), "%s", error.message);
    ck_assert_msg(backend->ops->run(backend, 0, &rig->job, &outcome, &error), "%s", error.message);
    return outcome;
}

/* Frees what is expected. */
static void assert_holds(const struct rig *rig, const struct array *array, void *expected,
                         const char *name)
{
    const struct job *job = &rig->job;

    ck_assert_msg(!array->buffer || memcmp(array_host(array), expected, array->size_bytes) == 0,
                  "wrong %s: %" PRIu64 " %s keys, bits %u:%u, descending %d, payload %u", name,
                  job->count, key_traits[job->key_type].name, job->bit_low, job->bit_high,
                  job->descending, job->value_size_bytes);
    free(expected);
}

void rig_check(const struct rig *rig, struct backend *backend)
{
    const struct job *job = &rig->job;
    uint64_t *positions = reference_argsort(&rig->order, rig_keys(rig), job->count);
    void *keys = reference_gather(rig_keys(rig), key_size(rig->order.type), positions, job->count);
    void *input = memcpy(malloc(job->keys.size_bytes + 1), rig_keys(rig), job->keys.size_bytes);
    void *values = malloc(job->values_out.size_bytes + 1);

    for (uint64_t i = 0; job->value_size_bytes && i < job->count; i++)
        element_set(values, job->value_size_bytes, i,
                    job->values.buffer
                        ? element_get(array_host(&job->values), job->value_size_bytes, positions[i])
                        : positions[i]);
    free(positions);

    rig_run(rig, backend);
    assert_holds(rig, &job->keys_out, keys, "keys");
    assert_holds(rig, &job->values_out, values, "payload");
    assert_holds(rig, array_same(&job->keys, &job->keys_out) ? &(struct array){0} : &job->keys,
                 input, "input");
}
