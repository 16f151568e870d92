/* The handler writes to a descriptor that is polled, so a signal just before the wait ends it too.
 */
#include "client/sortctl/logs/stream/wait.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "client/sortctl/base/die.h"

static atomic_bool is_stopped;
static int stop_fd = -1;

static void note_stop(int number)
{
    int saved_errno = errno;

    (void)number;
    is_stopped = true;
    eventfd_write(stop_fd, 1);
    errno = saved_errno;
}

void wait_catch_signals(void)
{
    const struct sigaction action = {.sa_handler = note_stop,
                                     .sa_flags = SA_RESETHAND | SA_RESTART};

    stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (stop_fd < 0 || sigaction(SIGINT, &action, NULL) || sigaction(SIGTERM, &action, NULL))
        die_errno("cannot catch signals");
}

bool wait_is_stopped(void)
{
    return is_stopped;
}

void wait_for_input(struct pollfd *fds, size_t count, double timeout_ms)
{
    fds[count] = (struct pollfd){stop_fd, .events = POLLIN};
    if (poll(fds, count + 1, (int)MIN(MAX(timeout_ms + 1, 0), INT_MAX)) < 0 && errno != EINTR)
        die_errno("poll");
}
