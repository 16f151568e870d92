/*
 * The records are sorted on their leading digits alone, by LSD radix passes, and insertion sort
 * orders the rare ties. A large group of ties is sorted recursively, on its own leading digits.
 */
#include "daemon/cpu/cache_sort.h"

#include <string.h>

#include "daemon/util.h"

/* Evenly spread keys expect fewer ties than this for each record, and need no sample. */
#define MAX_EVEN_TIES 0.125

/* Turns a digit's sizes into cursors. Returns the chance that two records share a bucket. */
static double start_buckets(size_t *sizes, struct digit digit)
{
    size_t total = 0, pairs = 0;

    for (size_t bucket = 0; bucket < (size_t)1 << digit.bits; bucket++) {
        size_t size = sizes[bucket];

        sizes[bucket] = total;
        total += size;
        pairs += size * size;
    }
    return (double)(pairs - total) / (double)(total * (total - 1));
}

/*
 * Finds the cursors of the digits from `first` on. Returns the chance that two records tie in them
 * all, if the digits are independent.
 */
static double find_cursors(const struct cpu_kernels *kernels, const struct key_order *order,
                           const char *records, size_t count, const struct digits *digits,
                           unsigned first, size_t sizes[][MAX_BUCKETS])
{
    double chance = 1;

    for (unsigned i = first; i < digits->count; i++)
        memset(sizes[i], 0, sizeof *sizes[i] << digits->at[i].bits);
    for (unsigned i = first; i < digits->count; i += 2) {
        if (i + 1 < digits->count)
            kernels->histogram_pair(order, records, count, &digits->at[i], &sizes[i]);
        else
            kernels->histogram(order, records, count, digits->at[i], sizes[i]);
    }
    for (unsigned i = first; i < digits->count; i++)
        chance *= start_buckets(sizes[i], digits->at[i]);
    return chance;
}

/* Leaves each digit's cursors in the histogram of its index. */
static struct digits plan_passes(const struct cpu_kernels *kernels, const struct key_order *order,
                                 const char *records, size_t count,
                                 const struct ordinal_stats *stats, struct histograms *histograms)
{
    struct digits digits = digits_for(stats, count);
    unsigned counted = digits.count;
    double chance = find_cursors(kernels, order, records, count, &digits, 0, histograms->sizes);

    if (chance * (double)count > MAX_EVEN_TIES) {
        digits_extend(&digits, kernels, order, records, count, &histograms->sample);
        find_cursors(kernels, order, records, count, &digits, counted, histograms->sizes);
    }
    return digits;
}

/* NOLINTNEXTLINE(misc-no-recursion): each level settles at least six of a key's 64 bits. */
char *cache_sort(const struct cpu_record_format *format, char *records, size_t count,
                 char *const spares[2], struct histograms *histograms)
{
    const struct key_order *order = &format->order;
    const size_t width = format->width_bytes;

    if (count <= format->kernels->max_rank_sorted) {
        format->kernels->rank_sort(order, records, count);
        return records;
    }

    struct ordinal_stats stats = format->kernels->stats(order, records, count);
    if (!stats.unsorted)
        return records;

    const struct cpu_kernels *kernels = stats.unlike_code ? format->kernels : format->plain;
    struct digits digits = plan_passes(kernels, order, records, count, &stats, histograms);
    for (unsigned pass = 0; pass < digits.count; pass++) {
        unsigned index = digits.count - 1 - pass;

        kernels->scatter(order, records, count, digits.at[index], histograms->sizes[index],
                         spares[pass % 2]);
        records = spares[pass % 2];
    }

    struct digit lowest = digits.at[digits.count - 1];
    for (size_t done = 0; done < count && digits.open_bits;) {
        char *rest = records + done * width;
        struct span ties = kernels->insertion_sort(order, rest, count - done, lowest);
        if (ties.count == 0)
            break;

        cache_sort_in_place(format, rest + ties.first * width, ties.count, spares[digits.count % 2],
                            histograms);
        done += ties.first + ties.count;
    }
    return records;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as cache_sort(). */
void cache_sort_in_place(const struct cpu_record_format *format, char *records, size_t count,
                         char *spare, struct histograms *histograms)
{
    char *sorted = cache_sort(format, records, count, (char *const[]){spare, records}, histograms);

    if (sorted != records)
        memcpy(records, sorted, count * format->width_bytes);
}
