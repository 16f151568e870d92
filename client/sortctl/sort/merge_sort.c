/*
 * A merge sort from the bottom up, whose merge works in place, by binary search and rotation. That
 * exchanges two misplaced groups of lines in a few comparisons, however large they are.
 */
#include "client/sortctl/sort/merge_sort.h"

#include "client/sortctl/base/parallel.h"

/* The lines that one thread sorts at a time. */
#define BLOCK_LINES (16 * KIB)

struct merge_sorter {
    struct comparer *comparer;
    const struct records *lines;
    uint32_t *positions;
};

static bool precedes(const struct merge_sorter *sorter, size_t rank_a, size_t rank_b)
{
    uint32_t a = sorter->positions[rank_a];
    uint32_t b = sorter->positions[rank_b];
    int comparison = compare_lines(sorter->comparer, records_get(sorter->lines, a),
                                   records_get(sorter->lines, b));

    return comparison ? comparison < 0 : a < b;
}

/* The first rank from begin to end whose line does not precede the line at the rank `of`. */
static size_t lower_bound(const struct merge_sorter *sorter, size_t begin, size_t end, size_t of)
{
    while (begin < end) {
        size_t middle = begin + (end - begin) / 2;

        if (precedes(sorter, middle, of))
            begin = middle + 1;
        else
            end = middle;
    }
    return begin;
}

static void reverse(uint32_t *positions, size_t begin, size_t end)
{
    for (; begin + 1 < end; begin++, end--) {
        uint32_t first = positions[begin];

        positions[begin] = positions[end - 1];
        positions[end - 1] = first;
    }
}

/* Halves the longer run, cuts the other to match, and exchanges the two inner parts. */
// NOLINTNEXTLINE(misc-no-recursion): each call has at most three quarters of the lines
static void merge(const struct merge_sorter *sorter, size_t begin, size_t middle, size_t end)
{
    if (begin == middle || middle == end || precedes(sorter, middle - 1, middle))
        return;

    size_t left = begin + (middle - begin) / 2;
    size_t right = middle + (end - middle) / 2;

    if (middle - begin >= end - middle)
        right = lower_bound(sorter, middle, end, left);
    else
        left = lower_bound(sorter, begin, middle, right);
    reverse(sorter->positions, left, middle);
    reverse(sorter->positions, middle, right);
    reverse(sorter->positions, left, right);

    size_t cut = left + (right - middle);

    merge(sorter, begin, left, cut);
    merge(sorter, cut, right, end);
}

/* Each line ends as many runs as its count has trailing zeros, so runs are merged while cached. */
void merge_sort(struct comparer *comparer, const struct records *lines, struct word_pairs pairs)
{
    const size_t count = pairs.count;
    const struct merge_sorter sorter = {comparer, lines, pairs.positions};
    const struct permutation permutation = word_pairs_order(pairs);

    for (size_t end = 1; end <= count; end++) {
        records_at_rank(&permutation, lines, end - 1, count); /* This prefetches later lines. */
        for (size_t width = 1; !(end & width); width *= 2)
            merge(&sorter, end - 2 * width, end - width, end);
    }

    /* One run is left for each bit of the count, with the shortest last. */
    for (size_t middle = count & (count - 1); middle; middle &= middle - 1)
        merge(&sorter, middle & (middle - 1), middle, count);
}

struct merge_pass {
    const struct ordering *ordering;
    const struct records *lines;
    struct word_pairs pairs;
    size_t run_lines; /* that are in order so far; 0 in the first pass */
};

static void sort_range(void *context, size_t begin, size_t end)
{
    const struct merge_pass *pass = context;
    struct comparer comparer = {.ordering = pass->ordering};
    struct merge_sorter sorter = {&comparer, pass->lines, pass->pairs.positions};

    if (pass->run_lines)
        merge(&sorter, begin, MIN(begin + pass->run_lines, end), end);
    else
        merge_sort(&comparer, pass->lines, word_pairs_slice(pass->pairs, begin, end));
    comparer_deinit(&comparer);
}

void merge_sort_parallel(const struct ordering *ordering, const struct records *lines,
                         struct word_pairs pairs)
{
    struct merge_pass pass = {ordering, lines, .pairs = pairs};

    for (size_t grain = BLOCK_LINES; pass.run_lines < pairs.count; grain *= 2) {
        parallel_for(pairs.count, grain, sort_range, &pass);
        pass.run_lines = grain;
    }
}
