/* Counts the votes for each format, and picks the winner. */
#include "client/sortctl/logs/votes.h"

#include "client/sortctl/base/ascii.h"
#include "client/sortctl/logs/candidate.h"
#include "client/sortctl/logs/key_values.h"
#include "client/sortctl/logs/origin.h"

#define SAMPLE_VOTES 200
#define MAX_FORMATS 32

/* A format that this many lines agree on is accepted, even on weak evidence. */
#define CONVINCING_VOTES 8

struct format_votes {
    struct log_format format;
    size_t votes;
    size_t data_votes; /* for stamps that read like data in a message */
    size_t score;
    size_t level_score;
    bool opens_file;
    bool returns; /* it had a vote after another format's */
};

struct vote_counts {
    struct format_votes entries[MAX_FORMATS];
    size_t count;
    size_t lines; /* that are neither blank nor indented */
    size_t votes;
};

static bool is_same_format(const struct log_format *a, const struct log_format *b)
{
    return a->container == b->container && a->layout == b->layout && a->separator == b->separator &&
           a->position.words == b->position.words && a->position.mark == b->position.mark &&
           a->indented == b->indented && a->prefixed == b->prefixed &&
           strcmp(a->key, b->key) == 0 && strcmp(a->clock_key, b->clock_key) == 0;
}

static void vote(struct vote_counts *counts, const struct stamp_candidate *candidate)
{
    struct format_votes *entry = counts->entries;

    while (entry < counts->entries + counts->count &&
           !is_same_format(&entry->format, &candidate->format))
        entry++;
    if (entry == counts->entries + MAX_FORMATS)
        entry--; /* The table is full, so the newest entry is replaced. */
    else if (entry == counts->entries + counts->count)
        counts->count++;
    if (!entry->votes || !is_same_format(&entry->format, &candidate->format))
        *entry = (struct format_votes){candidate->format, .opens_file = !counts->lines};
    entry->returns |= entry < counts->entries + counts->count - 1;
    entry->votes++;
    entry->data_votes += candidate->is_data;
    entry->level_score += candidate->format.has_level ? candidate->weight : 0;
    entry->score += candidate->weight;
    counts->votes += candidate->weight > WEIGHT_SLIGHT;
}

static bool is_data(const struct format_votes *entry)
{
    return 2 * entry->data_votes > entry->votes;
}

static bool is_dateless(const struct format_votes *entry)
{
    return entry->format.layout->traits & LAYOUT_DATELESS;
}

/* Whether its stamps stand where loggers put them, and have dates. */
static bool is_sound(const struct format_votes *entry)
{
    return entry->score >= entry->votes * WEIGHT_GOOD && !is_data(entry) && !is_dateless(entry);
}

/*
 * The format of the first line gets a bonus, since a log most likely starts with a record. Slight
 * evidence counts only if it is on the first line, on most lines or on many.
 */
static size_t final_score(const struct vote_counts *counts, const struct format_votes *entry)
{
    bool leads = entry->opens_file && (entry->votes > 1 || entry->score >= WEIGHT_FULL);

    if (entry->score == entry->votes * WEIGHT_SLIGHT && !leads &&
        2 * entry->votes <= counts->lines && entry->votes < CONVINCING_VOTES)
        return 0;
    return entry->score * (leads ? 3 : 2);
}

static const struct format_votes *find_best(const struct vote_counts *counts, bool only_sound)
{
    const struct format_votes *winner = NULL;

    for (size_t i = 0, best = 0; i < counts->count; i++) {
        size_t score = final_score(counts, &counts->entries[i]);

        if (score > best && (!only_sound || is_sound(&counts->entries[i]))) {
            best = score;
            winner = &counts->entries[i];
        }
    }
    return winner;
}

static bool is_other_writer(const struct format_votes *a, const struct format_votes *b)
{
    return a->format.layout != b->format.layout || a->format.container != b->format.container;
}

/* Rows of data can outnumber the records that they are in, but lie between those, or look it. */
static const struct format_votes *find_winner(const struct vote_counts *counts,
                                              const struct log_hints *hints)
{
    const struct format_votes *first = counts->entries;
    const struct format_votes *best = find_best(counts, false);
    const struct format_votes *sound = find_best(counts, true);

    if (!best || !sound || (is_dateless(best) && hints->has_date))
        return best;
    if (first->opens_file && first->returns && is_sound(first) &&
        (best->format.indented || (is_sound(best) && is_other_writer(best, first))))
        return first;
    return is_data(best) || is_dateless(best) ? sound : best;
}

/* Weighs the line or the pretty-printed object at the start of the text, and moves past it. */
static struct stamp_candidate take_candidate(struct substr *text, const struct log_format *known,
                                             const struct log_hints *hints)
{
    const char *line = known->has_origins ? origin_read(text->begin).rest : text->begin;
    const char *brace = known->indented ? skip_spaces(line) : line;

    if (known->pretty && *brace == '{' && json_goes_on(line_at(line))) {
        const char *end = json_object_end((struct substr){brace, text->end});

        text->begin = end ? end + 1 : text->end;
        return candidate_in_object((struct substr){brace, text->begin - 1}, hints);
    }
    text->begin = next_line(line);
    if (is_one_of(*line, "\r\n"))
        return (struct stamp_candidate){0};
    return *line == '#' ? candidate_in_comment(line, hints) : candidate_in_line(line, hints);
}

static bool has_seen_enough(const struct vote_counts *counts, size_t seen_bytes)
{
    const struct format_votes *first = counts->entries;

    if (seen_bytes > DETECT_SAMPLE_BYTES)
        return find_best(counts, false);
    return counts->votes >= SAMPLE_VOTES && (first->returns || first == find_best(counts, false));
}

void detect_by_vote(struct substr text, const struct log_hints *hints,
                    struct log_detection *detection)
{
    const struct log_format known = detection->format;
    struct vote_counts counts = {0};
    struct substr rest = text;

    for (size_t seen = 0; substr_size(rest) && seen < MAX_DETECT_LINES &&
                          !has_seen_enough(&counts, (size_t)(rest.begin - text.begin));
         seen++) {
        const char *line = rest.begin;
        struct stamp_candidate candidate = take_candidate(&rest, &known, hints);

        if (candidate.too_deep && !candidate.weight) {
            detection->status = DETECTED_DEEP_JSON;
            detection->fault = line;
            return;
        }
        if (candidate.weight)
            vote(&counts, &candidate);
        counts.lines += candidate.weight || !is_one_of(*line, " \t\r\n#");
    }

    const struct format_votes *winner = find_winner(&counts, hints);

    if (!winner) {
        detection->status = DETECTED_NOTHING;
        return;
    }
    detection->format = winner->format;
    detection->format.has_level = 2 * winner->level_score > winner->score;
    detection->format.has_origins = known.has_origins;
    detection->format.pretty = known.pretty;
    detection->format.indented |= known.indented;
    detection->tentative = counts.lines < 2;
    detection->in_messages = is_data(winner);
    detection->mostly_dateless = !is_dateless(winner) && is_dateless(find_best(&counts, false));
}
