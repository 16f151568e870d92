/*
 * sortctl's one error convention: whatever cannot go on says why and ends the process, from any
 * thread. What must be undone on the way out is registered with at_quick_exit(). Parsers never
 * die; they return a verdict, so that their caller can report the earliest fault.
 */
#pragma once

enum exit_status {
    EXIT_REFUSED = 1, /* bad input, a refused job, or output that could not be written */
    EXIT_USAGE = 2,
    EXIT_DAEMON = 3, /* there is none, or it failed */
};

__attribute__((noreturn, format(printf, 2, 3))) void die(enum exit_status status,
                                                         const char *format, ...);

/* Dies with "NAME: " and the text of errno. */
__attribute__((noreturn)) void die_errno(const char *name);

/* Reports what does not stop the work. */
__attribute__((format(printf, 1, 2))) void warning(const char *format, ...);
