#include "daemon/columns/string_ranks.h"

#include "daemon/columns/refine_together.h"
#include "daemon/cpu/parallel_copy.h"

/*
 * The CPU's scratch has 24 bytes a row. The ranks of three columns take 12, and the records 3,
 * which allows one distinct string in 8 rows. Their slots then take 2 at most, and their sort 4.5.
 */
#define MAX_RANKED_COLUMNS 3
#define RECORD_BYTES_PER_ROW 3
#define MIN_ROWS 1024 /* so that the rest is enough for alignment */

/* A column that follows numbers of more bytes than this is seldom needed to break their ties. */
#define MAX_LEADING_NUMBER_BYTES 4

/* A top-k of under one row in this many drops most rows after reading them once. */
#define MIN_TOP_RATIO 16

struct ranking {
    struct table *table;
    const struct column_view *column;
    size_t row_count;
    size_t task_rows;
    uint32_t *ranks; /* for each row; at first, the offset of its record */
    char *free_scratch;
    struct dictionary dictionary;

    /* The distinct strings, and their order. */
    size_t count;
    uint32_t *starts;
    uint32_t *order;
};

static void *take_scratch(char **free_scratch, uint64_t size_bytes)
{
    char *first = *free_scratch;

    *free_scratch += round_up(size_bytes, LINE_BYTES);
    return first;
}

/* The sample ---------------------------------------------------------------------------------- */

/* How often the strings of a sample repeat. */
struct repeats {
    size_t sample_count;
    size_t distinct;
    size_t seen_once;
    size_t seen_twice;
    uint64_t record_bytes; /* of all in the sample */
};

static struct repeats count_repeats(const struct ranking *ranking)
{
    const struct table *table = ranking->table;

    /* About twice the square root, so that some repeat if the dictionary has room for all. */
    size_t count =
        min_u64(UINT64_C(2) << bit_width(ranking->row_count) / 2, table->work.cache_records);
    struct repeats repeats = {.sample_count = count};
    uint64_t *hashes = table->words;

    for (size_t i = 0; i < count; i++) {
        ranking->ranks[i] = (uint32_t)sample_position(i, count, ranking->row_count);
        column_prefetch(ranking->column, ranking->ranks[i]);
    }
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(ranking->column->data +
                           column_string(ranking->column, ranking->ranks[i], 0).first);
    for (size_t i = 0; i < count; i++) {
        struct span string = column_string(ranking->column, ranking->ranks[i], 0);

        hashes[i] = dictionary_hash(ranking->column, string);
        repeats.record_bytes += dictionary_record_bytes(string.count);
    }

    words_sort_in_cache(table, 0, hashes, ranking->ranks, count);
    for (size_t at = 0, end; at < count; at = end) {
        end = words_tie_end(hashes, at, count);
        repeats.distinct++;
        repeats.seen_once += end - at == 1;
        repeats.seen_twice += end - at == 2;
    }
    return repeats;
}

/* Sizes the dictionary, unless the sample shows that the distinct strings would not fit. */
static bool plan_dictionary(struct ranking *ranking)
{
    struct repeats repeats = count_repeats(ranking);
    uint64_t capacity_bytes = min_u64(RECORD_BYTES_PER_ROW * ranking->row_count, INT32_MAX);

    /* Chao's lower estimate, and one for rare strings that keep coming at the sample's rate. */
    uint64_t fewest =
        repeats.distinct + repeats.seen_once * repeats.seen_once / (2 * repeats.seen_twice + 1);
    uint64_t most =
        repeats.distinct + (repeats.seen_once + 2) * (ranking->row_count / repeats.sample_count);

    if (fewest > capacity_bytes / (repeats.record_bytes / repeats.sample_count))
        return false;

    uint64_t slot_count =
        UINT64_C(2) << bit_width(min_u64(most, capacity_bytes / dictionary_record_bytes(0)) - 1);
    struct dictionary *dictionary = &ranking->dictionary;

    dictionary->slots =
        take_scratch(&ranking->free_scratch, slot_count * sizeof *dictionary->slots);
    dictionary->slot_mask = (uint32_t)(slot_count - 1);
    dictionary->records = take_scratch(&ranking->free_scratch, capacity_bytes);
    dictionary->capacity_bytes = (uint32_t)capacity_bytes;
    clear_in_parallel(ranking->table->pool, dictionary->slots,
                      slot_count * sizeof *dictionary->slots);
    return true;
}

/* Hashing and ranking ------------------------------------------------------------------------- */

static struct span task_span(const struct ranking *ranking, size_t task, size_t count)
{
    size_t first = task * ranking->task_rows;

    return (struct span){first, min_u64(ranking->task_rows, count - first)};
}

static void run_tasks(struct ranking *ranking, size_t count, thread_pool_task_fn *run)
{
    const struct table *table = ranking->table;

    thread_pool_run(table->pool, table->work.worker_count, divide_up(count, ranking->task_rows),
                    run, ranking);
}

static void hash_task(void *context, unsigned worker, size_t task)
{
    struct ranking *ranking = context;
    struct span rows = task_span(ranking, task, ranking->row_count);

    dictionary_add(&ranking->dictionary, &ranking->table->workers[worker].chunk, ranking->column,
                   rows, ranking->ranks + rows.first);
}

static void number_task(void *context, unsigned worker, size_t task)
{
    const struct ranking *ranking = context;
    struct span span = task_span(ranking, task, ranking->count);

    (void)worker;
    for (size_t rank = span.first; rank < span.first + span.count; rank++) {
        char *string = ranking->dictionary.records + ranking->starts[ranking->order[rank]];

        ((struct dictionary_record *)string)[-1].rank = (uint32_t)rank;
    }
}

static void look_up_task(void *context, unsigned worker, size_t task)
{
    const struct ranking *ranking = context;
    const char *records = ranking->dictionary.records;
    struct span rows = task_span(ranking, task, ranking->row_count);
    uint32_t *ranks = ranking->ranks + rows.first;

    (void)worker;
    for (size_t i = 0; i < rows.count; i++)
        ranks[i] = ((const struct dictionary_record *)(records + ranks[i]))->rank;
}

/* The distinct strings are a table of their own, which borrows the words and the workers. */
static void sort_distinct(struct ranking *ranking, const uint32_t *ends, struct host_memory *memory,
                          void *lists)
{
    const struct table *whole = ranking->table;
    struct buffer order = {BUFFER_DEVICE, .host = ranking->order};
    struct job job = *whole->work.job;
    struct table table = {
        .columns = {{COLUMN_STRINGS, ranking->column->descending, sizeof *ends,
                     .data = (const unsigned char *)ranking->dictionary.records,
                     .data_bytes = ranking->dictionary.used_bytes,
                     .starts = (const char *)ranking->starts, .ends = (const char *)ends}},
        .column_count = 1,
        .data_bytes = ranking->dictionary.used_bytes,
        .rows = ranking->order,
        .words = whole->words,
        .pool = whole->pool,
        .workers = whole->workers,
        .stays_on_cpu = true,
    };
    struct error impossible;

    job.values = job.values_out = (struct array){.buffer = &order};
    job = job_with_count(&job, ranking->count);
    table.work = workspace_within(&whole->work, &job, ranking->free_scratch);
    table.first_columns[0] = table.columns[0];
    for (size_t i = 0; i < ranking->count; i++)
        table.rows[i] = (uint32_t)i;
    refine_table(&table, &job, NULL, memory, lists, &impossible);
}

static bool rank_column(struct ranking *ranking, struct host_memory *memory, void *lists)
{
    if (!plan_dictionary(ranking))
        return false;
    table_reset_workers(ranking->table);
    run_tasks(ranking, ranking->row_count, hash_task);
    if (ranking->dictionary.has_given_up)
        return false;

    uint64_t list_bytes =
        ranking->dictionary.used_bytes / dictionary_record_bytes(0) * sizeof(uint32_t);
    uint32_t *ends = take_scratch(&ranking->free_scratch, list_bytes);

    ranking->starts = take_scratch(&ranking->free_scratch, list_bytes);
    ranking->order = take_scratch(&ranking->free_scratch, list_bytes);
    ranking->count = dictionary_list(&ranking->dictionary, ranking->starts, ends);
    sort_distinct(ranking, ends, memory, lists);
    run_tasks(ranking, ranking->count, number_task);
    run_tasks(ranking, ranking->row_count, look_up_task);
    return true;
}

/* Null rows stay null. The ranks already have the column's direction. */
static struct column_view view_of_ranks(const struct ranking *ranking)
{
    return (struct column_view){
        .kind = COLUMN_NUMBERS,
        .element_bytes = sizeof *ranking->ranks,
        .order = key_order_of(KEY_U32, false, 0, 32),
        .data = (const unsigned char *)ranking->ranks,
        .validity = ranking->column->validity,
        .validity_offset_bits = ranking->column->validity_offset_bits,
    };
}

/* While all rows fit in the cache, reading them again costs little. */
static bool may_gain(const struct table *table, const struct job *job)
{
    return job->count > max_u64(table->work.cache_records, MIN_ROWS) && !job->segments.buffer &&
           job_output_count(job) >= job->count / MIN_TOP_RATIO;
}

void string_ranks_assign(struct table *table, const struct job *job, struct host_memory *memory,
                         void *lists)
{
    char *free_scratch = table->work.arrays[0];
    uint32_t ranked_count = 0, number_bytes = 0;

    for (uint32_t i = 0; may_gain(table, job) && i < table->column_count; i++) {
        if (ranked_count == MAX_RANKED_COLUMNS || number_bytes > MAX_LEADING_NUMBER_BYTES)
            break;
        if (table->columns[i].kind == COLUMN_NUMBERS) {
            number_bytes += table->columns[i].element_bytes;
            continue;
        }

        uint32_t *ranks = take_scratch(&free_scratch, job->count * sizeof *ranks);
        struct ranking ranking = {table,      &table->columns[i],
                                  job->count, refine_task_rows(memory->resources->settings),
                                  ranks,      .free_scratch = free_scratch};

        if (!rank_column(&ranking, memory, lists))
            break;
        table->first_columns[i] = view_of_ranks(&ranking);
        ranked_count++;
        memory->outcome.ranked_columns++;
    }
    table_reset_workers(table);
}
