/*
 * The distinct strings of a column: a hash table that all workers fill at once, without a lock.
 *
 * It never grows. Once it runs out of room, or strings collide too often, it gives up, and the
 * column is sorted without it.
 */
#pragma once

#include <stdatomic.h>

#include "daemon/columns/column_view.h"

/* Its bytes follow it, padded with zeros. Zeros lie between records too. */
struct dictionary_record {
    uint32_t size_plus_one;
    uint32_t rank; /* for the owner to set */
};

struct dictionary {
    _Atomic uint32_t *slots; /* zeroed by the owner; each then holds a record's offset */
    uint32_t slot_mask;
    char *records;
    uint32_t capacity_bytes;

    atomic_size_t used_bytes; /* which may exceed the capacity once it has given up */
    atomic_bool has_given_up;
};

/* The room for records that one worker has taken, and not yet filled. All zero at first. */
struct dictionary_chunk {
    uint32_t next_bytes;
    uint32_t end_bytes;
};

/* The size of the record for a string. */
static inline uint64_t dictionary_record_bytes(uint64_t string_bytes)
{
    return sizeof(struct dictionary_record) + round_up(max_u64(string_bytes, 16), sizeof(uint64_t));
}

uint64_t dictionary_hash(const struct column_view *column, struct span string);

/* Adds these rows' strings, and gives each row the offset of its record, unless it gives up. */
void dictionary_add(struct dictionary *dictionary, struct dictionary_chunk *chunk,
                    const struct column_view *column, struct span rows, uint32_t *offsets);

/* Lists where each string starts and ends among the records, and returns how many there are. */
size_t dictionary_list(const struct dictionary *dictionary, uint32_t *starts, uint32_t *ends);
