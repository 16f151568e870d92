/*
 * A run is a stretch of the order whose keys are equal, within a segment. Its numbers share a sign,
 * and are in input order. A long run goes back to the daemon, keyed by its next digits. What is
 * still tied after that is compared digit by digit, runs side by side, in n log n comparisons at
 * worst.
 */
#include "client/sortctl/numbers/ties.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "client/sortctl/base/parallel.h"

#define LONG_RUN (16 * KIB)
#define NEXT_DIGITS 19
#define GRAIN (16 * KIB)

/* About the number at one rank of the order. */
struct mark {
    bool tied : 1; /* its key equals the one before */
    bool inexact : 1;
    bool clamped : 1;
};

struct ties {
    const struct keying *keying;
    const struct order *order;
    struct mark *marks; /* with an untied one past the end */
};

struct run {
    const struct ties *ties;
    size_t begin;
    size_t count;
    bool doubtful; /* its numbers may differ */
};

struct member {
    struct decimal decimal;
    size_t position;
};

static void mark_range(void *context, size_t begin, size_t end)
{
    const struct ties *ties = context;
    uint64_t before = keying_floating(ties->keying, order_get(ties->order, MAX(begin, 1) - 1)).key;

    for (size_t rank = begin; rank < end; rank++) {
        size_t soon = order_get(ties->order, MIN(rank + FETCH_AHEAD, end - 1));
        struct floating_key key = keying_floating(ties->keying, order_get(ties->order, rank));

        __builtin_prefetch(&ties->keying->numbers->words[soon]);
        __builtin_prefetch(&ties->keying->numbers->scales[soon]);
        ties->marks[rank] = (struct mark){rank && key.key == before, key.inexact, key.clamped};
        before = key.key;
    }
}

static struct run run_at(const struct ties *ties, size_t begin)
{
    bool inexact = ties->marks[begin].inexact;
    size_t end = begin + 1;

    for (; ties->marks[end].tied; end++)
        inexact |= ties->marks[end].inexact;
    return (struct run){ties, begin, end - begin, inexact && end - begin > 1};
}

static struct member run_member(const struct run *run, size_t index)
{
    const struct numbers *numbers = run->ties->keying->numbers;
    size_t position = order_get(run->ties->order, run->begin + index);
    struct entry entry;

    entry_read(records_get(&numbers->records, position), numbers->format, &entry);
    return (struct member){entry.decimal, position};
}

static void run_place(const struct run *run, size_t index, size_t position)
{
    const struct order *order = run->ties->order;

    word_set(order->positions, order->position_size, run->begin + index, position);
}

/* Whether larger sizes come first. */
static bool run_falls(const struct run *run)
{
    const struct keying *keying = run->ties->keying;
    size_t position = order_get(run->ties->order, run->begin);

    return keying->descending != keying->numbers->scales[position].negative;
}

/* A long run, with the next digits of each of its members. */
struct round {
    struct run run;
    uint64_t *digits;
};

static void read_next_digits(void *context, size_t begin, size_t end)
{
    const struct round *round = context;

    for (size_t i = begin; i < end; i++) {
        struct member member = run_member(&round->run, i);

        round->digits[i] = decimal_digits(&member.decimal, FLOATING_DIGITS, NEXT_DIGITS);
    }
}

static void copy_next_digits(const void *context, void *keys, size_t begin, size_t end)
{
    const struct round *round = context;

    for (size_t i = begin; i < end; i++)
        word_set(keys, sizeof *round->digits, i - begin, round->digits[i]);
}

static void split_run(struct sorter *sorter, struct run run)
{
    struct round round = {run, allocate(run.count, sizeof *round.digits)};
    sortd_job job = {
        .key_type = SORTD_U64,
        .count = run.count,
        .flags = run_falls(&run) ? SORTD_DESCENDING : 0,
    };

    parallel_for(run.count, GRAIN, read_next_digits, &round);

    struct sorted sorted = sorter_argsort(sorter, job, copy_next_digits, &round);
    uint64_t before = 0;

    for (size_t i = 0; i < run.count; i++) {
        size_t from = order_get(&sorted.order, i);

        run.ties->marks[run.begin + i] =
            (struct mark){.tied = i && round.digits[from] == before, .inexact = true};
        before = round.digits[from];
        round.digits[from] = order_get(run.ties->order, run.begin + from); /* now its position */
    }
    for (size_t i = 0; i < run.count; i++)
        run_place(&run, i, round.digits[order_get(&sorted.order, i)]);
    sorted_deinit(&sorted);
    free(round.digits);
}

static int compare_members(const void *left, const void *right, void *falls)
{
    const struct member *a = left;
    const struct member *b = right;
    int order = decimal_compare_size(&a->decimal, &b->decimal);

    if (order)
        return *(const bool *)falls ? -order : order;
    return (a->position > b->position) - (a->position < b->position);
}

/* Most runs are one value repeated, which this finds without memory. */
static bool is_settled(const struct run *run, bool falls)
{
    struct member before = run_member(run, 0);

    for (size_t i = 1; i < run->count; i++) {
        struct member member = run_member(run, i);

        if (compare_members(&before, &member, &falls) > 0)
            return false;
        before = member;
    }
    return true;
}

static void settle_run(const struct run *run)
{
    bool falls = run_falls(run);

    if (is_settled(run, falls))
        return;

    struct member *members = allocate(run->count, sizeof *members);

    for (size_t i = 0; i < run->count; i++)
        members[i] = run_member(run, i);
    qsort_r(members, run->count, sizeof *members, compare_members, &falls);
    for (size_t i = 0; i < run->count; i++)
        run_place(run, i, members[i].position);
    free(members);
}

/* Settles the runs that start in the range, wherever they end. */
static void settle_range(void *context, size_t begin, size_t end)
{
    const struct ties *ties = context;

    for (size_t rank = begin; rank < end; rank++) {
        if (ties->marks[rank].tied)
            continue;

        struct run run = run_at(ties, rank);

        if (run.doubtful)
            settle_run(&run);
    }
}

static void untie_segments(const struct ties *ties, const sortd_job *job)
{
    const uint64_t *offsets = job->segments.memory;

    for (size_t rank = 0; rank < offsets[0]; rank++)
        ties->marks[rank].tied = false;
    for (size_t i = 0; i < job->segment_count; i++)
        ties->marks[offsets[i]].tied = false;
    for (size_t rank = offsets[job->segment_count]; rank < job->count; rank++)
        ties->marks[rank].tied = false;
}

static void settle(struct sorter *sorter, const sortd_job *job, const struct keying *keying,
                   const struct order *order)
{
    struct ties ties = {keying, order, allocate(order->count + 1, sizeof *ties.marks)};

    parallel_for(order->count, GRAIN, mark_range, &ties);
    if (job->segments.memory)
        untie_segments(&ties, job);
    for (size_t rank = 0; rank < order->count;) {
        struct run run = run_at(&ties, rank);

        if (run.doubtful && run.count >= LONG_RUN && !ties.marks[rank].clamped)
            split_run(sorter, run);
        rank += run.count;
    }
    parallel_for(order->count, GRAIN, settle_range, &ties);
    free(ties.marks);
}

/* The last run of an order that is cut short, which may go on beyond the cut. */
struct edge {
    const struct keying *keying;
    size_t last_position;
    uint64_t key;
    atomic_size_t beyond;
    atomic_bool inexact;
};

static void survey_edge(void *context, size_t begin, size_t end)
{
    struct edge *edge = context;
    size_t beyond = 0;
    bool inexact = false;

    for (size_t position = begin; position < end; position++) {
        struct floating_key key = keying_floating(edge->keying, position);

        beyond += key.key == edge->key && position > edge->last_position;
        inexact |= key.key == edge->key && key.inexact;
    }
    edge->beyond += beyond;
    if (inexact)
        edge->inexact = true;
}

/* How many numbers beyond the cut might belong before it. */
static size_t count_contenders(const struct keying *keying, const struct order *order)
{
    size_t count = keying->numbers->records.count;

    if (order->count == 0 || order->count == count)
        return 0;

    struct edge edge = {keying, .last_position = order_get(order, order->count - 1)};

    edge.key = keying_floating(keying, edge.last_position).key;
    parallel_for(count, GRAIN, survey_edge, &edge);
    return edge.inexact ? edge.beyond : 0;
}

struct sorted ties_argsort(struct sorter *sorter, sortd_job job, const struct keying *keying)
{
    struct sorted sorted = sorter_argsort(sorter, job, keying_make_keys, keying);
    size_t wanted = sorted.order.count;
    size_t contenders = count_contenders(keying, &sorted.order);

    if (contenders) {
        sorted_deinit(&sorted);
        job.top_count += contenders;
        sorted = sorter_argsort(sorter, job, keying_make_keys, keying);
    }
    settle(sorter, &job, keying, &sorted.order);
    sorted.order.count = wanted;
    return sorted;
}
