/*
 * A few more leading bits than it takes to number the records tell almost all of them apart. So
 * they are sorted on those bits alone, in one or two counting passes from the lowest digit up,
 * and insertion mends the rare ties. A crowd of ties is sorted in the same way, on its own bits.
 */
#include "daemon/cpu/finish.h"

#include <string.h>

#include "daemon/util.h"

/* Leaves about one record in 2^SURPLUS_BITS tied with another. */
#define SURPLUS_BITS 4

/* Up to this many records, one pass with more mending beats two. */
#define ONE_PASS_RECORDS 128

struct digit leading_digit(const struct survey *survey, unsigned wanted_bits)
{
    unsigned top = bit_width(survey->greatest - survey->least);
    unsigned bottom = (unsigned)__builtin_ctzll(survey->ones & survey->zeros);
    unsigned bits = (unsigned)min_u64(wanted_bits, top - bottom);

    return (struct digit){survey->least, top - bits, bits};
}

/* Chooses the lowest digit, and how many of that width to sort on. */
static struct digit plan_passes(const struct survey *survey, size_t count, unsigned *pass_count)
{
    unsigned count_bits = bit_width(count - 1);
    unsigned wanted_bits = count_bits + (count <= ONE_PASS_RECORDS ? 1 : SURPLUS_BITS);
    unsigned widest = (unsigned)min_u64(count_bits + 1, MOST_DIGIT_BITS);
    struct digit digit = leading_digit(survey, wanted_bits);
    unsigned passes = digit.bits <= widest ? 1 : 2;

    /* If those passes can cover every bit that varies, nothing is left to mend. */
    struct digit whole = leading_digit(survey, 64);
    if (whole.bits <= passes * widest)
        digit = whole;

    digit = leading_digit(survey, (unsigned)min_u64(round_up(digit.bits, passes), 2 * widest));
    digit.bits = (unsigned)divide_up(digit.bits, passes);
    *pass_count = passes;
    return digit;
}

static void sizes_to_cursors(size_t *sizes, unsigned bits)
{
    size_t total = 0;

    for (size_t bucket = 0; bucket < (size_t)1 << bits; bucket++) {
        size_t size = sizes[bucket];

        sizes[bucket] = total;
        total += size;
    }
}

static char *run_passes(const struct format *format, char *records, size_t count,
                        char *const spares[2], struct tallies *tallies, struct digit digit,
                        unsigned pass_count)
{
    const struct kernels *kernels = format->kernels;

    for (unsigned pass = 0; pass < pass_count; pass++)
        memset(tallies->sizes[pass], 0, sizeof(size_t) << digit.bits);
    if (pass_count == 1)
        kernels->tally(&format->order, records, count, digit, tallies->sizes[0]);
    else
        kernels->tally_two(&format->order, records, count, digit, tallies->sizes[0],
                           tallies->sizes[1]);

    for (unsigned pass = 0; pass < pass_count; pass++) {
        sizes_to_cursors(tallies->sizes[pass], digit.bits);
        kernels->scatter(&format->order, records, count, digit, tallies->sizes[pass], spares[pass]);
        records = spares[pass];
        digit.shift += digit.bits;
    }
    return records;
}

/* NOLINTNEXTLINE(misc-no-recursion): each level settles at least six of a key's 64 bits. */
char *finish(const struct format *format, char *records, size_t count, char *const spares[2],
             struct tallies *tallies)
{
    const struct kernels *kernels = format->kernels;
    const size_t width = format->width_bytes;

    if (count <= MEND_REACH + 1) {
        kernels->mend(&format->order, records, count, (struct digit){0});
        return records;
    }

    struct survey survey = kernels->survey(&format->order, records, count);
    if (!survey.unsorted)
        return records;

    unsigned pass_count;
    struct digit digit = plan_passes(&survey, count, &pass_count);
    char *sorted = run_passes(format, records, count, spares, tallies, digit, pass_count);
    if (digit.shift == leading_digit(&survey, 64).shift)
        return sorted;

    char *spare = spares[pass_count % 2];
    for (size_t done = 0; done < count;) {
        char *rest = sorted + done * width;
        struct span crowd = kernels->mend(&format->order, rest, count - done, digit);
        if (crowd.count == 0)
            break;

        char *home = rest + crowd.first * width;
        char *result = finish(format, home, crowd.count, (char *const[]){spare, home}, tallies);
        if (result != home)
            memcpy(home, result, crowd.count * width);
        done += crowd.first + crowd.count;
    }
    return sorted;
}
