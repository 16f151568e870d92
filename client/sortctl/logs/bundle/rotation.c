/* A name is a stem, then perhaps a date or a number, and then perhaps a compressor's extension. */
#include "client/sortctl/logs/bundle/rotation.h"

#include "client/sortctl/base/ascii.h"

#define MAX_NUMBER_DIGITS 4

static const char *strip_extension(struct substr name)
{
    static const char *const extensions[] = {".gz", ".zst", ".xz", ".bz2", ".lz4"};
    const char *dot = memrchr(name.begin, '.', substr_size(name));

    return dot && is_listed((struct substr){dot, name.end}, extensions, ARRAY_LENGTH(extensions))
               ? dot
               : name.end;
}

/* As in 20260101, 2026-01-01, 20260101-120000 and 2026-01-01_12. It has only digits and marks. */
static bool is_date(struct substr text)
{
    size_t digits = (size_t)(skip_digits(text.begin) - text.begin);

    return substr_size(text) >= strlen("20260101") && memcmp(text.begin, "20", 2) == 0 &&
           (digits >= 8 || (digits == 4 && text.begin[4] == '-' && text.begin[7] == '-'));
}

/* The last number of an address such as 10.0.0.1, or of a version, is no mark of rotation. */
static bool ends_in_number(struct substr stem)
{
    const char *at = stem.end;

    while (at > stem.begin && is_digit(at[-1]))
        at--;
    return at < stem.end && at > stem.begin && at[-1] == '.';
}

struct rotated_name rotation_read_name(const char *name)
{
    const char *end = strip_extension(substr_of(name));
    const char *tail = end;
    const char *number = end;

    while (tail > name && (is_digit(tail[-1]) || is_one_of(tail[-1], "-_.")))
        tail--;
    for (const char *mark = tail; mark < end; mark++) {
        if (!is_digit(*mark) && mark > name && is_date((struct substr){mark + 1, end}))
            return (struct rotated_name){{name, mark}, ROTATED_BY_DATE, {mark + 1, end}};
    }
    while (number > name && is_digit(number[-1]))
        number--;
    if (number < end && end - number <= MAX_NUMBER_DIGITS && number > name + 1 &&
        number[-1] == '.' && !ends_in_number((struct substr){name, number - 1}))
        return (struct rotated_name){{name, number - 1}, ROTATED_BY_NUMBER, {number, end}};
    return (struct rotated_name){{name, end}, NOT_ROTATED, {end, end}};
}

int rotation_compare(const struct rotated_name *a, const struct rotated_name *b)
{
    int stems = substr_compare(a->stem, b->stem);
    size_t a_size = substr_size(a->suffix);
    size_t b_size = substr_size(b->suffix);

    if (stems || a->kind != b->kind)
        return stems ? stems : (int)a->kind - (int)b->kind;
    if (a->kind == ROTATED_BY_DATE)
        return substr_compare(a->suffix, b->suffix);
    return a_size != b_size ? (int)b_size - (int)a_size : substr_compare(b->suffix, a->suffix);
}
