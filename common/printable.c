#include "common/printable.h"

#include <stdbool.h>
#include <stdint.h>

size_t printable_size(const char *text, size_t size_bytes)
{
    static const uint32_t min[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;

    if (bytes[0] < 0x80)
        return bytes[0] >= ' ' && bytes[0] != 0x7f;

    size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t code = bytes[0] & (0x7fU >> size);

    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || size > size_bytes)
        return 0;
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= min[size] && code <= 0x10ffff && !surrogate ? size : 0;
}
