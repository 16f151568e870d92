/* Tells an origin from a stamp or a level, which also often come before a bar or in brackets. */
#include "client/sortctl/logs/origin.h"

#include "client/sortctl/base/ascii.h"
#include "client/sortctl/logs/words.h"

#define MAX_NAME_BYTES 256
#define MAX_LEADING_DIGITS 3
#define SAMPLE_LINES 200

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

    if (after_digits - name.begin > MAX_LEADING_DIGITS || !is_letter(*after_digits))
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
