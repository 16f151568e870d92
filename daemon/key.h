/*
 * Key types, and the transform that makes keys of any type compare as unsigned integers.
 *
 * The back ends have loops for two key widths, 4 and 8 bytes, and know a type only by its row here
 * and by its key_order. daemon/columns encodes a key of any other form into one of those widths.
 * Nothing here has state.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum key_encoding {
    KEY_UNSIGNED,
    KEY_SIGNED,
    KEY_FLOAT,
};

/* One row for each key type: its constant, and then the fields of struct key_traits. */
#define KEY_TYPES(ROW)                         \
    ROW(KEY_U32, "u32", 4, KEY_UNSIGNED, 1, 0) \
    ROW(KEY_I32, "i32", 4, KEY_SIGNED, 2, 0)   \
    ROW(KEY_F32, "f32", 4, KEY_FLOAT, 3, 23)   \
    ROW(KEY_U64, "u64", 8, KEY_UNSIGNED, 4, 0) \
    ROW(KEY_I64, "i64", 8, KEY_SIGNED, 5, 0)   \
    ROW(KEY_F64, "f64", 8, KEY_FLOAT, 6, 52)   \
    ROW(KEY_U8, "u8", 1, KEY_UNSIGNED, 7, 0)   \
    ROW(KEY_I8, "i8", 1, KEY_SIGNED, 8, 0)     \
    ROW(KEY_U16, "u16", 2, KEY_UNSIGNED, 9, 0) \
    ROW(KEY_I16, "i16", 2, KEY_SIGNED, 10, 0)  \
    ROW(KEY_F16, "f16", 2, KEY_FLOAT, 11, 10)  \
    ROW(KEY_BF16, "bf16", 2, KEY_FLOAT, 12, 7)

struct key_traits {
    const char *name;
    uint32_t size_bytes;
    enum key_encoding encoding;
    int protocol_number;    /* its KeyType in sortd.proto */
    uint32_t fraction_bits; /* of a float */
};

#define KEY_CONSTANT(constant, ...) constant,

enum key_type {
    KEY_TYPES(KEY_CONSTANT) KEY_TYPE_COUNT
};

extern const struct key_traits key_traits[KEY_TYPE_COUNT];

/* Whether it is narrower than the back ends' loops. */
static inline bool key_is_small(enum key_type type)
{
    return key_traits[type].size_bytes < sizeof(uint32_t);
}

/*
 * A sort order as unsigned arithmetic, in two steps.
 *
 * A key is first turned into its code, which keeps every bit and so can be turned back. Codes
 * compare by their ordinal, which is the same for keys that must tie: -0 and +0, all NaNs, and keys
 * that differ only outside the bit range. For most jobs a code is its own ordinal.
 */
struct key_order {
    /* code = (key ^ flip ^ (the key's top bit ? negative_flip : 0)) - bias */
    uint64_t flip;
    uint64_t negative_flip;
    uint64_t bias;

    /* ordinal = min(code & mask, first_nan), less one if that is second_zero */
    bool codes_can_tie; /* whether different codes can have the same ordinal */
    uint64_t mask;
    uint64_t first_nan;
    uint64_t second_zero;
};

/* Only the bits from bit_low up to, but not including, bit_high are compared. */
struct key_order key_order_of(enum key_type type, bool descending, uint32_t bit_low,
                              uint32_t bit_high);

/* Both steps, for a key of any width. */
static inline uint64_t key_ordinal(const struct key_order *order, uint64_t key, uint32_t size_bytes)
{
    uint64_t is_negative = key >> (size_bytes * 8 - 1);
    uint64_t code = (key ^ order->flip ^ (order->negative_flip & -is_negative)) - order->bias;
    uint64_t masked = code & order->mask;
    uint64_t ordinal = masked < order->first_nan ? masked : order->first_nan;

    return ordinal - (ordinal == order->second_zero);
}
