/*
 * Checks a sort in linear time, on all cores, without keeping its input: take the fingerprint
 * before, and verify after. Stability shows only through a payload, which keys_number() makes.
 */
#pragma once

#include "tests/support/order.h"

struct records {
    struct order order;
    uint64_t count;
    const void *keys;
    const void *positions;        /* each key's place in the input */
    uint32_t position_size_bytes; /* 0 for keys alone */
};

/* A hash of the records as a multiset: the same in any order. */
uint64_t verify_fingerprint(const struct records *records);

/* NULL if the records are in order, stable and have the fingerprint; else what is wrong. */
const char *verify_sorted(const struct records *records, uint64_t fingerprint);
