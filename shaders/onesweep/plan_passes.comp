// One workgroup turns a sweep's histograms into its list of passes, and each count into the
// position where that digit value starts. Sorted keys get no pass, nor does a digit that all keys
// share. Packed digits take the place of the keys' own, unless the histogram refuted the packing.
// A plain sweep of the whole job ends in push.buffers.to, which is only ever written.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "common/block_scan.glsl"

const uint BINS_PER_LANE = (RADIX + LANES - 1) / LANES;

shared uint needed_digits; // one bit each

// For each digit, the chance that two keys agree in it.
shared float agreement[MAX_PASSES];

uint count;
bool is_packed;

// Of the digits that the passes are chosen from.
uint digit_count;
uint first_shift;
uint first_bin;

// Each subgroup takes a digit. All go round the loop together, so some may get one past the last.
#define EACH_DIGIT(digit) \
    for (uint base = 0, digit = SUBGROUP; base < digit_count; base += SUBGROUPS, digit += SUBGROUPS)

bool has_bin(uint digit, uint value)
{
    return digit < digit_count && value < RADIX;
}

// A lane holds consecutive bins of its subgroup's digit.
void load_bins(uint digit, out uint bins[BINS_PER_LANE])
{
    UNROLLED (uint i = 0; i < BINS_PER_LANE; i++) {
        uint value = LANE * BINS_PER_LANE + i;
        bins[i] = has_bin(digit, value) ? sweep.bins[first_bin + digit * RADIX + value] : 0;
    }
}

void measure_agreement(uint digit)
{
    uint bins[BINS_PER_LANE];
    load_bins(digit, bins);

    float chance = 0;
    UNROLLED (uint i = 0; i < BINS_PER_LANE; i++) {
        float share = float(bins[i]) / float(count);
        chance += share * share;
    }
    EACH_DOUBLING (distance)
        chance += subgroupShuffleXor(chance, distance);
    if (LANE == 0 && digit < digit_count)
        agreement[digit] = chance;
}

// Hybrid may count digit 0 in case its sample underestimated the buckets. That digit gets a pass
// if, without one, many keys would land in oversize buckets. To estimate that, this takes one
// digit's exact counts, and assumes that the other digits split each count as they split all keys.
void check_extra_digit(uint digit)
{
    uint bins[BINS_PER_LANE];
    load_bins(digit, bins);

    float split = 1;
    for (uint other = 1; other < digit_count; other++)
        split *= other == digit ? 1 : agreement[other];

    // Uneven digits are seldom independent, and then split the keys less than that.
    split *= clamp(split * pow(float(RADIX), float(digit_count - 2)), 1, 2.5);

    uint crowded = 0;
    UNROLLED (uint i = 0; i < BINS_PER_LANE; i++)
        crowded += float(bins[i]) * split > 0.97 * float(CAPACITY) ? bins[i] : 0;
    if (sum_up_to_lane(crowded) > count / 8 && digit != 0)
        atomicOr(needed_digits, 1);
}

// Replaces a digit's counts by their starts.
void scan_bins(uint digit, bool is_extra)
{
    uint bins[BINS_PER_LANE];
    load_bins(digit, bins);

    uint sum = 0;
    uint fullest = 0;
    UNROLLED (uint i = 0; i < BINS_PER_LANE; i++) {
        sum += bins[i];
        fullest = max(fullest, bins[i]);
    }
    if (subgroupAll(fullest != count) && digit < digit_count && !is_extra && LANE == 0)
        atomicOr(needed_digits, 1u << digit);

    uint start = sum_up_to_lane(sum) - sum;
    UNROLLED (uint i = 0; i < BINS_PER_LANE; i++) {
        uint value = LANE * BINS_PER_LANE + i;
        if (has_bin(digit, value))
            sweep.bins[first_bin + digit * RADIX + value] = start;
        start += bins[i];
    }
}

// Ends in a barrier.
void choose_digits()
{
    bool has_extra = COARSE && state.extra_digits != 0;

    if (has_extra) {
        EACH_DIGIT (digit)
            measure_agreement(digit);
        barrier();
    }
    EACH_DIGIT (digit) {
        if (has_extra)
            check_extra_digit(digit);
        scan_bins(digit, has_extra && digit == 0);
    }
    barrier();
}

Arrays output_of_sweep()
{
    if (COARSE || state.gathering != 0)
        return sweep.buffers.to;
    return push.buffers.to;
}

// As alternate() says, but the last pass writes to the output if it does not read from it.
Arrays arrays_after(uint done, uint pass_count)
{
    Arrays before = alternate(max(done, 1) - 1, pass_count, sweep.buffers);

    if (done != 0 && done == pass_count && !shares_memory(before, output_of_sweep()))
        return output_of_sweep();
    return alternate(done, pass_count, sweep.buffers);
}

void write_passes(uint index, uint digits)
{
    uint pass_count = bitCount(digits);
    uint remaining = digits;
    for (uint i = 0; i < index; i++)
        remaining &= remaining - 1;

    uint digit = max(findLSB(remaining), 0);
    uint shift = first_shift + digit * DIGIT_BITS;
    uint lowest_shift = first_shift + max(findLSB(digits), 0) * DIGIT_BITS;
    bool ties_alike = VALUE_WORDS == 0 && Key(push.mask) == ALL_ONES && sweep.odd_floats == 0;
    uint pass_keys = index < pass_count ? count : 0;

    sweep.tickets[OWN_DIGITS][index] = 0;
    sweep.tickets[PACKED_DIGITS][index] = 0;
    sweep.passes[is_packed ? PACKED_DIGITS : OWN_DIGITS][index] =
        Pass(arrays_after(index, pass_count), arrays_after(index + 1, pass_count),
             (1ul << shift) - (1ul << lowest_shift), grid_of(divide_up(pass_keys, TILE)), pass_keys,
             shift, first_bin + digit * RADIX, uint(ties_alike), 0);
    sweep.passes[is_packed ? OWN_DIGITS : PACKED_DIGITS][index] =
        Pass(Arrays(0, 0), Arrays(0, 0), 0, grid_of(0), 0, 0, 0, 0, 0);
}

void choose_packing()
{
    bool was_counted = !COARSE && sweep.packing.digit_count != 0;

    is_packed = was_counted && sweep.packing.is_refuted == 0;
    digit_count = is_packed ? sweep.packing.digit_count : sweep.digit_count;
    first_shift = is_packed ? 0 : sweep.first_shift;
    first_bin = is_packed ? sweep.digit_count * RADIX : 0;
    if (was_counted && !is_packed)
        trace(TRACE_PACKING_REFUTED);
    if (is_packed && sweep.disordered != 0)
        trace(TRACE_PACKED);
}

void main()
{
    count = sweep.count;
    choose_packing();
    if (THREAD == 0)
        needed_digits = 0;
    barrier();

    if (sweep.disordered != 0)
        choose_digits();

    uint digits = needed_digits;
    for (uint index = THREAD; index < MAX_PASSES; index += THREADS)
        write_passes(index, digits);
    if (THREAD == 0) {
        sweep.pass_count = bitCount(digits);
        sweep.result = arrays_after(bitCount(digits), bitCount(digits));
        sweep.target = output_of_sweep();
        if (COARSE)
            state.bucket_shift = first_shift + max(findLSB(digits), 0) * DIGIT_BITS;
    }
}
