/* Copying the pieces of an array that is too large for the caches. */
#pragma once

#include <stddef.h>

/*
 * Like memcpy(), but the bytes go past the caches, which saves reading the lines that they replace.
 * memcpy() does so itself only for one huge call, and cannot know that a piece is part of one.
 */
void pour(void *to, const void *from, size_t size_bytes);
