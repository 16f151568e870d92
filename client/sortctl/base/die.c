#include "client/sortctl/base/die.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/sortctl/base/progress.h"

void die(enum exit_status status, const char *format, ...)
{
    va_list arguments;

    progress_stop();
    flockfile(stderr); /* For good: of several threads that fail, one is heard. */
    fputs("sortctl: ", stderr);
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    quick_exit((int)status);
}

void die_errno(const char *name)
{
    die(EXIT_REFUSED, "%s: %s", name, strerror(errno));
}
