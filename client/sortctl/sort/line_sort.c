/*
 * A run is some neighbouring lines that tie so far; at first, all of them. One round gives each
 * line of a run a code for the next part of its key, and sorts the codes. Equal codes make the runs
 * of the next round, which goes on with the same level or, if that has ended, with the next.
 *
 * Keys are encoded again in each round and never stored, so memory does not grow with their size.
 * Large runs are coded on all cores and sorted by the caller's function. The rest are shared out
 * among the threads, which finish them.
 */
#include "client/sortctl/sort/line_sort.h"

#include "client/sortctl/base/parallel.h"
#include "client/sortctl/sort/merge_sort.h"
#include "client/sortctl/sort/offset_value_code.h"

/* A run is large if it is over half a thread's share of the lines, within these bounds. */
#define MIN_LARGE_LINES (32 * KIB)
#define MAX_LARGE_LINES (512 * KIB)

/* How many lines a thread takes at a time. */
#define TASK_LINES (16 * KIB)

/* Keys that need more rounds are so long that it is quicker to compare them. */
#define MAX_ROUNDS_IN_LEVEL 16

struct run {
    size_t begin;
    size_t end;
    const struct order_level *level;
    size_t depth_bytes; /* of that level, which all its lines share */
    unsigned rounds;    /* that it has had in that level */
    size_t pivot_bytes; /* set when it is coded */
};

struct pivot {
    struct substr bytes;
    struct substr line; /* that they come from */
    uint64_t code;      /* of that line */
};

struct run_list {
    struct run *runs;
    size_t count;
};

struct line_sorter {
    const struct ordering *ordering;
    const struct records *lines;
    struct word_pairs pairs;
    size_t large_lines;
    struct run_list large;  /* still to be coded */
    struct run_list pieces; /* of large runs, with their codes in order and their ties not yet */
    _Atomic size_t next_piece;
};

/* One thread's own memory. The comparer's second scratch holds the pivot. */
struct line_worker {
    const struct line_sorter *sorter;
    struct comparer comparer;
    struct region spare_pairs;
};

static struct line_worker worker_init(const struct line_sorter *sorter)
{
    return (struct line_worker){sorter, .comparer.ordering = sorter->ordering};
}

static void worker_deinit(struct line_worker *worker)
{
    comparer_deinit(&worker->comparer);
    region_deinit(&worker->spare_pairs);
}

static void list_add(struct run_list *list, struct run run)
{
    list->runs = reallocate(list->runs, list->count + 1, sizeof run);
    list->runs[list->count++] = run;
}

static struct word_pairs pairs_of(const struct line_sorter *sorter, const struct run *run)
{
    return word_pairs_slice(sorter->pairs, run->begin, run->end);
}

static uint64_t flip_of(const struct run *run)
{
    return run->level->is_reversed ? UINT64_MAX : 0;
}

static inline struct substr rest_of_key(const struct line_sorter *sorter, const struct run *run,
                                        struct substr line, struct key_scratch *scratch)
{
    struct substr key = level_bytes(sorter->ordering, run->level, line, scratch);

    return (struct substr){key.begin + run->depth_bytes, key.end};
}

static struct pivot choose_pivot(struct line_worker *worker, struct run *run)
{
    const struct line_sorter *sorter = worker->sorter;
    struct substr line =
        records_get(sorter->lines, sorter->pairs.positions[(run->begin + run->end) / 2]);
    struct substr rest = rest_of_key(sorter, run, line, &worker->comparer.scratch[1]);
    struct substr bytes = code_pivot(rest);

    run->pivot_bytes = substr_size(bytes);
    return (struct pivot){bytes, line, code_of(rest, bytes)};
}

/* Copies of the pivot's line, which may be most of a run, are not encoded again. */
static void code_lines(struct line_worker *worker, struct run run, struct pivot pivot)
{
    const struct line_sorter *sorter = worker->sorter;
    const struct word_pairs pairs = pairs_of(sorter, &run);
    const struct permutation order = word_pairs_order(pairs);
    const uint64_t flip = flip_of(&run);
    const bool encodes = run.level->encode;

    for (size_t rank = 0; rank < pairs.count; rank++) {
        struct substr line = records_at_rank(&order, sorter->lines, rank, pairs.count);
        uint64_t code = pivot.code;

        if (!encodes || !is_same_string(line, pivot.line))
            code = code_of(rest_of_key(sorter, &run, line, worker->comparer.scratch), pivot.bytes);
        pairs.words[rank] = code ^ flip;
    }
}

/* The run that equal codes of a sorted run make. False if nothing is left to order it by. */
static inline bool run_of_tie(const struct line_sorter *sorter, const struct run *sorted,
                              size_t begin, size_t end, struct run *tie)
{
    uint64_t code = sorter->pairs.words[begin] ^ flip_of(sorted);

    *tie = (struct run){begin, end, .level = sorted->level};
    if (code_continues(code)) {
        tie->depth_bytes = sorted->depth_bytes + code_shared_bytes(code, sorted->pivot_bytes);
        tie->rounds = sorted->rounds + 1;
        return true;
    }
    return ++tie->level < sorter->ordering->levels + sorter->ordering->level_count;
}

/* Most ties are too short for code_lines() to prefetch in, so this looks ahead across them. */
PREFETCHING void prefetch_ties(const struct line_sorter *sorter, size_t rank, size_t end)
{
    const uint64_t *words = sorter->pairs.words;
    const uint32_t *positions = sorter->pairs.positions;
    size_t near = rank + FETCH_AHEAD;
    size_t far = near + FETCH_AHEAD;

    if (far + 1 >= end)
        return;
    if (words[far] == words[far - 1] || words[far] == words[far + 1])
        __builtin_prefetch(&sorter->lines->places[positions[far]]);
    if (words[near] == words[near - 1] || words[near] == words[near + 1])
        records_prefetch(sorter->lines, positions[near]);
}

/* Finishes a run, or a piece of one, whose codes are in order. */
// NOLINTNEXTLINE(misc-no-recursion): at most MAX_ROUNDS_IN_LEVEL calls deep for each level
static void sort_ties(struct line_worker *worker, const struct run *sorted)
{
    const struct line_sorter *sorter = worker->sorter;
    const uint64_t *words = sorter->pairs.words;
    struct run tie;

    for (size_t begin = sorted->begin, end; begin < sorted->end; begin = end) {
        for (end = begin + 1; end < sorted->end && words[end] == words[begin];)
            end++;
        for (size_t rank = end - MIN(end - begin, 2 * FETCH_AHEAD); rank < end; rank++)
            prefetch_ties(sorter, rank, sorted->end);
        if (end - begin == 1 || !run_of_tie(sorter, sorted, begin, end, &tie))
            continue;

        struct word_pairs pairs = pairs_of(sorter, &tie);

        if (tie.rounds >= MAX_ROUNDS_IN_LEVEL) {
            merge_sort(&worker->comparer, sorter->lines, pairs);
        } else {
            struct pivot pivot = choose_pivot(worker, &tie);

            code_lines(worker, tie, pivot);
            word_sort(pairs, &worker->spare_pairs);
            sort_ties(worker, &tie);
        }
    }
}

/* Each thread calls this once, so that its scratch memory is mapped once and not for each piece. */
static void finish_pieces(void *context, size_t begin, size_t end)
{
    struct line_sorter *sorter = context;
    struct line_worker worker = worker_init(sorter);

    (void)begin;
    (void)end;
    for (size_t i; (i = sorter->next_piece++) < sorter->pieces.count;)
        sort_ties(&worker, &sorter->pieces.runs[i]);
    worker_deinit(&worker);
}

struct large_round {
    const struct line_sorter *sorter;
    const struct run *run;
    struct pivot pivot;
};

static void code_part(void *context, size_t begin, size_t end)
{
    const struct large_round *round = context;
    struct line_worker worker = worker_init(round->sorter);
    struct run part = *round->run;

    part.begin = round->run->begin + begin;
    part.end = round->run->begin + end;
    code_lines(&worker, part, round->pivot);
    worker_deinit(&worker);
}

static void code_large_run(const struct line_sorter *sorter, struct run *run)
{
    struct line_worker worker = worker_init(sorter);
    struct large_round round = {sorter, run, choose_pivot(&worker, run)};

    parallel_for(run->end - run->begin, TASK_LINES, code_part, &round);
    worker_deinit(&worker);
}

/* Cuts a large run, whose codes are in order, into large ties and pieces that hold whole ties. */
static void cut_large_run(struct line_sorter *sorter, const struct run *sorted)
{
    const uint64_t *words = sorter->pairs.words;
    struct run piece = *sorted;
    struct run tie;

    for (size_t tie_end; piece.begin < sorted->end; piece.begin = tie_end) {
        size_t last = MIN(piece.begin + TASK_LINES, sorted->end) - 1;
        size_t tie_begin = words[last]
                               ? words_upper_bound(words, piece.begin, last, words[last] - 1)
                               : piece.begin;

        tie_end = words_upper_bound(words, last, sorted->end, words[last]);
        piece.end = tie_end;
        if (!run_of_tie(sorter, sorted, tie_begin, tie_end, &tie)) {
            piece.end = tie_begin;
        } else if (tie_end - tie_begin > sorter->large_lines && tie.rounds < MAX_ROUNDS_IN_LEVEL) {
            list_add(&sorter->large, tie);
            piece.end = tie_begin;
        }
        if (piece.begin < piece.end)
            list_add(&sorter->pieces, piece);
    }
}

static void number_lines(void *context, size_t begin, size_t end)
{
    for (uint32_t *positions = context; begin < end; begin++)
        positions[begin] = (uint32_t)begin;
}

bool line_sort(const struct ordering *ordering, const struct records *lines,
               struct word_pairs pairs, large_sort_fn *sort_large, void *context)
{
    size_t half_share = pairs.count / parallel_threads() / 2;
    struct line_sorter sorter = {
        .ordering = ordering,
        .lines = lines,
        .pairs = pairs,
        .large_lines = MIN(MAX(half_share, MIN_LARGE_LINES), MAX_LARGE_LINES),
    };
    bool intact = true;

    parallel_for(pairs.count, MAX_LARGE_LINES, number_lines, pairs.positions);
    if (pairs.count)
        list_add(&sorter.large, (struct run){.end = pairs.count, .level = ordering->levels});
    while (sorter.large.count && intact) {
        struct run run = sorter.large.runs[--sorter.large.count];

        code_large_run(&sorter, &run);
        if (!word_pairs_are_sorted(pairs_of(&sorter, &run)))
            intact = sort_large(context, pairs_of(&sorter, &run));
        if (intact)
            cut_large_run(&sorter, &run);
    }
    if (intact)
        parallel_for(MIN(sorter.pieces.count, parallel_threads()), 1, finish_pieces, &sorter);
    free(sorter.large.runs);
    free(sorter.pieces.runs);
    return intact;
}
