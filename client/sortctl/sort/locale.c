/* GNU sort classifies and folds each byte alone, also in UTF-8, and so does this. */
#include "client/sortctl/sort/locale.h"

#include <ctype.h>
#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>

#include "client/sortctl/base/memory.h"

/*
 * Stands for a thousands separator that is missing, or longer than a byte. Where char is signed,
 * GNU sort 9.1 thereby skips the byte 0x80 in a number, which no valid UTF-8 has after a digit.
 */
#define NO_THOUSANDS_SEPARATOR (CHAR_MAX + 1)

struct sort_locale sort_locale;

static void classify_bytes(void)
{
    for (int byte = 0; byte <= UCHAR_MAX; byte++) {
        sort_locale.classes[byte] = (isblank(byte) || byte == '\n' ? BYTE_BLANK : 0) |
                                    (isalnum(byte) ? BYTE_ALPHANUMERIC : 0) |
                                    (isprint(byte) ? BYTE_PRINTABLE : 0);
        sort_locale.upper_case[byte] = (unsigned char)toupper(byte);
    }
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct month_name *)a)->name, ((const struct month_name *)b)->name);
}

static void list_months(void)
{
    for (int i = 0; i < MONTH_COUNT; i++) {
        const char *from = nl_langinfo(ABMON_1 + i);
        char *to = allocate(strlen(from) + 1, 1);

        sort_locale.months[i] = (struct month_name){to, (unsigned char)(i + 1)};
        for (; *from; from++) {
            if (!isblank((unsigned char)*from))
                *to++ = (char)toupper((unsigned char)*from);
        }
    }
    qsort(sort_locale.months, MONTH_COUNT, sizeof *sort_locale.months, compare_names);
}

/* The C locale and C.UTF-8 have no rules, and then strxfrm() only copies. */
static bool has_collation_rules(void)
{
    static const char sample[] = "aB-1";
    char transformed[sizeof sample];

    return strxfrm(transformed, sample, sizeof transformed) != strlen(sample) ||
           strcmp(transformed, sample) != 0;
}

static int single_byte(const char *text, int otherwise)
{
    return strlen(text) == 1 ? *text : otherwise;
}

void sort_locale_init(void)
{
    setlocale(LC_ALL, "");
    classify_bytes();
    list_months();
    sort_locale.collates = has_collation_rules();
    sort_locale.decimal_point = single_byte(nl_langinfo(RADIXCHAR), '.');
    sort_locale.thousands_separator = single_byte(nl_langinfo(THOUSEP), NO_THOUSANDS_SEPARATOR);
}

/* Orders the start of the text, in upper case, against a name. */
static int compare_start(struct substr text, const char *name)
{
    for (; *name; name++, text.begin++) {
        int byte = text.begin < text.end ? sort_locale.upper_case[(unsigned char)*text.begin] : 0;

        if (byte != (unsigned char)*name)
            return byte - (unsigned char)*name;
    }
    return 0;
}

static int compare_with_month(const void *text, const void *month)
{
    return compare_start(*(const struct substr *)text, ((const struct month_name *)month)->name);
}

unsigned char month_number(struct substr text)
{
    text = skip_blanks(text);

    const struct month_name *month =
        bsearch(&text, sort_locale.months, MONTH_COUNT, sizeof *month, compare_with_month);

    return month ? month->number : 0;
}
