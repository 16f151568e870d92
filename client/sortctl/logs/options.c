/* Parses the command line into the settings of each operand, and those of the whole command. */
#include "client/sortctl/logs/options.h"

#include <stdlib.h>

#include "client/sortctl/base/ascii.h"
#include "client/sortctl/logs/calendar.h"
#include "client/sortctl/logs/duration.h"
#include "client/sortctl/logs/field.h"

#define FOLLOW_WINDOW_NS SECOND_NS

static const char help[] =
    "Usage: sortctl logs [OPTION]... [FILE]...\n"
    "Merge logs into one timeline. A record is a line with a timestamp and the lines\n"
    "without one that follow it. Layouts and compression are detected for each file.\n"
    "A FILE may be a directory, or a tar or zip archive. No FILE, or -, is stdin.\n"
    "\n"
    "  -r, --reverse         newest first; ties still keep their input order\n"
    "  -o, --output FILE     replace FILE in one step; it may be an input\n"
    "      --since T         keep records from T on, such as 2024-05-14T10:00:00Z\n"
    "      --until T         keep records before T; without a zone, T is local. It\n"
    "                        may also be a signed DURATION from now, such as -1h\n"
    "      --window DURATION  stream: write a record once one that much later has\n"
    "                        been read, or the input has been quiet for that long\n"
    "  -f, --follow          stream files as they grow and rotate; the window is 1s\n"
    "                        unless it is given\n"
    "      --label           put 'FILE: ' before each line\n"
    "      --stamp           put the record's instant, in UTC, before each line\n"
    "      --exclude GLOB    leave such names in directories and archives out\n"
    "      --explain         show how each file is read, instead of sorting\n" MEMORY_HELP
    "      --stats           describe the sort in one JSON line on stderr\n" COMMON_HELP "\n"
    "For the files that follow, until given again; 'auto' restores the default:\n"
    "      --tz ZONE         the zone of stamps that carry none (the local zone)\n"
    "      --year N          the year of the first record, where stamps carry none\n"
    "      --date YYYY-MM-DD  the day of the first record, where stamps carry none\n"
    "      --shift DURATION  add this to the instants, to correct a skewed clock\n"
    "      --field NAME|N    the JSON or logfmt key, or the column, of the stamp;\n"
    "                        a.b.c is nested JSON, DATE+CLOCK joins two fields, and\n"
    "                        'any' finds the stamp in each line\n"
    "      --format PATTERN  the stamp, as for strptime: %Y %y %m %b %d %j %a %H %I\n"
    "                        %M %S %p %z %F %T; %f is a fraction, %L milliseconds\n"
    "                        and %s an epoch\n"
    "\n"
    "A DURATION is a number and ms, s, m, h or d, such as 1.5s.\n"
    "\n"
    "Examples:\n"
    "  sortctl logs --label /var/log/syslog*\n"
    "  sortctl logs --tz Europe/Berlin web.log --tz America/New_York db.log\n"
    "  sortctl logs --since '2024-05-14 10:00' --until '2024-05-14 10:05' *.log\n"
    "  sortctl logs --label --since -1h support-bundle.tar.gz\n"
    "  journalctl -f -o json | sortctl logs --window 2s\n"
    "  sortctl logs --field day+at tickets.csv\n"
    "  sortctl logs --format '%d/%m/%Y %H:%M:%S' billing.log\n";

static void parse_instant(const struct option_use *use)
{
    struct wall_clock local = {.zone = zone_get(NULL)};
    struct field_value value;
    struct timestamp stamp;

    if (is_one_of(*use->text, "+-") && duration_parse(use->text, &stamp.ns)) {
        struct timespec now;

        clock_gettime(CLOCK_REALTIME, &now);
        *(__int128 *)use->to = (__int128)now.tv_sec * SECOND_NS + now.tv_nsec + stamp.ns;
        return;
    }
    field_value_init(&value, substr_of(use->text));
    for (const struct stamp_layout *layout = layouts; layout < layouts + layout_count; layout++) {
        if (layout->traits & LAYOUT_NEEDS_CONTEXT ||
            !field_value_read(&value, layout, false, &stamp) ||
            stamp.text.end != value.text + value.size || stamp.impossible)
            continue;
        if (wall_clock_to_instant(&local, stamp.zone, &stamp.ns)) {
            *(__int128 *)use->to = stamp.ns;
            return;
        }
    }
    die(EXIT_USAGE,
        "%s takes a time such as 2024-05-14T10:00:00Z, '2024-05-14 12:00' or -1h, not '%s'",
        use->name, use->text);
}

static int64_t parse_duration(const struct option_use *use, int64_t min_ns)
{
    int64_t ns = 0;

    if (strcmp(use->text, "0") != 0 && (!duration_parse(use->text, &ns) || ns < min_ns))
        die(EXIT_USAGE, "%s takes a duration such as 500ms, %s1.5s, 10m, 2h or 1d, not '%s'",
            use->name, min_ns < 0 ? "-" : "", use->text);
    return ns;
}

static void parse_window(const struct option_use *use)
{
    *(int64_t *)use->to = parse_duration(use, 0);
}

static void add_exclude(const struct option_use *use)
{
    struct logs_options *options = use->to;

    options->excludes[options->exclude_count++] = use->text;
}

static bool is_auto(const struct option_use *use)
{
    return strcmp(use->text, "auto") == 0;
}

/* Notes that a file option was given, and returns the settings that it changes. */
static struct log_settings *next_log(const struct option_use *use)
{
    struct logs_options *options = use->to;

    memcpy(options->unused_option, use->name, sizeof use->name);
    return &options->operands[options->operand_count].settings;
}

static void parse_zone(const struct option_use *use)
{
    next_log(use)->zone = zone_get(is_auto(use) ? NULL : use->text);
    next_log(use)->has_zone = !is_auto(use);
}

static void parse_year(const struct option_use *use)
{
    next_log(use)->year = is_auto(use) ? 0 : (int)option_number(use->name, use->text, 1000, 9999);
}

static void parse_date(const struct option_use *use)
{
    struct log_settings *settings = next_log(use);
    struct tm parts = {0};
    const char *end =
        strlen(use->text) == strlen("2024-05-14") ? strptime(use->text, "%F", &parts) : NULL;
    int year = parts.tm_year + 1900;

    settings->hints.has_date = !is_auto(use);
    settings->date_ns = 0;
    if (is_auto(use))
        return;
    if (!end || *end || !calendar_is_date(year, parts.tm_mon + 1, parts.tm_mday) || year < 1700 ||
        year > 2200)
        die(EXIT_USAGE, "--date takes a day such as 2024-05-14, not '%s'", use->text);
    settings->date_ns = calendar_days(year, parts.tm_mon + 1, parts.tm_mday) * DAY_NS;
}

static void parse_shift(const struct option_use *use)
{
    next_log(use)->shift_ns = is_auto(use) ? 0 : parse_duration(use, INT64_MIN);
}

static void parse_format(const struct option_use *use)
{
    struct logs_options *options = use->to;
    struct stamp_layout *layout = is_auto(use) ? NULL : layout_new(use->text);

    next_log(use)->hints.layout = options->layouts[options->layout_count++] = layout;
}

static void parse_field(const struct option_use *use)
{
    struct log_hints *hints = &next_log(use)->hints;
    const char *text = use->text;
    const char *plus = strchr(text, '+');

    *hints = (struct log_hints){hints->layout, .anywhere = strcmp(text, "any") == 0,
                                .has_date = hints->has_date};
    if (is_auto(use) || hints->anywhere)
        return;
    hints->field = text;
    hints->clock = plus && plus > text && plus[1] ? plus + 1 : NULL;
    if (!*skip_digits(text))
        hints->column = option_number("--field", text, 1, UINT32_MAX);
    if (hints->clock && skip_digits(text) == plus)
        hints->column = strtoul(text, NULL, 10);
    if (hints->clock && !*skip_digits(hints->clock))
        hints->clock_column = strtoul(hints->clock, NULL, 10);
}

static void add_file(const struct option_use *use)
{
    struct logs_options *options = use->to;
    struct log_operand *operand = &options->operands[options->operand_count++];

    operand->path = use->text;
    operand[1].settings = operand->settings;
    *options->unused_option = '\0';
}

/* With stdin as the only input, file options apply wherever they stand. */
static void check_files(struct logs_options *options)
{
    if (!options->operand_count)
        add_file(&(struct option_use){.text = "-", .to = options});
    else if (options->operand_count == 1 && strcmp(options->operands->path, "-") == 0)
        options->operands[0].settings = options->operands[1].settings;
    else if (*options->unused_option)
        die(EXIT_USAGE, "%s applies to the files after it, and there are none; put it first",
            options->unused_option);
}

static void check_stream(struct logs_options *options)
{
    if (options->follow && options->window_ns == NO_WINDOW)
        options->window_ns = FOLLOW_WINDOW_NS;
    if (options->reverse && options->window_ns != NO_WINDOW)
        die(EXIT_USAGE, "-r needs all of the input, so it cannot go with --window or --follow");
}

void logs_parse_options(struct command_line *line, struct pipeline *pipeline,
                        struct logs_options *options)
{
    size_t capacity = (size_t)line->count + 1;
    const struct command_option rows[] = {
        {"tz", required_argument, parse_zone, .to = options},
        {"year", required_argument, parse_year, .to = options},
        {"date", required_argument, parse_date, .to = options},
        {"shift", required_argument, parse_shift, .to = options},
        {"format", required_argument, parse_format, .to = options},
        {"field", required_argument, parse_field, .to = options},
        {"since", required_argument, parse_instant, .to = &options->since_ns},
        {"until", required_argument, parse_instant, .to = &options->until_ns},
        {"window", required_argument, parse_window, .to = &options->window_ns},
        {"follow", no_argument, option_flag, &options->follow, .letter = 'f'},
        {"label", no_argument, option_flag, .to = &options->label},
        {"stamp", no_argument, option_flag, .to = &options->stamp},
        {"exclude", required_argument, add_exclude, .to = options},
        {"explain", no_argument, option_flag, .to = &options->explain},
        {"memory", required_argument, option_size, .to = &options->memory_bytes},
        {"stats", no_argument, option_flag, .to = &pipeline->print_stats},
        {"reverse", no_argument, option_flag, &options->reverse, .letter = 'r'},
        {"output", required_argument, option_text, &pipeline->output_path, .letter = 'o'},
        {.parse = add_file, .to = options},
    };

    *options = (struct logs_options){
        .operands = allocate(capacity, sizeof *options->operands),
        .excludes = allocate(capacity, sizeof(char *)),
        .window_ns = NO_WINDOW,
        .since_ns = INT64_MIN,
        .until_ns = (__int128)INT64_MAX + 1,
        .layouts = allocate(capacity, sizeof(struct stamp_layout *)),
    };
    options->operands->settings.zone = zone_get(NULL);
    options_parse(line, help, rows);
    check_files(options);
    check_stream(options);
    if (options->since_ns > options->until_ns)
        warning("warning: --since is later than --until, so no record is kept");

    pipeline->runner.socket_path = line->socket_path;
    if (options->explain) {
        /* -o often names an input, which a report must not replace. */
        pipeline->output_path = NULL;
        pipeline->print_stats = false;
    }
}

void logs_options_deinit(struct logs_options *options)
{
    for (size_t i = 0; i < options->layout_count; i++)
        free(options->layouts[i]);
    free(options->layouts);
    free(options->excludes);
    free(options->operands);
}
