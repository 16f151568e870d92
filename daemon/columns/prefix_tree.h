/*
 * Encodes strings that branch at several depths, such as URLs and paths, in one reading.
 *
 * Refining them a word at a time would read each row once for every branching, in an order that
 * misses the cache. So a sample is refined first, and its long runs become the nodes of a tree.
 * Each row then goes down the tree while its string is in the cache, until its word at a node is
 * none of that node's children. The gaps between children are numbered in order, and the row's word
 * is its gap's number and the next six bytes.
 */
#pragma once

#include "daemon/columns/string_words.h"

/* A tree of so many nodes has under 2^11 gaps. */
#define MAX_TREE_NODES 1023

struct prefix_node {
    struct string_plan plan; /* always ascending */
    uint16_t first_child;    /* the others follow it, in order */
    uint16_t child_count;
    uint16_t first_gap; /* before its first child */
    uint16_t gap_after; /* this node, among its parent's gaps */
};

struct prefix_tree {
    const struct column_view *column;
    struct column_view ascending; /* the same, with no nulls */
    uint32_t node_count;
    struct prefix_node nodes[MAX_TREE_NODES];
    uint64_t node_words[MAX_TREE_NODES]; /* that lead to each, at its parent */
    uint16_t gap_nodes[2 * MAX_TREE_NODES];
};

/* Sorts a sample's rows by its words. */
typedef void sample_sort_fn(const void *context, uint64_t *words, uint32_t *rows, size_t count);

struct tree_sample {
    uint32_t *rows; /* none of which is null */
    uint64_t *words;
    size_t count;
    sample_sort_fn *sort;
    const void *context;
};

/* Reorders the sample. False if too few of its rows go below the root to repay a tree. */
bool prefix_tree_build(struct prefix_tree *tree, const struct column_view *column,
                       uint64_t depth_bytes, const struct tree_sample *sample);

void prefix_tree_encode(const struct prefix_tree *tree, const uint32_t *rows, size_t count,
                        uint64_t *words);

/* Like string_word_advance(). */
uint64_t prefix_tree_advance(const struct prefix_tree *tree, uint64_t word);
