/*
 * An item is one word: some bits of the key, less the smallest key, above the position. Most
 * batches span so little time that one such round takes all the bits.
 */
#include "client/sortctl/logs/stream/radix_order.h"

#define MAX_DIGIT_BITS 11

static unsigned bit_length(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

void radix_order_reset(struct radix_order *order, size_t count)
{
    uint64_t *items =
        region_reserve(&order->memory, count * (2 * sizeof *items + sizeof(uint32_t)));

    order->positions = (uint32_t *)(items + 2 * count);
    order->count = count;
    for (size_t i = 0; i < count; i++)
        order->positions[i] = (uint32_t)i;
}

static void sort_digit(const uint64_t *from, uint64_t *to, size_t count, unsigned shift,
                       unsigned bits)
{
    uint32_t starts[1 << MAX_DIGIT_BITS];
    uint64_t mask = (UINT64_C(1) << bits) - 1;

    memset(starts, 0, sizeof *starts << bits);
    for (size_t i = 0; i < count; i++)
        starts[from[i] >> shift & mask]++;
    for (uint32_t digit = 0, start = 0; digit <= mask; digit++) {
        uint32_t size = starts[digit];

        starts[digit] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++)
        to[starts[from[i] >> shift & mask]++] = from[i];
}

/* Sorts by so many bits of each key less min, from the bit low on. */
static void sort_bits(struct radix_order *order, const int64_t *keys, int64_t min, unsigned low,
                      unsigned bits)
{
    size_t count = order->count;
    unsigned position_bits = bit_length(count);
    unsigned digit_bits = howmany(bits, howmany(bits, MAX_DIGIT_BITS));
    uint64_t *from = (uint64_t *)order->memory.data;
    uint64_t *to = from + count;

    for (size_t i = 0; i < count; i++) {
        uint32_t position = order->positions[i];

        from[i] = ((uint64_t)keys[position] - (uint64_t)min) >> low << position_bits | position;
    }
    for (unsigned done = 0; done < bits; done += digit_bits) {
        uint64_t *sorted = to;

        sort_digit(from, to, count, position_bits + done, digit_bits);
        to = from;
        from = sorted;
    }
    for (size_t i = 0; i < count; i++)
        order->positions[i] = (uint32_t)(from[i] & ((UINT64_C(1) << position_bits) - 1));
}

void radix_order_sort(struct radix_order *order, const int64_t *keys)
{
    unsigned round_bits = 64 - bit_length(order->count);
    int64_t min = INT64_MAX;
    int64_t max = INT64_MIN;
    bool is_ordered = true;

    for (size_t i = 0; i < order->count; i++) {
        int64_t key = keys[order->positions[i]];

        is_ordered &= key >= max;
        min = MIN(min, key);
        max = MAX(max, key);
    }

    unsigned bits = is_ordered ? 0 : bit_length((uint64_t)max - (uint64_t)min);

    for (unsigned low = 0; low < bits; low += round_bits)
        sort_bits(order, keys, min, low, MIN(bits - low, round_bits));
}

void radix_order_deinit(struct radix_order *order)
{
    region_deinit(&order->memory);
}
