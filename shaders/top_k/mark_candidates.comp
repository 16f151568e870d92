// A workgroup marks and counts the candidates in one strip; see threshold.glsl.
#version 460
#extension GL_GOOGLE_include_directive : require

#define PORTABLE

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "top_k/radix_select.glsl"
#include "top_k/threshold.glsl"

shared uint marks[MAX_MARKED_BLOCKS * BLOCK_WORDS];
shared uint total;

#define EACH_WORD(word) for (uint word = THREAD; word < strip_blocks * BLOCK_WORDS; word += THREADS)

// Returns how many keys the thread marked.
uint mark_block(uint first, Span strip)
{
    Key keys[BLOCK_ROWS];
    uint rows = 0;
    uint marked = 0;

    load_block(first, strip.end, keys);
    EACH_BLOCK_ROW (row)
        rows |= ordinal_of(keys[row]) <= round_high ? 1u << row : 0;
    ROLLED (; rows != 0; rows &= rows - 1) {
        uint position = block_position(first, findLSB(rows));
        if (position < strip.end) {
            atomicOr(marks[(position - strip.begin) / 32], 1u << position % 32);
            marked++;
        }
    }
    return marked;
}

void main()
{
    if (!has_strip())
        return;

    Span strip = round_low <= round_high ? keys_of_strip() : Span(0, 0);
    uint marked = 0;
    EACH_WORD (word)
        marks[word] = 0;
    if (THREAD == 0)
        total = 0;
    barrier();

    EACH_BLOCK (first, strip)
        marked += mark_block(first, strip);
    if (marked != 0)
        atomicAdd(total, marked);
    barrier();

    if (total != 0) {
        EACH_WORD (word)
            bitmap_of_strip().at[word] = marks[word];
    }
    if (THREAD == 0)
        strip_total(group_index()) = total;
    if (THREAD == 0 && total != 0)
        atomicAdd(band_total(group_index() / THREADS), total);
}
