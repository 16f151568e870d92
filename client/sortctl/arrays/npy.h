/* NumPy's .npy format, for arrays of one dimension whose elements are keys. */
#pragma once

#include "client/lib/sortd.h"
#include "client/sortctl/io/input.h"
#include "client/sortctl/io/output.h"

struct npy_header {
    sortd_key_type type;
    uint64_t count;
};

bool npy_is_next(struct input *input);

/* Leaves the input at the first element. Dies if sortd cannot sort the array. */
struct npy_header npy_read_header(struct input *input);

/* Dies unless this many bytes after the header are what it promises. */
void npy_check_size(const char *name, struct npy_header header, uint64_t size_bytes);

void npy_write_header(struct output *output, struct npy_header header);
