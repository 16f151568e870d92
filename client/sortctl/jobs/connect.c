/*
 * Starting a daemon needs no lock here. Every script that finds none starts one, the daemon's own
 * lock lets one of them live, and all of them retry connecting until it answers.
 */
#include "client/sortctl/jobs/connect.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/sortctl/base/die.h"
#include "client/sortctl/base/memory.h"
#include "client/sortctl/base/parallel.h"
#include "client/sortctl/base/util.h"
#include "client/sortctl/jobs/liveness.h"

/* How long to wait for a daemon that is running: a cold GPU can take many seconds to open. */
#define START_TIMEOUT_MS 60000

/* How long to restart daemons that exit at once: one that is stopping may still hold the socket. */
#define RETRY_TIMEOUT_MS 1500
#define FIRST_RETRY_MS 50

#define CONNECT_INTERVAL_US 2000

/* How long work that can do without a daemon waits for one to answer. */
#define OPTIONAL_TIMEOUT_MS 500

#define IDLE_EXIT_SECONDS "600"
#define LOG_BYTES (64 * KIB)

/* One attempt to start a private daemon. */
struct daemon_launch {
    pid_t pid;
    int log_fd; /* its stderr */
    bool ended;
    int wait_status;
};

/* Unlike a pipe, this needs no reader once sortctl has gone. The seal keeps it from growing. */
static int open_log(void)
{
    int fd = memfd_create("sortd-log", MFD_CLOEXEC | MFD_ALLOW_SEALING);

    if (fd < 0 || ftruncate(fd, LOG_BYTES) || fcntl(fd, F_ADD_SEALS, F_SEAL_GROW))
        die(EXIT_DAEMON, "cannot start sortd: %s", strerror(errno));
    return fd;
}

/*
 * Returns 0 or an errno value. A program without a slash is looked for on PATH. The daemon outlives
 * sortctl, so it inherits no descriptor, directory, terminal or signal setting.
 */
static int spawn(struct daemon_launch *launch, const char *program)
{
    char *arguments[] = {"sortd", "--idle-exit", IDLE_EXIT_SECONDS, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigset_t all;
    int error = ENOMEM;

    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    posix_spawn_file_actions_init(&actions);
    if (!posix_spawn_file_actions_adddup2(&actions, launch->log_fd, STDERR_FILENO) &&
        !posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) &&
        !posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0) &&
        !posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1) &&
        !posix_spawn_file_actions_addchdir_np(&actions, "/"))
        error = posix_spawnp(&launch->pid, program, &actions, &attributes, arguments, environ);

    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error;
}

/* Returns 0 or an errno value. */
static int launch_try(struct daemon_launch *launch)
{
    char self[PATH_MAX] = "";
    const char *name = realpath("/proc/self/exe", self) ? basename(self) : self;
    char *beside = allocate_string("%.*ssortd", (int)(name - self), self);
    const char *places[] = {beside, "sortd", BINDIR "/sortd"};
    int error = ENOENT;

    *launch = (struct daemon_launch){.log_fd = open_log()};
    for (size_t i = 0; i < ARRAY_LENGTH(places) && error == ENOENT; i++)
        error = spawn(launch, places[i]);
    free(beside);
    return error;
}

static void launch_start(struct daemon_launch *launch)
{
    int error = launch_try(launch);

    if (error == ENOENT)
        die(EXIT_DAEMON, "no daemon is running, and there is no sortd to start beside sortctl, on "
                         "PATH or in " BINDIR);
    if (error)
        die(EXIT_DAEMON, "cannot start sortd: %s", strerror(error));
}

static bool launch_has_ended(struct daemon_launch *launch)
{
    if (!launch->ended)
        launch->ended = waitpid(launch->pid, &launch->wait_status, WNOHANG) != 0;
    return launch->ended;
}

/* Dies with the daemon's exit status and its log. */
__attribute__((noreturn)) static void launch_fail(struct daemon_launch *launch)
{
    char *log = allocate(LOG_BYTES + 1, 1);
    char outcome[64];

    if (!launch_has_ended(launch))
        snprintf(outcome, sizeof outcome, "process %d does not answer", launch->pid);
    else if (WIFSIGNALED(launch->wait_status))
        snprintf(outcome, sizeof outcome, "%s", strsignal(WTERMSIG(launch->wait_status)));
    else
        snprintf(outcome, sizeof outcome, "exit status %d", WEXITSTATUS(launch->wait_status));

    for (char *rest = pread(launch->log_fd, log, LOG_BYTES, 0) > 0 ? log : NULL; rest && *rest;)
        warning("%s", strsep(&rest, "\n"));
    die(EXIT_DAEMON, "sortd did not start (%s)", outcome);
}

void require(const sortd_client *client, sortd_error result)
{
    switch (result) {
    case SORTD_OK:
        liveness_note_reply();
        return;
    case SORTD_E_INTERRUPTED:
        die(EXIT_DAEMON, "sortd has shown no sign of life for %d s", SILENCE_LIMIT_S);
    case SORTD_E_INVALID:
    case SORTD_E_UNSUPPORTED:
    case SORTD_E_NO_MEMORY:
    case SORTD_E_LIMIT:
    case SORTD_E_DENIED:
        die(EXIT_REFUSED, "%s", sortd_message(client));
    default:
        die(EXIT_DAEMON, "%s", sortd_message(client));
    }
}

/* A daemon that is leaving may still accept a connection, and then refuse or drop it. */
static bool is_absent(sortd_error result)
{
    return result == SORTD_E_NO_DAEMON || result == SORTD_E_STOPPING ||
           result == SORTD_E_DISCONNECTED;
}

static sortd_error start_and_connect(sortd_client *client)
{
    double began_ms = now_ms();
    double retry_ms = FIRST_RETRY_MS;
    struct daemon_launch launch;
    sortd_error result;

    sortd_client_set_timeout(client, START_TIMEOUT_MS);
    launch_start(&launch);
    while (is_absent(result = sortd_connect(client, NULL))) {
        double waited_ms = now_ms() - began_ms;

        if (waited_ms > START_TIMEOUT_MS)
            launch_fail(&launch);
        if (launch_has_ended(&launch) && waited_ms > retry_ms) {
            if (waited_ms > RETRY_TIMEOUT_MS)
                launch_fail(&launch);
            close(launch.log_fd);
            launch_start(&launch);
            retry_ms = 2 * waited_ms;
        }
        usleep(CONNECT_INTERVAL_US);
    }
    close(launch.log_fd);
    return result;
}

static sortd_client *connect_client(const char *socket_path, bool may_start)
{
    sortd_client *client = sortd_client_new();

    if (client)
        sortd_client_set_timeout(client, SILENCE_LIMIT_S * 1000);

    sortd_error result = sortd_connect(client, socket_path);

    if (may_start && is_absent(result))
        result = start_and_connect(client);
    if (result)
        die(EXIT_DAEMON, "%s", sortd_message(client));
    sortd_client_set_copy_threads(client, parallel_threads());
    liveness_watch(client, socket_path);
    return client;
}

sortd_client *connect_existing(const char *socket_path)
{
    return connect_client(socket_path, false);
}

static bool is_named(const char *socket_path)
{
    const char *from_environment = getenv("SORTD_SOCKET");

    return socket_path || (from_environment && *from_environment);
}

sortd_client *connect_or_start(const char *socket_path)
{
    return connect_client(socket_path, !is_named(socket_path));
}

sortd_client *connect_if_running(const char *socket_path, bool may_start)
{
    static double next_try_ms; /* so that a frozen daemon does not delay every batch of a sort */

    if (now_ms() < next_try_ms)
        return NULL;

    sortd_client *client = sortd_client_new();
    struct daemon_launch launch;

    if (client)
        sortd_client_set_timeout(client, OPTIONAL_TIMEOUT_MS);

    sortd_error result = sortd_connect(client, socket_path);

    if (!result) {
        liveness_watch(client, socket_path);
        sortd_client_set_copy_threads(client, parallel_threads());
        return client;
    }
    sortd_client_free(client);
    if (result == SORTD_E_TIMEOUT)
        next_try_ms = now_ms() + SILENCE_LIMIT_S * 1000;
    if (may_start && is_absent(result) && !is_named(socket_path)) {
        launch_try(&launch);
        close(launch.log_fd);
    }
    return NULL;
}
