#include "tests/bench/check.h"

#include <err.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "tests/support/keys.h"
#include "tests/support/parallel.h"
#include "tests/support/verify.h"

struct top_entry {
    uint64_t key;
    uint64_t position;
};

struct check {
    const struct task *task;
    struct records records;
    uint64_t fingerprint;
    struct top_entry *top; /* in order */
};

static uint64_t key_at(const struct check *check, uint64_t index)
{
    return element_get(check->records.keys, key_size(check->task->type), index);
}

struct inspection {
    const struct check *check;
    _Atomic uint64_t fingerprint; /* of which keys each segment holds */
    _Atomic bool disordered;
};

static void inspect_range(void *context, uint64_t begin, uint64_t end)
{
    struct inspection *inspection = context;
    const struct check *check = inspection->check;
    const uint64_t *offsets = check->task->offsets;
    uint64_t sum = 0;

    for (uint64_t segment = begin; segment < end; segment++) {
        for (uint64_t i = offsets[segment]; i < offsets[segment + 1]; i++) {
            sum += random_word(random_word(key_at(check, i), 0), segment);
            if (!inspection->disordered && i > offsets[segment] &&
                order_compare(&check->records.order, key_at(check, i - 1), key_at(check, i)) > 0)
                inspection->disordered = true;
        }
    }
    inspection->fingerprint += sum;
}

/* Returns the fingerprint. */
static uint64_t survey_segments(const struct check *check, bool *disordered)
{
    struct inspection inspection = {.check = check};

    parallel_for(check->task->segment_count, inspect_range, &inspection);
    *disordered = inspection.disordered;
    return inspection.fingerprint;
}

/* By insertion, which few of many random keys get as far as. */
static struct top_entry *select_top(const struct check *check)
{
    uint64_t wanted = check->task->top_count;
    struct top_entry *top = calloc(wanted + 1, sizeof *top);

    if (!top)
        err(EXIT_FAILURE, "calloc");
    for (uint64_t i = 0; i < check->task->count; i++) {
        uint64_t key = key_at(check, i);
        uint64_t at = i < wanted ? i : wanted;

        for (; at && order_compare(&check->records.order, top[at - 1].key, key) > 0; at--)
            top[at] = top[at - 1];
        top[at] = (struct top_entry){key, i};
    }
    return top;
}

struct check *check_new(const struct task *task)
{
    struct check *check = calloc(1, sizeof *check);

    if (!check)
        err(EXIT_FAILURE, "calloc");
    check->task = task;
    check->records = (struct records){
        .order.type = task->type,
        .count = task->count,
        .keys = task->block,
        .positions = (char *)task->block + task->values_offset_bytes,
        .position_size_bytes = task->values_offset_bytes ? 4 : 0,
    };
    if (task->top_count)
        check->top = select_top(check);
    else if (task->segment_count)
        check->fingerprint = survey_segments(check, &(bool){false});
    else
        check->fingerprint = verify_fingerprint(&check->records);
    return check;
}

void check_free(struct check *check)
{
    free(check->top);
    free(check);
}

/* A peer may take any of the keys that tie with the last. */
static const char *check_top(const struct check *check)
{
    uint64_t count = check->task->top_count;

    for (uint64_t i = 0; i < count; i++) {
        const struct top_entry *wanted = &check->top[i];

        if (key_at(check, i) != wanted->key)
            return "these are not the top keys";
        if (check->records.position_size_bytes && wanted->key != check->top[count - 1].key &&
            element_get(check->records.positions, 4, i) != wanted->position)
            return "these are not the top keys' positions";
    }
    return NULL;
}

static const char *check_segments(const struct check *check)
{
    bool disordered;

    if (survey_segments(check, &disordered) != check->fingerprint)
        return "a segment does not hold its own keys";
    return disordered ? "a segment is out of order" : NULL;
}

const char *check_result(const struct check *check)
{
    if (check->task->top_count)
        return check_top(check);
    if (check->task->segment_count)
        return check_segments(check);
    if (check->task->place == PLACE_COPIES)
        return verify_fingerprint(&check->records) == check->fingerprint ? NULL
                                                                         : "the copy differs";
    return verify_sorted(&check->records, check->fingerprint);
}
