/*
 * "The order" as unsigned arithmetic.
 *
 * A key is sorted as its code, which keeps every bit, so that it can be turned back. Codes compare
 * by their rank, which merges those that must tie: -0 with +0, all NaNs, and keys that differ only
 * outside a bit range. For most jobs a code is its own rank.
 */
#pragma once

#include "daemon/job.h"

struct order {
    /* code = (key ^ flip ^ (the key's top bit ? negative_flip : 0)) - bias */
    uint64_t flip;
    uint64_t negative_flip;
    uint64_t bias;

    /* rank = min(code & mask, first_nan), less one if that is second_zero */
    bool merges;
    uint64_t mask;
    uint64_t first_nan;
    uint64_t second_zero;
};

struct order order_of(const struct job *job);
