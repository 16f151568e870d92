/* Copies with non-temporal (streaming) stores, for arrays that are too large for the caches. */
#pragma once

#include <stddef.h>

/*
 * Like memcpy(), but the stores bypass the caches, so the target's old contents are never read.
 * memcpy() does that only for one huge call. It cannot know that a small piece is part of one.
 */
void nontemporal_copy(void *to, const void *from, size_t size_bytes);

/* Widens `count` uint32_t to uint64_t. Neither array need be aligned. */
void widen(void *to, const void *from, size_t count);

/* The same, with stores that bypass the caches. */
void nontemporal_widen(void *to, const void *from, size_t count);
