#include "daemon/key.h"

#define KEY_TRAITS(constant, ...) [constant] = {__VA_ARGS__},

const struct key_traits key_traits[KEY_TYPE_COUNT] = {KEY_TYPES(KEY_TRAITS)};

static uint64_t low_bits(uint32_t count)
{
    return count == 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

struct key_order key_order_of(enum key_type type, bool descending, uint32_t bit_low,
                              uint32_t bit_high)
{
    const struct key_traits *traits = &key_traits[type];
    uint64_t all = low_bits(traits->size_bytes * 8);
    uint64_t sign = all ^ (all >> 1);
    struct key_order order = {
        .flip = (traits->encoding == KEY_UNSIGNED ? 0 : sign) ^ (descending ? all : 0),
        .mask = low_bits(bit_high) & ~low_bits(bit_low),
        .first_nan = all,
    };

    order.codes_can_tie = order.mask != all;
    order.second_zero = ~order.mask; /* no masked code has this value */
    if (traits->encoding != KEY_FLOAT)
        return order;

    /*
     * Flipped, floats run from one sign's NaNs through the numbers to the other's, with the two
     * zeros in the middle. The bias wraps the first NaNs round to join the last.
     */
    uint64_t nans_per_sign = low_bits(traits->fraction_bits);
    order.negative_flip = all >> 1;
    order.bias = nans_per_sign;
    order.codes_can_tie = true;
    order.first_nan = all - 2 * nans_per_sign + 1;
    order.second_zero = sign - nans_per_sign;
    return order;
}
