// Sets up a Sweep in the State, for histogram.glsl to count. The whole workgroup calls these
// functions, with the same arguments.

#define plain_sweep state.sweeps[PLAIN_SWEEP]

const SampledBits NOT_SAMPLED = SampledBits(0, 0);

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
        state.sweeps[which].packing.digit_count = 0;
        state.sweeps[which].disordered = 0;
        state.sweeps[which].odd_floats = 0;
    }
}

uint lowest_key_bit()
{
    return bit_length(lowest_bit(Key(push.mask))) - 1;
}

uint plain_digit_count()
{
    return divide_up(bit_length(Key(push.mask)) - lowest_key_bit(), DIGIT_BITS);
}

// How many of the keys' own digits hold any of these bits.
uint digits_touched(Key bits)
{
    uint touched = 0;
    for (uint digit = 0; digit < plain_digit_count(); digit++)
        touched += uint(digit_of(bits, lowest_key_bit() + digit * DIGIT_BITS) != 0);
    return touched;
}

// How many digits hold these bits once they are packed; or 0 if packing would save no pass.
uint packed_digit_count(Key bits)
{
    uint digits = divide_up(count_bits(bits), DIGIT_BITS);
    bool has_room = (plain_digit_count() + digits) * RADIX <= MAX_BINS;

    return has_room && digits < digits_touched(bits) ? digits : 0;
}

// Fills the last digit with the bits just above those that vary. They are the likeliest to vary in
// a few keys that the sample missed.
Key widened(Key bits, uint digits)
{
    Key next = 0;

    for (uint spare = digits * DIGIT_BITS - count_bits(bits); spare > 0; spare--) {
        next = next != 0 ? next : bits << 1 & ~bits;
        bits |= lowest_bit(next);
        next -= lowest_bit(next);
    }
    return bits;
}

Key arrivals_of_step(Key bits, uint step)
{
    Key arrivals = 0;

    for (uint rank = 0; bits != 0; rank++, bits -= lowest_bit(bits)) {
        uint place = bit_length(lowest_bit(bits)) - 1;
        uint distance = place - rank;
        arrivals |= Key(distance >> step & 1) << (place - distance % (2u << step));
    }
    return arrivals;
}

void init_packing(SampledBits sampled, uint digits)
{
    Key bits = widened(Key(sampled.differing), digits);

    for (uint i = THREAD; i < digits * RADIX; i += THREADS)
        plain_sweep.bins[plain_digit_count() * RADIX + i] = 0;
    for (uint step = THREAD; step < plain_sweep.packing.arrivals.length(); step += THREADS)
        plain_sweep.packing.arrivals[step] = arrivals_of_step(bits, step);
    if (THREAD == 0) {
        plain_sweep.packing.sampled = SampledBits(sampled.example, bits);
        plain_sweep.packing.packed_bits = (1ul << count_bits(bits)) - 1;
        plain_sweep.packing.digit_count = digits;
        plain_sweep.packing.is_refuted = 0;
    }
}

// The sample affects only the speed. NOT_SAMPLED rules packing out.
void init_plain_sweep(Buffers buffers, uint count, SampledBits sampled)
{
    uint packed_digits = packed_digit_count(Key(sampled.differing));

    init_sweep(PLAIN_SWEEP, buffers, count, lowest_key_bit(), plain_digit_count());
    if (packed_digits != 0)
        init_packing(sampled, packed_digits);
}
