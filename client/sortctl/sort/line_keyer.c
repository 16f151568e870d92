/*
 * The daemon sorts the codes of large runs of lines. This process sorts them
 * if the batch is small, or if no daemon answers or takes the job.
 */
#include "client/sortctl/sort/line_keyer.h"

#include "client/sortctl/base/parallel.h"
#include "client/sortctl/jobs/connect.h"
#include "client/sortctl/sort/line_counts.h"
#include "client/sortctl/sort/line_sort.h"
#include "client/sortctl/sort/merge_sort.h"
#include "client/sortctl/sort/offset_value_code.h"

/* From how many lines it pays to use a running daemon, and to start one. */
#define MIN_DAEMON_LINES (128 * KIB)
#define MIN_START_LINES 1000000

#define TASK_LINES (16 * KIB)

/* The context is the client, or NULL. libsortd copies pairs that are not in a shared buffer. */
static bool sort_large(void *context, struct word_pairs pairs)
{
    sortd_client *client = context;
    struct region scratch = {0};
    sortd_job job = {
        .struct_size = sizeof job,
        .key_type = SORTD_U64,
        .count = pairs.count,
        .keys.memory = pairs.words,
        .values.memory = pairs.positions,
        .value_size_bytes = sizeof *pairs.positions,
    };

    if (client) {
        sortd_error result = sortd_run(client, &job, NULL);

        if (!sortd_error_is_refusal(result))
            return result == SORTD_OK;
    }
    word_sort(pairs, &scratch);
    region_deinit(&scratch);
    return true;
}

/* NULL if this process is to sort alone. */
static sortd_client *client_for(struct job_runner *runner, size_t count)
{
    if (count < MIN_DAEMON_LINES)
        return NULL;
    if (!runner->client)
        runner->client = connect_if_running(runner->socket_path, count >= MIN_START_LINES);
    return runner->client;
}

/* Only a CPU back end gets a shared buffer: new shared pages cost more than copies to a GPU. */
static struct word_pairs allocate_pairs(sortd_client *client, size_t count,
                                        struct sort_result *result)
{
    size_t size_bytes = count * WORD_PAIR_BYTES;

    if (client && sortd_client_backend(client) == SORTD_BACKEND_CPU &&
        sortd_buffer_new(client, SORTD_BUFFER_SHARED, size_bytes, 0, &result->buffer) == SORTD_OK)
        return word_pairs_in(sortd_buffer_data(result->buffer), count);
    return word_pairs_in(region_reserve(&result->copy, size_bytes), count);
}

/* The pairs lie in the result's memory. */
static struct word_pairs sort_by_levels(const struct ordering *ordering, struct job_runner *runner,
                                        const struct records *lines, struct sort_result *result)
{
    sortd_client *client = client_for(runner, lines->count);
    struct word_pairs pairs = allocate_pairs(client, lines->count, result);

    if (line_sort(ordering, lines, pairs, sort_large, client))
        return pairs;

    /* A daemon that was only stopped may yet write to its buffer, so that is not used again. */
    warning("sorting without the daemon: %s", sortd_message(client));
    sort_result_deinit(result);
    *result = (struct sort_result){0};
    sortd_client_free(client);
    runner->client = NULL;
    pairs = allocate_pairs(NULL, lines->count, result);
    line_sort(ordering, lines, pairs, sort_large, NULL);
    return pairs;
}

/* How a line stands to the one before it in sort order. */
enum neighbour {
    NEIGHBOUR_DIFFERS,
    NEIGHBOUR_IS_COPY,
    NEIGHBOUR_TIES, /* with other bytes */
};

struct sorted_lines {
    const struct ordering *ordering;
    const struct records *lines;
    struct word_pairs pairs;
};

/* Sets each rank's word to its enum neighbour. */
static void classify_neighbours(void *context, size_t begin, size_t end)
{
    const struct sorted_lines *sorted = context;
    const struct word_pairs pairs = sorted->pairs;
    const struct permutation order = word_pairs_order(pairs);
    struct comparer comparer = {.ordering = sorted->ordering};
    struct substr before = records_get(sorted->lines, pairs.positions[begin ? begin - 1 : 0]);

    for (size_t rank = begin; rank < end; rank++) {
        struct substr line = records_at_rank(&order, sorted->lines, rank, end);

        if (is_same_string(before, line))
            pairs.words[rank] = rank ? NEIGHBOUR_IS_COPY : NEIGHBOUR_DIFFERS;
        else
            pairs.words[rank] =
                compare_lines(&comparer, before, line) ? NEIGHBOUR_DIFFERS : NEIGHBOUR_TIES;
        before = line;
    }
    comparer_deinit(&comparer);
}

/* Returns how many positions are left. */
static size_t drop_repeats(struct sorted_lines sorted)
{
    const struct word_pairs pairs = sorted.pairs;
    size_t kept = 0;

    parallel_for(pairs.count, TASK_LINES, classify_neighbours, &sorted);
    for (size_t rank = 0; rank < pairs.count; rank++) {
        pairs.positions[kept] = pairs.positions[rank];
        kept += pairs.words[rank] == NEIGHBOUR_DIFFERS;
    }
    return kept;
}

static bool different_lines_tie(struct sorted_lines sorted)
{
    parallel_for(sorted.pairs.count, TASK_LINES, classify_neighbours, &sorted);
    for (size_t rank = 0; rank < sorted.pairs.count; rank++) {
        if (sorted.pairs.words[rank] == NEIGHBOUR_TIES)
            return true;
    }
    return false;
}

static struct comparer *comparer_of(const struct keyer *keyer)
{
    return (struct comparer *)keyer->context;
}

/* The pairs lie in the result's memory, and their positions are its permutation. */
static struct sorted_lines sort_lines(const struct keyer *keyer, struct job_runner *runner,
                                      const struct records *lines, struct sort_result *result)
{
    const struct ordering *ordering = comparer_of(keyer)->ordering;
    struct sorted_lines sorted = {ordering, lines, sort_by_levels(ordering, runner, lines, result)};

    if (ordering->collates)
        merge_sort_parallel(ordering, lines, sorted.pairs);
    if (keyer->unique)
        sorted.pairs.count = drop_repeats(sorted);
    result->permutation = word_pairs_order(sorted.pairs);
    return sorted;
}

/*
 * Sorts one copy of each line, and puts the others after it. False if there are few copies, or if
 * different lines tie, since their copies must then keep their input order. That is common with -s,
 * and happens in a locale with characters that have no weights.
 */
static bool sort_first_copies(const struct keyer *keyer, struct job_runner *runner,
                              const struct records *lines, struct sort_result *result)
{
    const struct ordering *ordering = comparer_of(keyer)->ordering;
    const struct order_level *last = &ordering->levels[ordering->level_count - 1];
    struct sort_result firsts = {0};
    struct line_counts counts;

    if (!(keyer->unique || level_is_line(last)) || !line_counts_init(&counts, lines))
        return false;

    struct sorted_lines sorted = sort_lines(keyer, runner, &counts.lines, &firsts);
    bool serves = keyer->unique || !ordering->collates || !different_lines_tie(sorted);

    if (serves)
        result->permutation =
            line_counts_expand(&counts, firsts.permutation, !keyer->unique, &result->copy);
    sort_result_deinit(&firsts);
    line_counts_deinit(&counts);
    return serves;
}

static struct sort_result sort_batch(const struct keyer *keyer, struct job_runner *runner,
                                     sortd_job job, const struct records *lines, bool keys_suffice)
{
    struct sort_result result = {0};

    (void)job;
    (void)keys_suffice;
    if (!sort_first_copies(keyer, runner, lines, &result))
        sort_lines(keyer, runner, lines, &result);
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
