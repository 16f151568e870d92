/*
 * Finds the likeliest timestamp among named fields, and weighs it as evidence of the file's format.
 * detect.c and detect_csv.c add up the weights.
 */
#pragma once

#include "client/sortctl/logs/field.h"
#include "client/sortctl/logs/log_format.h"

/* How strong the evidence is. A date inside a message weighs less than the stamp of a record. */
enum candidate_weight {
    WEIGHT_NONE = 0,
    WEIGHT_SLIGHT = 1,
    WEIGHT_ASIDE_FAIR = 2, /* these two are for a field that is about some other moment */
    WEIGHT_ASIDE_FULL = 3,
    WEIGHT_FAIR = 4,
    WEIGHT_GOOD = 6,
    WEIGHT_FULL = 8,
    WEIGHT_NAMED = 9, /* in a field that loggers use for the time */
};

struct stamp_candidate {
    enum candidate_weight weight;
    struct log_format format;
    bool clock_apart; /* the date is joined to the field's clock, not to the next field */
    bool too_deep;
    bool is_observed; /* these two are what the field's name says of its time */
    bool is_event;
    bool in_message; /* it reads like a part of a message */
    bool is_data;    /* it almost surely is one, as after "until" or under the key "expires" */
};

/* The pair with the highest weight, or the leftmost of several. */
struct stamp_candidate candidate_in_pairs(struct substr line, bool json,
                                          const struct log_hints *hints);

/* For a JSON object, which may take several lines. */
struct stamp_candidate candidate_in_object(struct substr object, const struct log_hints *hints);

struct candidate_field {
    struct substr name; /* may be empty */
    struct substr value;
    struct substr next;  /* the value after it, which may be its clock */
    struct substr clock; /* or else this, the one clock among the fields; may be empty */
    bool first;
    bool in_table;
    bool clock_nearby; /* so a date alone is not the whole stamp */
};

/* Of the candidate's format, it sets only the layout and the separator. */
struct stamp_candidate candidate_in_field(const struct candidate_field *field,
                                          const struct log_hints *hints);

/* Whether a field is likelier to be the stamp than one before it in its record. */
bool candidate_beats(const struct stamp_candidate *later, const struct stamp_candidate *earlier);

/* Whether this is the name in --field, or without one, a usual name for the time. */
bool is_stamp_field(struct substr name, const struct log_hints *hints);

/* Whether this is the CLOCK in --field, or without one, a time of day that a date could go with. */
bool is_clock_field(struct substr name, struct substr value, const struct log_hints *hints);

/* The layout of the stamp that is all of a value or, if it may go on, its start. Or NULL. */
const struct stamp_layout *candidate_layout_of(const struct field_value *value,
                                               const struct log_hints *hints, bool may_go_on);
