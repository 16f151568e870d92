/* Sorts a batch of lines by the bytes of an ordering's levels, stably, on all cores. */
#pragma once

#include "client/sortctl/pipeline/records.h"
#include "client/sortctl/sort/ordering.h"
#include "client/sortctl/sort/word_sort.h"

/* Sorts many pairs as word_sort() does, from the main thread. False if it has spoilt them. */
typedef bool large_sort_fn(void *context, struct word_pairs pairs);

/*
 * The pairs, one for each line, are working memory, and end up with the lines' positions in sort
 * order. Returns false as soon as sort_large() does.
 */
bool line_sort(const struct ordering *ordering, const struct records *lines,
               struct word_pairs pairs, large_sort_fn *sort_large, void *context);
