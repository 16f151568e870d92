#include "daemon/log.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "common/printable.h"
#include "daemon/util.h"

static const char *const prefixes[] = {
    [LOG_LEVEL_ERROR] = "error: ",
    [LOG_LEVEL_WARNING] = "warning: ",
    [LOG_LEVEL_INFO] = "",
};

static pthread_mutex_t rations_lock = PTHREAD_MUTEX_INITIALIZER;

/* Whether a line may be written. Its note then tells of those that were not, or will not be. */
static bool rate_limit_allows(struct log_rate_limit *limit, char *note, size_t note_size)
{
    pthread_mutex_lock(&rations_lock);
    if (now_ns() >= limit->renewal_ns) {
        limit->renewal_ns = now_ns() + LOG_LIMIT_SECONDS * SECOND_NS;
        limit->lines_left = LOG_LIMIT_LINES;
    }

    bool granted = limit->lines_left > 0;

    if (granted && --limit->lines_left == 0)
        snprintf(note, note_size, " (more like this are withheld for now)");
    else if (granted && limit->withheld > 0)
        snprintf(note, note_size, " (%" PRIu64 " like this were withheld)", limit->withheld);
    limit->withheld = granted ? 0 : limit->withheld + 1;
    pthread_mutex_unlock(&rations_lock);
    return granted;
}

static void mask_unprintable(char *text)
{
    for (const char *end = text + strlen(text); text < end;) {
        size_t size_bytes = printable_size(text, (size_t)(end - text));

        if (size_bytes)
            text += size_bytes;
        else
            *text++ = '?';
    }
}

void log_write(struct log_rate_limit *limit, enum log_level level, const char *format, ...)
{
    char text[512];
    char note[64] = "";
    va_list arguments;

    if (limit && !rate_limit_allows(limit, note, sizeof note))
        return;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    mask_unprintable(text);
    fprintf(stderr, "sortd: %s%s%s\n", prefixes[level], text, note);
}
