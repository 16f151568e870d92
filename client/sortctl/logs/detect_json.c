/* Searches the objects, and the first element of each array, depth first. */
#include "client/sortctl/logs/detect_json.h"

#include <stdio.h>

#include "client/sortctl/base/ascii.h"
#include "client/sortctl/logs/field_candidate.h"
#include "client/sortctl/logs/key_values.h"

#define MAX_SEARCH_DEPTH 8

/* An object whose members are being searched. */
struct search_level {
    struct key_values members;
    size_t path_size;
    size_t array_path_size; /* of the path to the last array on the way, or 0 */
};

/* The object that a value is or starts with, or an empty span. */
static struct substr first_object(struct substr value)
{
    if (substr_size(value) && *value.begin == '[')
        value.begin = json_skip_space((struct substr){value.begin + 1, value.end});
    return substr_size(value) && *value.begin == '{' ? value : (struct substr){0};
}

/* A line such as ["STAMP", "text"] is one record, but rows or lines in an array are several. */
static bool holds_rows_or_lines(struct substr array)
{
    const char *element = json_skip_space((struct substr){array.begin + 1, array.end});

    if (element == array.end)
        return false;
    if (element >= next_line(array.begin))
        return is_one_of(*element, "[\"");
    return skip_word(element, "[\"") && next_line(array.begin) == array.end;
}

bool is_json_array(struct substr text)
{
    if (*text.begin != '[')
        return false;

    struct substr object = first_object(text);

    return object.begin ? is_one_of(*skip_spaces(object.begin + 1), "\"\r\n")
                        : holds_rows_or_lines(text);
}

/* Appends to a path in jq's syntax, as far as there is room, and returns its size. */
static size_t append(char *path, size_t size, const char *mark, struct substr key)
{
    snprintf(path + size, MAX_KEY_BYTES - size, "%s%.*s", mark,
             (int)MIN(substr_size(key), MAX_KEY_BYTES), key.begin);
    return strlen(path);
}

/* Steps into a member's value, which is or starts with the object. */
static struct search_level enter(const struct search_level *outer, struct substr object, char *path)
{
    struct search_level level = {key_values_start(object, true),
                                 .array_path_size = outer->array_path_size};

    level.path_size = append(path, outer->path_size, ".", outer->members.key);
    if (*outer->members.value.begin == '[')
        level.path_size = level.array_path_size =
            append(path, level.path_size, "[]", substr_of(""));
    return level;
}

bool detect_nested_json(struct substr text, const struct log_hints *hints,
                        struct log_detection *detection)
{
    char *path = detection->format.key;

    /* The text is searched as the value of a member that has no name. */
    struct search_level levels[MAX_SEARCH_DEPTH + 1] = {
        {.members = {.key = {text.begin, text.begin}, .value = {text.begin, text.end - 1}}}};

    for (size_t depth = 0;;) {
        struct substr object = first_object(levels[depth].members.value);

        if (object.begin && depth < MAX_SEARCH_DEPTH) {
            struct search_level *level = &levels[++depth];
            struct stamp_candidate candidate = candidate_in_object(object, hints);

            *level = enter(level - 1, object, path);
            if (depth == 1 && !level->array_path_size)
                level->path_size = 0;
            if (candidate.weight > WEIGHT_SLIGHT && level->array_path_size) {
                path[level->array_path_size] = '\0';
                detection->status = DETECTED_JSON_ARRAY;
                return true;
            }
            if (candidate.weight > WEIGHT_SLIGHT && depth > 1) {
                append(path, level->path_size, ".", substr_of(candidate.format.key));
                detection->status = DETECTED_NESTED_JSON;
                return true;
            }
        }
        while (depth && !key_values_next(&levels[depth].members))
            depth--;
        if (!depth)
            return false;
    }
}
