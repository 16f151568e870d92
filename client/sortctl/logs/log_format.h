/* The types that say where a log file keeps its timestamps, and how it spells them. */
#pragma once

#include "client/sortctl/logs/layouts.h"
#include "client/sortctl/logs/words.h"

#define MAX_KEY_BYTES 128

enum stamp_container {
    IN_TEXT,     /* after a prefix of a known form */
    IN_ANYWHERE, /* wherever --format fits */
    IN_COMMENT,  /* at the start of a # line, perhaps after "Time:" */
    IN_COLUMN,   /* in a word that is counted from the start */
    IN_JSON,
    IN_LOGFMT,
    IN_CSV,
};

/* Where else a line may have its stamp, if it has none in the file's place. */
enum stamp_fallback {
    FALLBACK_SIMILAR, /* after the same kind of prefix, or under a usual key */
    FALLBACK_NONE,    /* --field names the place */
    FALLBACK_ANY,     /* --field any */
};

struct log_format {
    enum stamp_container container;
    enum stamp_fallback fallback;
    const struct stamp_layout *layout;
    bool month_first;
    char separator;     /* if the stamp goes on in a second field, what to put between the two */
    bool has_origins;   /* each line starts with the name of the container or pod that wrote it */
    unsigned tag_words; /* or else with a tag of this many words; see origin.h */

    /* JSON and logfmt */
    char key[MAX_KEY_BYTES];
    char clock_key[MAX_KEY_BYTES]; /* of the second field */
    const char *event_key; /* or NULL: it wins over the key, which is for the time of observation */
    bool pretty;           /* the first object takes several lines */
    bool prefixed;         /* something else comes first on the line */

    /* Text */
    uint8_t spelling; /* of the first record's stamp */
    bool indented;    /* also of pretty-printed objects */
    bool has_level;   /* a level comes first, so a line that starts with prose has no stamp */
    struct word_position position;
    size_t mark_count; /* how often the position's mark comes before the stamp */
    size_t offset;     /* of a typical stamp, and of every stamp if prefixes are right-aligned */

    /* Columns and CSV */
    size_t column;       /* from 1 */
    size_t clock_column; /* of the second field, or 0 */
    size_t width;        /* how many cells a row has */
    char delimiter;
};

/* What the options say about a file. Any of it may be unset. */
struct log_hints {
    const struct stamp_layout *layout; /* from --format */
    const char *field;                 /* as typed */
    size_t column;                     /* if the field is a number, or its date is */
    const char *clock;                 /* the field's end, if that may be DATE+CLOCK */
    size_t clock_column;
    bool anywhere; /* --field any, which leaves the field unset */
    bool has_date; /* --date */
};

struct log_detection {
    enum {
        DETECTED,
        DETECTED_NOTHING,
        DETECTED_HEADER_ONLY,
        DETECTED_JSON_ARRAY,  /* the records are in an array, at the path in the format's key */
        DETECTED_NESTED_JSON, /* there is a stamp only at the path in the format's key */
        DETECTED_DEEP_JSON,
    } status;
    const char *fault; /* the line that a failure is about */

    struct log_format format;
    bool tentative;             /* it rests on one line */
    bool mostly_dateless;       /* most lines have only a time of day, and are not records */
    bool in_messages;           /* the stamps read like parts of sentences */
    bool names_columns;         /* a comment does, as in W3C and Zeek logs */
    bool is_local;              /* a comment says that the times are local */
    char zone[sizeof "+00:00"]; /* the one that a W3C log's comments give or imply, or empty */
    struct substr comments;     /* its leading # lines, and a table's title */
    struct substr header;       /* a table's names, which follow those */
};
