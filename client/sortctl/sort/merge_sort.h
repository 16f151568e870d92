/*
 * Sorts positions of lines by comparing the lines, and equal lines by their positions. Lines that
 * are nearly in order cost little more than one comparison each, and no memory is needed.
 */
#pragma once

#include "client/sortctl/pipeline/records.h"
#include "client/sortctl/sort/ordering.h"
#include "client/sortctl/sort/word_sort.h"

/* On the calling thread, and on all cores. Neither uses or moves the pairs' words. */
void merge_sort(struct comparer *comparer, const struct records *lines, struct word_pairs pairs);
void merge_sort_parallel(const struct ordering *ordering, const struct records *lines,
                         struct word_pairs pairs);
