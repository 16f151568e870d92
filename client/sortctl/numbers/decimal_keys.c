/* Scans a batch's numbers to choose between fixed and floating keys, and computes them. */
#include "client/sortctl/numbers/decimal_keys.h"

#include <pthread.h>

#include "client/sortctl/base/parallel.h"

/* At each end, the outermost key is for NaN and the next for infinity. */
#define RESERVED_KEYS 2

/* Floating keys lie on both sides of this. */
#define FLOATING_ZERO (UINT64_C(1) << 63)

#define SCAN_GRAIN (256 * KIB)

/* The minimum and maximum of some numbers, in steps of 10^exponent: the largest that suits all. */
struct decimal_range {
    bool fits;
    int exponent;
    __int128 min;
    __int128 max;
};

static const struct decimal_range empty_range = {true, MAX_SCALE_EXPONENT, 1, 0};

struct decimal_range_scan {
    struct key_cells cells;
    pthread_mutex_t lock;
    struct decimal_range range;
};

static inline __int128 signed_steps(uint64_t size, struct decimal_scale scale)
{
    __int128 sign = -(__int128)scale.negative; /* A branch on the sign would be mispredicted. */

    return (size ^ sign) - sign;
}

/* Multiplies by 10^decades. False if the result takes more than 64 bits and a sign. */
static bool rescale(__int128 *steps, int decades)
{
    uint64_t size = (uint64_t)(*steps < 0 ? -*steps : *steps);

    if (size && (decades >= POWER_OF_TEN_COUNT ||
                 __builtin_mul_overflow(size, powers_of_ten[decades], &size)))
        return false;
    *steps = *steps < 0 ? -(__int128)size : size;
    return true;
}

static inline void range_align(struct decimal_range *range, int exponent)
{
    if (exponent < range->exponent) {
        range->fits = range->fits && rescale(&range->min, range->exponent - exponent) &&
                      rescale(&range->max, range->exponent - exponent);
        range->exponent = exponent;
    }
}

static inline void range_add(struct decimal_range *range, struct decimal_range other)
{
    if (range->min > range->max) {
        *range = other;
    } else if (other.min <= other.max) {
        range_align(range, other.exponent);
        range_align(&other, range->exponent);
        range->fits &= other.fits;
        range->min = MIN(range->min, other.min);
        range->max = MAX(range->max, other.max);
    }
}

static void scan_range(void *context, size_t begin, size_t end)
{
    struct decimal_range_scan *scan = context;
    struct decimal_range range = empty_range;

    for (size_t i = begin; i < end && range.fits; i++) {
        struct decimal_scale scale = scan->cells.scales[i];
        __int128 steps = signed_steps(scan->cells.words[i].bits, scale);

        if (scale.exponent == range.exponent && !scale.inexact && steps >= range.min &&
            steps <= range.max)
            continue;
        if (!scale.nan && !scale.infinite)
            range_add(&range, (struct decimal_range){!scale.inexact, scale.exponent, steps, steps});
    }
    pthread_mutex_lock(&scan->lock);
    range_add(&scan->range, range);
    pthread_mutex_unlock(&scan->lock);
}

static struct decimal_keys choose_fixed(struct key_cells cells)
{
    struct decimal_range_scan scan = {cells, PTHREAD_MUTEX_INITIALIZER, empty_range};
    struct decimal_keys encoding = {.cells = cells};

    parallel_for(cells.records->count, SCAN_GRAIN, scan_range, &scan);

    __int128 max = scan.range.max - scan.range.min + RESERVED_KEYS + RESERVED_KEYS;

    if (scan.range.fits && max <= UINT64_MAX) {
        encoding.fits = true;
        encoding.type = max <= UINT32_MAX ? SORTD_U32 : SORTD_U64;
        encoding.max = (uint64_t)max;
        encoding.exponent = scan.range.exponent;
        encoding.min = scan.range.min;
    }
    return encoding;
}

/* A number's decade is the least power of ten that is above it. */
struct decade_range {
    int min;
    int max;
    int digits; /* the most that a number has */
    bool inexact;
};

static const struct decade_range no_decades = {.min = INT_MAX, .max = INT_MIN, .digits = 1};

struct decade_scan {
    struct key_cells cells;
    pthread_mutex_t lock;
    struct decade_range range;
};

static inline struct decade_range join_decades(struct decade_range a, struct decade_range b)
{
    return (struct decade_range){MIN(a.min, b.min), MAX(a.max, b.max), MAX(a.digits, b.digits),
                                 a.inexact || b.inexact};
}

static void scan_decades(void *context, size_t begin, size_t end)
{
    struct decade_scan *scan = context;
    struct decade_range range = no_decades;

    for (size_t i = begin; i < end && !range.inexact; i++) {
        struct decimal_scale scale = scan->cells.scales[i];
        uint64_t size = scan->cells.words[i].bits;

        if (size) {
            int digits = count_digits(size);
            int decade = scale.exponent + digits;

            range =
                join_decades(range, (struct decade_range){decade, decade, digits, scale.inexact});
        }
    }
    pthread_mutex_lock(&scan->lock);
    scan->range = join_decades(scan->range, range);
    pthread_mutex_unlock(&scan->lock);
}

/* Some number is finite and not 0, or there would have been a grid. */
static struct decimal_keys choose_floating(struct key_cells cells)
{
    struct decade_scan scan = {cells, PTHREAD_MUTEX_INITIALIZER, no_decades};
    const struct decade_range *range = &scan.range;

    parallel_for(cells.records->count, SCAN_GRAIN, scan_decades, &scan);

    uint64_t decades = (uint64_t)range->max - (uint64_t)range->min + 1;
    bool fits = !range->inexact && range->digits < POWER_OF_TEN_COUNT &&
                decades <= (FLOATING_ZERO - RESERVED_KEYS) / powers_of_ten[range->digits];

    return (struct decimal_keys){cells,      fits,          SORTD_U64,
                                 UINT64_MAX, range->digits, .exponent = range->min};
}

struct decimal_keys decimal_keys_choose(struct key_cells cells)
{
    struct decimal_keys fixed = choose_fixed(cells);

    return fixed.fits ? fixed : choose_floating(cells);
}

/* NaN must come last, so in descending order it is the least key. */
static uint64_t special_key(struct decimal_scale scale, bool descending, uint64_t max)
{
    if (scale.nan)
        return descending ? 0 : max;
    return scale.negative ? 1 : max - 1;
}

static inline uint64_t fixed_key(const struct decimal_keys *encoding, uint64_t size,
                                 struct decimal_scale scale)
{
    if (size)
        size *= powers_of_ten[scale.exponent - encoding->exponent];
    return (uint64_t)(signed_steps(size, scale) - encoding->min) + RESERVED_KEYS;
}

static inline uint64_t floating_key(const struct decimal_keys *encoding, uint64_t size,
                                    struct decimal_scale scale)
{
    if (size) {
        int digits = count_digits(size);
        uint64_t decade = (uint64_t)(scale.exponent + digits - encoding->exponent);

        size = size * powers_of_ten[encoding->digits - digits] +
               decade * powers_of_ten[encoding->digits];
    }
    return FLOATING_ZERO + (uint64_t)signed_steps(size, scale);
}

static inline uint64_t key_at(const struct decimal_keys *encoding, size_t index)
{
    struct decimal_scale scale = encoding->cells.scales[index];
    uint64_t size = encoding->cells.words[index].bits;

    if (scale.nan || scale.infinite)
        return special_key(scale, encoding->cells.key->descending, encoding->max);
    return encoding->digits ? floating_key(encoding, size, scale)
                            : fixed_key(encoding, size, scale);
}

__int128 decimal_keys_offset(const struct decimal_keys *encoding)
{
    return encoding->min - RESERVED_KEYS;
}

void decimal_keys_make(const void *context, void *keys, size_t begin, size_t end)
{
    const struct decimal_keys encoding = *(const struct decimal_keys *)context;
    size_t key_size = encoding.type == SORTD_U32 ? 4 : 8;

    for (size_t i = begin; i < end; i++)
        word_set(keys, key_size, i - begin, key_at(&encoding, i));
}
