/*
 * A stamp is first looked for in its file's position. One that lies elsewhere counts if what comes
 * before it is plainly a prefix of the same kind. If that could as well be a message, it does not,
 * and the user is told.
 */
#include "client/sortctl/logs/plain.h"

#include "client/sortctl/logs/ascii.h"

/* More than so many words are a sentence. */
#define MOST_PREFIX_WORDS 8

/* A stamp, and the walk that has reached it. */
struct find {
    struct words words;
    struct span word_before; /* its letters */
    struct stamp stamp;
};

static bool has_prefix_of(const struct shape *shape, const char *line, const char *stamp)
{
    if (is_space(*line) && !shape->indented && (size_t)(stamp - line) != shape->offset &&
        !(shape->levelled && words_has_level(line)))
        return false;
    return !shape->levelled || words_has_capitals(line) || words_has_level(line);
}

/* Where the stamp after the file's prefix starts, or NULL. */
static const char *find_in_position(const struct shape *shape, const char *line,
                                    struct stamp *stamp)
{
    struct position wanted = shape->position;
    bool roams = shape->layout->traits & LAYOUT_ROAMING && wanted.lead == '[' && wanted.words;
    struct words words = words_start(line);

    while (words_next(&words) && (roams || words.position.words <= wanted.words)) {
        if (words.position.lead == wanted.lead && (roams || words.position.words == wanted.words) &&
            shape_read_whole(shape, words.at, stamp))
            return words.at;
    }
    return NULL;
}

static bool find_leftmost(const struct shape *shape, const char *line, struct find *find)
{
    find->words = words_start(line);
    find->word_before = (struct span){line, line};
    while (words_next(&find->words)) {
        if (shape_read_whole(shape, find->words.at, &find->stamp))
            return true;
        find->word_before = letters_at(find->words.at);
    }
    return false;
}

/* As in "expired at STAMP", "until=STAMP" and "Deadline: STAMP" with nothing after it. */
static bool is_in_message(const struct find *find)
{
    static const char *const introducers[] = {
        "at",  "on",     "since",   "until", "till", "from", "to",
        "by",  "before", "after",   "of",    "for",  "and",  "is",
        "was", "than",   "between", "date",  "time", "got",  "expected",
    };
    const char *rest = find->stamp.text.end;

    while (*rest != '\n' && !is_alphanumeric(*rest))
        rest++;
    return *rest == '\n' || find->words.position.words > MOST_PREFIX_WORDS ||
           is_one_of(find->words.position.lead, "=\"'") ||
           is_listed(find->word_before, introducers, ARRAY_LENGTH(introducers));
}

/* Whether the prefix ends as the file's do, or opens with a level as they do. */
static bool is_alike(const struct shape *shape, const char *line, const struct find *find)
{
    char lead = shape->position.lead;

    if (!lead || find->words.position.lead != lead || is_space(*line))
        return false;
    if (is_one_of(lead, "|>"))
        return words_count_leads(&find->words) == shape->leads;
    if (is_one_of(lead, "])") || words_is_level(find->word_before))
        return true;
    return shape->levelled && words_has_level(line) && !is_in_message(find);
}

static void read_elsewhere(const struct shape *shape, const char *text, struct line *line)
{
    struct find find;

    if (!find_leftmost(shape, text, &find))
        return;
    line->stamp = find.stamp;
    line->stamped = shape->reach == REACH_ANY || is_alike(shape, text, &find);
    line->displaced = !line->stamped && !is_in_message(&find);
}

void plain_read_prefixed(const struct shape *shape, const char *text, struct line *line)
{
    const char *in_position =
        shape->position.lead ? find_in_position(shape, text, &line->stamp) : NULL;

    line->stamped = in_position && has_prefix_of(shape, text, in_position);
    if (line->stamped)
        return;

    /* Most lines that get here are a stack trace's, and these tests spare them the search. */
    if (shape->reach == REACH_ANY ||
        ((!is_space(*text) || in_position) && !(shape->layout->traits & LAYOUT_WEAK) &&
         has_clock((struct span){text, line->next})))
        read_elsewhere(shape, text, line);
}
