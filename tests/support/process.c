#include "tests/support/process.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/util.h"

#define MAX_ARGUMENTS 64
#define POLL_INTERVAL_US 2000

/* None of these changes the exit status by itself. */
static const char *const complaints[] = {
    "Sanitizer", "runtime error:", "VUID-", "SYNC-HAZARD", "Validation Error", "Validation Warning",
};

static _Noreturn void become_daemon(const struct process *process, const char *program,
                                    const char *const *arguments, const char *const *environment,
                                    int log_fd)
{
    const char *argv[MAX_ARGUMENTS + 1] = {program, "--socket", process->socket_path};
    size_t argc = 3;

    while (arguments && *arguments && argc < MAX_ARGUMENTS)
        argv[argc++] = *arguments++;
    while (environment && *environment)
        putenv((char *)*environment++);

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(log_fd, STDOUT_FILENO);
    dup2(log_fd, STDERR_FILENO);
    close_range(STDERR_FILENO + 1, ~0U, 0);
    execv(program, (char *const *)argv);
    warn("%s", program);
    _exit(127);
}

struct process *process_new(const char *const *arguments, const char *const *environment)
{
    const char *program = getenv("SORTD");
    struct process *process = calloc(1, sizeof *process);

    if (!program)
        errx(EXIT_FAILURE, "set SORTD to the daemon's path");
    if (!process)
        err(EXIT_FAILURE, "calloc");

    /* Not in $TMPDIR, which may be too long for a socket's address. */
    snprintf(process->folder, sizeof process->folder, "/tmp/sortd-test-XXXXXX");
    if (!mkdtemp(process->folder))
        err(EXIT_FAILURE, "%s", process->folder);
    snprintf(process->socket_path, sizeof process->socket_path, "%s/socket", process->folder);
    snprintf(process->log_path, sizeof process->log_path, "%s/log", process->folder);

    int log_fd = open(process->log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

    if (log_fd < 0 || (process->pid = fork()) < 0)
        err(EXIT_FAILURE, "starting %s", program);
    if (!process->pid)
        become_daemon(process, program, arguments, environment, log_fd);
    close(log_fd);
    return process;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void process_free(struct process *process)
{
    if (!process)
        return;
    if (process->pid)
        kill(process->pid, SIGKILL);
    process_wait(process);
    nftw(process->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    free(process->log);
    free(process);
}

static bool has_exited(struct process *process, int wait_flags)
{
    int status;

    if (process->pid && TEMP_FAILURE_RETRY(waitpid(process->pid, &status, wait_flags)) > 0) {
        process->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        process->pid = 0;
    }
    return !process->pid;
}

static bool is_listening(const struct process *process)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

    if (fd < 0)
        err(EXIT_FAILURE, "socket");
    memcpy(address.sun_path, process->socket_path, sizeof process->socket_path);

    bool listening = !connect(fd, (struct sockaddr *)&address, sizeof address);

    close(fd);
    return listening;
}

bool process_wait_ready(struct process *process)
{
    while (!has_exited(process, WNOHANG)) {
        if (is_listening(process))
            return true;
        usleep(POLL_INTERVAL_US);
    }
    return false;
}

int process_wait(struct process *process)
{
    if (!has_exited(process, 0))
        err(EXIT_FAILURE, "waitpid");
    return process->status;
}

char *read_text(const char *path)
{
    FILE *file = fopen(path, "re");
    size_t capacity = 1;
    char *text = calloc(capacity, 1);

    if (!file || !text || (getdelim(&text, &capacity, '\0', file) < 0 && !feof(file)))
        err(EXIT_FAILURE, "%s", path);
    fclose(file);
    return text;
}

const char *process_log(struct process *process)
{
    free(process->log);
    process->log = read_text(process->log_path);
    return process->log;
}

bool process_log_is_clean(struct process *process)
{
    const char *log = process_log(process);

    for (size_t i = 0; i < ARRAY_LENGTH(complaints); i++)
        if (strstr(log, complaints[i]))
            return false;
    return true;
}

bool process_stop(struct process *process)
{
    if (process->pid)
        kill(process->pid, SIGTERM);
    if (process_wait(process) == 0 && process_log_is_clean(process))
        return true;
    warnx("sortd ended with status %d and this log:\n%s", process->status, process_log(process));
    return false;
}
