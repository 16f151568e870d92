/*
 * One log file, and what is known of it from one batch to the next. It is here that its faults are
 * put into words. Only the main thread calls these.
 */
#pragma once

#include <stdio.h>

#include "client/sortctl/logs/detect.h"
#include "client/sortctl/logs/scan.h"
#include "client/sortctl/logs/timeline.h"

/* But for the records, these are counted only for --explain. */
struct tally {
    uint64_t records;
    uint64_t lines; /* less its headers */
    uint64_t zoneless;
    uint64_t backward_steps;
    int64_t previous_ns;
    int64_t least_ns;
    int64_t greatest_ns;
};

struct source {
    /* From the command line */
    const char *path;
    struct hints hints;
    struct zone *zone;
    int year; /* 0 for none */

    const char *name;
    int64_t modified_s;
    bool detected;
    struct shape shape;

    /* What takes the whole file to settle */
    bool surveyed;
    struct year_survey year_survey;
    char *proofs[PROOF_COUNT]; /* the first of each, as LINE: 'STAMP' */

    struct timeline timeline;
    int64_t placed_ns; /* the last instant that it gave */
    bool warned[SIGHTED_COUNT];

    struct tally tally;
};

/* What a batch has of a source. */
struct stretch {
    const struct text *text;
    const struct text_file *file;
    const struct piece *piece;
    struct scan *scan;
};

void source_deinit(struct source *source);

/* Takes on what was detected, or dies saying why nothing was. utc is for formats that imply it. */
void source_adopt(struct source *source, const struct detection *detection, struct zone *utc,
                  const struct text *text, const struct text_file *file);

/* Whether no instant is certain until all of the file has been seen. */
bool source_needs_survey(const struct source *source);

/* Each stretch is surveyed in order. Concluding returns whether the file must be read again. */
void source_survey(struct source *source, struct stretch stretch);
bool source_conclude(struct source *source);

/* Turns the stretch's times into instants, and reports on its odd lines. */
void source_settle(struct source *source, struct stretch stretch);

/* Counts what --explain shows, which costs a pass over a settled stretch. */
void source_tally(struct source *source, struct stretch stretch);
void source_explain(const struct source *source, FILE *stream);
