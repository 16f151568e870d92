/* sortctl: sortd for scripts and operators. Only its sort command calls setlocale(). */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "client/sortctl/base/die.h"
#include "client/sortctl/base/util.h"
#include "client/sortctl/commands.h"

static const struct sortctl_command {
    const char *name;
    const char *summary;
    void (*run)(struct command_line *line);
} commands[] = {
    {"sort", "sort lines, with the options and the results of GNU sort", sort_command},
    {"submit", "sort numbers: text, raw binary or .npy", submit_command},
    {"logs", "merge log records into one timeline", logs_command},
    {"status", "show what the daemon is doing", status_command},
    {"bench", "time the daemon, and check its results", bench_command},
    {"start", "start a private daemon, unless one answers", start_command},
    {"stop", "ask the daemon to finish its jobs and exit", stop_command},
};

static void print_help(FILE *stream)
{
    fputs("Usage: sortctl COMMAND [OPTION]...\n"
          "Sort through sortd, the daemon that holds the GPU.\n\n",
          stream);
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++)
        fprintf(stream, "  %-8s %s\n", commands[i].name, commands[i].summary);
    fputs("\n'sortctl COMMAND --help' lists its options, and 'sortctl --version' the version.\n"
          "\nExamples:\n"
          "  sortctl sort -t , -k 2,2 -k 3,3nr orders.csv\n"
          "  seq 1000 | shuf | sortctl submit\n"
          "  sortctl submit -t , -k price -r orders.csv\n"
          "  sortctl logs app.log app.log.1.gz --tz Asia/Tokyo db.log\n"
          "  sortctl submit --binary --type u64 keys.bin -o keys.bin\n"
          "\nExit status: 0 done, 1 bad input or a refused job, 2 usage, 3 no daemon or it\n"
          "failed. sort has the statuses of GNU sort.\n",
          stream);
}

/*
 * Reopens a closed stdin, stdout or stderr, so that no later file takes its descriptor. Using the
 * substitute fails.
 */
static void reserve_standard_fds(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 &&
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            die_errno("/dev/null");
    }
}

static const struct sortctl_command *find_command(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++) {
        if (strcmp(name, commands[i].name) == 0)
            return &commands[i];
    }
    die(EXIT_USAGE, "'%s' is not a command%s; see 'sortctl --help'", name,
        *name == '-' ? ", and options go after the command" : "");
}

int main(int argc, char **argv)
{
    reserve_standard_fds();
    signal(SIGXFSZ, SIG_IGN); /* A file size limit is then an error like a full disk. */
    signal(SIGCHLD, SIG_DFL); /* If the caller ignores it, children leave no exit status. */

    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
        print_help(stdout);
    else if (strcmp(argv[1], "--version") == 0)
        print_version();
    else
        find_command(argv[1])->run(
            &(struct command_line){.command = argv[1], .count = argc - 1, .words = argv + 1});
    finish_stdout();
    return 0;
}
