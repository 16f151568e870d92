/* One -k option: the part of a line that is a key, and how keys are ordered. */
#pragma once

#include "client/sortctl/base/util.h"

/* The ordering options. Each is the bit of its place in KEY_LETTERS, but for the last. */
#define KEY_LETTERS "bdfgihMnRrV"

enum key_flag {
    KEY_SKIP_START_BLANKS = 1 << 0,
    KEY_DICTIONARY = 1 << 1,
    KEY_FOLD_CASE = 1 << 2,
    KEY_GENERAL_NUMBER = 1 << 3,
    KEY_PRINTABLE = 1 << 4,
    KEY_HUMAN_NUMBER = 1 << 5,
    KEY_MONTH = 1 << 6,
    KEY_NUMBER = 1 << 7,
    KEY_RANDOM = 1 << 8,
    KEY_REVERSE = 1 << 9,
    KEY_VERSION = 1 << 10,
    KEY_SKIP_END_BLANKS = 1 << 11,
};

/* Without -t, a field is some blanks and the non-blanks after them. */
#define NO_SEPARATOR (-1)

struct key_position {
    size_t fields; /* to pass over */
    size_t bytes;  /* and then these */
};

struct sort_key {
    struct key_position start;
    struct key_position end; /* with no bytes, the key takes all of the next field */
    bool has_end;
    unsigned flags;
};

/* The flag of an ordering option, or 0 for another letter. */
unsigned key_flag_of(int letter);

/* Reads POS1[,POS2], or dies. */
struct sort_key key_parse(const char *text);

/* Dies if the flags ask for more than one kind of order. */
void key_check_flags(unsigned flags);

/* The key's part of a line, which is given without its terminator, and has a word of slack. */
struct substr key_find(const struct sort_key *key, int separator, struct substr line);
