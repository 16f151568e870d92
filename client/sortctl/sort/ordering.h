/*
 * The order of lines that the options ask for, in two forms: a comparison, and a list of levels
 * that each turn a line into bytes. The first level whose bytes differ orders two lines. Unless the
 * locale collates a key, the two forms agree; if it does, the comparison is right.
 *
 * A line is given with its terminator. A word can be loaded at any byte of a level's result.
 */
#pragma once

#include "client/sortctl/sort/encodings.h"
#include "client/sortctl/sort/key.h"

struct order_level {
    struct sort_key key;
    key_encode_fn *encode; /* NULL if the key's own bytes serve */
    bool is_whole_line;    /* and nothing in it is dropped or folded */
    bool is_reversed;

    /* A collated key has two levels. Its weights come first, and its bytes gather equal keys. */
    bool has_weights;
    bool is_collated;
};

struct ordering {
    int separator;
    struct order_level *levels;
    size_t level_count;
    bool collates; /* some key is collated */
};

/* Adds a key, which orders the lines that tie on all earlier ones. */
void ordering_add_key(struct ordering *ordering, struct sort_key key);
void ordering_deinit(struct ordering *ordering);

/* Where one line's key is built. */
struct key_scratch {
    struct byte_buffer filtered;
    struct byte_buffer encoded;
};

/* What one thread needs to compare lines. The caller sets the ordering, and zeroes the rest. */
struct comparer {
    const struct ordering *ordering;
    struct key_scratch scratch[2];
};

void comparer_deinit(struct comparer *comparer);

/* Orders two lines like strcmp(). */
int compare_lines(struct comparer *comparer, struct substr a, struct substr b);

/* Where two lines' numbers differ, they order the lines as compare_lines() does. */
uint64_t abbreviate_line(struct comparer *comparer, struct substr line);

/* Whether a level's bytes are just the line's. */
static inline bool level_is_line(const struct order_level *level)
{
    return level->is_whole_line && !level->encode;
}

/* For level_bytes(). */
struct substr level_encode(const struct ordering *ordering, const struct order_level *level,
                           struct substr line, struct key_scratch *scratch);

/* The result lies in the line or in the scratch. The caller reverses the order if need be. */
static inline struct substr level_bytes(const struct ordering *ordering,
                                        const struct order_level *level, struct substr line,
                                        struct key_scratch *scratch)
{
    if (level_is_line(level))
        return (struct substr){line.begin, line.end - 1};
    return level_encode(ordering, level, line, scratch);
}
