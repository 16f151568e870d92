/* sortctl bench: its options, and its table or JSON. */
#include <inttypes.h>
#include <stdio.h>

#include "client/sortctl/base/die.h"
#include "client/sortctl/base/util.h"
#include "client/sortctl/bench/measure.h"
#include "client/sortctl/commands.h"
#include "client/sortctl/jobs/connect.h"

#define MAX_COUNT (UINT64_C(1) << 40)
#define MAX_CLIENTS 4096
#define MAX_DURATION_MS 3600000

#define JSON_COUNT MIB
#define DEFAULT_DURATION_MS 1000
#define TABLE_ROW_MS 200

static const uint64_t table_counts[] = {KIB, 8 * KIB, 64 * KIB, MIB, 16 * MIB};

static const char help[] =
    "Usage: sortctl bench [OPTION]...\n"
    "Time the daemon, and check its results.\n"
    "\n"
    "      --count N         keys in a job, such as 65536 or 2^16; without it, a\n"
    "                        table over sizes, or 2^20 for --json\n" TYPE_HELP
    "                        (u64)\n"
    "      --value-size N    0, 4 or 8 bytes of payload for each key (0)\n"
    "      --dist D          uniform, stamps, skewed, sorted or few (uniform)\n"
    "      --top K           ask for only the first K of each result or segment\n"
    "      --segment-size N  sort each N keys of a job on their own\n" ALGORITHM_HELP
    "      --clients N       processes, each with one job in flight (1)\n"
    "      --resident        keep the keys in a device buffer; time the sort alone\n"
    "      --duration-ms N   how long to time each size (1000; 200 in the table)\n"
    "      --json            print one JSON object\n" COMMON_HELP "\n"
    "Examples:\n"
    "  sortctl bench\n"
    "  sortctl bench --resident --count 2^28 --dist stamps --value-size 4\n"
    "  sortctl bench --count 2^24 --type u32 --top 1000\n"
    "  sortctl bench --count 2^24 --type u32 --segment-size 32\n"
    "  sortctl bench --count 2^16 --clients 16 --json\n";

static const char *value_size_name(unsigned words)
{
    static const char *const names[] = {"0", "4", "8"};

    return words < ARRAY_LENGTH(names) ? names[words] : NULL;
}

static void parse_value_size(const struct option_use *use)
{
    *(uint32_t *)use->to = 4 * option_choice(use, value_size_name, 0);
}

static void parse_distribution(const struct option_use *use)
{
    *(unsigned *)use->to = option_choice(use, distribution_name, 0);
}

/* A setting that was not given is null. */
static void print_json_setting(const char *name, uint64_t value)
{
    if (value)
        printf("\"%s\": %" PRIu64 ", ", name, value);
    else
        printf("\"%s\": null, ", name);
}

static void print_json(const struct bench_settings *settings)
{
    const struct bench_workload *workload = &settings->workload;
    struct bench_result result = bench_measure(settings);

    printf("{\"type\": \"%s\", \"value_size\": %" PRIu32 ", \"count\": %" PRIu64
           ", \"dist\": \"%s\", \"clients\": %u, \"resident\": %s, ",
           sortd_key_type_name(workload->type), workload->value_size_bytes, workload->count,
           distribution_name(workload->distribution), settings->clients,
           settings->resident ? "true" : "false");
    print_json_setting("top", workload->top_count);
    print_json_setting("segment_size", workload->segment_size);
    printf("\"backend\": \"%s\", \"algorithm\": \"%s\", \"jobs\": %" PRIu64
           ", \"median_ms\": %.6f, \"p99_ms\": %.6f, \"jobs_per_s\": %.6f, \"keys_per_s\": %.0f}\n",
           sortd_backend_name(result.backend), sortd_algorithm_name(result.algorithm), result.jobs,
           result.median_ms, result.p99_ms, result.jobs_per_s,
           result.jobs_per_s * (double)workload->count);
}

static void print_table_header(const struct bench_settings *settings)
{
    const struct bench_workload *workload = &settings->workload;

    if (workload->top_count)
        printf("top %" PRIu64 " of ", workload->top_count);
    if (workload->segment_size)
        printf("segments of %" PRIu64 " ", workload->segment_size);
    printf("%s %s keys", distribution_name(workload->distribution),
           sortd_key_type_name(workload->type));
    if (workload->value_size_bytes)
        printf(" with %" PRIu32 "-byte values", workload->value_size_bytes);
    printf(" in %s buffers, %u client%s\n", settings->resident ? "device" : "shared",
           settings->clients, settings->clients == 1 ? "" : "s");
    printf("%11s  %-8s %-11s %11s %11s %11s %11s\n", "keys", "backend", "algorithm", "median ms",
           "p99 ms", "jobs/s", "M keys/s");
}

static void print_table(struct bench_settings settings, const uint64_t *counts, size_t rows)
{
    for (size_t row = 0; row < rows; row++) {
        settings.workload.count = counts[row];

        struct bench_result result = bench_measure(&settings);

        if (row == 0)
            print_table_header(&settings);
        printf("%11" PRIu64 "  %-8s %-11s %11.3f %11.3f %11.1f %11.1f\n", counts[row],
               sortd_backend_name(result.backend), sortd_algorithm_name(result.algorithm),
               result.median_ms, result.p99_ms, result.jobs_per_s,
               result.jobs_per_s * (double)counts[row] / 1e6);
        finish_stdout();
        if (result.median_ms > TABLE_ROW_MS)
            break; /* the next size would take minutes, as on a software device */
    }
}

void bench_command(struct command_line *line)
{
    struct bench_settings settings = {.workload.type = SORTD_U64};
    struct bench_workload *workload = &settings.workload;
    uint64_t clients = 1;
    uint64_t duration_ms = 0;
    bool json = false;
    const struct command_option rows[] = {
        {"count", required_argument, option_count, &workload->count, .min = 1, MAX_COUNT},
        {"type", required_argument, option_key_type, .to = &workload->type},
        {"value-size", required_argument, parse_value_size, .to = &workload->value_size_bytes},
        {"dist", required_argument, parse_distribution, .to = &workload->distribution},
        {"top", required_argument, option_count, &workload->top_count, .min = 1, MAX_COUNT},
        {"segment-size", required_argument, option_count, &workload->segment_size, .min = 1,
         MAX_COUNT},
        {"algorithm", required_argument, option_algorithm, .to = &settings.algorithm},
        {"clients", required_argument, option_count, &clients, .min = 1, MAX_CLIENTS},
        {"resident", no_argument, option_flag, .to = &settings.resident},
        {"duration-ms", required_argument, option_count, &duration_ms, .min = 1, MAX_DURATION_MS},
        {"json", no_argument, option_flag, .to = &json},
        {0},
    };

    options_parse(line, help, rows);
    options_refuse_operands(line);
    if (workload->value_size_bytes == 4 && workload->count > UINT64_C(1) << 32)
        die(EXIT_USAGE, "values are positions, so over 2^32 keys need --value-size 8");
    if (json && !workload->count)
        workload->count = JSON_COUNT;
    if (!duration_ms)
        duration_ms = workload->count ? DEFAULT_DURATION_MS : TABLE_ROW_MS;
    settings.duration_ms = (double)duration_ms;
    settings.clients = (unsigned)clients;
    settings.socket_path = line->socket_path;

    /* This also keeps the daemon from going idle between measurements. */
    sortd_client *client = connect_or_start(line->socket_path);

    if (json)
        print_json(&settings);
    else if (workload->count)
        print_table(settings, &workload->count, 1);
    else
        print_table(settings, table_counts, ARRAY_LENGTH(table_counts));
    sortd_client_free(client);
}
