/* Small helpers for arrays of words. Nothing here has state. */
#pragma once

#include "daemon/cpu/record.h"

static inline bool words_ascend(const uint64_t *words, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (words[i] < words[i - 1])
            return false;
    return true;
}

/* The position after the last of the sorted words that equal words[first]. It is `end` at most. */
static inline size_t words_tie_end(const uint64_t *words, size_t first, size_t end)
{
    const uint64_t word = words[first];
    size_t last = first, step = 1;

    for (; last + step < end && words[last + step] == word; step *= 2)
        last += step;
    while (step /= 2)
        last += last + step < end && words[last + step] == word ? step : 0;
    return last + 1;
}

/* One position from each of equal stretches, at uneven places so that no period in the rows shows.
 */
static inline size_t sample_position(size_t index, size_t sample_count, size_t count)
{
    size_t stretch = count / sample_count;

    return index * count / sample_count + (index * UINT64_C(0x9e3779b97f4a7c15) >> 32) % stretch;
}
