/*
 * The locale's order of text. Only strcoll() defines it: glibc's strxfrm() disagrees with it, in
 * en_US on "0 a" against "0 [a]". So bytes are only used to bring lines nearly into order.
 */
#pragma once

#include "client/sortctl/sort/encodings.h"

/* strcoll() for text that may hold NULs, which part it into strings. It overwrites the buffer. */
int collate(struct substr a, struct substr b, struct byte_buffer *copies);

/*
 * The characters' first-level weights, which leave out accents, case and often punctuation. Texts
 * whose weights differ nearly always collate in that order.
 */
key_encode_fn encode_primary_weights;
