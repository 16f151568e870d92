#include "daemon/columns/table.h"

/* In a shorter run, sorting by one column at a time costs less than measuring several. */
#define MIN_PACKED_ROWS 4096

void table_reset_workers(struct table *table)
{
    memset(table->workers, 0, table->work.worker_count * sizeof *table->workers);
}

void words_encode(const struct table *table, const struct word_plan *plan, struct span span)
{
    const uint32_t *rows = table->rows + span.first;
    uint64_t *words = table->words + span.first;

    if (plan->kind == WORDS_OF_STRINGS)
        string_words_encode(&plan->string, rows, span.count, words);
    else if (plan->kind == WORDS_OF_TREE)
        prefix_tree_encode(plan->tree, rows, span.count, words);
    else
        number_words_encode(&plan->numbers, rows, span.count, words);
}

bool words_leave_key(const struct table *table, const struct word_plan *plan)
{
    return plan->kind != WORDS_OF_NUMBERS || plan->numbers.next_column < table->column_count;
}

void words_plan_begin(const struct table *table, const struct column_view *columns,
                      const struct run *run, struct word_plan *plan)
{
    const struct column_view *column = &columns[run->column];
    const uint32_t *rows = table->rows + run->first;

    plan->kind = column->kind == COLUMN_NUMBERS ? WORDS_OF_NUMBERS : WORDS_OF_STRINGS;
    if (plan->kind == WORDS_OF_STRINGS) {
        plan->string = string_plan_for(column, run->depth_bytes, rows, run->count);
        return;
    }

    number_plan_init(&plan->numbers, columns, table->column_count, run->column);
    if (!column->validity &&
        (run->count < MIN_PACKED_ROWS || run->column + 1 == table->column_count))
        number_plan_add_unmeasured(&plan->numbers);
}

const struct column_view *words_plan_wanted(const struct word_plan *plan)
{
    return plan->kind == WORDS_OF_NUMBERS ? number_plan_wanted(&plan->numbers) : NULL;
}

void words_sort_in_cache(const struct table *table, unsigned worker, uint64_t *words,
                         uint32_t *rows, size_t count)
{
    const struct workspace *work = &table->work;
    const struct cpu_record_format *format = &work->format;
    char *const spares[] = {workspace_spare(work, worker, 0), workspace_spare(work, worker, 1)};

    format->kernels->pack(&format->order, (const char *)words, (const char *)rows, 0, count,
                          spares[1]);

    const char *sorted =
        cache_sort(format, spares[1], count, spares, &workspace_worker(work, worker)->histograms);
    format->kernels->unpack(&format->order, sorted, count, (char *)words, (char *)rows);
}
