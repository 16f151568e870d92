/*
 * This has a getopt loop of its own, since it must read just what GNU sort reads: -h is an order,
 * and sizes and counts have GNU's forms.
 */
#include "client/sortctl/sort/options.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "client/sortctl/base/ascii.h"
#include "client/sortctl/base/die.h"
#include "client/sortctl/base/parallel.h"
#include "client/sortctl/io/input.h"
#include "client/sortctl/sort/help.h"

/* The minus makes getopt_long() return each operand, and the colon keeps it from printing. */
#define LETTERS "-:" KEY_LETTERS "cCk:mo:sS:t:T:uz"

#define SIZE_UNITS "bKMGTPEZY"

enum {
    OPTION_OPERAND = 1,
    OPTION_CHECK = 256,
    OPTION_SORT,
    OPTION_FILES0_FROM,
    OPTION_PARALLEL,
    OPTION_BATCH_SIZE,
    OPTION_COMPRESS_PROGRAM,
    OPTION_SOCKET,
    OPTION_VERSION,
    OPTION_HELP,
};

static const struct option long_options[] = {
    {"ignore-leading-blanks", no_argument, NULL, 'b'},
    {"dictionary-order", no_argument, NULL, 'd'},
    {"ignore-case", no_argument, NULL, 'f'},
    {"general-numeric-sort", no_argument, NULL, 'g'},
    {"human-numeric-sort", no_argument, NULL, 'h'},
    {"ignore-nonprinting", no_argument, NULL, 'i'},
    {"month-sort", no_argument, NULL, 'M'},
    {"numeric-sort", no_argument, NULL, 'n'},
    {"random-sort", no_argument, NULL, 'R'},
    {"reverse", no_argument, NULL, 'r'},
    {"version-sort", no_argument, NULL, 'V'},
    {"sort", required_argument, NULL, OPTION_SORT},
    {"key", required_argument, NULL, 'k'},
    {"field-separator", required_argument, NULL, 't'},
    {"stable", no_argument, NULL, 's'},
    {"unique", no_argument, NULL, 'u'},
    {"zero-terminated", no_argument, NULL, 'z'},
    {"check", optional_argument, NULL, OPTION_CHECK},
    {"merge", no_argument, NULL, 'm'},
    {"output", required_argument, NULL, 'o'},
    {"files0-from", required_argument, NULL, OPTION_FILES0_FROM},
    {"buffer-size", required_argument, NULL, 'S'},
    {"temporary-directory", required_argument, NULL, 'T'},
    {"parallel", required_argument, NULL, OPTION_PARALLEL},
    {"batch-size", required_argument, NULL, OPTION_BATCH_SIZE},
    {"compress-program", required_argument, NULL, OPTION_COMPRESS_PROGRAM},
    {"socket", required_argument, NULL, OPTION_SOCKET},
    {"version", no_argument, NULL, OPTION_VERSION},
    {"help", no_argument, NULL, OPTION_HELP},
    {0},
};

/* An argument that stands for a short option. */
struct option_word {
    const char *word;
    char letter;
};

static const struct option_word check_words[] = {
    {"diagnose-first", 'c'}, {"quiet", 'C'}, {"silent", 'C'}, {0}};
static const struct option_word sort_words[] = {{"general-numeric", 'g'},
                                                {"human-numeric", 'h'},
                                                {"month", 'M'},
                                                {"numeric", 'n'},
                                                {"random", 'R'},
                                                {"version", 'V'},
                                                {0}};

struct sort_parser {
    struct command_line *line;
    struct sort_options *options;
    struct sort_key *keys;
    size_t key_count;
    unsigned flags; /* of the ordering options outside any key */
    bool stable;
    const char *list_path;
};

/* Any start of a word will do, as no two have the same initial. GNU sort exits with 1 here. */
static int letter_of(const char *option, const struct option_word *row, const char *text)
{
    for (; row->word; row++) {
        if (*text && strncmp(row->word, text, strlen(text)) == 0)
            return row->letter;
    }
    die(EXIT_REFUSED, "%s does not take '%s'; see 'sortctl sort --help'", option, text);
}

static size_t parse_count(const char *option, const char *text, size_t min)
{
    char *end;
    uintmax_t count = strtoumax(text, &end, 10);

    if (*end || count < min || strchr(text, '-'))
        die(EXIT_USAGE, "%s takes a whole number from %zu, not '%s'", option, min, text);
    return MIN(count, SIZE_MAX);
}

/* The bytes in one of a size's unit, or 0 if it is none. */
static long double unit_bytes(const char *unit)
{
    int letter = is_one_of(*unit, "kmgt") ? *unit - 'a' + 'A' : *unit;
    const char *found = strchr(SIZE_UNITS, letter ? letter : 'K');
    long double bytes = 1;

    if (strcmp(unit, "%") == 0)
        return (long double)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 100;
    if (!found || strlen(unit) > 1)
        return 0;
    for (; *found != 'b'; found--)
        bytes *= KIB;
    return bytes;
}

static size_t parse_size(const char *text)
{
    char *unit;

    errno = 0;

    uintmax_t count = strtoumax(text, &unit, 10);
    bool is_bare_unit = unit == text && *unit && !is_one_of(*unit, "b%");
    long double bytes = unit_bytes(unit) * (is_bare_unit ? 1 : count);

    if (errno || strchr(text, '-') || !unit_bytes(unit) || (unit == text && !is_bare_unit) ||
        bytes > SIZE_MAX)
        die(EXIT_USAGE, "-S takes a size such as 512M, 4G or 25%%, not '%s'", text);
    return MAX((size_t)bytes, 1);
}

static void set_separator(struct ordering *ordering, const char *text)
{
    int separator = strcmp(text, "\\0") == 0 ? '\0' : (unsigned char)*text;

    if (!*text || (separator && text[1]))
        die(EXIT_USAGE, "-t takes one byte, or \\0, not '%s'", text);
    if (ordering->separator != NO_SEPARATOR && ordering->separator != separator)
        die(EXIT_USAGE, "-t names two different separators");
    ordering->separator = separator;
}

static void add_path(struct sort_options *options, char *path)
{
    options->paths = reallocate(options->paths, options->path_count + 2, sizeof path);
    options->paths[options->path_count++] = path;
    options->paths[options->path_count] = NULL;
}

static void add_operand(struct sort_options *options, char *operand)
{
    if (operand[0] == '+' && is_digit(operand[1]) &&
        !operand[1 + strspn(operand + 1, "0123456789." KEY_LETTERS)])
        die(EXIT_USAGE, "'%s' is the obsolete form of a key; use -k, or ./%s for a file", operand,
            operand);
    add_path(options, operand);
}

static void apply_letter(struct sort_parser *parser, int letter)
{
    struct sort_options *options = parser->options;

    parser->flags |= key_flag_of(letter) | (letter == 'b' ? KEY_SKIP_END_BLANKS : 0);
    parser->stable |= letter == 's';
    options->unique |= letter == 'u';
    options->nul_terminated |= letter == 'z';
    options->merge |= letter == 'm';
    if (letter == CHECK_AND_REPORT || letter == CHECK_QUIETLY) {
        if (options->check && options->check != (enum check_mode)letter)
            die(EXIT_USAGE, "the options -cC do not go together");
        options->check = (enum check_mode)letter;
    }
}

static void apply_argument(struct sort_parser *parser, int code, char *text)
{
    struct sort_options *options = parser->options;

    switch (code) {
    case OPTION_OPERAND:
        add_operand(options, text);
        break;
    case OPTION_CHECK:
        apply_letter(parser, letter_of("--check", check_words, text));
        break;
    case OPTION_SORT:
        apply_letter(parser, letter_of("--sort", sort_words, text));
        break;
    case 'k':
        parser->keys = reallocate(parser->keys, parser->key_count + 1, sizeof *parser->keys);
        parser->keys[parser->key_count++] = key_parse(text);
        break;
    case 't':
        set_separator(&options->ordering, text);
        break;
    case 'o':
        if (options->output_path && strcmp(options->output_path, text) != 0)
            die(EXIT_USAGE, "-o names two different files");
        options->output_path = text;
        break;
    case OPTION_FILES0_FROM:
        parser->list_path = text;
        break;
    case 'S':
        options->memory_bytes = MAX(options->memory_bytes, parse_size(text));
        break;
    case 'T':
        setenv("TMPDIR", text, true);
        break;
    case OPTION_PARALLEL:
        parallel_limit(parse_count("--parallel", text, 1));
        break;
    case OPTION_BATCH_SIZE:
        parse_count("--batch-size", text, 2);
        break;
    case OPTION_SOCKET:
        parser->line->socket_path = text;
        break;
    default: /* --compress-program would change only the temporary files. */
        break;
    }
}

/* With POSIXLY_CORRECT, the only option that may follow a file is -o. */
static bool options_may_follow(const struct sort_parser *parser)
{
    const struct command_line *line = parser->line;

    if (!parser->options->path_count || !getenv("POSIXLY_CORRECT") || optind == line->count)
        return true;
    return strncmp(line->words[optind], "-o", 2) == 0 && !parser->options->check;
}

static void read_words(struct sort_parser *parser)
{
    struct command_line *line = parser->line;

    for (int code = 0; code != -1;) {
        if (!options_may_follow(parser)) {
            add_path(parser->options, line->words[optind++]);
            continue;
        }
        code = getopt_long(line->count, line->words, LETTERS, long_options, NULL);
        if (code == '?' || code == ':')
            die_bad_option(line, long_options, code);
        if (code == OPTION_HELP || code == OPTION_VERSION) {
            if (code == OPTION_HELP)
                fputs(SORT_HELP, stdout);
            else
                print_version();
            finish_stdout();
            exit(EXIT_SUCCESS);
        }
        if (optarg)
            apply_argument(parser, code, optarg);
        else
            apply_letter(parser, code == OPTION_CHECK ? CHECK_AND_REPORT : code);
    }
    while (optind < line->count)
        add_path(parser->options, line->words[optind++]);
}

static void read_path_list(struct sort_options *options, const char *list_path)
{
    struct input list;

    if (options->path_count)
        die(EXIT_USAGE, "--files0-from takes the place of files such as '%s'", options->paths[0]);
    input_open(&list, list_path);

    size_t size_bytes = input_load(&list, &options->listed_paths, 0, SIZE_MAX);
    char *paths = region_reserve(&options->listed_paths, size_bytes + 1);

    for (char *path = paths; path < paths + size_bytes; path += strlen(path) + 1) {
        if (!*path || strcmp(path, "-") == 0)
            die(EXIT_USAGE, "%s:%zu: '%s' cannot be the name of a file here", list.name,
                options->path_count + 1, path);
        add_path(options, path);
    }
    if (!options->path_count)
        die(EXIT_USAGE, "%s: it names no file", list.name);
    input_close(&list);
}

/* Lines whose keys all tie are ordered by their whole text, unless -s or -u is given. */
static void make_ordering(const struct sort_parser *parser)
{
    struct ordering *ordering = &parser->options->ordering;
    struct sort_key whole_line = {.flags = parser->flags};
    bool orders_line = !parser->key_count && parser->flags & ~(unsigned)KEY_REVERSE;

    for (size_t i = 0; i < parser->key_count + orders_line; i++) {
        struct sort_key key = orders_line ? whole_line : parser->keys[i];

        key.flags = key.flags ? key.flags : parser->flags;
        key_check_flags(key.flags);
        ordering_add_key(ordering, key);
    }
    whole_line.flags &= KEY_REVERSE;
    if (!ordering->level_count || !(parser->stable || parser->options->unique))
        ordering_add_key(ordering, whole_line);
}

void sort_options_parse(struct command_line *line, struct sort_options *options)
{
    struct sort_parser parser = {line, .options = options};

    *options = (struct sort_options){.ordering.separator = NO_SEPARATOR};
    read_words(&parser);
    die_always_with(EXIT_USAGE); /* The status 1 is for disorder. */
    make_ordering(&parser);
    free(parser.keys);

    if (parser.list_path)
        read_path_list(options, parser.list_path);
    if (!options->path_count)
        add_path(options, "-");
    if (options->check && options->path_count > 1)
        die(EXIT_USAGE, "-%c takes one file, so not '%s' too", options->check, options->paths[1]);
    if (options->check && options->output_path)
        die(EXIT_USAGE, "the options -%co do not go together", options->check);
    if (options->output_path && strcmp(options->output_path, "-") == 0)
        options->output_path = "./-"; /* To GNU sort that is a file, and not stdout. */
}

void sort_options_deinit(struct sort_options *options)
{
    ordering_deinit(&options->ordering);
    region_deinit(&options->listed_paths);
    free(options->paths);
}
