/* Fields and positions follow POSIX. Like GNU sort, this counts bytes and not characters. */
#include "client/sortctl/sort/key.h"

#include <inttypes.h>

#include "client/sortctl/base/die.h"
#include "client/sortctl/sort/locale.h"

unsigned key_flag_of(int letter)
{
    const char *found = letter > 0 && letter <= CHAR_MAX ? strchr(KEY_LETTERS, letter) : NULL;

    return found ? 1U << (found - KEY_LETTERS) : 0;
}

struct key_parser {
    const char *text;
    const char *at;
};

__attribute__((noreturn)) static void die_bad_key(const struct key_parser *parser, const char *why)
{
    die(EXIT_USAGE, "-k '%s': %s; a key is FIELD[.BYTE][LETTERS][,FIELD[.BYTE][LETTERS]]",
        parser->text, why);
}

/* A number that is too large is as good as the largest, since no line has that many fields. */
static size_t read_count(struct key_parser *parser)
{
    char *end;
    uintmax_t count = strtoumax(parser->at, &end, 10);

    if (end == parser->at || memchr(parser->at, '-', (size_t)(end - parser->at)))
        die_bad_key(parser, "a number is missing");
    parser->at = end;
    return MIN(count, SIZE_MAX);
}

static bool accept(struct key_parser *parser, char byte)
{
    bool found = *parser->at == byte;

    parser->at += found;
    return found;
}

static struct key_position read_position(struct key_parser *parser, size_t default_byte)
{
    size_t field = read_count(parser);

    if (!field)
        die_bad_key(parser, "fields count from 1");
    return (struct key_position){field - 1,
                                 accept(parser, '.') ? read_count(parser) : default_byte};
}

/* The letter b belongs to the position that it follows, and the others to the whole key. */
static unsigned read_letters(struct key_parser *parser, unsigned blanks_flag)
{
    unsigned flags = 0;

    for (unsigned flag; (flag = key_flag_of(*parser->at)); parser->at++)
        flags |= flag == KEY_SKIP_START_BLANKS ? blanks_flag : flag;
    return flags;
}

struct sort_key key_parse(const char *text)
{
    struct key_parser parser = {text, text};
    struct sort_key key = {.start = read_position(&parser, 1)};

    if (key.start.bytes-- == 0)
        die_bad_key(&parser, "bytes count from 1");
    key.flags = read_letters(&parser, KEY_SKIP_START_BLANKS);
    key.has_end = accept(&parser, ',');
    if (key.has_end) {
        key.end = read_position(&parser, 0);
        key.flags |= read_letters(&parser, KEY_SKIP_END_BLANKS);
    }
    if (*parser.at)
        die_bad_key(&parser, "it has a stray character");
    return key;
}

void key_check_flags(unsigned flags)
{
    unsigned values = flags & (KEY_NUMBER | KEY_GENERAL_NUMBER | KEY_HUMAN_NUMBER | KEY_MONTH);
    unsigned texts = flags & (KEY_DICTIONARY | KEY_PRINTABLE | KEY_RANDOM | KEY_VERSION);
    char letters[sizeof KEY_LETTERS] = "";

    if (__builtin_popcount(values) + (texts != 0) <= 1)
        return;
    for (const char *letter = KEY_LETTERS; *letter; letter++) {
        if (key_flag_of(*letter) & (values | texts))
            letters[strlen(letters)] = *letter;
    }
    die(EXIT_USAGE, "the options -%s do not go together", letters);
}

/* memchr(), but without its cost for a short field. It loads whole words, also past the end. */
static inline const char *find_separator(struct substr text, unsigned char separator)
{
    const uint64_t ones = 0x0101010101010101;

    for (const char *at = text.begin; at < text.end; at += sizeof ones) {
        uint64_t word;

        memcpy(&word, at, sizeof word);
        word ^= ones * separator;

        uint64_t zeros = (word - ones) & ~word & ones << 7; /* right up to the first zero byte */

        if (zeros)
            return MIN(at + __builtin_ctzll(zeros) / 8, text.end);
    }
    return text.end;
}

/* Where the field that starts the text ends. */
static inline const char *field_end(struct substr text, int separator)
{
    if (separator != NO_SEPARATOR)
        return find_separator(text, (unsigned char)separator);
    text = skip_blanks(text);
    while (text.begin < text.end && !is_blank(*text.begin))
        text.begin++;
    return text.begin;
}

static inline struct substr skip_fields(struct substr text, int separator, size_t count)
{
    for (; count && text.begin < text.end; count--) {
        text.begin = field_end(text, separator);
        text.begin += separator != NO_SEPARATOR && text.begin < text.end;
    }
    return text;
}

static inline const char *skip_bytes(struct substr text, bool after_blanks, size_t count)
{
    if (after_blanks)
        text = skip_blanks(text);
    return text.begin + MIN(count, substr_size(text));
}

struct substr key_find(const struct sort_key *key, int separator, struct substr line)
{
    struct substr first = skip_fields(line, separator, key->start.fields);
    const char *begin = skip_bytes(first, key->flags & KEY_SKIP_START_BLANKS, key->start.bytes);

    if (!key->has_end)
        return (struct substr){begin, line.end};

    struct substr last = key->end.fields >= key->start.fields
                             ? skip_fields(first, separator, key->end.fields - key->start.fields)
                             : skip_fields(line, separator, key->end.fields);
    const char *end = key->end.bytes
                          ? skip_bytes(last, key->flags & KEY_SKIP_END_BLANKS, key->end.bytes)
                          : field_end(last, separator);

    return (struct substr){begin, MAX(begin, end)};
}
