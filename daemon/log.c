#include "daemon/log.h"

#include <stdarg.h>
#include <stdio.h>

static const char *const prefixes[] = {
    [LOG_LEVEL_ERROR] = "error: ",
    [LOG_LEVEL_WARNING] = "warning: ",
    [LOG_LEVEL_INFO] = "",
};

void log_line(enum log_level level, const char *format, ...)
{
    char text[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "sortd: %s%s\n", prefixes[level], text);
}
