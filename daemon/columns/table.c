#include "daemon/columns/table.h"

/* In a shorter run, sorting by one column at a time costs less than measuring several. */
#define MIN_PACKED_ROWS 4096

void words_encode(const struct table *table, const struct word_plan *plan, struct span span)
{
    const uint32_t *rows = table->rows + span.first;
    uint64_t *words = table->words + span.first;

    if (plan->is_string)
        string_words_encode(&plan->string, rows, span.count, words);
    else
        number_words_encode(&plan->numbers, rows, span.count, words);
}

bool words_ascend(const uint64_t *words, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (words[i] < words[i - 1])
            return false;
    return true;
}

bool words_leave_key(const struct table *table, const struct word_plan *plan)
{
    return plan->is_string || plan->numbers.next_column < table->column_count;
}

size_t words_tie_end(const uint64_t *words, size_t first, size_t end)
{
    const uint64_t word = words[first];
    size_t last = first, step = 1;

    for (; last + step < end && words[last + step] == word; step *= 2)
        last += step;
    while (step /= 2)
        last += last + step < end && words[last + step] == word ? step : 0;
    return last + 1;
}

void words_plan_begin(const struct table *table, const struct run *run, struct word_plan *plan)
{
    const struct column_view *column = &table->columns[run->column];
    const uint32_t *rows = table->rows + run->first;

    plan->is_string = column->kind != COLUMN_NUMBERS;
    if (plan->is_string) {
        plan->string = string_plan_for(column, run->depth_bytes, rows, run->count);
        return;
    }

    number_plan_init(&plan->numbers, table->columns, table->column_count, run->column);
    if (!column->validity &&
        (run->count < MIN_PACKED_ROWS || run->column + 1 == table->column_count))
        number_plan_add_unmeasured(&plan->numbers);
}
