#include "tests/support/reference.h"

#include <check.h>
#include <stdlib.h>

#include "tests/support/keys.h"

struct input {
    const struct order *order;
    const void *keys;
};

static int compare_positions(const void *left, const void *right, void *context)
{
    const struct input *input = context;
    uint32_t size_bytes = key_size(input->order->type);
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    int relation = order_compare(input->order, element_get(input->keys, size_bytes, a),
                                 element_get(input->keys, size_bytes, b));

    return relation ? relation : THREE_WAY(a, b);
}

uint64_t *reference_argsort(const struct order *order, const void *keys, uint64_t count)
{
    return reference_argsort_in(order, keys, count, (struct segments){0});
}

uint64_t *reference_argsort_in(const struct order *order, const void *keys, uint64_t count,
                               struct segments segments)
{
    uint64_t whole[] = {0, count};
    uint64_t *positions = calloc(count + 1, sizeof *positions);

    ck_assert_ptr_nonnull(positions);
    keys_number(positions, sizeof *positions, count);
    if (!segments.offsets)
        segments = (struct segments){whole, 1};
    for (const uint64_t *at = segments.offsets; at < segments.offsets + segments.count; at++)
        qsort_r(positions + at[0], at[1] - at[0], sizeof *positions, compare_positions,
                &(struct input){order, keys});
    return positions;
}

void *reference_gather(const void *array, uint32_t size_bytes, const uint64_t *positions,
                       uint64_t count)
{
    void *gathered = calloc(count + 1, size_bytes);

    ck_assert_ptr_nonnull(gathered);
    for (uint64_t i = 0; i < count; i++)
        element_set(gathered, size_bytes, i, element_get(array, size_bytes, positions[i]));
    return gathered;
}

uint64_t reference_select(uint64_t *positions, uint64_t count, struct segments segments,
                          uint64_t top_count, bool in_segment)
{
    uint64_t whole[] = {0, count};
    uint64_t kept = 0;

    if (!segments.offsets)
        segments = (struct segments){whole, 1};
    for (const uint64_t *at = segments.offsets; at < segments.offsets + segments.count; at++)
        for (uint64_t i = at[0]; i < at[1] && i - at[0] < top_count; i++)
            positions[top_count == UINT64_MAX ? i : kept++] =
                positions[i] - (in_segment ? at[0] : 0);
    return top_count == UINT64_MAX ? count : kept;
}
