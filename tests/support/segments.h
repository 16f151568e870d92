/* Seeded segment offsets, which suit any count of keys. */
#pragma once

#include <stdint.h>

enum cut {
    CUT_NONE,       /* no offsets at all: a plain sort */
    CUT_NO_SEGMENT, /* a single offset */
    CUT_ALL_EMPTY,  /* many offsets, all the same */
    CUT_WHOLE,      /* one segment of all keys */
    CUT_TINY,       /* 0 to 3 keys each, and now and then hundreds of empty ones in a row */
    CUT_EVERY_SIZE, /* 1, 2, 3 and so on to 70 keys, again and again */
    CUT_EVEN,       /* all of one size: a power of two up to 512, or one key more or less */
    CUT_MEDIUM,     /* 100 to 3000 keys each */
    CUT_ANY_SIZE,   /* as many of each order of magnitude */
    CUT_ONE_HUGE,   /* small ones, around one that has over half of the keys */
    CUT_FEW_HUGE,   /* small ones, around a few that have a fifth each, some side by side */
    CUT_COUNT,
};

struct segments {
    uint64_t *offsets; /* count + 1 of them, to be freed; NULL for CUT_NONE */
    uint64_t count;
};

const char *segments_name(enum cut cut);

/* Except for CUT_WHOLE, half of all seeds leave keys before the first offset, and half after. */
struct segments segments_generate(enum cut cut, uint64_t key_count, uint64_t seed);
