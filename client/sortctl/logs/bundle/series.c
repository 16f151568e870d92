/* Sorts the files by name to find the siblings, and then back into the sequence they came in. */
#include "client/sortctl/logs/bundle/series.h"

#include <stdlib.h>

#include "client/sortctl/logs/bundle/rotation.h"

struct listed_log {
    struct log_file *log;
    struct rotated_name name;
    size_t position; /* its own, and later that of the first of its siblings */
    size_t rank;     /* by name */
};

static int compare_sizes(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

static int compare_by_name(const void *left, const void *right)
{
    const struct listed_log *a = left;
    const struct listed_log *b = right;
    int names = rotation_compare(&a->name, &b->name);

    return names ? names : compare_sizes(a->position, b->position);
}

static int compare_by_position(const void *left, const void *right)
{
    const struct listed_log *a = left;
    const struct listed_log *b = right;

    return a->position != b->position ? compare_sizes(a->position, b->position)
                                      : compare_sizes(a->rank, b->rank);
}

/* A file that is named twice is no sibling of itself. */
static bool follows(const struct listed_log *newer, const struct listed_log *older)
{
    return substr_compare(newer->name.stem, older->name.stem) == 0 &&
           rotation_compare(&newer->name, &older->name) != 0 &&
           newer->log->location.is_repeatable && older->log->location.is_repeatable;
}

/* Siblings that were given different options each keep a clock of their own. */
static bool share_clock(const struct log_settings *a, const struct log_settings *b)
{
    return a->zone == b->zone && a->year == b->year && a->date_ns == b->date_ns &&
           a->hints.layout == b->hints.layout;
}

static void join_siblings(struct listed_log *siblings, size_t count)
{
    size_t position = SIZE_MAX;

    for (size_t i = 0; i < count; i++)
        position = MIN(position, siblings[i].position);
    for (size_t i = 0; i < count; i++) {
        struct log_file *log = siblings[i].log;
        struct log_file *older = i ? siblings[i - 1].log : NULL;

        siblings[i].position = position;
        if (older && share_clock(&older->settings, &log->settings)) {
            older->newer = log;
            log->series = older->series;
        } else {
            log->series = allocate(1, sizeof *log->series);
            log->series->oldest = log;
        }
    }
}

void series_group(struct log_file **logs, size_t count)
{
    struct listed_log *listed = allocate(count, sizeof *listed);

    for (size_t i = 0; i < count; i++)
        listed[i] =
            (struct listed_log){logs[i], rotation_read_name(logs[i]->location.name), .position = i};
    qsort(listed, count, sizeof *listed, compare_by_name);
    for (size_t i = 0, first = 0; i < count; i++) {
        listed[i].rank = i;
        if (i + 1 == count || !follows(&listed[i + 1], &listed[i])) {
            join_siblings(listed + first, i + 1 - first);
            first = i + 1;
        }
    }
    qsort(listed, count, sizeof *listed, compare_by_position);
    for (size_t i = 0; i < count; i++)
        logs[i] = listed[i].log;
    free(listed);
}
