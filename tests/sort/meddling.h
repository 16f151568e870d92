/* Clients that rewrite a job's input while the daemon sorts it. */
#pragma once

#include "tests/sort/rig.h"

/* Leaves the daemon's memory full of odd bytes, by a sort that must come out right. */
void meddling_poison(struct rig *rig, uint64_t count, sortd_algorithm algorithm);

/* Rewrites keys and values, and punches holes in them. No other job's bytes may come back. */
void meddle_with_keys(struct rig *rig, uint64_t count);

/* Rewrites segments' offsets, or else an indirect count. The daemon must read them only once. */
void meddle_with_bounds(struct rig *rig, uint64_t count, bool is_indirect);
