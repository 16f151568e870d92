#include "client/lib/key_type.h"

static const struct client_key_type key_types[] = {
    [SORTD_U32] = {"u32", 4, SORTD__WIRE__KEY_TYPE__KEY_TYPE_U32},
    [SORTD_I32] = {"i32", 4, SORTD__WIRE__KEY_TYPE__KEY_TYPE_I32},
    [SORTD_F32] = {"f32", 4, SORTD__WIRE__KEY_TYPE__KEY_TYPE_F32},
    [SORTD_U64] = {"u64", 8, SORTD__WIRE__KEY_TYPE__KEY_TYPE_U64},
    [SORTD_I64] = {"i64", 8, SORTD__WIRE__KEY_TYPE__KEY_TYPE_I64},
    [SORTD_F64] = {"f64", 8, SORTD__WIRE__KEY_TYPE__KEY_TYPE_F64},
    [SORTD_U8] = {"u8", 1, SORTD__WIRE__KEY_TYPE__KEY_TYPE_U8},
    [SORTD_I8] = {"i8", 1, SORTD__WIRE__KEY_TYPE__KEY_TYPE_I8},
    [SORTD_U16] = {"u16", 2, SORTD__WIRE__KEY_TYPE__KEY_TYPE_U16},
    [SORTD_I16] = {"i16", 2, SORTD__WIRE__KEY_TYPE__KEY_TYPE_I16},
    [SORTD_F16] = {"f16", 2, SORTD__WIRE__KEY_TYPE__KEY_TYPE_F16},
    [SORTD_BF16] = {"bf16", 2, SORTD__WIRE__KEY_TYPE__KEY_TYPE_BF16},
};

const struct client_key_type *key_type_find(sortd_key_type type)
{
    return &key_types[(size_t)type < ARRAY_LENGTH(key_types) ? type : 0];
}

const char *sortd_key_type_name(sortd_key_type type)
{
    return key_type_find(type)->name;
}

size_t sortd_key_size(sortd_key_type type)
{
    return key_type_find(type)->size_bytes;
}
