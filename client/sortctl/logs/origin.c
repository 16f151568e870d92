/* Tells an origin from a stamp or a level, which also often come before a bar or in brackets. */
#include "client/sortctl/logs/origin.h"

#include "client/sortctl/base/ascii.h"
#include "client/sortctl/logs/key_values.h"
#include "client/sortctl/logs/line_parser.h"

#define MAX_NAME_BYTES 256
#define MAX_LEADING_DIGITS 3
#define CONTAINER_ID_DIGITS 12
#define SAMPLE_LINES 200
#define MAX_TAG_WORDS 2

/* Compose puts a container's ID before its name while it replaces the container. */
static bool starts_with_container_id(struct substr name)
{
    return substr_size(name) > CONTAINER_ID_DIGITS && name.begin[CONTAINER_ID_DIGITS] == '_' &&
           strspn(name.begin, "0123456789abcdef") == CONTAINER_ID_DIGITS &&
           is_letter(name.begin[CONTAINER_ID_DIGITS + 1]);
}

static struct substr read_name(const char *at, bool may_have_blanks)
{
    struct substr name = {at, at};

    for (; at - name.begin < MAX_NAME_BYTES; at++) {
        if (is_alphanumeric(*at) || is_one_of(*at, "-_./@"))
            name.end = at + 1;
        else if (*at != ' ' || !may_have_blanks)
            break;
    }

    const char *after_digits = skip_digits(name.begin);

    if (!starts_with_container_id(name) &&
        (after_digits - name.begin > MAX_LEADING_DIGITS || !is_letter(*after_digits)))
        name.end = name.begin;
    return name;
}

/* PM2 puts a process's number before its name, as in "0|api  | ". */
static const char *skip_process_number(const char *at)
{
    const char *end = skip_digits(at);

    return end > at && end - at <= MAX_LEADING_DIGITS && *end == '|' ? end + 1 : at;
}

struct line_origin origin_read(const char *line)
{
    const struct line_origin none = {{line, line}, line};
    const char *at = skip_spaces(skip_colours(line));
    bool bracketed = *at == '[';
    struct substr name = read_name(skip_process_number(at + bracketed), !bracketed);

    if (!substr_size(name))
        return none;
    name.begin = at + bracketed;
    at = bracketed ? name.end : skip_spaces(skip_colours(skip_spaces(name.end)));
    if (bracketed ? *at != ']' || !memchr(name.begin, '/', substr_size(name))
                  : *at != '|' || at == name.end || words_is_any_level(name))
        return none;
    at = skip_colours(at + 1);
    if (!is_one_of(*at, " \r\n"))
        return none;
    return (struct line_origin){name, skip_colours(at + (*at == ' '))};
}

/* Before the first container speaks, compose may say much about building and starting them. */
static bool is_progress_line(const char *line)
{
    return !is_digit(*line) && *line != '{' && !has_clock(line_at(line));
}

bool origins_are_usual(struct substr text)
{
    size_t with = 0;
    size_t without = 0;

    for (size_t i = 0; i < SAMPLE_LINES && text.begin < text.end; i++) {
        if (substr_size(origin_read(text.begin).name))
            with++;
        else if (with || !is_progress_line(text.begin))
            without += !is_one_of(*text.begin, " \t\r\n");
        text.begin = next_line(text.begin);
    }
    return with && with >= without;
}

/* The end of "api", "api:" or "[api]", or NULL. */
static const char *skip_tag_word(const char *at)
{
    bool bracketed = *at == '[';
    struct substr name = read_name(skip_colours(at + bracketed), false);

    if (!substr_size(name) || words_is_any_level(name))
        return NULL;
    at = skip_colours(name.end);
    if (bracketed && *at != ']')
        return NULL;
    at = skip_colours(at + (bracketed || *at == ':'));
    return is_one_of(*at, " \t\r\n") ? at : NULL;
}

struct substr origin_read_tag(const char *line, unsigned words)
{
    const char *end = skip_tag_word(skip_colours(line));

    while (end && --words)
        end = skip_tag_word(skip_colours(skip_spaces(end)));
    return (struct substr){line, end ? end : line};
}

/* How many words a line's tag has, or 0. One with no mark must precede the stamp or the fields. */
static unsigned count_words_before(const char *line, const char *stamp)
{
    for (unsigned words = 1; words <= MAX_TAG_WORDS; words++) {
        struct substr tag = origin_read_tag(line, words);
        const char *rest = skip_colours(skip_spaces(tag.end));

        if (substr_size(tag) &&
            (*rest == '{' || starts_with_logfmt_key(rest) || rest + (*rest == '[') == stamp))
            return words;
    }

    struct substr first = origin_read_tag(line, 1);

    return substr_size(first) && first.end < stamp && is_one_of(first.end[-1], "]:");
}

unsigned origin_count_tag_words(struct substr text, const struct log_format *format)
{
    size_t counts[MAX_TAG_WORDS + 1] = {0};
    size_t records = 0;
    struct log_line line;

    for (size_t i = 0; i < SAMPLE_LINES && text.begin < text.end; i++, text.begin = line.next) {
        parse_log_line(format, text, &line);
        records += line.stamped;
        if (line.stamped)
            counts[count_words_before(text.begin, line.stamp.text.begin)]++;
    }
    for (unsigned words = 1; words <= MAX_TAG_WORDS; words++) {
        if (2 * counts[words] > records)
            return words;
    }
    return 0;
}

struct substr origin_name(const struct log_format *format, const char *line)
{
    if (format->tag_words)
        return origin_read_tag(line, format->tag_words);
    return format->has_origins ? origin_read(line).name : (struct substr){line, line};
}
