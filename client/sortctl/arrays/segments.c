/* Reads and validates segment offsets, and searches them. */
#include "client/sortctl/arrays/segments.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/sortctl/arrays/npy.h"
#include "client/sortctl/base/die.h"
#include "client/sortctl/base/key_kind.h"

#define USAGE_HINT "--segments takes raw little-endian u64 offsets, or a .npy array of integers"

static struct segment_list widen(const char *name, struct npy_header header, const void *words)
{
    struct segment_list segments = {allocate(header.count, sizeof *segments.offsets), header.count};
    bool is_signed = key_kind_of(header.type) == KIND_SIGNED;
    size_t size = sortd_key_size(header.type);

    for (size_t i = 0; i < header.count; i++) {
        segments.offsets[i] = key_get(words, size, i);
        if (is_signed && segments.offsets[i] >> (8 * size - 1))
            die(EXIT_REFUSED, "%s: the offset at index %zu is negative", name, i);
        if (i && segments.offsets[i] < segments.offsets[i - 1])
            die(EXIT_REFUSED,
                "%s: the offsets fall from %" PRIu64 " to %" PRIu64
                " at index %zu; --segments takes where each segment starts, and then where the "
                "last ends",
                name, segments.offsets[i - 1], segments.offsets[i], i);
    }
    return segments;
}

struct segment_list segments_read(const char *path)
{
    struct region bytes = {0};
    struct input input;

    input_open(&input, path);

    bool is_npy = npy_is_next(&input);
    struct npy_header header = is_npy ? npy_read_header(&input) : (struct npy_header){SORTD_U64, 0};
    size_t size_bytes = input_load(&input, &bytes, 0, SIZE_MAX);

    input_close(&input);
    if (is_npy)
        npy_check_size(input.name, header, size_bytes);
    else if (size_bytes % sizeof(uint64_t))
        die(EXIT_REFUSED, "%s: %zu bytes are not a multiple of 8; " USAGE_HINT, input.name,
            size_bytes);
    else
        header.count = size_bytes / sizeof(uint64_t);

    if (key_kind_of(header.type) == KIND_FLOAT)
        die(EXIT_REFUSED, "%s: the array holds %s; " USAGE_HINT, input.name,
            sortd_key_type_name(header.type));
    if (!header.count)
        die(EXIT_REFUSED, "%s: it is empty; --segments takes S+1 offsets for S segments",
            input.name);

    struct segment_list segments = widen(input.name, header, bytes.data);

    region_deinit(&bytes);
    return segments;
}

void segments_check_count(const struct segment_list *segments, const char *path, uint64_t count)
{
    uint64_t past = segments_next_offset(segments, count);

    if (segments->offset_count && segments->offsets[segments->offset_count - 1] > count)
        die(EXIT_REFUSED, "%s: the offset %" PRIu64 " lies past the %" PRIu64 " keys; " USAGE_HINT,
            input_name(path), past, count);
}

void segments_deinit(struct segment_list *segments)
{
    free(segments->offsets);
}

static size_t count_up_to(const struct segment_list *segments, uint64_t position)
{
    size_t low = 0;

    for (size_t high = segments->offset_count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (segments->offsets[middle] <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct segment_list segments_slice(const struct segment_list *segments, uint64_t first,
                                   uint64_t count)
{
    if (!segments->offset_count)
        return *segments;

    size_t begin = MAX(count_up_to(segments, first), 1) - 1;
    size_t end = MIN(count_up_to(segments, first + count) + 1, segments->offset_count);
    struct segment_list slice = {allocate(end - begin, sizeof *slice.offsets), end - begin};

    for (size_t i = 0; i < slice.offset_count; i++)
        slice.offsets[i] = MIN(MAX(segments->offsets[begin + i], first) - first, count);
    return slice;
}

uint64_t segments_next_offset(const struct segment_list *segments, uint64_t position)
{
    size_t passed = count_up_to(segments, position);

    return passed < segments->offset_count ? segments->offsets[passed] : UINT64_MAX;
}

bool segments_in_top(const struct segment_list *segments, uint64_t position, uint64_t count)
{
    return segments_cover(segments, position) &&
           position - segments->offsets[count_up_to(segments, position) - 1] < count;
}
