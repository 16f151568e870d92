/* Splits a line of plain text into words, skipping colour codes and other preamble. */
#include "client/sortctl/logs/words.h"

#include "client/sortctl/base/ascii.h"
#include "client/sortctl/logs/datetime.h"

static const char *const levels[] = {
    "trace", "debug", "info",     "notice", "warn",  "warning", "error",       "err",   "severe",
    "fatal", "crit",  "critical", "alert",  "panic", "verbose", "information", "emerg", "emergency",
};

/* Cisco puts '*' or '.' before the month for as long as its clock is not synchronised. */
static const char *skip_clock_mark(const char *at)
{
    const char *end =
        *at == '*' || *at == '.' ? datetime_read_month(at + 1, &(struct datetime){0}) : NULL;

    return end && *end == ' ' ? at + 1 : at;
}

const char *words_skip_preamble(const char *line)
{
    while (!*line)
        line++;
    if (*line == '\xef' && skip_word(line, "\xef\xbb\xbf")) /* from files that were joined */
        line += 3;
    if (*line == '<' && is_digit(line[1])) {
        const char *end = skip_digits(line + 1);

        if (*end == '>' && end - line <= 4)
            line = end + 1 + (end[1] == '1' && end[2] == ' ' ? 2 : 0);
    }
    return skip_clock_mark(skip_colours(line));
}

static bool is_in_word(char byte)
{
    static const bool table[UINT8_MAX + 1] = {
        ['0' ... '9'] = true,   ['A' ... 'Z'] = true, ['a' ... 'z'] = true,
        [0x80 ... 0xff] = true, ['_'] = true,         ['-'] = true,
        ['.'] = true,           ['/'] = true,         ['\\'] = true,
    };

    return table[(uint8_t)byte];
}

bool words_next(struct word_cursor *words)
{
    struct word_position *position = &words->position;
    const char *at = words->next;

    if (words->at)
        position->mark = 'a';
    while (*(at = skip_colours(at)) != '\n' && at - words->line < MAX_STAMP_OFFSET) {
        const char *begin = at;

        if (is_space(*at)) {
            position->words += position->mark && !words->depth;
            while (is_space(*at))
                at = skip_colours(at + 1);
            at = skip_clock_mark(at);
        } else if (is_in_word(*at)) {
            while (is_in_word(*at) && at - words->line < MAX_STAMP_OFFSET)
                at++;
            if (is_alphanumeric(*begin)) {
                words->at = begin;
                words->next = at;
                return true;
            }
            position->mark = 'a';
        } else {
            words->depth += *at == '[' || *at == '(';
            words->depth -= words->depth && (*at == ']' || *at == ')');
            position->mark = *at++;
        }
    }
    return false;
}

size_t words_count_marks(const struct word_cursor *words)
{
    size_t count = 0;

    for (const char *at = words->line; at < words->at; at++)
        count += *at == words->position.mark;
    return count;
}

bool words_is_whole(struct substr stamp)
{
    const char *at = stamp.end;

    if (*at == ' ')
        return true;
    if (is_alphanumeric(*at))
        return false;
    return !is_one_of(*at, "_-./") || !is_alphanumeric(at[1]) ||
           memchr(stamp.begin, ' ', substr_size(stamp));
}

static struct substr first_word(const char *line)
{
    struct word_cursor words = words_start(line);

    return letters_at(words_next(&words) ? words.at : line);
}

static bool is_in_capitals(struct substr word)
{
    while (word.begin < word.end && *word.begin <= 'Z')
        word.begin++;
    return word.begin == word.end;
}

bool words_introduces_date(struct substr word)
{
    static const char *const introducers[] = {
        "at",    "on",  "since",    "until",   "till",    "from",   "to",   "by",       "before",
        "after", "of",  "for",      "and",     "is",      "was",    "than", "between",  "date",
        "time",  "got", "expected", "expires", "expired", "expiry", "due",  "deadline",
    };

    return is_listed(word, introducers, ARRAY_LENGTH(introducers));
}

const char *words_skip_comment_mark(const char *line)
{
    const char *at = skip_spaces(line + strspn(line, "#+"));
    const char *label_end = skip_word(at, "Time:");

    return label_end ? skip_spaces(label_end) : at + is_one_of(*at, "[<");
}

bool words_is_any_level(struct substr word)
{
    for (size_t i = 0; substr_size(word) && i < ARRAY_LENGTH(levels); i++) {
        if ((*word.begin | 0x20) == *levels[i] && equals_any_case(word, levels[i]))
            return true;
    }
    return false;
}

bool words_is_unit(struct substr word)
{
    static const char *const units[] = {"ns",    "us",     "ms",          "nsec",
                                        "usec",  "nanos",  "nanoseconds", "microseconds",
                                        "bytes", "cycles", "ticks"};

    return is_listed(word, units, ARRAY_LENGTH(units));
}

bool words_is_level(struct substr word)
{
    return is_in_capitals(word) && words_is_any_level(word);
}

bool words_has_level(const char *line)
{
    return words_is_any_level(first_word(line));
}

bool words_has_capitals(const char *line)
{
    return is_in_capitals(first_word(line));
}
