/* A compiled kernel. The generated spirv.h declares a pair for each: for 4- and 8-byte keys. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct module {
    const uint32_t *words;
    size_t size_bytes;
};
