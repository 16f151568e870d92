/* sortd: reads the command line, claims the socket, opens the back ends and serves. */
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "config.h"
#include "daemon/columns/columns.h"
#include "daemon/cpu/cpu.h"
#include "daemon/imports.h"
#include "daemon/log.h"
#include "daemon/options.h"
#include "daemon/pieces/pieces.h"
#include "daemon/util.h"

enum {
    EXIT_USAGE = 2
};

static void prepare_process(void)
{
    struct rlimit descriptors;

    /* Whoever reads the log may go away. */
    signal(SIGPIPE, SIG_IGN);

    /* The soft limit is low only for the sake of select(). */
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
        descriptors.rlim_cur = descriptors.rlim_max;
        setrlimit(RLIMIT_NOFILE, &descriptors);
    }
}

/* Succeeds with no GPU if the options allow the CPU to stand in for it. */
static bool open_gpus(const struct options *options, uint64_t host_memory_bytes,
                      struct backends *backends, struct error *error)
{
    struct gpu_options gpu_options = options->gpu;

    gpu_options.host_memory_bytes = host_memory_bytes;
    if (gpu_backends_new(&gpu_options, backends, error))
        return true;
    if (options->backend == CHOICE_GPU || options->gpu.device || options->gpu.index_count ||
        error->code == ERROR_INVALID)
        return false;

    log_line(error->code == ERROR_UNSUPPORTED ? LOG_LEVEL_INFO : LOG_LEVEL_WARNING,
             "using the CPU: %s", error->message);
    return true;
}

/* Puts the wrapper in the back end's place, unless it could not be made. */
static bool wrap(struct backend **backend, struct backend *wrapper)
{
    if (wrapper)
        *backend = wrapper;
    return wrapper != NULL;
}

/*
 * The CPU comes last, and is opened even if it is to take no jobs: a job that is too large for a
 * GPU uses its memory and threads. An integrated GPU's memory is the host's, so by default such
 * GPUs share half of the CPU's limit. The CPU keeps the rest, and at least an eighth whatever
 * --device-memory says.
 */
static bool open_backends(const struct options *options, struct backends *backends,
                          struct error *error)
{
    struct cpu_settings settings = cpu_default_settings();
    uint64_t in_host_bytes = 0;

    if (options->backend != CHOICE_CPU &&
        !open_gpus(options, settings.memory_limit_bytes / 2, backends, error))
        return false;
    for (unsigned i = 0; i < backends->count; i++)
        if (backends->list[i]->uses_host_memory)
            in_host_bytes += backends->list[i]->ops->usage(backends->list[i]).memory_limit_bytes;
    settings.memory_limit_bytes -= min_u64(in_host_bytes, settings.memory_limit_bytes / 8 * 7);

    struct backend *cpu = cpu_backend_new(&settings, error);
    if (!cpu)
        return false;

    backends->list[backends->count++] = cpu;
    for (unsigned i = 0; i < backends->count; i++) {
        struct backend **backend = &backends->list[i];
        bool is_gpu = *backend != cpu;

        if ((is_gpu && i > 0 && !wrap(backend, importing_backend_new(*backend, i, error))) ||
            !wrap(backend, columns_backend_new(*backend, cpu, error)) ||
            (is_gpu && !wrap(backend, pieces_backend_new(*backend, cpu, error))))
            return false;
    }
    return true;
}

static bool serve(const struct options *options, struct error *error)
{
    struct backends backends = {0};

    prepare_process();
    struct server *server = server_new(&options->server, error);
    bool served = server && open_backends(options, &backends, error);

    if (served) {
        struct backends offered = backends;

        if (options->backend == CHOICE_GPU)
            offered.count--; /* leaves out the CPU */
        served = server_run(server, &offered, error);
    }
    for (unsigned i = 0; i < backends.count; i++)
        backends.list[i]->ops->free(backends.list[i]);
    server_free(server);
    return served;
}

static bool act(const struct options *options, struct error *error)
{
    switch (options->action) {
    case ACTION_SERVE:
        return serve(options, error);
    case ACTION_LIST_DEVICES:
        if (!gpu_list_devices(stdout, error))
            return false;
        break;
    case ACTION_HELP:
        options_print_help(stdout);
        break;
    case ACTION_VERSION:
        puts(PACKAGE_STRING);
        break;
    }
    return fflush(stdout) == 0 || error_set(error, ERROR_FAILED, "cannot write: %m");
}

int main(int argc, char **argv)
{
    struct options options;
    struct error error;
    bool succeeded = options_parse(argc, argv, &options, &error) && act(&options, &error);

    options_deinit(&options);
    if (succeeded)
        return EXIT_SUCCESS;
    log_error("%s", error.message);
    if (error.code != ERROR_INVALID)
        return EXIT_FAILURE;
    fputs("Try 'sortd --help'.\n", stderr);
    return EXIT_USAGE;
}
