#include "daemon/columns/refine_together.h"

#include "daemon/columns/refine_alone.h"
#include "daemon/cpu/radix_sort.h"
#include "daemon/cpu/segment_offsets.h"

/* A task's words take this share of a core's cache. */
#define TASKS_PER_CACHE 8

/* A top-k first drops the rows that cannot be in it, if it wants under one row in this many. */
#define MIN_DROPPED_RATIO 8
#define SAMPLED_WORDS 1024

/* A run of strings is sampled for a tree at so many rows a task, if that makes enough. */
#define TREE_SAMPLES_PER_TASK 16
#define MIN_TREE_SAMPLES 64
#define MAX_TREE_SAMPLES 4096

/* Of the runs that are left to single workers, those over this share of the limit start first. */
#define FIRST_RUNS_RATIO 8

/* What one task of a step finds, or is given. */
union task_note {
    struct number_range range;
    size_t count;
    size_t first;
};

struct refinement {
    struct table *table;
    const struct job *job;
    const uint64_t *segments;
    struct host_memory *memory;
    size_t task_rows;
    union task_note *notes;
    struct long_runs long_runs;

    /* The run that all workers are on. */
    struct run run;
    struct word_plan plan;
    struct prefix_tree *tree;
    uint64_t max_kept_word;
};

size_t refine_task_rows(const struct cpu_settings *settings)
{
    return max_u64(settings->cache_bytes / TASKS_PER_CACHE / sizeof(uint64_t), 2);
}

/* The long runs that wait do not overlap, and none is shorter than a task. */
static size_t list_length(const struct cpu_settings *settings, uint64_t row_count)
{
    return row_count / refine_task_rows(settings) + 2;
}

uint64_t refine_lists_bytes(const struct cpu_settings *settings, uint64_t row_count)
{
    return sizeof(struct prefix_tree) +
           list_length(settings, row_count) * (sizeof(union task_note) + sizeof(struct run));
}

static size_t task_count(const struct refinement *refinement)
{
    return divide_up(refinement->run.count, refinement->task_rows);
}

static struct span task_span(const struct refinement *refinement, size_t task)
{
    size_t done = task * refinement->task_rows;

    return (struct span){refinement->run.first + done,
                         min_u64(refinement->task_rows, refinement->run.count - done)};
}

static void run_tasks(struct refinement *refinement, size_t count, thread_pool_task_fn *run)
{
    const struct table *table = refinement->table;

    thread_pool_run(table->pool, table->work.worker_count, count, run, refinement);
}

/* Encoding ------------------------------------------------------------------------------------ */

static void measure_task(void *context, unsigned worker, size_t task)
{
    const struct refinement *refinement = context;
    struct span span = task_span(refinement, task);

    (void)worker;
    refinement->notes[task].range = number_range_measure(
        words_plan_wanted(&refinement->plan), refinement->table->rows + span.first, span.count);
}

static void encode_task(void *context, unsigned worker, size_t task)
{
    const struct refinement *refinement = context;

    (void)worker;
    words_encode(refinement->table, &refinement->plan, task_span(refinement, task));
}

static void sort_sample(const void *table, uint64_t *words, uint32_t *rows, size_t count)
{
    words_sort_in_cache(table, 0, words, rows, count);
}

static bool build_tree(struct refinement *refinement, const struct column_view *column)
{
    const struct table *table = refinement->table;
    const struct run *run = &refinement->run;
    size_t count = min_u64(min_u64(task_count(refinement) * TREE_SAMPLES_PER_TASK, run->count),
                           min_u64(MAX_TREE_SAMPLES, table->work.cache_records));
    uint32_t rows[MAX_TREE_SAMPLES];
    struct tree_sample sample = {rows, table->words + run->first, 0, sort_sample, table};

    if (count < MIN_TREE_SAMPLES)
        return false;
    for (size_t i = 0; i < count; i++) {
        rows[sample.count] = table->rows[run->first + sample_position(i, count, run->count)];
        sample.count += !column_is_null(column, rows[sample.count]);
    }
    return prefix_tree_build(refinement->tree, column, run->depth_bytes, &sample);
}

static void encode(struct refinement *refinement, const struct column_view *columns)
{
    struct word_plan *plan = &refinement->plan;

    words_plan_begin(refinement->table, columns, &refinement->run, plan);
    if (plan->kind == WORDS_OF_STRINGS && build_tree(refinement, plan->string.column)) {
        plan->kind = WORDS_OF_TREE;
        plan->tree = refinement->tree;
        refinement->memory->outcome.prefix_trees++;
    }
    while (words_plan_wanted(plan)) {
        struct number_range range = EMPTY_RANGE;

        run_tasks(refinement, task_count(refinement), measure_task);
        for (size_t task = 0; task < task_count(refinement); task++)
            range = number_range_join(range, refinement->notes[task].range);
        number_plan_add(&plan->numbers, range);
    }
    run_tasks(refinement, task_count(refinement), encode_task);
}

/* Dropping rows that cannot be in a top-k ----------------------------------------------------- */

/* A word that the last wanted row very probably does not exceed. */
static uint64_t estimate_limit(const struct table *table, const struct run *run)
{
    uint64_t sample[SAMPLED_WORDS];
    uint32_t unused[SAMPLED_WORDS] = {0};
    size_t count = min_u64(SAMPLED_WORDS, table->work.cache_records);
    size_t expected = (uint64_t)run->wanted * count / run->count;

    for (size_t i = 0; i < count; i++)
        sample[i] = table->words[run->first + sample_position(i, count, run->count)];
    words_sort_in_cache(table, 0, sample, unused, count);
    return sample[min_u64(expected + expected / 2 + 8, count - 1)];
}

static void count_kept_task(void *context, unsigned worker, size_t task)
{
    const struct refinement *refinement = context;
    struct span span = task_span(refinement, task);
    const uint64_t *words = refinement->table->words + span.first;
    size_t count = 0;

    (void)worker;
    for (size_t i = 0; i < span.count; i++)
        count += words[i] <= refinement->max_kept_word;
    refinement->notes[task].count = count;
}

/* Moves the kept rows to the start of the task's span. */
static void keep_task(void *context, unsigned worker, size_t task)
{
    const struct refinement *refinement = context;
    const uint64_t max_word = refinement->max_kept_word;
    struct span span = task_span(refinement, task);
    uint64_t *words = refinement->table->words + span.first;
    uint32_t *rows = refinement->table->rows + span.first;

    (void)worker;
    for (size_t i = 0, kept = 0; i < span.count; i++) {
        if (words[i] <= max_word) {
            words[kept] = words[i];
            rows[kept++] = rows[i];
        }
    }
}

/* The sample affects only the speed: nothing is dropped unless enough rows are left. */
static void drop_unwanted(struct refinement *refinement)
{
    const struct table *table = refinement->table;
    struct run *run = &refinement->run;
    size_t kept = 0;

    if (run->count < SAMPLED_WORDS || run->count / MIN_DROPPED_RATIO < run->wanted)
        return;
    refinement->max_kept_word = estimate_limit(table, run);
    run_tasks(refinement, task_count(refinement), count_kept_task);
    for (size_t task = 0; task < task_count(refinement); task++)
        kept += refinement->notes[task].count;
    if (kept < run->wanted || kept > run->count / 2)
        return;

    run_tasks(refinement, task_count(refinement), keep_task);
    for (size_t task = 0, to = run->first; task < task_count(refinement); task++) {
        size_t from = task_span(refinement, task).first;
        size_t count = refinement->notes[task].count;

        memmove(table->words + to, table->words + from, count * sizeof *table->words);
        memmove(table->rows + to, table->rows + from, count * sizeof *table->rows);
        to += count;
    }
    run->count = (uint32_t)kept;
    refinement->memory->outcome.has_dropped_rows = true;
}

/* Sorting ------------------------------------------------------------------------------------- */

/* The job that sorts the run's words and rows in place. It moves no more than it has to. */
static struct job word_job(const struct refinement *refinement)
{
    const struct table *table = refinement->table;
    const struct run *run = &refinement->run;
    struct job job = *table->work.job;

    job.algorithm = refinement->job->algorithm;
    job.keys.offset_bytes += run->first * sizeof *table->words;
    job.values.offset_bytes += run->first * sizeof *table->rows;
    job.keys_out = words_leave_key(table, &refinement->plan) ? job.keys : (struct array){0};
    job.values_out = job.values;
    if (table->rows[run->first + run->count - 1] == run->count - 1)
        job.values = (struct array){0}; /* the rows are 0, 1, 2 and so on */
    return job_with_count(&job, run->count);
}

static void sort_on_cpu(struct refinement *refinement, const struct job *job)
{
    const struct table *table = refinement->table;
    struct workspace part = workspace_part(&table->work, (struct span){0, job->count});
    uint64_t start_ns = now_ns();

    part.job = job;
    radix_sort(&part, table->pool);
    refinement->memory->outcome.sort_ns += now_ns() - start_ns;
}

/* The CPU sorts the words that are too few for the GPU, or too many. */
static bool sort_words(struct refinement *refinement, struct error *error)
{
    const struct table *table = refinement->table;
    struct backend *backend = refinement->memory->resources->backend;
    struct job job = word_job(refinement);
    bool is_whole_job = job.count == refinement->job->count;

    if (words_ascend(table->words + refinement->run.first, job.count))
        return true;
    if (backend->kind != BACKEND_CPU && !table->stays_on_cpu &&
        (is_whole_job || job.count >= backend->worthwhile_count)) {
        if (host_memory_sort(refinement->memory, backend, &job, error))
            return true;
        if (!error_allows_cpu(error) || job.algorithm != ALGORITHM_AUTO)
            return false;
    }
    sort_on_cpu(refinement, &job);
    return true;
}

/* Finding the new runs ------------------------------------------------------------------------ */

static void ties_task(void *context, unsigned worker, size_t task)
{
    struct refinement *refinement = context;
    size_t first = refinement->notes[task].first;
    size_t end = refinement->notes[task + 1].first;

    if (first < end)
        refine_ties(refinement->table, worker, &refinement->run, &refinement->plan,
                    (struct span){first, end - first}, &refinement->long_runs);
}

/* Tasks overwrite the words of their ties, so all their bounds are found first. */
static void split(struct refinement *refinement)
{
    const struct run *run = &refinement->run;
    size_t end = (size_t)run->first + run->count;
    size_t count = divide_up(run->wanted, refinement->task_rows);

    refinement->notes[0].first = run->first;
    for (size_t task = 0; task < count; task++) {
        struct span span = task_span(refinement, task);
        size_t last = max_u64(span.first + span.count, refinement->notes[task].first) - 1;

        refinement->notes[task + 1].first = words_tie_end(refinement->table->words, last, end);
    }
    run_tasks(refinement, count, ties_task);
}

static bool refine_once(struct refinement *refinement, const struct column_view *columns,
                        struct run run, struct error *error)
{
    refinement->run = run;
    encode(refinement, columns);
    drop_unwanted(refinement);
    if (!sort_words(refinement, error))
        return false;
    if (words_leave_key(refinement->table, &refinement->plan))
        split(refinement);
    return true;
}

/* The whole table ----------------------------------------------------------------------------- */

static struct run first_run(const struct job *job, uint64_t first, uint64_t end)
{
    uint64_t wanted = min_u64(end - first, job->is_top ? job->top_count : UINT64_MAX);

    return (struct run){(uint32_t)first, (uint32_t)(end - first), .wanted = (uint32_t)wanted};
}

/* Takes the segments that start within the task's rows. */
static void segments_task(void *context, unsigned worker, size_t task)
{
    struct refinement *refinement = context;
    const uint64_t *offsets = refinement->segments;
    size_t count = job_segment_count(refinement->job);
    size_t end = segments_below(offsets, count, (task + 1) * refinement->task_rows);

    for (size_t i = segments_below(offsets, count, task * refinement->task_rows); i < end; i++)
        if (offsets[i + 1] - offsets[i] > 1)
            refine_or_defer(refinement->table, worker,
                            first_run(refinement->job, offsets[i], offsets[i + 1]),
                            &refinement->long_runs);
}

/* Takes the longest out of the list, which is not empty. */
static struct run take_longest(struct long_runs *long_runs)
{
    struct run *runs = long_runs->runs;
    size_t last = --long_runs->count, longest = 0;

    for (size_t i = 1; i <= last; i++)
        longest = runs[i].count > runs[longest].count ? i : longest;

    struct run run = runs[longest];
    runs[longest] = runs[last];
    return run;
}

/*
 * The tasks go through the list twice: for the longer runs, and then for the others. That way the
 * workers end together.
 */
static void long_run_task(void *context, unsigned worker, size_t task)
{
    struct refinement *refinement = context;
    const struct long_runs *long_runs = &refinement->long_runs;
    struct run run = long_runs->runs[task % long_runs->count];
    bool goes_first = run.count > refine_max_alone(refinement->table) / FIRST_RUNS_RATIO;

    if (goes_first == (task < long_runs->count))
        refine_alone(refinement->table, worker, run);
}

static bool refine_long_runs(struct refinement *refinement, struct error *error)
{
    struct table *table = refinement->table;
    struct long_runs *long_runs = &refinement->long_runs;

    while (long_runs->count > 0) {
        struct run run = take_longest(long_runs);

        if (run.count <= refine_max_alone(table)) {
            long_runs->runs[long_runs->count++] = run;
            break;
        }
        if (!refine_once(refinement, table->columns, run, error))
            return false;
    }
    run_tasks(refinement, 2 * long_runs->count, long_run_task);
    return true;
}

bool refine_table(struct table *table, const struct job *job, const uint64_t *segments,
                  struct host_memory *memory, void *lists, struct error *error)
{
    const struct cpu_settings *settings = memory->resources->settings;
    struct refinement refinement = {table,        job, segments, memory, refine_task_rows(settings),
                                    .tree = lists};

    refinement.notes = (union task_note *)(refinement.tree + 1);
    refinement.long_runs.min_count = refinement.task_rows;
    refinement.long_runs.runs =
        (struct run *)(refinement.notes + list_length(settings, job->count));

    if (job->count < 2 || job_output_count(job) == 0)
        return true;
    if (segments)
        run_tasks(&refinement, divide_up(job->count, refinement.task_rows), segments_task);
    else if (!refine_once(&refinement, table->first_columns, first_run(job, 0, job->count), error))
        return false;
    return refine_long_runs(&refinement, error);
}
