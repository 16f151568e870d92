#include "client/lib/nontemporal_copy.h"

#include <stdint.h>
#include <string.h>

void widen(void *to, const void *from, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t narrow;

        memcpy(&narrow, (const char *)from + i * sizeof narrow, sizeof narrow);
        uint64_t wide = narrow;
        memcpy((char *)to + i * sizeof wide, &wide, sizeof wide);
    }
}

#ifdef __SSE2__
#include <emmintrin.h>

enum {
    LINE_BYTES = 64,
    PAGE_BYTES = 4096,
    SPAN_PAGES = 8,
    SPAN_BYTES = SPAN_PAGES * PAGE_BYTES,
};

static void copy_line(char *to, const char *from)
{
    __m128i parts[LINE_BYTES / sizeof(__m128i)];

    memcpy(parts, from, LINE_BYTES);
    _mm_stream_si128((__m128i *)to, parts[0]);
    _mm_stream_si128((__m128i *)to + 1, parts[1]);
    _mm_stream_si128((__m128i *)to + 2, parts[2]);
    _mm_stream_si128((__m128i *)to + 3, parts[3]);
}

/*
 * Intel's prefetcher follows each page on its own, so the next span is fetched from all its pages
 * in turn. The stores must stay in order: spread over pages, they are five times slower on AMD's
 * Zen.
 */
static void copy_span(char *to, const char *from)
{
    for (size_t line = 0; line < SPAN_BYTES / LINE_BYTES; line++) {
        size_t ahead = line % SPAN_PAGES * PAGE_BYTES + line / SPAN_PAGES * LINE_BYTES;

        _mm_prefetch(from + SPAN_BYTES + ahead, _MM_HINT_T1);
        copy_line(to + line * LINE_BYTES, from + line * LINE_BYTES);
    }
}

void nontemporal_copy(void *to, const void *from, size_t size_bytes)
{
    size_t done = -(uintptr_t)to % LINE_BYTES;

    if (size_bytes < done + SPAN_BYTES) {
        memcpy(to, from, size_bytes);
        return;
    }
    memcpy(to, from, done);
    for (; size_bytes - done >= SPAN_BYTES; done += SPAN_BYTES)
        copy_span((char *)to + done, (const char *)from + done);
    _mm_sfence();
    memcpy((char *)to + done, (const char *)from + done, size_bytes - done);
}

void nontemporal_widen(void *to, const void *from, size_t count)
{
    const size_t step = sizeof(__m128i) / sizeof(uint32_t);
    size_t done = -(uintptr_t)to % sizeof(__m128i) / sizeof(uint64_t);
    const char *narrow = from;
    char *wide = to;

    if ((uintptr_t)to % sizeof(uint64_t) != 0 || count < done) {
        widen(to, from, count);
        return;
    }
    widen(to, from, done);
    for (; count - done >= step; done += step) {
        __m128i *pair = (__m128i *)(wide + done * sizeof(uint64_t));
        __m128i four;

        memcpy(&four, narrow + done * sizeof(uint32_t), sizeof four);
        _mm_stream_si128(pair, _mm_unpacklo_epi32(four, _mm_setzero_si128()));
        _mm_stream_si128(pair + 1, _mm_unpackhi_epi32(four, _mm_setzero_si128()));
    }
    _mm_sfence();
    widen(wide + done * sizeof(uint64_t), narrow + done * sizeof(uint32_t), count - done);
}

#else

void nontemporal_copy(void *to, const void *from, size_t size_bytes)
{
    memcpy(to, from, size_bytes);
}

void nontemporal_widen(void *to, const void *from, size_t count)
{
    widen(to, from, count);
}

#endif
