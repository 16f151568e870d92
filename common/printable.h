/* Tells the characters that a terminal shows from those that it may obey. */
#pragma once

#include <stddef.h>

/*
 * The size of the printable UTF-8 character at the start of text, which is not empty. It is 0 for a
 * control character, C1's included, and for a byte that starts no valid character.
 */
size_t printable_size(const char *text, size_t size_bytes);
