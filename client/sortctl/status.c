/* sortctl status. The JSON and Prometheus formats are generic, so they show every metric. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/sortctl/base/die.h"
#include "client/sortctl/base/escape.h"
#include "client/sortctl/base/memory.h"
#include "client/sortctl/commands.h"
#include "client/sortctl/jobs/connect.h"
#include "client/sortctl/status_text.h"

static const char help[] =
    "Usage: sortctl status [OPTION]...\n"
    "Show who is using the daemon, and its queues, memory, plans and latency.\n\n"
    "      --json            every metric, as one JSON object\n"
    "      --prometheus      every metric, in the text format of Prometheus\n" COMMON_HELP
    "\nExamples:\n"
    "  watch sortctl status\n"
    "  sortctl status --json | jq .jobs_completed\n"
    "  sortctl status --prometheus > sortd.prom\n";

/* A metric, in a list where those of one group follow one another. */
struct status_line {
    const sortd_metric *metric;
    bool opens_group;
};

static const char *subject_of(const sortd_metric *metric)
{
    return metric->subject;
}

static const char *name_of(const sortd_metric *metric)
{
    return metric->name;
}

/* Groups stay as the daemon listed them, but "" comes first. The list ends in a NULL metric. */
static struct status_line *group_metrics(const sortd_status *status,
                                         const char *(*group_of)(const sortd_metric *))
{
    size_t count = 0;

    while (sortd_status_metric(status, count))
        count++;

    struct status_line *lines = allocate(count + 1, sizeof *lines);
    bool *listed = allocate(count, sizeof *listed);
    const char *group = "";

    for (size_t length = 0; group;) {
        const char *next_group = NULL;
        size_t first = length;

        for (size_t i = 0; i < count; i++) {
            const sortd_metric *metric = sortd_status_metric(status, i);

            if (!listed[i] && strcmp(group_of(metric), group) == 0) {
                lines[length] = (struct status_line){metric, length == first};
                length++;
                listed[i] = true;
            } else if (!listed[i] && !next_group) {
                next_group = group_of(metric);
            }
        }
        group = next_group;
    }
    free(listed);
    return lines;
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static void print_string(const char *before, const char *string, enum escape_style style,
                         const char *after)
{
    printf("%s\"", before);
    escape_print(stdout, string, style);
    printf("\"%s", after);
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Prints a group as the members of an object, named without the prefix. Returns the next group. */
static const struct status_line *print_json_members(const struct status_line *line,
                                                    const char *prefix)
{
    do {
        const char *name = line->metric->name;

        name += starts_with(name, prefix) ? strlen(prefix) : 0;
        print_string(line->opens_group ? "" : ", ", name, ESCAPE_JSON, ": ");
        if (line->metric->kind == SORTD_METRIC_TEXT)
            print_string("", line->metric->text, ESCAPE_JSON, "");
        else if (line->metric->kind == SORTD_METRIC_FLAG)
            fputs(line->metric->number ? "true" : "false", stdout);
        else
            printf("%" PRIu64, line->metric->number);
        line++;
    } while (line->metric && !line->opens_group);
    return line;
}

static bool is_device(const struct status_line *line)
{
    return line->metric && starts_with(line->metric->subject, "device/");
}

/* The daemon lists its own metrics, then its devices, and then the other subjects. */
static void print_json(const struct status_line *line)
{
    putchar('{');
    if (line->metric && !*line->metric->subject) {
        line = print_json_members(line, "");
        fputs(", ", stdout);
    }
    fputs("\"devices\": [", stdout);
    while (is_device(line)) {
        putchar('{');
        line = print_json_members(line, "device_");
        fputs(is_device(line) ? "}, " : "}", stdout);
    }
    fputs("], \"subjects\": {", stdout);
    while (line->metric) {
        print_string("", line->metric->subject, ESCAPE_JSON, ": {");
        line = print_json_members(line, "");
        fputs(line->metric ? "}, " : "}", stdout);
    }
    puts("}}");
}

static void print_prometheus_name(const sortd_metric *metric)
{
    fputs("sortd_", stdout);
    for (const char *at = metric->name; *at; at++)
        putchar(isalnum((unsigned char)*at) ? *at : '_');
    if (metric->kind == SORTD_METRIC_TEXT)
        fputs("_info", stdout);
    else if (metric->kind == SORTD_METRIC_COUNTER && !ends_with(metric->name, "_total"))
        fputs("_total", stdout);
}

/* Samples are numbers, so a text becomes a label on a constant 1. */
static void print_prometheus(const struct status_line *line)
{
    for (; line->metric; line++) {
        const sortd_metric *metric = line->metric;
        bool is_text = metric->kind == SORTD_METRIC_TEXT;

        if (line->opens_group) {
            fputs("# TYPE ", stdout);
            print_prometheus_name(metric);
            puts(metric->kind == SORTD_METRIC_COUNTER ? " counter" : " gauge");
        }
        print_prometheus_name(metric);
        if (*metric->subject)
            print_string("{subject=", metric->subject, ESCAPE_PROMETHEUS, is_text ? "," : "}");
        if (is_text)
            print_string(*metric->subject ? "value=" : "{value=", metric->text, ESCAPE_PROMETHEUS,
                         "}");
        printf(" %" PRIu64 "\n", is_text ? 1 : metric->number);
    }
}

/* Stores the option's first letter: 'j' or 'p'. */
static void parse_format(const struct option_use *use)
{
    char *format = use->to;

    if (*format && *format != use->name[2])
        die(EXIT_USAGE, "--json and --prometheus do not go together");
    *format = use->name[2];
}

void status_command(struct command_line *line)
{
    char format = 0;
    const struct command_option rows[] = {
        {"json", no_argument, parse_format, .to = &format},
        {"prometheus", no_argument, parse_format, .to = &format},
        {0},
    };

    options_parse(line, help, rows);
    options_refuse_operands(line);

    sortd_client *client = connect_existing(line->socket_path);
    sortd_status *status = NULL;

    require(client, sortd_status_new(client, &status));
    sortd_client_free(client);

    struct status_line *lines = group_metrics(status, format == 'p' ? name_of : subject_of);

    if (format == 'p')
        print_prometheus(lines);
    else if (format == 'j')
        print_json(lines);
    else
        status_text_print(status);
    free(lines);
    sortd_status_free(status);
}
