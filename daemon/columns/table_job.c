#include "daemon/columns/table_job.h"

#include "daemon/columns/refine_together.h"
#include "daemon/columns/string_ranks.h"
#include "daemon/cpu/segment_offsets.h"

#define ROWS_PER_TASK (64 * KIB)

/* Offsets in the host memory. */
struct table_layout {
    uint64_t words_bytes;
    uint64_t rows_bytes;
    uint64_t segments_bytes;
    uint64_t copies_bytes[MAX_COLUMNS * COLUMN_ARRAY_COUNT]; /* of the arrays in GPU memory */
    uint64_t scratch_bytes;
    uint64_t output_offsets_bytes;
    uint64_t workers_bytes;
    uint64_t lists_bytes;
    struct host_layout whole;
};

struct table_job {
    const struct job *job;
    struct table_layout layout;
    struct host_memory memory;
    struct job word_job;
    struct table table;

    const uint64_t *segments;       /* NULL if it has none */
    const uint64_t *output_offsets; /* NULL unless it is a top-k with segments */
    uint64_t output_count;
    void *output;
    atomic_size_t first_bad_task; /* whose offsets are not sound */
};

/* Memory -------------------------------------------------------------------------------------- */

static const struct array *column_array(const struct job *job, unsigned index)
{
    return job_array_at(job, JOB_ARRAY_COUNT + index);
}

/* Columns often share data. Finds the first array that starts with all of the one at `index`. */
static unsigned find_original(const struct job *job, unsigned index)
{
    const struct array *array = column_array(job, index);
    unsigned other = 0;

    while (!array_same(column_array(job, other), array) ||
           column_array(job, other)->size_bytes < array->size_bytes)
        other++;
    return other;
}

/* The sort of all the words in place, with the rows as their values. */
static struct job word_job_in(const struct job *job, const struct table_layout *layout,
                              struct buffer *buffer)
{
    struct array words = {buffer, layout->words_bytes, job->count * sizeof(uint64_t)};
    struct array rows = {buffer, layout->rows_bytes, job->count * sizeof(uint32_t)};

    return (struct job){
        .kind = JOB_SORT,
        .key_type = KEY_U64,
        .algorithm = job->algorithm,
        .count = job->count,
        .bit_high = 64,
        .value_size_bytes = sizeof(uint32_t),
        .keys = words,
        .keys_out = words,
        .values = rows,
        .values_out = rows,
    };
}

static void lay_out(const struct host_resources *resources, const struct job *job,
                    struct table_layout *layout)
{
    const struct cpu_settings *settings = resources->settings;
    struct host_layout *whole = &layout->whole;

    *whole = (struct host_layout){0};
    layout->words_bytes = host_layout_add(whole, job->count * sizeof(uint64_t));
    layout->rows_bytes = host_layout_add(whole, job->count * sizeof(uint32_t));
    layout->segments_bytes = host_layout_add(whole, job->segments.size_bytes);
    for (unsigned i = 0; i < job->column_count * COLUMN_ARRAY_COUNT; i++) {
        if (!array_is_on_gpu(column_array(job, i)))
            continue;

        unsigned original = find_original(job, i);
        layout->copies_bytes[i] = original < i
                                      ? layout->copies_bytes[original]
                                      : host_layout_add(whole, column_array(job, i)->size_bytes);
    }
    host_layout_end_attached(whole);

    struct job word_job = word_job_in(job, layout, NULL);
    layout->scratch_bytes = host_layout_add(whole, workspace_scratch_bytes(settings, &word_job));
    layout->output_offsets_bytes =
        host_layout_add(whole, job->is_top ? job->segments.size_bytes : 0);
    layout->workers_bytes =
        host_layout_add(whole, settings->thread_count * sizeof(struct table_worker));
    layout->lists_bytes = host_layout_add(whole, refine_lists_bytes(settings, job->count));
}

/* Unless the job names an algorithm, the CPU sorts any words that the back end cannot. */
bool table_job_accepts(const struct host_resources *resources, const struct job *job,
                       struct error *error)
{
    struct backend *backend = resources->backend;
    struct buffer stand_in = {BUFFER_SHARED, .host = &stand_in};
    struct table_layout layout;

    lay_out(resources, job, &layout);

    struct job word_job = word_job_in(job, &layout, &stand_in);
    return (job->algorithm == ALGORITHM_AUTO || backend->ops->accepts(backend, &word_job, error)) &&
           arena_admits(resources->arena, layout.whole.size_bytes, error);
}

/* Input --------------------------------------------------------------------------------------- */

static bool view_column(struct table_job *sort, unsigned index, struct error *error)
{
    const struct job *job = sort->job;
    struct array arrays[COLUMN_ARRAY_COUNT];

    for (unsigned i = 0; i < COLUMN_ARRAY_COUNT; i++) {
        unsigned in_job = index * COLUMN_ARRAY_COUNT + i;
        const struct array *given = column_array(job, in_job);

        arrays[i] = *given;
        if (!array_is_on_gpu(given))
            continue;
        arrays[i] =
            host_memory_array(&sort->memory, sort->layout.copies_bytes[in_job], given->size_bytes);
        if (find_original(job, in_job) == in_job &&
            !host_memory_copy(&sort->memory, arrays[i], *given, given->size_bytes, error))
            return false;
    }
    sort->table.columns[index] = column_view_of(&job->columns[index], arrays);
    sort->table.first_columns[index] = sort->table.columns[index];
    sort->table.data_bytes += job->columns[index].data.size_bytes;
    return true;
}

static bool table_init(struct table_job *sort, struct error *error)
{
    const struct host_resources *resources = sort->memory.resources;
    const struct table_layout *layout = &sort->layout;
    struct table *table = &sort->table;

    sort->word_job = word_job_in(sort->job, layout, &sort->memory.buffer);
    table->column_count = sort->job->column_count;
    table->words = host_memory_at(&sort->memory, layout->words_bytes);
    table->rows = host_memory_at(&sort->memory, layout->rows_bytes);
    table->pool = resources->pool;
    table->work = workspace_init(resources->settings, &sort->word_job,
                                 host_memory_at(&sort->memory, layout->scratch_bytes));
    table->workers = host_memory_at(&sort->memory, layout->workers_bytes);
    table_reset_workers(table);

    for (unsigned i = 0; i < table->column_count; i++)
        if (!view_column(sort, i, error))
            return false;
    return true;
}

static bool read_segments(struct table_job *sort, struct error *error)
{
    const struct job *job = sort->job;
    struct array copy =
        host_memory_array(&sort->memory, sort->layout.segments_bytes, job->segments.size_bytes);

    sort->output_count = job_output_count(job);
    if (!job->segments.buffer)
        return true;
    sort->segments = array_host(&copy);
    if (!host_memory_copy(&sort->memory, copy, job->segments, copy.size_bytes, error) ||
        !segments_check(job, sort->segments, sort->table.pool, error))
        return false;

    if (job->is_top) {
        uint64_t *offsets = host_memory_at(&sort->memory, sort->layout.output_offsets_bytes);

        sort->output_offsets = offsets;
        sort->output_count = segments_place_outputs(job, sort->segments, sort->table.pool, offsets);
        sort->memory.outcome.output_count = sort->output_count;
    }
    return true;
}

static struct span task_span(size_t task, uint64_t count)
{
    return (struct span){task * ROWS_PER_TASK,
                         min_u64(ROWS_PER_TASK, count - task * ROWS_PER_TASK)};
}

static void run_tasks(struct table_job *sort, uint64_t count, thread_pool_task_fn *run)
{
    struct thread_pool *pool = sort->table.pool;

    thread_pool_run(pool, thread_pool_size(pool), divide_up(count, ROWS_PER_TASK), run, sort);
}

static bool check_offsets(const struct table_job *sort, size_t task, struct error *error)
{
    uint64_t count = sort->job->count;

    for (unsigned i = 0; i < sort->table.column_count; i++)
        if (!column_check_offsets(&sort->table.columns[i], i, task_span(task, count), count, error))
            return false;
    return true;
}

static void start_task(void *context, unsigned worker, size_t task)
{
    struct table_job *sort = context;
    struct span span = task_span(task, sort->job->count);
    uint32_t *rows = sort->table.rows;
    struct error ignored;

    (void)worker;
    for (size_t i = span.first; i < span.first + span.count; i++)
        rows[i] = (uint32_t)i;
    if (check_offsets(sort, task, &ignored))
        return;
    for (size_t seen = sort->first_bad_task; task < seen;)
        if (atomic_compare_exchange_weak(&sort->first_bad_task, &seen, task))
            break;
}

static bool refuse_change(struct error *error)
{
    return error_set(error, ERROR_INVALID, "a column's offsets changed while the job ran");
}

/* Numbers the rows, and checks every string's offsets. */
static bool start_rows(struct table_job *sort, struct error *error)
{
    sort->first_bad_task = SIZE_MAX;
    run_tasks(sort, sort->job->count, start_task);
    return sort->first_bad_task == SIZE_MAX ||
           (check_offsets(sort, sort->first_bad_task, error) && refuse_change(error));
}

static bool order_rows(struct table_job *sort, struct error *error)
{
    void *lists = host_memory_at(&sort->memory, sort->layout.lists_bytes);

    string_ranks_assign(&sort->table, sort->job, &sort->memory, lists);
    return refine_table(&sort->table, sort->job, sort->segments, &sort->memory, lists, error) &&
           (!sort->table.has_changed || refuse_change(error));
}

/* Output -------------------------------------------------------------------------------------- */

static void write_rows(const struct table_job *sort, uint64_t to, uint64_t from, size_t count)
{
    const uint32_t *rows = sort->table.rows + from;
    uint64_t *wide = sort->output;

    if (sort->job->value_size_bytes == sizeof *rows)
        memcpy((uint32_t *)sort->output + to, rows, count * sizeof *rows);
    else
        for (size_t i = 0; i < count; i++)
            wide[to + i] = rows[i];
}

static void write_task(void *context, unsigned worker, size_t task)
{
    const struct table_job *sort = context;
    const uint64_t *places = sort->output_offsets;
    struct span span = task_span(task, sort->output_count);
    uint64_t end = span.first + span.count;

    (void)worker;
    if (!places) {
        write_rows(sort, span.first, span.first, span.count);
        return;
    }

    size_t segment = segments_below(places, job_segment_count(sort->job), span.first + 1) - 1;
    for (uint64_t at = span.first; at < end; segment++) {
        size_t count = min_u64(places[segment + 1], end) - at;

        write_rows(sort, at, sort->segments[segment] + at - places[segment], count);
        at += count;
    }
}

/* An output in GPU memory is first written over the words. */
static bool write_output(struct table_job *sort, struct error *error)
{
    const struct array *output = &sort->job->values_out;

    if (sort->job->indices_in_segment)
        segments_rebase_indices(sort->job, sort->segments, sort->table.pool, sort->table.rows,
                                sizeof *sort->table.rows);
    sort->output = array_is_on_gpu(output) ? sort->table.words : array_host(output);
    run_tasks(sort, sort->output_count, write_task);
    if (!array_is_on_gpu(output) ||
        host_memory_copy(&sort->memory, *output, sort->word_job.keys,
                         sort->output_count * sort->job->value_size_bytes, error))
        return true;
    error_make_failure(error);
    return false;
}

bool table_job_run(const struct host_resources *resources, unsigned lane, const struct job *job,
                   struct outcome *outcome, struct error *error)
{
    struct table_job sort = {.job = job};

    lay_out(resources, job, &sort.layout);
    if (!host_memory_init(&sort.memory, resources, lane, &sort.layout.whole, NULL, error))
        return false;

    bool sorted = table_init(&sort, error) && read_segments(&sort, error) &&
                  start_rows(&sort, error) && order_rows(&sort, error) &&
                  write_output(&sort, error);

    *outcome = sort.memory.outcome;
    if (outcome->algorithm == ALGORITHM_AUTO)
        outcome->algorithm = ALGORITHM_CPU;
    host_memory_deinit(&sort.memory);
    return sorted;
}
