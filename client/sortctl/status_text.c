/* Fills a template with the daemon's metrics, and prints the tables of devices, users and clients.
 */
#include "client/sortctl/status_text.h"

#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "client/sortctl/base/escape.h"
#include "client/sortctl/base/memory.h"

#define MAX_ROWS 20

/* The metrics of one subject, which follow one another. Their names start with its prefix. */
struct status_subject {
    const sortd_status *status;
    const char *prefix;
    size_t begin;
    size_t end;
};

struct status_unit {
    double size;
    const char *name;
};

/* Each runs from the largest down to 1. */
static const struct status_unit bytes[] = {
    {0x1p30, "GiB"}, {0x1p20, "MiB"}, {0x1p10, "KiB"}, {1, "B"}};
static const struct status_unit nanoseconds[] = {
    {86400e9, "d"}, {3600e9, "h"}, {60e9, "min"}, {1e9, "s"}, {1e6, "ms"}, {1e3, "us"}, {1, "ns"},
};

struct status_amount {
    char text[32];
};

static struct status_amount in_units(uint64_t amount, const struct status_unit *unit)
{
    struct status_amount formatted = {"0"};

    while (unit->size > 1 && (double)amount < unit->size)
        unit++;
    if (amount > 0)
        snprintf(formatted.text, sizeof formatted.text, "%.*f %s", unit->size > 1,
                 (double)amount / unit->size, unit->name);
    return formatted;
}

/* A metric that a daemon of another version lacks reads as zero, or as empty text. */
static const sortd_metric *find(const struct status_subject *subject, const char *name)
{
    static const sortd_metric missing = {.text = ""};
    size_t prefix_length = strlen(subject->prefix);

    for (size_t i = subject->begin; i < subject->end; i++) {
        const sortd_metric *metric = sortd_status_metric(subject->status, i);

        if (strncmp(metric->name, subject->prefix, prefix_length) == 0 &&
            strcmp(metric->name + prefix_length, name) == 0)
            return metric;
    }
    return &missing;
}

static uint64_t number(const struct status_subject *subject, const char *name)
{
    return find(subject, name)->number;
}

/* Prints a text in which {NAME} stands for a metric, in the unit that its name ends in. */
static void print_template(const struct status_subject *subject, const char *template)
{
    for (char name[32]; *template; template ++) {
        if (sscanf(template, "{%31[^}]", name) != 1) {
            putchar(*template);
            continue;
        }

        const sortd_metric *metric = find(subject, name);

        template += strlen(name) + 1;
        if (metric->kind == SORTD_METRIC_TEXT)
            escape_print(stdout, metric->text, ESCAPE_TERMINAL);
        else if (metric->kind == SORTD_METRIC_FLAG)
            fputs(metric->number ? "on" : "off", stdout);
        else if (strstr(name, "_bytes"))
            fputs(in_units(metric->number, bytes).text, stdout);
        else if (strstr(name, "_ns"))
            fputs(in_units(metric->number, nanoseconds).text, stdout);
        else if (strstr(name, "_seconds"))
            fputs(in_units(metric->number * 1000000000, nanoseconds).text, stdout);
        else
            printf("%" PRIu64, metric->number);
    }
}

static const char summary[] =
    "sortd    {version}, pid {pid}, up {uptime_seconds}, on {socket}\n"
    "device   {device}; back end {backend}, {lanes} lanes\n"
    "jobs     {jobs_running} running, {jobs_queued} queued; {jobs_completed} sorted "
    "({jobs_on_gpu} on the GPU), {jobs_failed} failed, {jobs_cancelled} cancelled, "
    "{requests_refused} refused\n"
    "verify   {verify}; {verify_failures} wrong results\n"
    "latency  p50 {latency_p50_ns}, p90 {latency_p90_ns}, p99 {latency_p99_ns}, "
    "max {latency_max_ns}\n"
    "waiting  p50 {wait_p50_ns}, p90 {wait_p90_ns}, p99 {wait_p99_ns}, max {wait_max_ns}\n"
    "memory   {memory_bytes} of {memory_limit_bytes}, with {device_buffer_bytes} in device "
    "buffers; {shared_buffer_bytes} of {shared_buffer_limit_bytes} shared\n"
    "plans    {plans} cached; {plan_hits} hits, {plan_misses} misses; {allocations} allocations\n"
    "reserved {reserved_bytes}, in {reservations} reservations\n"
    "clients  {clients} of {clients_limit}, with {buffers} of {buffers_limit} buffers and "
    "{semaphores} semaphores\n";

/* The next subject's metrics after this one's. It is empty after the last. */
static struct status_subject next_subject(struct status_subject subject)
{
    const sortd_metric *first = sortd_status_metric(subject.status, subject.end);
    const sortd_metric *metric = first;

    subject.begin = subject.end;
    while (metric && strcmp(metric->subject, first->subject) == 0)
        metric = sortd_status_metric(subject.status, ++subject.end);
    return subject;
}

static int compare_busier_first(const void *left, const void *right)
{
    static const char *const measures[] = {"jobs_running", "jobs_queued", "gpu_ns", "cpu_ns"};

    for (size_t i = 0; i < ARRAY_LENGTH(measures); i++) {
        uint64_t a = number(left, measures[i]);
        uint64_t b = number(right, measures[i]);

        if (a != b)
            return a > b ? -1 : 1;
    }
    return ((const struct status_subject *)left)->begin <
                   ((const struct status_subject *)right)->begin
               ? -1
               : 1;
}

static void print_row(const struct status_subject *row, const char *ending)
{
    const struct passwd *user = getpwuid((uid_t)number(row, "uid"));

    if (user)
        printf("%-12s", user->pw_name);
    else
        printf("%-12" PRIu64, number(row, "uid"));
    printf(" %7" PRIu64 " %6" PRIu64 " %9" PRIu64 " %9s %9s %10s %10s  ",
           number(row, "jobs_running"), number(row, "jobs_queued"), number(row, "jobs_completed"),
           in_units(number(row, "gpu_ns"), nanoseconds).text,
           in_units(number(row, "cpu_ns"), nanoseconds).text,
           in_units(number(row, "device_bytes"), bytes).text,
           in_units(number(row, "shared_bytes"), bytes).text);
    print_template(row, ending);
}

static void print_table(const sortd_status *status, const char *prefix, const char *last_column,
                        const char *ending)
{
    struct status_subject subject = {status, prefix, 0, 0};
    struct status_subject *rows = allocate(1, sizeof *rows);
    size_t count = 0;

    while (subject = next_subject(subject), subject.begin < subject.end) {
        if (find(&subject, "uid")->name) {
            rows = reallocate(rows, count + 1, sizeof *rows);
            rows[count++] = subject;
        }
    }
    qsort(rows, count, sizeof *rows, compare_busier_first);

    printf(
        "\nUSER         RUNNING QUEUED    SORTED  GPU TIME  CPU TIME     DEVICE     SHARED  %s\n",
        last_column);
    for (size_t i = 0; i < count && i < MAX_ROWS; i++)
        print_row(&rows[i], ending);
    if (count > MAX_ROWS)
        printf("and %zu more, which --json lists\n", count - MAX_ROWS);
    free(rows);
}

/* The summary describes the first device, so this is only for a daemon that has more. */
static void print_devices(const sortd_status *status)
{
    struct status_subject first =
        next_subject(next_subject((struct status_subject){status, "device_", 0, 0}));
    struct status_subject second = next_subject(first);

    if (!find(&second, "index")->name)
        return;
    puts("\nDEVICE RUNNING    SORTED       LOAD       HELD     MEMORY      LIMIT  NAME");
    for (struct status_subject row = first; find(&row, "index")->name; row = next_subject(row)) {
        printf("%-6" PRIu64 " %7" PRIu64 " %9" PRIu64 " %10s %10s %10s %10s  ",
               number(&row, "index"), number(&row, "jobs_running"), number(&row, "jobs_completed"),
               in_units(number(&row, "load_bytes"), bytes).text,
               in_units(number(&row, "held_bytes"), bytes).text,
               in_units(number(&row, "memory_bytes"), bytes).text,
               in_units(number(&row, "memory_limit_bytes"), bytes).text);
        print_template(&row, "{name}\n");
    }
}

void status_text_print(const sortd_status *status)
{
    struct status_subject daemon = next_subject((struct status_subject){status, "", 0, 0});

    print_template(&daemon, summary);
    print_devices(status);
    print_table(status, "user_", "CLIENTS", "{clients}\n");
    print_table(status, "client_", "PROCESS", "{pid} {name}\n");
}
