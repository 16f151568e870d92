/*
 * The state of one sort by columns.
 *
 * `rows` is a permutation, which starts as the identity and ends as the result. A run is a stretch
 * of it whose rows tie on all of the key that has been read so far, and so still ascend. A run is
 * refined by encoding the next part of its rows' keys as words, sorting the rows stably by those,
 * and taking each stretch of equal words that has key left as a new run.
 */
#pragma once

#include <stdatomic.h>

#include "daemon/columns/dictionary.h"
#include "daemon/columns/number_words.h"
#include "daemon/columns/prefix_tree.h"
#include "daemon/columns/sorted_words.h"
#include "daemon/cpu/workspace.h"

struct run {
    uint32_t first;
    uint32_t count;
    uint32_t wanted;      /* of its first rows, whose order matters; fewer than count in a top-k */
    uint32_t column;      /* the first that may differ */
    uint64_t depth_bytes; /* that its strings in that column share */
};

enum word_kind {
    WORDS_OF_NUMBERS,
    WORDS_OF_STRINGS,
    WORDS_OF_TREE,
};

/* How a run's words are made. */
struct word_plan {
    enum word_kind kind;
    union {
        struct string_plan string;
        struct number_plan numbers;
        const struct prefix_tree *tree;
    };
};

struct table_worker {
    /*
     * Of the strings, that it has gone past. With sound offsets that is no more than the data, and
     * the limit keeps a client that changes them from making the job endless.
     */
    _Alignas(LINE_BYTES) uint64_t passed_bytes;

    struct dictionary_chunk chunk;
};

struct table {
    struct column_view columns[MAX_COLUMNS];
    struct column_view first_columns[MAX_COLUMNS]; /* in the same order; for the first word only */
    uint32_t column_count;
    uint64_t data_bytes; /* of all columns */

    uint32_t *rows;
    uint64_t *words; /* one beside each row; a run's own are free for it to use */

    struct thread_pool *pool;
    struct workspace work; /* of a CPU job that sorts the words in place, with the rows as values */
    struct table_worker *workers;
    bool stays_on_cpu;       /* its words never go to the back end */
    atomic_bool has_changed; /* a worker has passed more bytes than there are */
};

void table_reset_workers(struct table *table);

/* The column to measure next, for number_plan_add(), or NULL once the plan is complete. */
const struct column_view *words_plan_wanted(const struct word_plan *plan);

/* A plan of numbers may then want columns measured. `columns` are the table's, or its first. */
void words_plan_begin(const struct table *table, const struct column_view *columns,
                      const struct run *run, struct word_plan *plan);

void words_encode(const struct table *table, const struct word_plan *plan, struct span span);

/* Sorts at least one word, and no more than fit in the cache, with a row beside each. */
void words_sort_in_cache(const struct table *table, unsigned worker, uint64_t *words,
                         uint32_t *rows, size_t count);

/* Whether rows with equal words may still differ. */
bool words_leave_key(const struct table *table, const struct word_plan *plan);
