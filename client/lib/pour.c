#include "client/lib/pour.h"

#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>

enum {
    LINE_BYTES = 64,
    PAGE_BYTES = 4096,

    /* A prefetcher follows one page at a time, so one thread reads faster from several at once. */
    SPAN_BYTES = 8 * PAGE_BYTES,
};

static void pour_line(char *to, const char *from)
{
    __m128i parts[LINE_BYTES / sizeof(__m128i)];

    memcpy(parts, from, LINE_BYTES);
    _mm_stream_si128((__m128i *)to, parts[0]);
    _mm_stream_si128((__m128i *)to + 1, parts[1]);
    _mm_stream_si128((__m128i *)to + 2, parts[2]);
    _mm_stream_si128((__m128i *)to + 3, parts[3]);
}

void pour(void *to, const void *from, size_t size_bytes)
{
    size_t done = -(uintptr_t)to % LINE_BYTES;

    if (size_bytes < done + SPAN_BYTES) {
        memcpy(to, from, size_bytes);
        return;
    }
    memcpy(to, from, done);
    for (; size_bytes - done >= SPAN_BYTES; done += SPAN_BYTES) {
        for (size_t line = done; line < done + PAGE_BYTES; line += LINE_BYTES) {
            for (size_t at = line; at < line + SPAN_BYTES; at += PAGE_BYTES) {
                _mm_prefetch((const char *)from + at + SPAN_BYTES, _MM_HINT_T1);
                pour_line((char *)to + at, (const char *)from + at);
            }
        }
    }
    _mm_sfence();
    memcpy((char *)to + done, (const char *)from + done, size_bytes - done);
}

#else

void pour(void *to, const void *from, size_t size_bytes)
{
    memcpy(to, from, size_bytes);
}

#endif
