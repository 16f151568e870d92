// A workgroup copies one strip's candidates to the output, keeping their order; see threshold.glsl.
// The output is padded to push.end keys, for a method that takes no indirect count.
//
// It writes to the word at push.state_address whether they are fewer than push.begin, or do not
// fit.
#version 460
#extension GL_GOOGLE_include_directive : require

#define PORTABLE

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "common/block_scan.glsl"
#include "top_k/threshold.glsl"

// Each thread takes this many consecutive words of the bitmap.
const uint MAX_SHARE = MAX_MARKED_BLOCKS * BLOCK_WORDS / THREADS;

shared uint before; // candidates in the earlier strips
shared uint total;

// Ends in a barrier.
void add_up_candidates()
{
    uint own_band = group_index() / THREADS;
    uint strip = own_band * THREADS + THREAD;
    uint earlier = strip_total(min(strip, group_index())) * uint(strip < group_index());
    uint in_bands = 0;

    for (uint band = THREAD; band < band_count(); band += THREADS) {
        in_bands += band_total(band);
        earlier += band < own_band ? band_total(band) : 0;
    }
    if (THREAD == 0)
        before = total = 0;
    barrier();
    if (earlier != 0)
        atomicAdd(before, earlier);
    if (in_bands != 0)
        atomicAdd(total, in_bands);
    barrier();
}

// Padding comes last, so a stable sort puts it behind any key that ties with it.
void pad()
{
    uint stride = push.strips * THREADS;

    ROLLED (uint at = min(total, push.end) + group_index() * THREADS + THREAD; at < push.end;
            at += stride)
        store_padding(push.buffers.to, at);
}

void gather(uint strip_start)
{
    uint words = strip_blocks * BLOCK_WORDS;
    uint share = divide_up(words, THREADS);
    uint marks[MAX_SHARE];
    uint count = 0;

    UNROLLED (uint i = 0; i < MAX_SHARE; i++) {
        uint word = THREAD * share + i;
        marks[i] = i < share && word < words ? bitmap_of_strip().at[min(word, words - 1)] : 0;
        count += bitCount(marks[i]);
    }

    uint at = strip_start + sum_before(count);
    UNROLLED (uint i = 0; i < MAX_SHARE; i++) {
        uint first = keys_of_strip().begin + 32 * (THREAD * share + i);
        ROLLED (uint left = marks[i]; left != 0 && at < push.end; left &= left - 1)
            copy_one(push.buffers.from, first + findLSB(left), push.buffers.to, at++);
    }
}

void main()
{
    if (!has_strip())
        return;

    bool has_candidates = strip_total(group_index()) != 0;

    add_up_candidates();
    if (has_candidates && before < push.end)
        gather(before);
    pad();
    if (group_index() == 0 && THREAD == 0) {
        report.indirect_count = clamp(total, push.begin, push.end);
        Words(push.state_address).at[0] = uint(total < push.begin || total > push.end);
    }
}
