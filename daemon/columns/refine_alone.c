#include "daemon/columns/refine_alone.h"

#include "daemon/cpu/radix_sort.h"

#define MAX_INSERTED_ROWS 12

/* A short run alone would wait for each miss in turn. So many runs fetch their rows together. */
#define BATCH_RUNS 16
#define PREFETCHED_ROWS 8

size_t refine_max_alone(const struct table *table)
{
    const struct workspace *work = &table->work;

    return max_u64(work->cache_records, work->count / 2 / work->worker_count);
}

static void plan_words(const struct table *table, const struct run *run, struct word_plan *plan)
{
    const struct column_view *column;

    words_plan_begin(table, table->columns, run, plan);
    while ((column = words_plan_wanted(plan)))
        number_plan_add(&plan->numbers,
                        number_range_measure(column, table->rows + run->first, run->count));
}

static void insertion_sort(uint64_t *words, uint32_t *rows, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        uint64_t word = words[i];
        uint32_t row = rows[i];
        size_t hole = i;

        for (; hole > 0 && word < words[hole - 1]; hole--) {
            words[hole] = words[hole - 1];
            rows[hole] = rows[hole - 1];
        }
        words[hole] = word;
        rows[hole] = row;
    }
}

static void sort_words(const struct table *table, unsigned worker, struct span span)
{
    uint64_t *words = table->words + span.first;

    if (words_ascend(words, span.count))
        return;
    if (span.count <= MAX_INSERTED_ROWS) {
        insertion_sort(words, table->rows + span.first, span.count);
    } else if (span.count <= table->work.cache_records) {
        words_sort_in_cache(table, worker, words, table->rows + span.first, span.count);
    } else {
        struct workspace part = workspace_part_alone(&table->work, span, worker);

        radix_sort(&part, table->pool);
    }
}

/* The run of some rows of `sorted` that tie. Its column is past the last if it is finished. */
static struct run run_of_tie(struct table *table, unsigned worker, const struct run *sorted,
                             const struct word_plan *plan, struct span tie)
{
    struct run run = {
        .first = (uint32_t)tie.first,
        .count = (uint32_t)tie.count,
        .wanted = (uint32_t)min_u64(tie.count, sorted->first + sorted->wanted - tie.first),
    };

    if (plan->kind == WORDS_OF_NUMBERS) {
        run.column = plan->numbers.next_column;
        return run;
    }

    uint64_t word = table->words[tie.first];
    uint64_t advance_bytes = plan->kind == WORDS_OF_TREE ? prefix_tree_advance(plan->tree, word)
                                                         : string_word_advance(&plan->string, word);

    run.column = sorted->column + (advance_bytes == 0);
    run.depth_bytes = advance_bytes ? sorted->depth_bytes + advance_bytes : 0;

    table->workers[worker].passed_bytes += advance_bytes * tie.count;
    if (table->workers[worker].passed_bytes > table->data_bytes) {
        table->has_changed = true;
        run.column = table->column_count;
    }
    return run;
}

static void prefetch_runs(const struct table *table, const struct run *runs, size_t count)
{
    for (const struct run *run = runs; run < runs + count; run++)
        for (size_t i = 0; i < min_u64(run->count, PREFETCHED_ROWS); i++)
            column_prefetch(&table->columns[run->column], table->rows[run->first + i]);

    for (const struct run *run = runs; run < runs + count; run++) {
        const struct column_view *column = &table->columns[run->column];

        for (size_t i = 0; column->starts && i < min_u64(run->count, PREFETCHED_ROWS); i++)
            __builtin_prefetch(
                column->data +
                column_string(column, table->rows[run->first + i], run->depth_bytes).first);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): see refine_alone() */
void refine_or_defer(struct table *table, unsigned worker, struct run run,
                     struct long_runs *long_runs)
{
    if (run.count >= long_runs->min_count)
        long_runs->runs[long_runs->count++] = run;
    else
        refine_alone(table, worker, run);
}

/* NOLINTNEXTLINE(misc-no-recursion): see refine_alone() */
void refine_ties(struct table *table, unsigned worker, const struct run *sorted,
                 const struct word_plan *plan, struct span span, struct long_runs *long_runs)
{
    const uint64_t *words = table->words;
    const size_t end = span.first + span.count;
    const size_t start_limit = min_u64(end - 1, (size_t)sorted->first + sorted->wanted);
    struct run batch[BATCH_RUNS];

    for (size_t at = span.first; at < start_limit;) {
        size_t batch_count = 0;

        while (at < start_limit && batch_count < BATCH_RUNS) {
            if (words[at] != words[at + 1]) {
                at++;
                continue;
            }

            struct span tie = {at, words_tie_end(words, at + 1, end) - at};
            batch[batch_count] = run_of_tie(table, worker, sorted, plan, tie);
            batch_count += batch[batch_count].column < table->column_count;
            at += tie.count;
        }
        if (batch_count > 1)
            prefetch_runs(table, batch, batch_count);
        for (size_t i = 0; i < batch_count; i++)
            refine_or_defer(table, worker, batch[i], long_runs);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): it loops on a run of over half the rows, so 32 levels deep */
void refine_alone(struct table *table, unsigned worker, struct run run)
{
    for (bool has_run = true; has_run;) {
        const struct run sorted = run;
        const struct span span = {sorted.first, sorted.count};
        struct long_runs majority = {sorted.count / 2 + 1, &run, 0};
        struct word_plan plan;

        plan_words(table, &sorted, &plan);
        words_encode(table, &plan, span);
        sort_words(table, worker, span);
        if (words_leave_key(table, &plan))
            refine_ties(table, worker, &sorted, &plan, span, &majority);
        has_run = majority.count > 0;
    }
}
