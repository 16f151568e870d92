/*
 * With n evenly spread records, the leading log2(n) bits that vary, and a few more, tell almost all
 * of them apart. In skewed keys and floats each bit tells fewer apart. A sample shows that, and
 * more digits are then taken. No digit starts or ends with a bit that all the records share.
 */
#include "daemon/cpu/digits.h"

#include "daemon/util.h"

/* Leaves about one record in 2^SURPLUS_BITS tied with another. */
#define SURPLUS_BITS 4

/* Up to this many records, one pass and more insertion sort beats two. */
#define ONE_PASS_RECORDS 64

/* Another pass pays once it would break a tie for one record in this many. */
#define RECORDS_PER_BROKEN_TIE 4

/* Fewer in a sample may be chance. */
#define MIN_BROKEN_TIES 3

#define MIN_TIE_SAMPLES 32
#define RECORDS_PER_SAMPLE 8

/* Marks a slot whose group of ties has been counted. */
#define SLOT_COUNTED 0x8000

struct digit leading_digit(const struct ordinal_stats *stats, unsigned wanted_bits)
{
    unsigned top = bit_width(stats->max - stats->min);
    unsigned bottom = (unsigned)__builtin_ctzll(stats->ones & stats->zeros);
    unsigned bits = (unsigned)min_u64(wanted_bits, top - bottom);

    return (struct digit){stats->min, top - bits, bits};
}

/* The highest bit that is set, and all below it. */
static uint64_t filled_below(uint64_t bits)
{
    return bits ? UINT64_MAX >> __builtin_clzll(bits) : 0;
}

/*
 * Subtracting the least ordinal clears the high bits, but its borrows would make shared bits vary.
 * So the base has zeros from the highest of those down.
 */
static struct digits no_digits(const struct ordinal_stats *stats)
{
    uint64_t differing = stats->ones & stats->zeros;
    uint64_t untouched = filled_below(~differing & filled_below(stats->max - stats->min));
    uint64_t base = stats->min & ~untouched;

    return (struct digits){
        .base = base,
        .open_bits = (differing & untouched) | (filled_below(stats->max - base) & ~untouched),
    };
}

static struct digit next_digit(const struct digits *digits)
{
    unsigned top = bit_width(digits->open_bits);
    uint64_t bits = digits->open_bits & UINT64_MAX << (top - min_u64(digits->width, top));
    unsigned shift = (unsigned)__builtin_ctzll(bits);

    return (struct digit){digits->base, shift, top - shift};
}

static void add_digit(struct digits *digits, struct digit digit)
{
    digits->at[digits->count++] = digit;
    digits->open_bits &= (UINT64_C(1) << digit.shift) - 1;
}

struct digits digits_for(const struct ordinal_stats *stats, size_t count)
{
    struct digits digits = no_digits(stats);
    unsigned count_bits = bit_width(count - 1);
    unsigned widest = (unsigned)min_u64(count_bits + 1, MAX_DIGIT_BITS);
    unsigned wanted = count <= ONE_PASS_RECORDS ? widest : count_bits + SURPLUS_BITS;
    unsigned spread = bit_width(digits.open_bits) - (unsigned)__builtin_ctzll(digits.open_bits);
    unsigned digit_count = min_u64(wanted, spread) <= widest ? 1 : 2;

    /* If they can cover every bit that varies, no ties are left. */
    unsigned bits = spread <= digit_count * widest ? spread : wanted;

    digits.width = (unsigned)min_u64(divide_up(bits, digit_count), widest);
    while (digits.open_bits && digits.count < digit_count)
        add_digit(&digits, next_digit(&digits));
    return digits;
}

/* A power of two near 4 times the square root, which makes about 8 pairs for each record. */
static size_t sample_count_for(size_t count)
{
    size_t samples = min_u64(UINT64_C(4) << bit_width(count) / 2, MAX_TIE_SAMPLES);

    while (samples > MIN_TIE_SAMPLES && samples * RECORDS_PER_SAMPLE > count)
        samples /= 2;
    return samples;
}

/*
 * How many groups of samples tie above the digit, and differ in it. A group counts once, since a
 * large one is sorted more cheaply by itself than by a pass over all records.
 */
static size_t count_broken_ties(struct tie_sample *sample, struct digit digit)
{
    unsigned slot_bits = bit_width(sample->count);
    size_t broken = 0;

    memset(sample->slots, 0, sizeof *sample->slots << slot_bits);
    for (size_t i = 1; i < sample->count; i++) {
        uint64_t prefix = (sample->ordinals[i] - digit.base) >> digit.shift;
        uint64_t hash = (prefix >> digit.bits) * UINT64_C(0x9e3779b97f4a7c15);
        uint16_t *slot = &sample->slots[hash >> (64 - slot_bits)];
        uint64_t other = (sample->ordinals[*slot % SLOT_COUNTED] - digit.base) >> digit.shift;

        if ((prefix ^ other) >> digit.bits) {
            *slot = (uint16_t)i;
        } else if (prefix != other && *slot < SLOT_COUNTED) {
            *slot += SLOT_COUNTED;
            broken++;
        }
    }
    return broken;
}

static bool pass_pays(struct tie_sample *sample, struct digit digit, size_t count)
{
    size_t broken = count_broken_ties(sample, digit);
    size_t pairs = sample->count * sample->count / 2;

    return broken >= MIN_BROKEN_TIES && broken * count * RECORDS_PER_BROKEN_TIE > pairs;
}

void digits_extend(struct digits *digits, const struct cpu_kernels *kernels,
                   const struct key_order *order, const char *records, size_t count,
                   struct tie_sample *sample)
{
    if (!digits->open_bits || count <= ONE_PASS_RECORDS)
        return;

    sample->count = sample_count_for(count);
    kernels->sample(order, records, (uint32_t)count, sample->count, sample->ordinals);
    while (digits->open_bits && digits->count < MAX_PASSES &&
           pass_pays(sample, next_digit(digits), count))
        add_digit(digits, next_digit(digits));
}
