// Asking for a sweep. The whole workgroup calls these, with the same arguments.

void open_sweep(uint which, Route route, uint count, uint first_shift, uint digit_count)
{
    for (uint i = THREAD; i < digit_count * RADIX; i += THREADS)
        state.sweeps[which].bins[i] = 0;
    if (THREAD == 0) {
        state.sweeps[which].route = route;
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

void open_plain_sweep(Route route, uint count)
{
    open_sweep(PLAIN_SWEEP, route, count, lowest_key_bit(), plain_digit_count());
}
