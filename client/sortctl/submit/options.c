/* The options of sortctl submit, and which of them go together. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/sortctl/base/die.h"
#include "client/sortctl/submit/submit.h"

static const char help[] =
    "Usage: sortctl submit [OPTION]... [FILE]...\n"
    "Sort numbers, stably: lines of text, raw binary keys, or a .npy array.\n"
    "Several files are one input. No FILE, or -, is stdin.\n"
    "\n"
    "  -r, --reverse         descending; NaN still comes last\n"
    "  -o, --output FILE     replace FILE in one step; it may be an input\n"
    "      --type T          u32, i32, f32, u64, i64 or f64; without it, text is\n"
    "                        ordered by exact decimal value\n"
    "      --binary          raw little-endian keys in and out; needs --type\n"
    "      --argsort         write positions, from 0, instead of keys\n"
    "      --index-size 4|8  bytes in a binary position (4)\n"
    "      --values FILE     a raw payload that moves with the keys\n"
    "      --values-out FILE where the payload goes\n"
    "      --value-size 4|8  bytes of payload for each key (4)\n"
    "      --bits LO:HI      order unsigned keys by bits LO to HI-1 alone\n"
    "      --top K           write only the first K of the result\n"
    "      --segments FILE   sort each stretch between two of FILE's offsets on its\n"
    "                        own; they are raw u64, or a .npy array of integers\n" ALGORITHM_HELP
    "      --stats           describe the sort in one JSON line on stderr\n" COMMON_HELP "\n"
    "For text:\n"
    "  -k, --key N|NAME      sort by column N (from 1), or by a name in the header\n"
    "  -t, --delimiter C     split at C, with CSV quoting, not at blanks; \\t is tab\n"
    "      --header[=N]      keep the first N lines (1) on top; the last has names\n"
    "      --decimal-comma   read 3,14 as a number\n" MEMORY_HELP "\n"
    "Examples:\n"
    "  du -s /usr/* | sortctl submit -k 1 -r\n"
    "  sortctl submit -t ';' -k ms --header=2 --decimal-comma report.csv\n"
    "  sortctl submit -t , -k price -r --top 10 orders.csv\n"
    "  sortctl submit --argsort depths.npy -o order.npy\n"
    "  sortctl submit --segments rows.npy columns.npy -o columns.npy\n"
    "  sortctl submit --binary --type u64 keys.bin -o keys.bin \\\n"
    "      --values rows.bin --values-out rows.bin\n";

enum {
    OPTION_TYPE = OPTION_OWN,
    OPTION_BINARY,
    OPTION_ARGSORT,
    OPTION_INDEX_SIZE,
    OPTION_VALUES,
    OPTION_VALUES_OUT,
    OPTION_VALUE_SIZE,
    OPTION_BITS,
    OPTION_TOP,
    OPTION_SEGMENTS,
    OPTION_ALGORITHM,
    OPTION_STATS,
    OPTION_HEADER,
    OPTION_DECIMAL_COMMA,
    OPTION_MEMORY,
};

static const struct option long_options[] = {
    {"reverse", no_argument, NULL, 'r'},
    {"output", required_argument, NULL, 'o'},
    {"type", required_argument, NULL, OPTION_TYPE},
    {"binary", no_argument, NULL, OPTION_BINARY},
    {"argsort", no_argument, NULL, OPTION_ARGSORT},
    {"index-size", required_argument, NULL, OPTION_INDEX_SIZE},
    {"values", required_argument, NULL, OPTION_VALUES},
    {"values-out", required_argument, NULL, OPTION_VALUES_OUT},
    {"value-size", required_argument, NULL, OPTION_VALUE_SIZE},
    {"bits", required_argument, NULL, OPTION_BITS},
    {"top", required_argument, NULL, OPTION_TOP},
    {"segments", required_argument, NULL, OPTION_SEGMENTS},
    {"algorithm", required_argument, NULL, OPTION_ALGORITHM},
    {"stats", no_argument, NULL, OPTION_STATS},
    {"key", required_argument, NULL, 'k'},
    {"delimiter", required_argument, NULL, 't'},
    {"header", optional_argument, NULL, OPTION_HEADER},
    {"decimal-comma", no_argument, NULL, OPTION_DECIMAL_COMMA},
    {"memory", required_argument, NULL, OPTION_MEMORY},
    COMMON_OPTIONS,
};

static void parse_bits(sortd_job *job, const char *text)
{
    const char *colon = strchr(text, ':');

    if (!colon)
        die(EXIT_USAGE, "--bits takes LO:HI, such as 0:16, not '%s'", text);

    char *low = allocate_string("%.*s", (int)(colon - text), text);

    job->bit_low = (uint32_t)option_number("LO in --bits", low, 0, 63);
    job->bit_high = (uint32_t)option_number("HI in --bits", colon + 1, job->bit_low + 1, 64);
    free(low);
}

static bool is_number(const char *text)
{
    return text[strspn(text, "0123456789")] == '\0';
}

static void parse_key(struct number_format *format, const char *text)
{
    format->column = is_number(text) ? option_number("-k", text, 1, UINT32_MAX) : 0;
    format->column_name = is_number(text) ? NULL : text;
}

static char parse_delimiter(const char *text)
{
    if (strcmp(text, "\\t") == 0)
        return '\t';
    if (strlen(text) != 1 || strchr("\"\r\n", *text))
        die(EXIT_USAGE, "-t takes one byte that is not a quote or a line end, not '%s'", text);
    return *text;
}

/* Returns the option's name, or NULL if it is not one that describes text. */
static const char *parse_text_option(struct number_format *format, int option, const char *text)
{
    switch (option) {
    case 'k':
        parse_key(format, text);
        return "-k";
    case 't':
        format->delimiter = parse_delimiter(text);
        return "-t";
    case OPTION_HEADER:
        format->header_lines = text ? option_number("--header", text, 0, UINT32_MAX) : 1;
        return "--header";
    case OPTION_DECIMAL_COMMA:
        format->point = ',';
        return "--decimal-comma";
    default:
        return NULL;
    }
}

static void parse_option(struct submit_options *options, int option, const char *text)
{
    switch (option) {
    case 'r':
        options->job.flags |= SORTD_DESCENDING;
        break;
    case 'o':
        options->output_path = text;
        break;
    case OPTION_TYPE:
        options->format.type = options->job.key_type = option_key_type(text);
        break;
    case OPTION_BINARY:
        options->binary = true;
        break;
    case OPTION_ARGSORT:
        options->argsort = true;
        break;
    case OPTION_INDEX_SIZE:
        options->job.index_size_bytes = option_word_size("--index-size", text);
        break;
    case OPTION_VALUES:
        options->values_path = text;
        break;
    case OPTION_VALUES_OUT:
        options->values_output_path = text;
        break;
    case OPTION_VALUE_SIZE:
        options->job.value_size_bytes = option_word_size("--value-size", text);
        break;
    case OPTION_BITS:
        parse_bits(&options->job, text);
        break;
    case OPTION_TOP:
        options->job.flags |= SORTD_TOP;
        options->job.top_count = option_number("--top", text, 0, UINT64_MAX);
        break;
    case OPTION_SEGMENTS:
        options->segments_path = text;
        break;
    case OPTION_ALGORITHM:
        options->job.algorithm = option_algorithm(text);
        break;
    case OPTION_STATS:
        options->stats = true;
        break;
    case OPTION_MEMORY:
        options->memory_bytes = option_size("--memory", text);
        break;
    default:
        options->text_option = parse_text_option(&options->format, option, text);
    }
}

static bool is_stdin(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

static void check_stdin(const struct submit_options *options)
{
    bool has_keys = false;

    for (char *const *path = options->paths; *path; path++)
        has_keys |= is_stdin(*path);
    if (has_keys + is_stdin(options->values_path) + is_stdin(options->segments_path) > 1)
        die(EXIT_USAGE, "stdin can hold only one of the keys, --values and --segments");
}

/* In "--header 2", getopt takes the 2 for a file. */
static void check_header_count(const struct command_line *line)
{
    const char *next = optind < line->count ? line->words[optind] : "";

    if (*next && is_number(next) && access(next, F_OK))
        die(EXIT_USAGE, "--header takes its count after an equals sign: --header=%s", next);
}

static void check_together(const struct submit_options *options)
{
    if (!options->values_path != !options->values_output_path)
        die(EXIT_USAGE, "--values and --values-out need each other");
    if (options->job.value_size_bytes && !options->values_path)
        die(EXIT_USAGE, "--value-size needs --values");
    if (options->job.index_size_bytes && !options->argsort)
        die(EXIT_USAGE, "--index-size needs --argsort");
    if (options->argsort && options->values_path)
        die(EXIT_USAGE, "--argsort and --values do not go together");
    if (options->job.flags & SORTD_TOP && options->segments_path)
        die(EXIT_USAGE, "--top and --segments do not go together");
    check_stdin(options);
}

struct submit_options submit_parse_options(struct command_line *line)
{
    static char *const only_stdin[] = {"-", NULL};
    struct submit_options options = {.format.point = '.'};
    int option;

    line->help = help;
    while ((option = option_next(line, "hro:k:t:", long_options)) != -1) {
        if (option == OPTION_HEADER && !optarg)
            check_header_count(line);
        parse_option(&options, option, optarg);
    }
    options.paths = optind < line->count ? line->words + optind : only_stdin;
    check_together(&options);

    if (options.values_path && !options.job.value_size_bytes)
        options.job.value_size_bytes = 4;
    if (options.format.column_name && !options.format.header_lines)
        options.format.header_lines = 1;
    if (!options.format.column && !options.format.column_name)
        options.format.delimiter = '\0';
    return options;
}
