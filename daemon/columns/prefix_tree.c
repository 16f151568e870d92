/*
 * A word is, from its highest bits down: 11 bits of gap, and then the row's word at that gap's node
 * (see string_words.h) cut to six bytes, with three bits for their count.
 */
#include "daemon/columns/prefix_tree.h"

#include "daemon/columns/sorted_words.h"

#define LEAF_BYTES 6
#define LEAF_LENGTH_BITS 3
#define LEAF_RANK_SHIFT (LEAF_LENGTH_BITS + 8 * LEAF_BYTES)
#define GAP_SHIFT (LEAF_RANK_SHIFT + 2)
#define TREE_NULL_WORD ((uint64_t)(2 * MAX_TREE_NODES) << GAP_SHIFT)

#define MIN_NODE_SAMPLES 8

/* A tree pays if at least one sampled row in this many goes below the root. */
#define MIN_DESCENDING_SHARE 4

#define BLOCK_ROWS 256
#define LIST_END BLOCK_ROWS

/* Returns how many of the node's samples went to its children. */
static size_t add_children(struct prefix_tree *tree, uint32_t index, struct span *spans,
                           const struct tree_sample *sample)
{
    struct prefix_node *node = &tree->nodes[index];
    uint32_t *rows = sample->rows + spans[index].first;
    size_t count = spans[index].count, descended = 0;

    node->plan = string_plan_for(&tree->ascending, node->plan.depth_bytes, rows, count);
    node->plan.is_certain = node->plan.prefix_bytes == 0;
    node->first_child = (uint16_t)tree->node_count;
    string_words_encode(&node->plan, rows, count, sample->words);
    sample->sort(sample->context, sample->words, rows, count);

    for (size_t at = 0, end; at < count && tree->node_count < MAX_TREE_NODES; at = end) {
        uint64_t advance_bytes = string_word_advance(&node->plan, sample->words[at]);

        end = words_tie_end(sample->words, at, count);
        if (end - at < MIN_NODE_SAMPLES || advance_bytes == 0)
            continue;
        spans[tree->node_count] = (struct span){spans[index].first + at, end - at};
        tree->node_words[tree->node_count] = sample->words[at];
        tree->nodes[tree->node_count++].plan.depth_bytes = node->plan.depth_bytes + advance_bytes;
        descended += end - at;
    }
    node->child_count = (uint16_t)(tree->node_count - node->first_child);
    return descended;
}

/* A subtree has one gap more than twice the nodes below its top. Parents come before children. */
static void number_gaps(struct prefix_tree *tree)
{
    uint16_t gap_counts[MAX_TREE_NODES];

    for (uint32_t i = tree->node_count; i-- > 0;) {
        const struct prefix_node *node = &tree->nodes[i];

        gap_counts[i] = 1;
        for (uint32_t child = node->first_child; child < node->first_child + node->child_count;
             child++)
            gap_counts[i] += gap_counts[child] + 1;
    }

    tree->nodes[0].first_gap = 0;
    for (uint32_t i = 0; i < tree->node_count; i++) {
        const struct prefix_node *node = &tree->nodes[i];
        uint16_t gap = node->first_gap;

        tree->gap_nodes[gap] = (uint16_t)i;
        for (uint32_t child = node->first_child; child < node->first_child + node->child_count;
             child++) {
            tree->nodes[child].first_gap = gap + 1;
            gap += gap_counts[child] + 1;
            tree->nodes[child].gap_after = gap;
            tree->gap_nodes[gap] = (uint16_t)i;
        }
    }
}

bool prefix_tree_build(struct prefix_tree *tree, const struct column_view *column,
                       uint64_t depth_bytes, const struct tree_sample *sample)
{
    struct span spans[MAX_TREE_NODES]; /* of each node, in the sample */

    tree->column = column;
    tree->ascending = *column;
    tree->ascending.descending = false;
    tree->ascending.validity = NULL;
    tree->node_count = 1;
    tree->nodes[0].plan.depth_bytes = depth_bytes;
    spans[0] = (struct span){0, sample->count};

    if (sample->count < MIN_NODE_SAMPLES ||
        add_children(tree, 0, spans, sample) < sample->count / MIN_DESCENDING_SHARE)
        return false;
    for (uint32_t i = 1; i < tree->node_count; i++)
        add_children(tree, i, spans, sample);
    number_gaps(tree);
    return true;
}

/* The last of at least one word that is not above this one, or else the first. No branch tests a
 * word. */
INLINE size_t find_word(const uint64_t *words, size_t count, uint64_t word)
{
    size_t found = 0;

    for (size_t half; count > 1; count -= half) {
        half = count / 2;
        found += half & -(size_t)(words[found + half] <= word);
    }
    return found;
}

INLINE uint64_t leaf_word(uint64_t gap, uint64_t word)
{
    uint64_t length = min_u64(word % (1U << STRING_LENGTH_BITS), LEAF_BYTES + 1);

    return gap << GAP_SHIFT | word >> (STRING_LENGTH_BITS + 8) << LEAF_LENGTH_BITS | length;
}

/*
 * Rows that go down the tree together, a node at a time. One row at a time would meet another
 * prefix length and count of children at every step, and mispredict both loops.
 */
struct descent {
    struct span strings[BLOCK_ROWS];
    uint16_t next_rows[BLOCK_ROWS];          /* in the same list */
    uint16_t first_rows[MAX_TREE_NODES + 1]; /* of the list at each node, then a dummy */
    uint16_t queue[MAX_TREE_NODES + 1];      /* of the nodes that have rows */
    size_t queue_end;
};

/* Gives each of the node's rows the word that it has if it stops there, and passes the others on.
 */
INLINE void visit(const struct prefix_tree *tree, const struct column_view *column, size_t index,
                  struct descent *descent, uint64_t *restrict words)
{
    const struct prefix_node node = tree->nodes[index];
    size_t queue_end = descent->queue_end;

    for (size_t row = descent->first_rows[index], next; row != LIST_END; row = next) {
        struct span string = descent->strings[row];
        uint64_t skipped = min_u64(node.plan.depth_bytes, string.count);
        uint64_t word = string_word(&node.plan, column,
                                    (struct span){string.first + skipped, string.count - skipped});

        next = descent->next_rows[row];
        if (node.child_count == 0) {
            words[row] = leaf_word(node.first_gap, word);
            continue;
        }

        size_t child = node.first_child +
                       find_word(tree->node_words + node.first_child, node.child_count, word);
        uint64_t gap_after = tree->nodes[child].gap_after;
        size_t list = tree->node_words[child] == word ? child : MAX_TREE_NODES;

        /* A row that stops joins the dummy list, which never looks empty and so is never queued. */
        words[row] = leaf_word(tree->node_words[child] < word ? gap_after : node.first_gap, word);
        descent->queue[queue_end] = (uint16_t)list;
        queue_end += descent->first_rows[list] == LIST_END;
        descent->next_rows[row] = descent->first_rows[list];
        descent->first_rows[list] = (uint16_t)row;
    }
    descent->first_rows[index] = LIST_END;
    descent->queue_end = queue_end;
}

/* Puts all the rows in the root's list. */
INLINE void descent_start(struct descent *descent, const struct column_view *column,
                          uint64_t depth_bytes, const uint32_t *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        descent->strings[i] = column_string(column, rows[i], 0);
        descent->next_rows[i] = (uint16_t)(i + 1 < count ? i + 1 : LIST_END);
        __builtin_prefetch(column->data + descent->strings[i].first + depth_bytes);
        __builtin_prefetch(column->data + descent->strings[i].first + depth_bytes + LINE_BYTES);
    }
    descent->first_rows[0] = 0;
    descent->queue[0] = 0;
    descent->queue_end = 1;
}

/* Its own inverse. Nulls stay last. */
INLINE uint64_t directed(const struct column_view *column, uint64_t word)
{
    return column->descending ? TREE_NULL_WORD - 1 - word : word;
}

void prefix_tree_encode(const struct prefix_tree *tree, const uint32_t *rows, size_t count,
                        uint64_t *words)
{
    const struct column_view column = *tree->column;
    struct descent descent = {0};

    for (size_t i = 0; i < tree->node_count; i++)
        descent.first_rows[i] = LIST_END;

    for (size_t first = 0; first < count; first += BLOCK_ROWS) {
        size_t block_count = min_u64(BLOCK_ROWS, count - first);

        descent_start(&descent, &column, tree->nodes[0].plan.depth_bytes, rows + first,
                      block_count);
        for (size_t i = 0; i < descent.queue_end; i++)
            visit(tree, &column, descent.queue[i], &descent, words + first);
        for (size_t i = first; i < first + block_count; i++)
            words[i] =
                column_is_null(&column, rows[i]) ? TREE_NULL_WORD : directed(&column, words[i]);
    }
}

uint64_t prefix_tree_advance(const struct prefix_tree *tree, uint64_t word)
{
    if (word == TREE_NULL_WORD)
        return 0;
    word = directed(tree->column, word);
    if (word % (1U << LEAF_LENGTH_BITS) <= LEAF_BYTES)
        return 0;

    const struct string_plan *plan = &tree->nodes[tree->gap_nodes[word >> GAP_SHIFT]].plan;
    bool has_prefix = (word >> LEAF_RANK_SHIFT & 3) == RANK_WITHIN;

    return plan->depth_bytes - tree->nodes[0].plan.depth_bytes +
           (has_prefix ? plan->prefix_bytes : 0) + LEAF_BYTES;
}
