/* Prints errors and warnings, after erasing the progress line. */
#include "client/sortctl/base/die.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/sortctl/base/escape.h"
#include "client/sortctl/base/progress.h"

/* Room for two paths and the words around them. */
#define MAX_MESSAGE_BYTES (3 * PATH_MAX)

__attribute__((format(printf, 1, 0))) static void print_message(const char *format,
                                                                va_list arguments)
{
    char message[MAX_MESSAGE_BYTES]; /* Not on the heap, since it may say that the heap is full. */

    vsnprintf(message, sizeof message, format, arguments);
    fputs("sortctl: ", stderr);
    escape_print(stderr, message, ESCAPE_TERMINAL);
    fputc('\n', stderr);
}

static enum exit_status forced_status;

void die_always_with(enum exit_status status)
{
    forced_status = status;
}

void die(enum exit_status status, const char *format, ...)
{
    va_list arguments;

    progress_stop();
    flockfile(stderr); /* Never unlocked, so only one failing thread prints. */
    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
    quick_exit((int)(forced_status ? forced_status : status));
}

void warning(const char *format, ...)
{
    va_list arguments;

    progress_erase();
    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
}

void die_errno(const char *name)
{
    die(EXIT_REFUSED, "%s: %s", name, strerror(errno));
}
