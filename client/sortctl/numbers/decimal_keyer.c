/*
 * The daemon sorts by the keys of decimal_keys.c. Floating keys can be equal for numbers that
 * differ, so most of this file breaks those ties. A group is a range of the result whose keys are
 * equal, within one segment. Its numbers share a sign, and stand as they did in the input. A large
 * group is sorted again by the daemon, keyed by its next digits. What is still tied is then
 * compared digit by digit, with the groups spread over all cores, in n log n comparisons at worst.
 */
#include "client/sortctl/numbers/decimal_keyer.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "client/sortctl/base/parallel.h"
#include "client/sortctl/numbers/decimal_keys.h"

#define MIN_DAEMON_GROUP (16 * KIB)
#define NEXT_DIGITS 19
#define GRAIN (16 * KIB)

/* Describes the number at one rank of the result. */
struct tie_mark {
    bool tied : 1; /* its key equals the one before */
    bool inexact : 1;
    bool clamped : 1;
};

struct tie_breaker {
    const struct number_format *format;
    const struct records *records;
    bool descending;
    const struct permutation *permutation;
    struct tie_mark *marks; /* with an untied one past the end */
};

struct tie_group {
    const struct tie_breaker *ties;
    size_t begin;
    size_t count;
    bool may_differ; /* its numbers may differ */
};

struct tie_member {
    struct decimal decimal;
    size_t position;
};

static struct floating_key key_at(const struct tie_breaker *ties, size_t position)
{
    return decimal_keys_floating(ties->records, ties->descending, position);
}

static void mark_range(void *context, size_t begin, size_t end)
{
    const struct tie_breaker *ties = context;
    uint64_t before = key_at(ties, permutation_get(ties->permutation, MAX(begin, 1) - 1)).key;

    for (size_t rank = begin; rank < end; rank++) {
        size_t soon = permutation_get(ties->permutation, MIN(rank + FETCH_AHEAD, end - 1));
        struct floating_key key = key_at(ties, permutation_get(ties->permutation, rank));

        __builtin_prefetch(&ties->records->words[soon]);
        __builtin_prefetch(&scales_of(ties->records)[soon]);
        ties->marks[rank] = (struct tie_mark){rank && key.key == before, key.inexact, key.clamped};
        before = key.key;
    }
}

static struct tie_group group_at(const struct tie_breaker *ties, size_t begin)
{
    bool inexact = ties->marks[begin].inexact;
    size_t end = begin + 1;

    for (; ties->marks[end].tied; end++)
        inexact |= ties->marks[end].inexact;
    return (struct tie_group){ties, begin, end - begin, inexact && end - begin > 1};
}

static struct tie_member read_member(const struct tie_group *group, size_t index)
{
    const struct records *records = group->ties->records;
    size_t position = permutation_get(group->ties->permutation, group->begin + index);
    struct number_record parsed;

    number_record_parse(records_get(records, position), group->ties->format, &parsed);
    return (struct tie_member){parsed.decimal, position};
}

static void group_set(const struct tie_group *group, size_t index, size_t position)
{
    const struct permutation *permutation = group->ties->permutation;

    word_set(permutation->positions, permutation->position_size, group->begin + index, position);
}

/* Whether larger magnitudes come first. */
static bool is_largest_first(const struct tie_group *group)
{
    size_t position = permutation_get(group->ties->permutation, group->begin);

    return group->ties->descending != scales_of(group->ties->records)[position].negative;
}

/* A large group, with the next digits of each of its members. */
struct tie_digits {
    struct tie_group group;
    uint64_t *digits;
};

static void read_next_digits(void *context, size_t begin, size_t end)
{
    const struct tie_digits *next = context;

    for (size_t i = begin; i < end; i++) {
        struct tie_member member = read_member(&next->group, i);

        next->digits[i] = decimal_digits(&member.decimal, FLOATING_DIGITS, NEXT_DIGITS);
    }
}

static void copy_next_digits(const void *context, void *keys, size_t begin, size_t end)
{
    const struct tie_digits *next = context;

    for (size_t i = begin; i < end; i++)
        word_set(keys, sizeof *next->digits, i - begin, next->digits[i]);
}

static void split_group(struct job_runner *runner, struct tie_group group)
{
    struct tie_digits next = {group, allocate(group.count, sizeof *next.digits)};
    sortd_job job = {
        .key_type = SORTD_U64,
        .count = group.count,
        .flags = is_largest_first(&group) ? SORTD_DESCENDING : 0,
    };

    parallel_for(group.count, GRAIN, read_next_digits, &next);

    struct sort_result result = runner_argsort(runner, job, copy_next_digits, &next);
    uint64_t before = 0;

    for (size_t i = 0; i < group.count; i++) {
        size_t from = permutation_get(&result.permutation, i);

        group.ties->marks[group.begin + i] =
            (struct tie_mark){.tied = i && next.digits[from] == before, .inexact = true};
        before = next.digits[from];
        next.digits[from] =
            permutation_get(group.ties->permutation, group.begin + from); /* now its position */
    }
    for (size_t i = 0; i < group.count; i++)
        group_set(&group, i, next.digits[permutation_get(&result.permutation, i)]);
    sort_result_deinit(&result);
    free(next.digits);
}

static int compare_members(const void *left, const void *right, void *largest_first)
{
    const struct tie_member *a = left;
    const struct tie_member *b = right;
    int comparison = decimal_compare_magnitude(&a->decimal, &b->decimal);

    if (comparison)
        return *(const bool *)largest_first ? -comparison : comparison;
    return (a->position > b->position) - (a->position < b->position);
}

/* Most groups are one value repeated, which this detects without allocating. */
static bool is_sorted(const struct tie_group *group, bool largest_first)
{
    struct tie_member before = read_member(group, 0);

    for (size_t i = 1; i < group->count; i++) {
        struct tie_member member = read_member(group, i);

        if (compare_members(&before, &member, &largest_first) > 0)
            return false;
        before = member;
    }
    return true;
}

static void sort_group(const struct tie_group *group)
{
    bool largest_first = is_largest_first(group);

    if (is_sorted(group, largest_first))
        return;

    struct tie_member *members = allocate(group->count, sizeof *members);

    for (size_t i = 0; i < group->count; i++)
        members[i] = read_member(group, i);
    qsort_r(members, group->count, sizeof *members, compare_members, &largest_first);
    for (size_t i = 0; i < group->count; i++)
        group_set(group, i, members[i].position);
    free(members);
}

/* Sorts the groups that start in the range, wherever they end. */
static void sort_groups(void *context, size_t begin, size_t end)
{
    const struct tie_breaker *ties = context;

    for (size_t rank = begin; rank < end; rank++) {
        if (ties->marks[rank].tied)
            continue;

        struct tie_group group = group_at(ties, rank);

        if (group.may_differ)
            sort_group(&group);
    }
}

static void untie_segments(const struct tie_breaker *ties, const sortd_job *job)
{
    const uint64_t *offsets = job->segments.memory;

    for (size_t rank = 0; rank < offsets[0]; rank++)
        ties->marks[rank].tied = false;
    for (size_t i = 0; i < job->segment_count; i++)
        ties->marks[offsets[i]].tied = false;
    for (size_t rank = offsets[job->segment_count]; rank < job->count; rank++)
        ties->marks[rank].tied = false;
}

static void break_ties(struct job_runner *runner, const sortd_job *job, struct tie_breaker ties)
{
    const struct permutation *permutation = ties.permutation;

    ties.marks = allocate(permutation->count + 1, sizeof *ties.marks);
    parallel_for(permutation->count, GRAIN, mark_range, &ties);
    if (job->segments.memory)
        untie_segments(&ties, job);
    for (size_t rank = 0; rank < permutation->count;) {
        struct tie_group group = group_at(&ties, rank);

        if (group.may_differ && group.count >= MIN_DAEMON_GROUP && !ties.marks[rank].clamped)
            split_group(runner, group);
        rank += group.count;
    }
    parallel_for(permutation->count, GRAIN, sort_groups, &ties);
    free(ties.marks);
}

/* The last group of a top-k result. The cut may have left out some of its members. */
struct tie_cutoff {
    const struct tie_breaker *ties;
    size_t last_position;
    uint64_t key;
    atomic_size_t beyond;
    atomic_bool inexact;
};

static void count_at_cutoff(void *context, size_t begin, size_t end)
{
    struct tie_cutoff *cutoff = context;
    size_t beyond = 0;
    bool inexact = false;

    for (size_t position = begin; position < end; position++) {
        struct floating_key key = key_at(cutoff->ties, position);

        beyond += key.key == cutoff->key && position > cutoff->last_position;
        inexact |= key.key == cutoff->key && key.inexact;
    }
    cutoff->beyond += beyond;
    if (inexact)
        cutoff->inexact = true;
}

/* How many numbers beyond the cut might belong before it. */
static size_t count_ties_past_cutoff(const struct tie_breaker *ties)
{
    const struct permutation *permutation = ties->permutation;
    size_t count = ties->records->count;

    if (permutation->count == 0 || permutation->count == count)
        return 0;

    struct tie_cutoff cutoff = {ties, .last_position =
                                          permutation_get(permutation, permutation->count - 1)};

    cutoff.key = key_at(ties, cutoff.last_position).key;
    parallel_for(count, GRAIN, count_at_cutoff, &cutoff);
    return cutoff.inexact ? cutoff.beyond : 0;
}

static struct sort_result sort_decimals(const struct keyer *keyer, struct job_runner *runner,
                                        sortd_job job, const struct records *records,
                                        bool keys_suffice)
{
    struct decimal_keys encoding = decimal_keys_choose(records, job.flags & SORTD_DESCENDING);
    struct sort_result result;

    job.key_type = encoding.type;
    if (encoding.fixed && keys_suffice) {
        result = runner_sort(runner, job, decimal_keys_make, &encoding);
        result.key_offset = decimal_keys_offset(&encoding);
        return result;
    }
    result = runner_argsort(runner, job, decimal_keys_make, &encoding);
    if (encoding.fixed)
        return result;

    struct tie_breaker ties = {keyer->context, records, encoding.descending,
                               .permutation = &result.permutation};
    size_t wanted = result.permutation.count;
    size_t extra = count_ties_past_cutoff(&ties);

    if (extra) {
        sort_result_deinit(&result);
        job.top_count += extra;
        result = runner_argsort(runner, job, decimal_keys_make, &encoding);
    }
    break_ties(runner, &job, ties);
    result.permutation.count = wanted;
    return result;
}

/* Fixed-point keys compare only within one batch, so spilled runs use floating keys. */
static void decimal_merge_key(const struct keyer *keyer, const struct records *records,
                              size_t position, struct spill_header *header)
{
    bool descending = keyer->job.flags & SORTD_DESCENDING;
    struct floating_key key = decimal_keys_floating(records, descending, position);

    header->key = descending ? ~key.key : key.key;
    header->inexact = key.inexact;
}

static int compare_records(const void *context, struct substr a, struct substr b)
{
    const struct keyer *keyer = context;
    bool descending = keyer->job.flags & SORTD_DESCENDING;
    struct number_record first;
    struct number_record second;

    number_record_parse(a, keyer->context, &first);
    number_record_parse(b, keyer->context, &second);

    /* Numbers with equal keys have the same sign. */
    int comparison = decimal_compare_magnitude(&first.decimal, &second.decimal);

    return descending != first.decimal.scale.negative ? -comparison : comparison;
}

struct keyer decimal_keyer(sortd_job job, const struct number_format *format)
{
    return (struct keyer){job, format, sort_decimals, decimal_merge_key,
                          .compare = compare_records};
}
