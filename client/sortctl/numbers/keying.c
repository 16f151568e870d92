#include "client/sortctl/numbers/keying.h"

#include <pthread.h>

#include "client/sortctl/base/parallel.h"

/* At each end, the outermost key is for NaN and the next for infinity. */
#define RESERVED_KEYS 2

/* Floating keys lie on both sides of this. 920 decades of 10^16 keys fit each side. */
#define FLOATING_ZERO (UINT64_C(1) << 63)
#define FLOATING_DECADES 920

#define SURVEY_GRAIN (256 * KIB)

/* The least and the greatest of some numbers, as steps of the coarsest grid that has them all. */
struct extent {
    bool fits;
    int exponent;
    __int128 least;
    __int128 greatest;
};

static const struct extent empty_extent = {true, ROUGH_EXPONENT_MAX, 1, 0};

struct survey {
    const struct numbers *numbers;
    pthread_mutex_t lock;
    struct extent extent;
};

static inline __int128 signed_steps(uint64_t size, struct scale scale)
{
    __int128 sign = -(__int128)scale.negative; /* Signs come at random: no branch. */

    return (size ^ sign) - sign;
}

/* Counts in smaller steps. False if that takes more than 64 bits and a sign. */
static bool refine(__int128 *steps, int decades)
{
    uint64_t size = (uint64_t)(*steps < 0 ? -*steps : *steps);

    if (size && (decades >= POWER_OF_TEN_COUNT ||
                 __builtin_mul_overflow(size, powers_of_ten[decades], &size)))
        return false;
    *steps = *steps < 0 ? -(__int128)size : size;
    return true;
}

static inline void extent_align(struct extent *extent, int exponent)
{
    if (exponent < extent->exponent) {
        extent->fits = extent->fits && refine(&extent->least, extent->exponent - exponent) &&
                       refine(&extent->greatest, extent->exponent - exponent);
        extent->exponent = exponent;
    }
}

static inline void extent_add(struct extent *extent, struct extent other)
{
    if (extent->least > extent->greatest) {
        *extent = other;
    } else if (other.least <= other.greatest) {
        extent_align(extent, other.exponent);
        extent_align(&other, extent->exponent);
        extent->fits &= other.fits;
        extent->least = MIN(extent->least, other.least);
        extent->greatest = MAX(extent->greatest, other.greatest);
    }
}

static void survey_range(void *context, size_t begin, size_t end)
{
    struct survey *survey = context;
    struct extent extent = empty_extent;

    for (size_t i = begin; i < end && extent.fits; i++) {
        struct scale scale = survey->numbers->scales[i];
        __int128 steps = signed_steps(survey->numbers->words[i], scale);

        if (scale.exponent == extent.exponent && !scale.inexact && steps >= extent.least &&
            steps <= extent.greatest)
            continue;
        if (!scale.nan && !scale.infinite)
            extent_add(&extent, (struct extent){!scale.inexact, scale.exponent, steps, steps});
    }
    pthread_mutex_lock(&survey->lock);
    extent_add(&survey->extent, extent);
    pthread_mutex_unlock(&survey->lock);
}

struct keying keying_choose(const struct numbers *numbers, bool descending)
{
    struct survey survey = {numbers, PTHREAD_MUTEX_INITIALIZER, empty_extent};
    struct keying keying = {numbers, descending, SORTD_U64, .greatest = UINT64_MAX};

    parallel_for(numbers->records.count, SURVEY_GRAIN, survey_range, &survey);

    __int128 greatest =
        survey.extent.greatest - survey.extent.least + RESERVED_KEYS + RESERVED_KEYS;

    if (survey.extent.fits && greatest <= UINT64_MAX) {
        keying.fixed = true;
        keying.type = greatest <= UINT32_MAX ? SORTD_U32 : SORTD_U64;
        keying.greatest = (uint64_t)greatest;
        keying.exponent = survey.extent.exponent;
        keying.least = survey.extent.least;
    }
    return keying;
}

static uint64_t special_key(const struct keying *keying, struct scale scale)
{
    if (scale.nan)
        return keying->descending ? 0 : keying->greatest;
    return scale.negative ? 1 : keying->greatest - 1;
}

static inline uint64_t fixed_key(const struct keying *keying, size_t index)
{
    struct scale scale = keying->numbers->scales[index];
    uint64_t size = keying->numbers->words[index];

    if (scale.nan || scale.infinite)
        return special_key(keying, scale);
    if (size)
        size *= powers_of_ten[scale.exponent - keying->exponent];
    return (uint64_t)(signed_steps(size, scale) - keying->least) + RESERVED_KEYS;
}

__int128 keying_step(const struct keying *keying, uint64_t key)
{
    return keying->least + (key - RESERVED_KEYS);
}

/* Of a value that is not 0. 1233 / 4096 is just under log10(2). */
static int count_digits(uint64_t value)
{
    int digits = (64 - __builtin_clzll(value)) * 1233 / 4096;

    return digits + (value >= powers_of_ten[digits]);
}

struct floating_key keying_floating(const struct keying *keying, size_t index)
{
    struct scale scale = keying->numbers->scales[index];
    uint64_t size = keying->numbers->words[index];

    if (scale.nan || scale.infinite)
        return (struct floating_key){.key = special_key(keying, scale)};
    if (!size)
        return (struct floating_key){.key = FLOATING_ZERO};

    int digits = count_digits(size);
    int decade = scale.exponent + digits + FLOATING_DECADES / 2;
    struct floating_key key = {.inexact = scale.inexact};

    if (decade < 0 || decade >= FLOATING_DECADES) {
        key.inexact = key.clamped = true;
        decade = decade < 0 ? 0 : FLOATING_DECADES;
        size = 1;
    } else if (digits > FLOATING_DIGITS) {
        key.inexact |= size % powers_of_ten[digits - FLOATING_DIGITS] != 0;
        size /= powers_of_ten[digits - FLOATING_DIGITS];
    } else {
        size *= powers_of_ten[FLOATING_DIGITS - digits];
    }
    size += (uint64_t)decade * powers_of_ten[FLOATING_DIGITS];
    key.key = FLOATING_ZERO + (uint64_t)signed_steps(size, scale);
    return key;
}

void keying_make_keys(const void *context, void *keys, size_t begin, size_t end)
{
    const struct keying keying = *(const struct keying *)context;
    size_t key_size = keying.type == SORTD_U32 ? 4 : 8;

    for (size_t i = begin; i < end; i++) {
        word_set(keys, key_size, i - begin,
                 keying.fixed ? fixed_key(&keying, i) : keying_floating(&keying, i).key);
    }
}
