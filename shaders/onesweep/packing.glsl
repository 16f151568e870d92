// Packs the bits that vary among a plain sweep's keys together at the bottom of a word. They keep
// their order, so the packed ordinals sort as the ordinals do, and fewer digits may hold them.
//
// A bit moves down by the number of dropped bits below it. It goes there in steps of 1, 2, 4...
// places, one for each bit that is set in that number, and so it never lands on another.

const uint PACKING_STEPS = KEY_BYTES == 8 ? 6 : 5;

// The Packing's masks would take too many registers. Without the spare element, glslang would give
// the array the type of Packing.arrivals, whose layout is not valid in shared memory.
shared Key arrivals[PACKING_STEPS + 1];
shared Key packed_bits;

// Needs a barrier before the next function.
void load_packing()
{
    for (uint step = THREAD; step < PACKING_STEPS; step += THREADS)
        arrivals[step] = Key(sweep.packing.arrivals[step]);
    if (THREAD == 0)
        packed_bits = Key(sweep.packing.packed_bits);
}

Key pack_ordinal(Key bits)
{
    UNROLLED (uint step = 0; step < PACKING_STEPS; step++)
        bits ^= (bits ^ bits >> (1u << step)) & arrivals[step];
    return bits & packed_bits;
}
