/*
 * Parses a command's options from a table, and handles --socket, --version and --help. A bad option
 * ends the process with EXIT_USAGE.
 */
#pragma once

#include <getopt.h>
#include <stdbool.h>

#include "client/lib/sortd.h"

#define OPTION_NAME_BYTES 32

struct command_line {
    int count;
    char **words; /* from the command's name on */
    const char *command;
    const char *socket_path; /* NULL without --socket */
};

/* One use of an option. */
struct option_use {
    char name[OPTION_NAME_BYTES]; /* such as "--top" */
    const char *text;             /* its argument, or NULL */
    void *to;                     /* this and the limits are from the option's row */
    uint64_t min;
    uint64_t max;
};

/*
 * A row of a command's table. The last row has no name. If it has a parser, that gets each operand
 * in its place among the options. Otherwise the operands are left in the words, from optind on.
 */
struct command_option {
    const char *name;
    int has_argument; /* as for getopt_long() */
    void (*parse)(const struct option_use *use);
    void *to;
    char letter;
    uint32_t min;
    uint64_t max;
};

#define COMMON_HELP                                                                 \
    "      --socket PATH     the daemon's socket; by default $SORTD_SOCKET, else\n" \
    "                        the user's, else the system's\n"                       \
    "      --version         show the version\n"                                    \
    "  -h, --help            show this help\n"

/* The completion reads the names from this one line. */
#define TYPE_HELP \
    "      --type T       u8, i8, u16, i16, f16, bf16, u32, i32, f32, u64, i64 or f64\n"

#define ALGORITHM_HELP \
    "      --algorithm A     auto, cpu, onesweep, hybrid, reduce-scan or bitonic\n"

#define MEMORY_HELP \
    "      --memory SIZE     spill sorted runs to $TMPDIR beyond this, such as 512M\n"

void options_parse(struct command_line *line, const char *help, const struct command_option *rows);

/* For getopt_long()'s '?' and ':'. Its own messages would print escape sequences as they are. */
__attribute__((noreturn)) void die_bad_option(const struct command_line *line,
                                              const struct option *options, int code);

/* For commands that take nothing but options. */
void options_refuse_operands(const struct command_line *line);

/* Parsers for the rows, with the type that each one stores. */
void option_flag(const struct option_use *use);      /* bool */
void option_text(const struct option_use *use);      /* const char * */
void option_count(const struct option_use *use);     /* uint64_t, from min to max */
void option_size(const struct option_use *use);      /* uint64_t, in bytes */
void option_key_type(const struct option_use *use);  /* sortd_key_type */
void option_algorithm(const struct option_use *use); /* sortd_algorithm */

/* Reads a whole number, which may be written as 2^N. The option's name is for the message. */
uint64_t option_number(const char *option, const char *text, uint64_t min, uint64_t max);

/* The value that the argument names. name() gives the names from first on, and then NULL. */
unsigned option_choice(const struct option_use *use, const char *(*name)(unsigned), unsigned first);

void print_version(void);

/* Flushes stdout, and dies if any of it was lost. */
void finish_stdout(void);
