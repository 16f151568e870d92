// Finds the bits that vary among a workgroup's keys. The including file includes block_scan.glsl.

shared uint varying_words[2];

// Needs a barrier before the next function.
void clear_varying_bits()
{
    if (THREAD < 2)
        varying_words[THREAD] = 0;
}

// The bits that are set in any thread's differences. Holds a barrier.
Key varying_in_any(Key differences)
{
    UNROLLED (uint word = 0; word < KEY_WORDS; word++) {
        uint bits = uint(differences >> 32 * word);
        EACH_DOUBLING (distance)
            bits |= subgroupShuffleXor(bits, distance);
        if (LANE == 0)
            atomicOr(varying_words[word], bits);
    }
    barrier();
    return Key(pack64(uvec2(varying_words[0], varying_words[1])));
}
