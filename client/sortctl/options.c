/* Runs getopt_long() over a command's table, and holds the parsers that commands share. */
#include "client/sortctl/options.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/sortctl/base/die.h"
#include "client/sortctl/base/memory.h"
#include "common/size.h"

#define MAX_OPTIONS 64

void print_version(void)
{
    printf("sortctl %s\n", sortd_version());
}

void finish_stdout(void)
{
    if (fflush(stdout) || ferror(stdout))
        die_errno("stdout");
}

/* What getopt_long() returns. A row without a letter gives OPTION_FIRST_ROW plus its index. */
enum {
    OPTION_SOCKET = 256,
    OPTION_VERSION,
    OPTION_HELP,
    OPTION_FIRST_ROW,
};

/* A command's table in the form that getopt_long() takes. */
struct getopt_table {
    struct option options[MAX_OPTIONS];
    char letters[2 * MAX_OPTIONS];
    const struct command_option *last_row;
};

static struct getopt_table make_getopt_table(const struct command_option *row)
{
    struct getopt_table table = {.letters = "-:"};
    char *letters = strchr(table.letters, '\0');
    int count = 0;

    for (; row->name; row++, count++) {
        int code = row->letter ? row->letter : OPTION_FIRST_ROW + count;

        table.options[count] = (struct option){row->name, row->has_argument, NULL, code};
        if (row->letter)
            letters += sprintf(letters, "%c%s", row->letter, row->has_argument ? ":" : "");
    }
    table.options[count++] = (struct option){"socket", required_argument, NULL, OPTION_SOCKET};
    table.options[count++] = (struct option){"version", no_argument, NULL, OPTION_VERSION};
    table.options[count] = (struct option){"help", no_argument, NULL, OPTION_HELP};
    table.last_row = row;
    return table;
}

static void apply(const struct command_option *row, const char *text)
{
    struct option_use use = {.text = text, .to = row->to, .min = row->min, .max = row->max};

    snprintf(use.name, sizeof use.name, "--%s", row->name ? row->name : "");
    row->parse(&use);
}

/* Whether a word such as --ty=u32 could be short for an option. */
static bool abbreviates_option(const struct option *options, const char *word)
{
    const char *name = word + strlen("--");

    for (const struct option *option = options; option->name; option++) {
        if (strncmp(option->name, name, strcspn(name, "=")) == 0)
            return true;
    }
    return false;
}

static bool is_option_code(const struct option *options, int code)
{
    for (const struct option *option = options; option->name; option++) {
        if (option->val == code)
            return true;
    }
    return false;
}

void die_bad_option(const struct command_line *line, const struct option *options, int code)
{
    const char *word = line->words[optind - 1];
    const char *fault = "is not an option";
    char letter[] = {'-', (char)optopt, '\0'};

    if (code == ':')
        fault = "needs a value";
    else if (!optopt && abbreviates_option(options, word))
        fault = "is short for several options";
    else if (is_option_code(options, optopt))
        fault = "takes no value";
    else if (optopt)
        word = letter;
    if (optopt == 'h')
        fault = "asks for help only on its own";
    die(EXIT_USAGE, "'%s' %s; see 'sortctl %s --help'", word, fault, line->command);
}

/* To sort(1), -h is an order. A script that means that must not get the help, and status 0. */
static bool is_lone_h(const struct command_line *line, int code)
{
    return code == '?' && line->count == 2 && strcmp(line->words[1], "-h") == 0;
}

void options_parse(struct command_line *line, const char *help, const struct command_option *rows)
{
    struct getopt_table table = make_getopt_table(rows);

    /* A leading minus makes getopt_long() return the operands too. */
    const char *letters = table.letters + !table.last_row->parse;
    int code;

    opterr = 0;
    while ((code = getopt_long(line->count, line->words, letters, table.options, NULL)) != -1) {
        size_t index = 0;

        if (is_lone_h(line, code))
            code = OPTION_HELP;
        if (code == '?' || code == ':')
            die_bad_option(line, table.options, code);
        if (code == OPTION_HELP || code == OPTION_VERSION) {
            if (code == OPTION_HELP)
                fputs(help, stdout);
            else
                print_version();
            finish_stdout();
            exit(EXIT_SUCCESS);
        }
        while (rows[index].name && table.options[index].val != code)
            index++; /* An operand gets as far as the last row. */
        if (code == OPTION_SOCKET)
            line->socket_path = optarg;
        else
            apply(&rows[index], optarg);
    }
    while (table.last_row->parse && optind < line->count)
        apply(table.last_row, line->words[optind++]);
}

void options_refuse_operands(const struct command_line *line)
{
    if (optind < line->count)
        die(EXIT_USAGE, "%s takes only options, not '%s'", line->command, line->words[optind]);
}

uint64_t option_number(const char *option, const char *text, uint64_t min, uint64_t max)
{
    bool power = strncmp(text, "2^", 2) == 0;
    const char *digits = power ? text + 2 : text;
    char *end;

    errno = 0;

    uint64_t value = strtoull(digits, &end, 10);
    bool valid = isdigit((unsigned char)*digits) && !*end && !errno && (!power || value < 64);

    if (valid && power)
        value = UINT64_C(1) << value;
    if (!valid || value < min || value > max)
        die(EXIT_USAGE, "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", option,
            min, max, text);
    return value;
}

void option_flag(const struct option_use *use)
{
    *(bool *)use->to = true;
}

void option_text(const struct option_use *use)
{
    *(const char **)use->to = use->text;
}

void option_count(const struct option_use *use)
{
    *(uint64_t *)use->to = option_number(use->name, use->text, use->min, use->max);
}

void option_size(const struct option_use *use)
{
    if (!size_parse(use->text, "KMGT", use->to))
        die(EXIT_USAGE, "%s takes a size such as 512M or 4G, not '%s'", use->name, use->text);
}

unsigned option_choice(const struct option_use *use, const char *(*name)(unsigned), unsigned first)
{
    for (unsigned value = first; name(value); value++) {
        if (strcmp(use->text, name(value)) == 0)
            return value;
    }

    char *list = allocate_string("%s", name(first));

    for (unsigned value = first + 1; name(value); value++) {
        char *longer =
            allocate_string("%s%s%s", list, name(value + 1) ? ", " : " or ", name(value));

        free(list);
        list = longer;
    }
    die(EXIT_USAGE, "%s takes %s, not '%s'", use->name, list, use->text);
}

static const char *key_type_name(unsigned value)
{
    return sortd_key_type_name((sortd_key_type)value);
}

void option_key_type(const struct option_use *use)
{
    *(sortd_key_type *)use->to = (sortd_key_type)option_choice(use, key_type_name, SORTD_U32);
}

static const char *algorithm_name(unsigned value)
{
    return sortd_algorithm_name((sortd_algorithm)value);
}

void option_algorithm(const struct option_use *use)
{
    *(sortd_algorithm *)use->to =
        (sortd_algorithm)option_choice(use, algorithm_name, SORTD_ALGORITHM_AUTO);
}
