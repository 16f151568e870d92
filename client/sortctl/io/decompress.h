/* Decompresses gzip, zstd, xz, bzip2 and lz4 input, which it recognises by its first bytes. */
#pragma once

#include "client/sortctl/io/input.h"

bool is_compressed(struct input *input);

/*
 * If the input is compressed, reads from it now give decompressed bytes, or die if it is corrupt.
 * Returns whether it is.
 */
bool decompress(struct input *input);
