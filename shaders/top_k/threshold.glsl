// Selection by a threshold reads the keys only once. A sample gives an ordinal that the k-th key
// very likely does not pass. The keys up to it are the candidates, and are marked in a bitmap at
// push.list. They are then copied out, in order.
//
// Each of push.strips strips has push.step blocks, and a count in the first row of push.table. The
// second row has the sum for each band of THREADS strips, so that a workgroup can quickly add up
// the counts before its own.

#include "common/strips.glsl"

#define strip_blocks push.step

const uint BLOCK_WORDS = BLOCK / 32;

#define strip_total(strip) table_at(0, strip)
#define band_total(band) table_at(1, band)

uint band_count()
{
    return divide_up(push.strips, THREADS);
}

Words bitmap_of_strip()
{
    return Words(push.list + uint64_t(group_index()) * strip_blocks * (BLOCK_WORDS * 4));
}

Span keys_of_strip()
{
    uint begin = group_index() * strip_blocks * BLOCK;
    return Span(begin, begin + min(push.count - begin, strip_blocks * BLOCK));
}
