/* Tokenises one line of JSON or logfmt, without copying. */
#include "client/sortctl/logs/key_values.h"

#include "client/sortctl/base/ascii.h"

/* Consumes a quoted string, and returns its contents. */
static struct substr take_string(struct key_values *pairs)
{
    struct substr inside = {pairs->at + 1, pairs->at};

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
    return (struct substr){pairs->at, pairs->at}; /* An unclosed string is empty. */
}

static struct substr take_until(struct key_values *pairs, const char *stops)
{
    const char *begin = pairs->at;

    while (is_alphanumeric(*pairs->at) || !is_one_of(*pairs->at, stops))
        pairs->at++;
    return (struct substr){begin, pairs->at};
}

static struct substr take_nested(struct key_values *pairs)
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
        pairs->too_deep = depth > MAX_JSON_DEPTH;
        pairs->at++;
    } while (depth > 1 && !pairs->too_deep && pairs->at < pairs->line_end);
    return (struct substr){begin, pairs->at};
}

const char *json_skip_space(struct substr text)
{
    while (text.begin < text.end && *text.begin <= ' ' && is_one_of(*text.begin, " \t\r\n"))
        text.begin++;
    return text.begin;
}

static void skip_json_space(struct key_values *pairs)
{
    pairs->at = json_skip_space((struct substr){pairs->at, pairs->line_end});
}

static bool next_member(struct key_values *pairs)
{
    skip_json_space(pairs);
    pairs->at += *pairs->at == ',';
    skip_json_space(pairs);
    if (pairs->at >= pairs->line_end || *pairs->at != '"')
        return false;
    pairs->key = take_string(pairs);
    pairs->at = skip_spaces(pairs->at);
    if (*pairs->at != ':')
        return false;

    pairs->at++;
    skip_json_space(pairs);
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

static bool next_logfmt(struct key_values *pairs)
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

bool key_values_next(struct key_values *pairs)
{
    return pairs->json ? next_member(pairs) : next_logfmt(pairs);
}

static bool starts_with_key(struct substr path, struct substr key)
{
    return substr_size(key) <= substr_size(path) &&
           strncasecmp(key.begin, path.begin, substr_size(key)) == 0;
}

bool key_values_seek(struct key_values *pairs, struct substr key)
{
    while (key_values_next(pairs)) {
        if (substr_size(pairs->key) == substr_size(key) && starts_with_key(key, pairs->key))
            return true;
    }
    return false;
}

/* Moves on to an object whose key is the path's start, and takes that off the path. */
static bool seek_parent(struct key_values *pairs, struct substr *path)
{
    while (key_values_next(pairs)) {
        const char *dot = path->begin + substr_size(pairs->key);

        if (dot < path->end && *dot == '.' && starts_with_key(*path, pairs->key) &&
            *pairs->value.begin == '{') {
            path->begin = dot + 1;
            return true;
        }
    }
    return false;
}

bool json_find_path(struct substr object, struct substr path, struct substr *value)
{
    struct key_values pairs = key_values_start(object, true);

    while (!key_values_seek(&pairs, path)) {
        pairs = key_values_start(object, true);
        if (!seek_parent(&pairs, &path))
            return false;
        object = pairs.value;
        pairs = key_values_start(object, true);
    }
    *value = pairs.value;
    return true;
}

bool json_goes_on(struct substr line)
{
    while (line.end > line.begin && is_one_of(line.end[-1], " \t\r"))
        line.end--;
    if (substr_size(line) > 1 && line.end[-1] == ',' && line.end[-2] == '}')
        return false;
    return line.end > line.begin && is_one_of(line.end[-1], "{[,");
}

const char *json_object_end(struct substr text)
{
    long depth = 0;

    for (const char *line = text.begin; line < text.end; line = next_line(line)) {
        struct key_values rest = key_values_start(line_at(line), false);

        if (*line == '{' && depth)
            return line - 1;
        while (rest.at < rest.line_end) {
            if (*rest.at == '"') {
                take_string(&rest);
                continue;
            }
            depth += (*rest.at == '{') - (*rest.at == '}');
            rest.at++;
            if (!depth)
                return rest.line_end;
        }
    }
    return NULL;
}

/* It runs on every line, so it walks the object only if a brace follows another. */
bool json_has_second_object(struct substr line)
{
    const char *brace = line.begin;

    while ((brace = memchr(brace + 1, '{', (size_t)(line.end - brace - 1)))) {
        const char *before = brace - 1;

        while (is_space(*before) || *before == ',')
            before--;
        if (*before == '}')
            break;

        /* A writer that was cut off in a string or a number, and the next one's first key. */
        if (!is_one_of(*before, ":[") && !is_one_of(brace[-1], ", \t\n") && brace[1] == '"' &&
            (is_letter(brace[2]) || is_one_of(brace[2], "@_")))
            return true;
    }
    if (!brace)
        return false;

    struct key_values rest = key_values_start(line, false);

    take_nested(&rest);
    rest.at = skip_spaces(rest.at + (*rest.at == ','));
    return *rest.at == '{' && !rest.too_deep;
}

bool starts_with_logfmt_key(const char *at)
{
    const char *end = at;

    while (is_alphanumeric(*end) || is_one_of(*end, "_.-@"))
        end++;
    return end > at && *end == '=';
}
