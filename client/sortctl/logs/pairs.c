#include "client/sortctl/logs/pairs.h"

#include "client/sortctl/logs/ascii.h"

/* What is inside the string that opens at the walk's place, which moves past it. */
static struct span take_string(struct pairs *pairs)
{
    struct span inside = {pairs->at + 1, pairs->at};

    while ((inside.end = memchr(inside.end + 1, '"', (size_t)(pairs->line_end - inside.end - 1)))) {
        const char *slashes = inside.end;

        while (slashes[-1] == '\\')
            slashes--;
        if ((inside.end - slashes) % 2 == 0) {
            pairs->at = inside.end + 1;
            return inside;
        }
    }
    pairs->at = pairs->line_end;
    return (struct span){pairs->at, pairs->at}; /* What is cut off is no value. */
}

static struct span take_until(struct pairs *pairs, const char *stops)
{
    const char *begin = pairs->at;

    while (is_alphanumeric(*pairs->at) || !is_one_of(*pairs->at, stops))
        pairs->at++;
    return (struct span){begin, pairs->at};
}

static struct span take_nested(struct pairs *pairs)
{
    const char *begin = pairs->at;
    int depth = 1;

    do {
        if (*pairs->at == '"') {
            take_string(pairs);
            continue;
        }
        depth +=
            (*pairs->at == '{' || *pairs->at == '[') - (*pairs->at == '}' || *pairs->at == ']');
        pairs->too_deep = depth > JSON_MAX_DEPTH;
        pairs->at++;
    } while (depth > 1 && !pairs->too_deep && pairs->at < pairs->line_end);
    return (struct span){begin, pairs->at};
}

static bool next_member(struct pairs *pairs)
{
    pairs->at = skip_spaces(pairs->at);
    pairs->at = skip_spaces(pairs->at + (*pairs->at == ','));
    if (pairs->at >= pairs->line_end || *pairs->at != '"')
        return false;
    pairs->key = take_string(pairs);
    pairs->at = skip_spaces(pairs->at);
    if (*pairs->at != ':')
        return false;

    pairs->at = skip_spaces(pairs->at + 1);
    if (pairs->at >= pairs->line_end)
        return false;
    if (*pairs->at == '"')
        pairs->value = take_string(pairs);
    else if (*pairs->at == '{' || *pairs->at == '[')
        pairs->value = take_nested(pairs);
    else
        pairs->value = take_until(pairs, ",} \t\r\n");
    return !pairs->too_deep;
}

static bool next_logfmt(struct pairs *pairs)
{
    while (pairs->at < pairs->line_end) {
        pairs->key = take_until(pairs, "=\" \t\n");
        if (*pairs->at == '=') {
            pairs->at++;
            pairs->value = *pairs->at == '"' ? take_string(pairs) : take_until(pairs, " \t\r\n");
            return true;
        }
        if (*pairs->at == '"')
            take_string(pairs);
        pairs->at = skip_spaces(pairs->at);
    }
    return false;
}

bool pairs_next(struct pairs *pairs)
{
    return pairs->json ? next_member(pairs) : next_logfmt(pairs);
}

bool pairs_is_key(const char *at)
{
    const char *end = at;

    while (is_alphanumeric(*end) || is_one_of(*end, "_.-@"))
        end++;
    return end > at && *end == '=';
}
