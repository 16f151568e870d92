/*
 * Each of the first lines votes for the shape that it suggests, with a weight. So a banner or a
 * stack trace with dates in it is outvoted, however the file starts.
 */
#include "client/sortctl/logs/detect.h"

#include "client/sortctl/io/row.h"
#include "client/sortctl/io/text.h"
#include "client/sortctl/logs/ascii.h"
#include "client/sortctl/logs/guess.h"
#include "client/sortctl/logs/table.h"

/* The sample is within what every batch has of a file, so the budget does not change the result. */
#define SAMPLE_BYTES (TEXT_LEAST_STEP_BYTES / 2)
#define SAMPLE_VOTES 200
#define MOST_CANDIDATES 32

/* So many lines do not agree by chance. */
#define CONVINCING_VOTES 8

struct candidate {
    struct shape shape;
    size_t votes;
    size_t score;
    size_t levelled_score;
    bool opens_file;
};

struct election {
    struct candidate candidates[MOST_CANDIDATES];
    size_t count;
    size_t lines; /* that are neither blank nor indented */
    size_t votes;
};

static const char *next_line(const char *line)
{
    return (const char *)rawmemchr(line, '\n') + 1;
}

static bool is_same(const struct shape *a, const struct shape *b)
{
    return a->container == b->container && a->layout == b->layout && a->joint == b->joint &&
           a->position.words == b->position.words && a->position.lead == b->position.lead &&
           a->indented == b->indented && a->prefixed == b->prefixed &&
           strcmp(a->key, b->key) == 0 && strcmp(a->clock_key, b->clock_key) == 0;
}

static void vote(struct election *election, const struct guess *guess)
{
    struct candidate *candidate = election->candidates;

    while (candidate < election->candidates + election->count &&
           !is_same(&candidate->shape, &guess->shape))
        candidate++;
    if (candidate == election->candidates + MOST_CANDIDATES)
        candidate--; /* The newest makes way. */
    else if (candidate == election->candidates + election->count)
        election->count++;
    if (!candidate->votes || !is_same(&candidate->shape, &guess->shape))
        *candidate = (struct candidate){guess->shape, .opens_file = !election->lines};
    candidate->votes++;
    candidate->levelled_score += guess->shape.levelled ? guess->weight : 0;
    candidate->score += guess->weight;
    election->votes += guess->weight > WEIGHT_SLIGHT;
}

/* A log most likely starts with a record; a slight sign must be the rule, not the exception. */
static size_t final_score(const struct election *election, const struct candidate *candidate)
{
    bool leads = candidate->opens_file && (candidate->votes > 1 || candidate->score >= WEIGHT_FULL);

    if (candidate->score == candidate->votes * WEIGHT_SLIGHT && !leads &&
        2 * candidate->votes <= election->lines && candidate->votes < CONVINCING_VOTES)
        return 0;
    return candidate->score * (leads ? 3 : 2);
}

static const struct candidate *find_winner(const struct election *election)
{
    const struct candidate *winner = NULL;

    for (size_t i = 0, best = 0; i < election->count; i++) {
        size_t score = final_score(election, &election->candidates[i]);

        if (score > best) {
            best = score;
            winner = &election->candidates[i];
        }
    }
    return winner;
}

static void elect(struct span text, const struct hints *hints, struct detection *detection)
{
    struct election election = {0};
    const char *line = text.begin;

    for (size_t seen = 0; line < text.end && seen < DETECT_MAX_LINES;
         seen++, line = next_line(line)) {
        if (election.votes >= SAMPLE_VOTES ||
            ((size_t)(line - text.begin) > SAMPLE_BYTES && find_winner(&election)))
            break;

        struct guess guess = *line == '#' ? (struct guess){0} : guess_line(line, hints);

        if (guess.too_deep && !guess.weight) {
            detection->verdict = DETECTED_DEEP_JSON;
            detection->fault = line;
            return;
        }
        if (guess.weight)
            vote(&election, &guess);
        election.lines += guess.weight || !is_one_of(*line, " \t\r\n#");
    }

    const struct candidate *winner = find_winner(&election);

    if (!winner) {
        detection->verdict = DETECTED_NOTHING;
        return;
    }
    detection->shape = winner->shape;
    detection->shape.levelled = 2 * winner->levelled_score > winner->score;
}

/* W3C and Zeek logs name their columns in a comment. */
static void read_comment(const char *line, struct hints *hints, struct detection *detection)
{
    const char *names = skip_word(line, "#fields");

    if (!names)
        return;
    detection->utc |= *names == ':';

    struct row row = row_start((struct span){names + (*names == ':'), next_line(line)}, '\0');
    struct span name;

    for (size_t column = 1; hints->field && row_next(&row, &name); column++) {
        if (!hints->column && guess_is_wanted(name, hints))
            hints->column = column;
        if (hints->clock && guess_is_clock(name, name, hints))
            hints->clock_column = column;
    }
}

/* MySQL's entries start with lines that look like comments. The second tells them from any. */
static const struct layout *find_slow_log(struct span text)
{
    for (const char *line = text.begin;
         line < text.end && (size_t)(line - text.begin) < SAMPLE_BYTES;) {
        const struct layout *layout = *line == '#' ? layout_of_slow_log(line) : NULL;

        line = next_line(line);
        if (layout && line < text.end &&
            (skip_word(line, "# User@Host:") || skip_word(line, "# Query_time:")))
            return layout;
    }
    return NULL;
}

static bool is_spread_json(struct span text)
{
    const char *second = skip_spaces(text.begin + 1);

    if (*text.begin == '[' && *second == '{')
        return is_one_of(*skip_spaces(second + 1), "\"\r\n");
    if (!is_one_of(*text.begin, "[{") || !is_one_of(*second, "\r\n"))
        return false;
    second = next_line(second);
    return second < text.end && is_one_of(*skip_spaces(second), "{\"");
}

/* A good first guess spares reading the file twice. */
static bool seems_month_first(struct span text, const struct shape *shape)
{
    struct line line = {.next = text.begin};

    while (line.next < text.end && (size_t)(line.next - text.begin) < SAMPLE_BYTES) {
        shape_read(shape, (struct span){line.next, text.end}, &line);
        if (line.stamped && line.stamp.proof != PROOF_NONE && line.stamp.proof != PROOF_NEEDED)
            return line.stamp.proof == PROOF_MONTH_FIRST;
    }
    return false;
}

struct detection detect(struct span text, const struct hints *given)
{
    struct detection detection = {.comments = {text.begin, text.begin}};
    struct hints hints = *given;
    const struct layout *slow_log = find_slow_log(text);

    for (; !slow_log && text.begin < text.end && *text.begin == '#';
         text.begin = next_line(text.begin))
        read_comment(text.begin, &hints, &detection);
    detection.header = (struct span){text.begin, text.begin};
    detection.fault = text.begin;

    if (text.begin == text.end)
        detection.verdict = DETECTED_NOTHING;
    else if (slow_log && !hints.format && !hints.field)
        detection.shape = (struct shape){IN_TEXT, .layout = slow_log};
    else if (is_spread_json(text))
        detection.verdict = DETECTED_SPREAD_JSON;
    else if (*text.begin != '{' && table_detect(text, &hints, &detection))
        detection.verdict = DETECTED;
    else if (hints.format && !hints.field)
        detection.shape = (struct shape){IN_ANYWHERE, .layout = hints.format};
    else
        elect(text, &hints, &detection);

    if (hints.anywhere)
        detection.shape.reach = REACH_ANY;
    else if (hints.field)
        detection.shape.reach = REACH_NONE;
    detection.comments.end = detection.header.begin;
    if (detection.verdict == DETECTED && detection.shape.layout->traits & LAYOUT_EITHER_ORDER)
        detection.shape.month_first = seems_month_first(text, &detection.shape);
    return detection;
}
