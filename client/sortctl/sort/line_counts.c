/* Each part of the batch has a hash table with linear probing, which is at most half full. */
#include "client/sortctl/sort/line_counts.h"

#include <stdlib.h>

#include "client/sortctl/base/parallel.h"
#include "client/sortctl/sort/hash.h"
#include "client/sortctl/sort/offset_value_code.h"
#include "client/sortctl/sort/word_sort.h"

#define MIN_PART_LINES (64 * KIB)

/* Counting pays if a line has at least this many copies in its part, on average. */
#define MIN_MEAN_COPIES 4

#define SAMPLE_LINES (8 * KIB)
#define FIRST_TABLE_BITS 12

/* This many lines are hashed, and their slots prefetched, before any is looked up. */
#define GROUP_LINES 32

#define EXPAND_TASK_LINES (256 * KIB)

/* A line's first bytes, and zeros past its terminator. Most repeated lines fit in it whole. */
struct line_head {
    uint64_t words[2];
};

struct count_slot {
    struct line_head head;
    uint64_t place;          /* as in struct records */
    struct line_count entry; /* with no copies if the slot is empty */
};

struct count_table {
    const struct records *batch;
    struct region memory;
    struct count_slot *slots;
    unsigned bits;
    size_t count;
    bool gave_up;
    size_t first_index; /* of its lines among the counted ones */
};

static struct count_table table_init(const struct records *batch, unsigned bits)
{
    struct count_table table = {batch, .bits = bits};

    table.slots = region_reserve(&table.memory, sizeof *table.slots << bits);
    return table;
}

static size_t slot_count(const struct count_table *table)
{
    return (size_t)1 << table->bits;
}

/* The masks come from a table, since a branch on the size would often be mispredicted. */
static inline struct line_head head_of(struct substr line)
{
    static const uint64_t ones_then_zeros[4] = {UINT64_MAX, UINT64_MAX};
    struct line_head head;
    struct line_head mask;

    memcpy(&head, line.begin, sizeof head);
    memcpy(&mask, (const char *)ones_then_zeros + sizeof head - MIN(substr_size(line), sizeof head),
           sizeof mask);
    return (struct line_head){{head.words[0] & mask.words[0], head.words[1] & mask.words[1]}};
}

static inline size_t home_slot(const struct count_table *table, struct substr line,
                               struct line_head head)
{
    uint64_t hash = substr_size(line) > sizeof head
                        ? hash_bytes(line)
                        : hash_mix(hash_mix(hash_seed ^ head.words[0]) ^ head.words[1]);

    return hash >> (64 - table->bits);
}

/* The slot from `at` on that holds the line, or the empty one where it belongs. */
static inline struct count_slot *find_slot(const struct count_table *table, struct substr line,
                                           struct line_head head, size_t at)
{
    for (;; at = (at + 1) & (slot_count(table) - 1)) {
        struct count_slot *slot = &table->slots[at];

        if (memcmp(&slot->head, &head, sizeof head) == 0 &&
            (substr_size(line) <= sizeof head ||
             is_same_string(records_at_place(table->batch, slot->place), line)))
            return slot;
        if (!slot->entry.copies)
            return slot;
    }
}

static void grow(struct count_table *table)
{
    struct count_table larger = table_init(table->batch, table->bits + 1);

    for (const struct count_slot *slot = table->slots; slot < table->slots + slot_count(table);
         slot++) {
        struct substr line = records_at_place(table->batch, slot->place);

        if (slot->entry.copies)
            *find_slot(&larger, line, slot->head, home_slot(&larger, line, slot->head)) = *slot;
    }
    larger.count = table->count;
    region_deinit(&table->memory);
    *table = larger;
}

/* Counts up to GROUP_LINES lines, at every step-th position from first on. */
static inline void count_group(struct count_table *table, size_t first, size_t step, size_t count)
{
    const struct records *batch = table->batch;
    struct substr lines[GROUP_LINES];
    struct line_head heads[GROUP_LINES];
    size_t homes[GROUP_LINES];

    if (2 * (table->count + count) > slot_count(table))
        grow(table);
    for (size_t i = 0; i < count; i++) {
        lines[i] = records_get(batch, first + i * step);
        heads[i] = head_of(lines[i]);
        homes[i] = home_slot(table, lines[i], heads[i]);
        __builtin_prefetch(&table->slots[homes[i]]);
    }
    for (size_t i = 0; i < count; i++) {
        if (substr_size(lines[i]) > sizeof *heads)
            __builtin_prefetch(records_at_place(batch, table->slots[homes[i]].place).begin);
    }
    for (size_t i = 0; i < count; i++) {
        struct count_slot *slot = find_slot(table, lines[i], heads[i], homes[i]);
        size_t position = first + i * step;

        if (!slot->entry.copies) {
            *slot = (struct count_slot){heads[i], batch->places[position],
                                        .entry.first = (uint32_t)position};
            table->count++;
        }
        slot->entry.copies++;
    }
}

/* As with birthdays, a sample of s lines out of d different ones has about s * s / 2d repeats. */
static size_t estimate_different(const struct records *batch)
{
    struct count_table table = table_init(batch, FIRST_TABLE_BITS);
    size_t step = batch->count / SAMPLE_LINES;

    for (size_t i = 0; i < SAMPLE_LINES; i += GROUP_LINES)
        count_group(&table, i * step, step, GROUP_LINES);
    region_deinit(&table.memory);
    return table.count == SAMPLE_LINES
               ? SIZE_MAX
               : SAMPLE_LINES * SAMPLE_LINES / 2 / (SAMPLE_LINES - table.count);
}

struct counted_parts {
    const struct records *batch;
    size_t part_lines;
    struct count_table *tables;
    struct line_counts *counts;
};

static void count_part(void *context, size_t begin, size_t end)
{
    const struct counted_parts *parts = context;
    struct count_table table = table_init(parts->batch, FIRST_TABLE_BITS);

    for (size_t first = begin; first < end && !table.gave_up; first += GROUP_LINES) {
        count_group(&table, first, 1, MIN(end - first, GROUP_LINES));
        table.gave_up = table.count > parts->part_lines / MIN_MEAN_COPIES;
    }
    parts->tables[begin / parts->part_lines] = table;
}

/* Lists a table's lines in the order of the batch, which a stable sort must keep. */
static void list_table(const struct count_table *table, struct line_counts *counts)
{
    struct region memory = {0};
    struct region scratch = {0};
    struct word_pairs pairs =
        word_pairs_in(region_reserve(&memory, table->count * WORD_PAIR_BYTES), table->count);

    for (size_t at = 0, i = 0; i < pairs.count; at++) {
        pairs.words[i] = table->slots[at].entry.first;
        pairs.positions[i] = (uint32_t)at;
        i += table->slots[at].entry.copies != 0;
    }
    word_sort(pairs, &scratch);
    for (size_t i = 0; i < pairs.count; i++) {
        counts->lines.places[table->first_index + i] = table->slots[pairs.positions[i]].place;
        counts->entries[table->first_index + i] = table->slots[pairs.positions[i]].entry;
    }
    region_deinit(&scratch);
    region_deinit(&memory);
}

static void finish_parts(void *context, size_t begin, size_t end)
{
    const struct counted_parts *parts = context;

    for (size_t i = begin; i < end; i++) {
        if (parts->counts)
            list_table(&parts->tables[i], parts->counts);
        region_deinit(&parts->tables[i].memory);
    }
}

bool line_counts_init(struct line_counts *counts, const struct records *batch)
{
    size_t part_count = MIN(parallel_threads(), batch->count / MIN_PART_LINES);
    struct counted_parts parts = {batch, howmany(batch->count, MAX(part_count, 1)),
                                  .counts = counts};
    size_t count = 0;

    hash_init();
    if (!part_count || estimate_different(batch) > parts.part_lines / MIN_MEAN_COPIES)
        return false;
    parts.tables = allocate(part_count, sizeof *parts.tables);
    parallel_for(batch->count, parts.part_lines, count_part, &parts);
    for (size_t i = 0; i < part_count; i++) {
        parts.tables[i].first_index = count;
        count += parts.tables[i].count;
        parts.counts = parts.tables[i].gave_up ? NULL : parts.counts;
    }
    if (parts.counts) {
        counts->lines = (struct records){batch->text, count, allocate(count, sizeof(uint64_t)),
                                         .long_records = batch->long_records};
        counts->entries = allocate(count, sizeof *counts->entries);
    }
    parallel_for(part_count, 1, finish_parts, &parts);
    free(parts.tables);
    return parts.counts;
}

void line_counts_deinit(struct line_counts *counts)
{
    free(counts->lines.places);
    free(counts->entries);
}

/* For each rank of the order: a line's first position, and how many lines precede its copies. */
struct copy_expansion {
    struct word_pairs starts;
    uint32_t *positions;
};

static void expand_range(void *context, size_t begin, size_t end)
{
    const struct copy_expansion *expansion = context;
    const struct word_pairs starts = expansion->starts;

    for (size_t next = words_upper_bound(starts.words, 0, starts.count, begin); begin < end;
         next++) {
        size_t stop = next < starts.count ? MIN(starts.words[next], end) : end;

        while (begin < stop)
            expansion->positions[begin++] = starts.positions[next - 1];
    }
}

struct permutation line_counts_expand(const struct line_counts *counts, struct permutation order,
                                      bool all_copies, struct region *memory)
{
    struct word_pairs starts = word_pairs_in(allocate(order.count, WORD_PAIR_BYTES), order.count);
    size_t count = 0;

    for (size_t rank = 0; rank < order.count; rank++) {
        struct line_count entry = counts->entries[permutation_get(&order, rank)];

        starts.words[rank] = count;
        starts.positions[rank] = entry.first;
        count += all_copies ? entry.copies : 1;
    }

    uint32_t *positions = region_reserve(memory, count * sizeof *positions);

    parallel_for(count, EXPAND_TASK_LINES, expand_range,
                 &(struct copy_expansion){starts, positions});
    free(starts.words);
    return (struct permutation){positions, sizeof *positions, count};
}
