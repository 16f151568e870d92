/*
 * The daemon sorts the codes of large runs of lines, in one shared buffer. This process sorts them
 * if the batch is small, or if no daemon answers or takes the job.
 */
#include "client/sortctl/sort/line_keyer.h"

#include "client/sortctl/base/parallel.h"
#include "client/sortctl/jobs/connect.h"
#include "client/sortctl/sort/line_sort.h"
#include "client/sortctl/sort/merge_sort.h"

/* A smaller batch is sorted sooner than shared. Only a much larger one is worth a new daemon. */
#define MIN_DAEMON_LINES (128 * KIB)
#define MIN_START_LINES 1000000

#define TASK_LINES (16 * KIB)

struct pair_memory {
    struct job_runner *runner;
    sortd_buffer *buffer; /* NULL if the pairs are in ordinary memory */
};

static sortd_array array_at(sortd_buffer *buffer, const void *at)
{
    const char *start = sortd_buffer_data(buffer);

    return (sortd_array){buffer, .offset_bytes = (uint64_t)((const char *)at - start)};
}

static sortd_error sort_on_daemon(const struct pair_memory *memory, struct word_pairs pairs)
{
    sortd_job job = {
        .struct_size = sizeof job,
        .key_type = SORTD_U64,
        .count = pairs.count,
        .keys = array_at(memory->buffer, pairs.words),
        .values = array_at(memory->buffer, pairs.positions),
        .value_size_bytes = sizeof *pairs.positions,
    };

    return sortd_run(memory->runner->client, &job, NULL);
}

static bool sort_large(void *context, struct word_pairs pairs)
{
    const struct pair_memory *memory = context;
    struct region scratch = {0};

    if (memory->buffer) {
        sortd_error result = sort_on_daemon(memory, pairs);

        if (!sortd_error_is_refusal(result))
            return result == SORTD_OK;
    }
    word_sort(pairs, &scratch);
    region_deinit(&scratch);
    return true;
}

/* NULL if this process is to sort alone. */
static sortd_buffer *share_memory(struct job_runner *runner, size_t count)
{
    sortd_buffer *buffer = NULL;

    if (count < MIN_DAEMON_LINES)
        return NULL;
    if (!runner->client)
        runner->client = connect_if_running(runner->socket_path, count >= MIN_START_LINES);
    if (runner->client)
        sortd_buffer_new(runner->client, SORTD_BUFFER_SHARED, count * WORD_PAIR_BYTES, 0, &buffer);
    return buffer;
}

/* The pairs lie in the result's memory. */
static struct word_pairs sort_by_levels(const struct ordering *ordering, struct job_runner *runner,
                                        const struct records *lines, struct sort_result *result)
{
    struct pair_memory memory = {runner, share_memory(runner, lines->count)};
    struct word_pairs pairs;

    if (memory.buffer) {
        pairs = word_pairs_in(sortd_buffer_data(memory.buffer), lines->count);
        if (line_sort(ordering, lines, pairs, sort_large, &memory)) {
            result->buffer = memory.buffer;
            return pairs;
        }
        warning("sorting without the daemon: %s", sortd_message(runner->client));
        sortd_buffer_free(memory.buffer);
        memory.buffer = NULL;
    }
    pairs =
        word_pairs_in(region_reserve(&result->copy, lines->count * WORD_PAIR_BYTES), lines->count);
    line_sort(ordering, lines, pairs, sort_large, &memory);
    return pairs;
}

struct repeat_finder {
    const struct ordering *ordering;
    const struct records *lines;
    struct word_pairs pairs;
};

/* Sets each rank's word to whether its line differs from the one before. */
static void mark_firsts(void *context, size_t begin, size_t end)
{
    const struct repeat_finder *finder = context;
    const struct word_pairs pairs = finder->pairs;
    const struct permutation order = word_pairs_order(pairs);
    struct comparer comparer = {.ordering = finder->ordering};
    struct substr before = records_get(finder->lines, pairs.positions[begin ? begin - 1 : 0]);

    for (size_t rank = begin; rank < end; rank++) {
        struct substr line = records_at_rank(&order, finder->lines, rank, end);

        pairs.words[rank] = !rank || compare_lines(&comparer, before, line) != 0;
        before = line;
    }
    comparer_deinit(&comparer);
}

/* Returns how many positions are left. */
static size_t drop_repeats(struct repeat_finder finder)
{
    const struct word_pairs pairs = finder.pairs;
    size_t kept = 0;

    parallel_for(pairs.count, TASK_LINES, mark_firsts, &finder);
    for (size_t rank = 0; rank < pairs.count; rank++) {
        pairs.positions[kept] = pairs.positions[rank];
        kept += pairs.words[rank];
    }
    return kept;
}

static struct comparer *comparer_of(const struct keyer *keyer)
{
    return (struct comparer *)keyer->context;
}

static struct sort_result sort_batch(const struct keyer *keyer, struct job_runner *runner,
                                     sortd_job job, const struct records *lines, bool keys_suffice)
{
    const struct ordering *ordering = comparer_of(keyer)->ordering;
    struct sort_result result = {0};
    struct word_pairs pairs = sort_by_levels(ordering, runner, lines, &result);

    (void)job;
    (void)keys_suffice;
    if (ordering->collates)
        merge_sort_parallel(ordering, lines, pairs);
    if (keyer->unique)
        pairs.count = drop_repeats((struct repeat_finder){ordering, lines, pairs});
    result.permutation = word_pairs_order(pairs);
    return result;
}

static void abbreviate(const struct keyer *keyer, const struct records *lines, size_t position,
                       struct spill_header *header)
{
    struct comparer comparer = {.ordering = comparer_of(keyer)->ordering};

    header->key = abbreviate_line(&comparer, records_get(lines, position));
    header->inexact = true;
    comparer_deinit(&comparer);
}

static int compare(const void *keyer, struct substr a, struct substr b)
{
    return compare_lines(comparer_of(keyer), a, b);
}

struct keyer line_keyer(struct comparer *comparer, bool unique)
{
    return (struct keyer){.context = comparer,
                          .sort = sort_batch,
                          .merge_key = abbreviate,
                          .compare = compare,
                          .unique = unique};
}
