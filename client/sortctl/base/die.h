/*
 * sortctl's one error convention: print a message and exit, from any thread. Clean-up that must
 * happen on exit is registered with at_quick_exit(). Parsers never exit. They return a status, so
 * that their caller can report the earliest error in the input.
 *
 * A message is one line. Control characters in it are escaped, so any name or value is safe in it.
 */
#pragma once

enum exit_status {
    EXIT_REFUSED = 1, /* bad input, a refused job, or output that could not be written */
    EXIT_USAGE = 2,
    EXIT_DAEMON = 3, /* there is none, or it failed */
};

/* From now on die() exits with this status, whichever it is given. */
void die_always_with(enum exit_status status);

__attribute__((noreturn, format(printf, 2, 3))) void die(enum exit_status status,
                                                         const char *format, ...);

/* Dies with "NAME: " and the text of errno. */
__attribute__((noreturn)) void die_errno(const char *name);

/* Prints a message like die(), and returns. */
__attribute__((format(printf, 1, 2))) void warning(const char *format, ...);
