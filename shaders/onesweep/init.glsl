// Sets up a Sweep in the State, for histogram.comp to count. The whole workgroup calls these
// functions, with the same arguments.

void init_sweep(uint which, Buffers buffers, uint count, uint first_shift, uint digit_count)
{
    // The passes must move the very keys that were counted, so those of a client are copied.
    uint64_t counted_keys = buffers.from.keys;
    if (is_untrusted() && counted_keys == push.buffers.from.keys && count != 0 && digit_count != 0)
        buffers.from.keys = buffers.to.keys;

    for (uint i = THREAD; i < digit_count * RADIX; i += THREADS)
        state.sweeps[which].bins[i] = 0;
    if (THREAD == 0) {
        state.sweeps[which].buffers = buffers;
        state.sweeps[which].counted_keys = counted_keys;
        state.sweeps[which].count = count;
        state.sweeps[which].first_shift = first_shift;
        state.sweeps[which].digit_count = digit_count;
        state.sweeps[which].disordered = 0;
        state.sweeps[which].odd_floats = 0;
    }
}

uint lowest_key_bit()
{
    Key mask = Key(push.mask);
    return bit_length(mask & ~(mask - 1)) - 1;
}

uint plain_digit_count()
{
    return divide_up(bit_length(Key(push.mask)) - lowest_key_bit(), DIGIT_BITS);
}

void init_plain_sweep(Buffers buffers, uint count)
{
    init_sweep(PLAIN_SWEEP, buffers, count, lowest_key_bit(), plain_digit_count());
}
