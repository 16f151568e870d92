#include "daemon/job.h"

#include <stddef.h>

const struct key_traits key_traits[KEY_TYPE_COUNT] = {
    [KEY_U32] = {"u32", 4, KEY_UNSIGNED}, [KEY_U64] = {"u64", 8, KEY_UNSIGNED},
    [KEY_I32] = {"i32", 4, KEY_SIGNED},   [KEY_I64] = {"i64", 8, KEY_SIGNED},
    [KEY_F32] = {"f32", 4, KEY_FLOAT},    [KEY_F64] = {"f64", 8, KEY_FLOAT},
};

const char *const algorithm_names[ALGORITHM_COUNT] = {
    [ALGORITHM_AUTO] = "auto",
    [ALGORITHM_CPU] = "cpu",
    [ALGORITHM_ONESWEEP] = "onesweep",
    [ALGORITHM_HYBRID] = "hybrid",
};

void *array_host(const struct array *array)
{
    if (!array->buffer || !array->buffer->host)
        return NULL;
    return (char *)array->buffer->host + array->offset_bytes;
}

bool array_same(const struct array *a, const struct array *b)
{
    return a->buffer == b->buffer && a->offset_bytes == b->offset_bytes;
}
