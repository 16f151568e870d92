/* The help, the option table and the usage errors of sortctl submit. */
#include "client/sortctl/submit/options.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/sortctl/base/ascii.h"

static const char help[] =
    "Usage: sortctl submit [OPTION]... [FILE]...\n"
    "Sort stably: lines of numbers, CSV or TSV rows, raw keys, or a .npy array.\n"
    "Several files are one input. No FILE, or -, is stdin.\n"
    "\n"
    "  -r, --reverse         descending; NaN still comes last\n"
    "  -o, --output FILE     replace FILE in one step; it may be an input\n" TYPE_HELP
    "                        (without it, text goes by exact decimal value)\n"
    "      --binary          raw little-endian keys in and out; needs --type\n"
    "      --argsort         write positions, from 0, instead of keys\n"
    "      --index-size 4|8  bytes in a binary position (4)\n"
    "      --values FILE     a raw payload that moves with the keys\n"
    "      --values-out FILE where the payload goes\n"
    "      --value-size 4|8  bytes of payload for each key (4)\n"
    "      --bits LO:HI      order unsigned keys by bits LO to HI-1 alone\n"
    "      --top K           write only the first K, or the first K of each segment\n"
    "      --segments FILE   sort each stretch between two of FILE's offsets on its\n"
    "                        own; they are raw u64, or a .npy array of integers\n" ALGORITHM_HELP
    "      --stats           describe the sort in one JSON line on stderr\n" COMMON_HELP "\n"
    "For text:\n"
    "  -k, --key N|NAME      sort by column N (from 1), or by a name in the header;\n"
    "                        a second key orders the ties of the first\n"
    "      --by KEY          the same, where KEY is N or NAME, then :text or :number\n"
    "                        (the default), then :desc; empty cells come last\n"
    "  -t, --delimiter C     split at C, with CSV quoting, not at blanks; \\t is tab\n"
    "      --header[=N]      keep the first N lines (1) on top; the last has names\n"
    "      --decimal-comma   read 3,14 as a number\n" MEMORY_HELP "\n"
    "Examples:\n"
    "  du -s /usr/* | sortctl submit -k 1 -r\n"
    "  sortctl submit -t ';' -k ms --header=2 --decimal-comma report.csv\n"
    "  sortctl submit -t , -k price -r --top 10 orders.csv\n"
    "  sortctl submit -t , --by region:text --by sales:desc shops.csv\n"
    "  sortctl submit --argsort depths.npy -o order.npy\n"
    "  sortctl submit --segments rows.npy columns.npy -o columns.npy\n"
    "  sortctl submit --binary --type u64 keys.bin -o keys.bin \\\n"
    "      --values rows.bin --values-out rows.bin\n";

static void parse_reverse(const struct option_use *use)
{
    ((sortd_job *)use->to)->flags |= SORTD_DESCENDING;
}

static void parse_word_size(const struct option_use *use)
{
    if (strcmp(use->text, "4") != 0 && strcmp(use->text, "8") != 0)
        die(EXIT_USAGE, "%s takes 4 or 8, not '%s'", use->name, use->text);
    *(uint32_t *)use->to = (uint32_t)(*use->text - '0');
}

static void parse_bits(const struct option_use *use)
{
    sortd_job *job = use->to;
    const char *colon = strchr(use->text, ':');

    if (!colon)
        die(EXIT_USAGE, "--bits takes LO:HI, such as 0:16, not '%s'", use->text);

    char *low = allocate_string("%.*s", (int)(colon - use->text), use->text);

    job->bit_low = (uint32_t)option_number("LO in --bits", low, 0, 63);
    job->bit_high = (uint32_t)option_number("HI in --bits", colon + 1, job->bit_low + 1, 64);
    free(low);
}

static void parse_top(const struct option_use *use)
{
    sortd_job *job = use->to;

    job->flags |= SORTD_TOP;
    job->top_count = option_number(use->name, use->text, 0, UINT64_MAX);
}

/* Notes that an option for text was given, and returns the format that it changes. */
static struct number_format *text_format(const struct option_use *use, const char *name)
{
    struct submit_options *options = use->to;

    options->text_option = name;
    return &options->format;
}

/* column is a number or a name. */
static struct table_key *add_key(const struct option_use *use, const char *option,
                                 struct substr column)
{
    struct number_format *format = text_format(use, option);
    char *text = allocate_string("%.*s", (int)substr_size(column), column.begin);

    if (format->key_count == MAX_KEYS)
        die(EXIT_USAGE, "there may be at most %d keys", MAX_KEYS);

    struct table_key *key = &format->keys[format->key_count++];

    if (*skip_digits(text)) {
        key->name = text;
    } else {
        key->column = option_number(option, text, 1, UINT32_MAX);
        free(text);
    }
    return key;
}

static void parse_key(const struct option_use *use)
{
    add_key(use, "-k", substr_of(use->text));
}

static bool take_suffix(struct substr *text, const char *suffix)
{
    size_t size = strlen(suffix);
    bool found = substr_size(*text) >= size && memcmp(text->end - size, suffix, size) == 0;

    text->end -= found ? size : 0;
    return found;
}

/* It is read from the end, since a name may hold colons. */
static void parse_by(const struct option_use *use)
{
    struct submit_options *options = use->to;
    struct substr column = substr_of(use->text);
    bool descending = !take_suffix(&column, ":asc") && take_suffix(&column, ":desc");
    bool is_text = !take_suffix(&column, ":number") && take_suffix(&column, ":text");
    struct table_key *key = add_key(use, "--by", column);

    key->is_text = is_text;
    key->descending = descending;
    options->is_by[key - options->format.keys] = true;
}

static void parse_delimiter(const struct option_use *use)
{
    const char *text = strcmp(use->text, "\\t") == 0 ? "\t" : use->text;

    if (strlen(text) != 1 || strchr("\"\r\n", *text))
        die(EXIT_USAGE, "-t takes one byte that is not a quote or a line end, not '%s'", text);
    text_format(use, "-t")->delimiter = *text;
}

static void parse_header(const struct option_use *use)
{
    const struct command_line *line = ((struct submit_options *)use->to)->line;
    const char *next = optind < line->count ? line->words[optind] : "";

    /* In "--header 2", getopt takes the 2 for a file. */
    if (!use->text && *next && !*skip_digits(next) && access(next, F_OK))
        die(EXIT_USAGE, "--header takes its count after an equals sign: --header=%s", next);
    text_format(use, "--header")->header_lines =
        use->text ? option_number(use->name, use->text, 0, UINT32_MAX) : 1;
}

static void parse_decimal_comma(const struct option_use *use)
{
    text_format(use, "--decimal-comma")->point = ',';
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

static void check_together(const struct submit_options *options, const struct pipeline *pipeline)
{
    if (!options->values_path != !pipeline->values_output_path)
        die(EXIT_USAGE, "--values and --values-out need each other");
    if (options->value_size_bytes && !options->values_path)
        die(EXIT_USAGE, "--value-size needs --values");
    if (options->index_size_bytes && !pipeline->writer.positions)
        die(EXIT_USAGE, "--index-size needs --argsort");
    if (pipeline->writer.positions && options->values_path)
        die(EXIT_USAGE, "--argsort and --values do not go together");
    check_stdin(options);
}

/* -r reverses every -k. If there is none, it reverses the whole order. */
static void reverse_keys(struct submit_options *options)
{
    struct number_format *format = &options->format;
    bool all_are_by = true;

    for (size_t i = 0; i < format->key_count; i++)
        all_are_by &= options->is_by[i];
    for (size_t i = 0; i < format->key_count; i++)
        format->keys[i].descending ^= all_are_by || !options->is_by[i];
}

static void complete_format(struct submit_options *options)
{
    struct number_format *format = &options->format;

    if (!format->key_count) {
        format->key_count = 1;
        format->delimiter = '\0';
    }
    for (size_t i = 0; i < format->key_count; i++) {
        if (format->keys[i].name && !format->header_lines)
            format->header_lines = 1;
    }
    if (options->job.flags & SORTD_DESCENDING)
        reverse_keys(options);
    format->empty_is_nan = format->key_count == 1 && !options->is_by[0];
    format->type = options->job.key_type;
}

void submit_parse_options(struct command_line *line, struct pipeline *pipeline,
                          struct submit_options *options)
{
    static char *const only_stdin[] = {"-", NULL};
    const struct command_option rows[] = {
        {"reverse", no_argument, parse_reverse, &options->job, .letter = 'r'},
        {"output", required_argument, option_text, &pipeline->output_path, .letter = 'o'},
        {"type", required_argument, option_key_type, .to = &options->job.key_type},
        {"binary", no_argument, option_flag, .to = &options->binary},
        {"argsort", no_argument, option_flag, .to = &pipeline->writer.positions},
        {"index-size", required_argument, parse_word_size, .to = &options->index_size_bytes},
        {"values", required_argument, option_text, .to = &options->values_path},
        {"values-out", required_argument, option_text, .to = &pipeline->values_output_path},
        {"value-size", required_argument, parse_word_size, .to = &options->value_size_bytes},
        {"bits", required_argument, parse_bits, .to = &options->job},
        {"top", required_argument, parse_top, .to = &options->job},
        {"segments", required_argument, option_text, .to = &options->segments_path},
        {"algorithm", required_argument, option_algorithm, .to = &pipeline->runner.algorithm},
        {"stats", no_argument, option_flag, .to = &pipeline->print_stats},
        {"key", required_argument, parse_key, options, .letter = 'k'},
        {"by", required_argument, parse_by, .to = options},
        {"delimiter", required_argument, parse_delimiter, options, .letter = 't'},
        {"header", optional_argument, parse_header, .to = options},
        {"decimal-comma", no_argument, parse_decimal_comma, .to = options},
        {"memory", required_argument, option_size, .to = &options->memory_bytes},
        {0},
    };

    *options = (struct submit_options){line, .format.point = '.'};
    options_parse(line, help, rows);
    options->paths = optind < line->count ? line->words + optind : only_stdin;
    check_together(options, pipeline);

    if (options->values_path && !options->value_size_bytes)
        options->value_size_bytes = 4;
    complete_format(options);
    pipeline->writer.value_size_bytes = options->value_size_bytes;
    pipeline->runner.socket_path = line->socket_path;
}

void submit_options_deinit(struct submit_options *options)
{
    for (size_t i = 0; i < options->format.key_count; i++)
        free((char *)options->format.keys[i].name);
}

void submit_check_count(const struct submit_options *options, const struct segment_list *segments,
                        uint64_t count, uint64_t values_bytes)
{
    if (options->index_size_bytes == 4 && count > UINT64_C(1) << 32)
        die(EXIT_REFUSED, "%" PRIu64 " positions do not fit 4 bytes; use --index-size 8", count);
    if (values_bytes != count * options->value_size_bytes)
        die(EXIT_REFUSED,
            "%s: %" PRIu64 " bytes are not %" PRIu32 " for each of %" PRIu64
            " keys; check --value-size",
            input_name(options->values_path), values_bytes, options->value_size_bytes, count);
    segments_check_count(segments, options->segments_path, count);
}
