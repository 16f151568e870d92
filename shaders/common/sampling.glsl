// Draws random samples of keys. The including file includes block_sort/merge_sort.glsl first.

#include "common/random.glsl"

uint sample_size; // at most CAPACITY

#define EACH_SAMPLE(rank) ROLLED (uint rank = THREAD; rank < sample_size; rank += THREADS)

// Puts the ordinals of random keys in `items`. Ends in a barrier.
void draw_sample(uint64_t keys, Span span, uint sample_number)
{
    Key drawn[CAPACITY / THREADS];

    UNROLLED (uint row = 0; row < CAPACITY / THREADS; row++) {
        uint seed = sample_number * CAPACITY + min(row * THREADS + THREAD, sample_size);
        drawn[row] = load_key(keys, span.begin + random_position(seed, span.end - span.begin), 0);
    }
    UNROLLED (uint row = 0; row < CAPACITY / THREADS; row++)
        items[row * THREADS + THREAD] = ordinal_of(drawn[row]);
    barrier();
}

Key sampled(uint rank)
{
    return Key(items[rank]);
}
