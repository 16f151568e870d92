/*
 * What the locale says about single bytes, numbers and months. sort_locale_init() fills it in once,
 * and from then on any thread may read it.
 */
#pragma once

#include <limits.h>

#include "client/sortctl/base/util.h"

#define MONTH_COUNT 12

enum byte_class {
    BYTE_BLANK = 1 << 0, /* newline too, which only -z lets into a line */
    BYTE_ALPHANUMERIC = 1 << 1,
    BYTE_PRINTABLE = 1 << 2,
};

struct month_name {
    char *name; /* abbreviated, in upper case, and without blanks */
    unsigned char number;
};

struct sort_locale {
    uint8_t classes[UCHAR_MAX + 1];
    unsigned char upper_case[UCHAR_MAX + 1];
    bool collates; /* text is not ordered by its bytes */
    int decimal_point;
    int thousands_separator;
    struct month_name months[MONTH_COUNT]; /* ordered by name */
};

extern struct sort_locale sort_locale;

/* Sets the process's locale from the environment. One that is not installed is the C locale. */
void sort_locale_init(void);

/* 1 to 12 if the text starts with a month after any blanks, else 0. */
unsigned char month_number(struct substr text);

static inline bool is_blank(char byte)
{
    return sort_locale.classes[(unsigned char)byte] & BYTE_BLANK;
}

static inline struct substr skip_blanks(struct substr text)
{
    while (text.begin < text.end && is_blank(*text.begin))
        text.begin++;
    return text;
}
