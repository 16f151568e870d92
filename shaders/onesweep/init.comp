// Starts onesweep: one workgroup sets up the plain sweep over the whole job. If push.step is set,
// it first samples the keys, to see whether to pack them.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "common/block_scan.glsl"
#include "common/random.glsl"
#include "common/varying_bits.glsl"
#include "onesweep/init.glsl"

const uint SAMPLES_PER_THREAD = 2;

// Key 0 exists even if an indirect count leaves none. Holds two barriers.
SampledBits sample_bits(uint count)
{
    Key example = ordinal_of(load_key(push.buffers.from.keys, 0, 0));
    Key differences = 0;

    UNROLLED (uint row = 0; row < SAMPLES_PER_THREAD; row++) {
        uint position = random_position(row * THREADS + THREAD, count);
        differences |= ordinal_of(load_key(push.buffers.from.keys, position, 0)) ^ example;
    }
    clear_varying_bits();
    barrier();
    return SampledBits(example, varying_in_any(differences));
}

void main()
{
    uint count = live_count();

    init_plain_sweep(push.buffers, count, push.step != 0 ? sample_bits(count) : NOT_SAMPLED);
    if (THREAD == 0)
        state.gathering = 0;
}
