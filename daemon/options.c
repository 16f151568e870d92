#include "daemon/options.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "common/size.h"
#include "daemon/util.h"

enum {
    OPTION_SOCKET = 256,
    OPTION_BACKEND,
    OPTION_DEVICE,
    OPTION_DEVICES,
    OPTION_DEVICE_MEMORY,
    OPTION_IDLE_EXIT,
    OPTION_VERIFY,
    OPTION_NO_VERIFY,
    OPTION_TUNE,
    OPTION_LIST_DEVICES,
    OPTION_VERSION,
};

static const struct option long_options[] = {
    {"socket", required_argument, NULL, OPTION_SOCKET},
    {"backend", required_argument, NULL, OPTION_BACKEND},
    {"device", required_argument, NULL, OPTION_DEVICE},
    {"devices", required_argument, NULL, OPTION_DEVICES},
    {"device-memory", required_argument, NULL, OPTION_DEVICE_MEMORY},
    {"idle-exit", required_argument, NULL, OPTION_IDLE_EXIT},
    {"verify", no_argument, NULL, OPTION_VERIFY},
    {"no-verify", no_argument, NULL, OPTION_NO_VERIFY},
    {"tune", required_argument, NULL, OPTION_TUNE},
    {"list-devices", no_argument, NULL, OPTION_LIST_DEVICES},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, OPTION_VERSION},
    {0},
};

static const char *const choice_names[] = {
    [CHOICE_AUTO] = "auto",
    [CHOICE_GPU] = "gpu",
    [CHOICE_CPU] = "cpu",
};

void options_print_help(FILE *stream)
{
    fputs("Usage: sortd [OPTION]...\n"
          "Hold the GPU, and sort for the processes on this machine.\n"
          "sortd runs in the foreground and logs to stderr. SIGTERM lets its jobs finish.\n"
          "\n"
          "  --socket PATH         listen here (default: $SORTD_SOCKET, else\n"
          "                        $XDG_RUNTIME_DIR/sortd/socket, else /tmp/sortd-UID/socket)\n"
          "  --backend auto        use a hardware GPU where it is faster, else the CPU (default)\n"
          "  --backend gpu         run every job on Vulkan, even on a software device\n"
          "  --backend cpu         never open a GPU\n"
          "  --device INDEX|NAME   use this device; a part of its name is enough\n"
          "  --devices LIST|all    use several devices, such as 0,1; the default is the best one\n"
          "  --device-memory SIZE  take at most this much of each GPU; SIZE may end in K, M or G\n"
          "  --idle-exit SECONDS   exit after this long with no connections (default: 0, never)\n"
          "  --verify              check each of the GPU's results before reporting success\n"
          "                        (default, except on the GPUs that sortd was measured on)\n"
          "  --no-verify           do not check them\n"
          "  --tune KEY=VALUE      override the GPU tuning table; may be repeated\n"
          "  --list-devices        show the Vulkan devices, and exit\n"
          "  -h, --help            show this help, and exit\n"
          "  --version             show the version, and exit\n"
          "\n"
          "Keys for --tune:\n",
          stream);
    gpu_list_tunes(stream);
    fputs("\n"
          "Examples:\n"
          "  sortd &                                      serve this user on the best device\n"
          "  seq 1000 | shuf | sortctl submit             sort through it\n"
          "  sortd --device 1 --device-memory 4G          use 4 GiB of the second GPU\n"
          "  sortd --devices all                          spread the jobs over every GPU\n"
          "  sortd --socket ./sortd.sock --idle-exit 60   serve one script, then go away\n"
          "\n"
          "Exit status: 0 stopped or idle; 1 could not start, or lost the GPU; 2 usage.\n",
          stream);
}

static bool parse_backend(const char *text, enum backend_choice *choice, struct error *error)
{
    for (*choice = 0; *choice < ARRAY_LENGTH(choice_names); ++*choice)
        if (strcmp(text, choice_names[*choice]) == 0)
            return true;
    return error_set(error, ERROR_INVALID, "--backend takes auto, gpu or cpu, not '%s'", text);
}

static bool add_index(struct gpu_options *gpu, unsigned index, struct error *error)
{
    for (unsigned i = 0; i < gpu->index_count; i++)
        if (gpu->indices[i] == index)
            return error_set(error, ERROR_INVALID, "--devices names device %u twice", index);
    if (gpu->index_count == MAX_DEVICES)
        return error_set(error, ERROR_INVALID, "--devices takes at most %d devices", MAX_DEVICES);
    gpu->indices[gpu->index_count++] = index;
    return true;
}

static bool parse_devices(const char *text, struct gpu_options *gpu, struct error *error)
{
    gpu->index_count = 0;
    gpu->all_devices = strcmp(text, "all") == 0;
    if (gpu->all_devices)
        return true;

    for (const char *item = text; isdigit((unsigned char)*item);) {
        char *end;
        unsigned long long index = strtoull(item, &end, 10);

        if (index > UINT_MAX || (*end && *end != ','))
            break;
        if (!add_index(gpu, (unsigned)index, error))
            return false;
        if (!*end)
            return true;
        item = end + 1;
    }
    return error_set(error, ERROR_INVALID,
                     "--devices takes 'all', or indices from --list-devices such as 0,1, not '%s'",
                     text);
}

static bool parse_size(const char *text, uint64_t *size_bytes, struct error *error)
{
    if (!size_parse(text, "KMG", size_bytes) || errno == ERANGE)
        return error_set(error, ERROR_INVALID,
                         "--device-memory takes a size such as 512M or 4G, not '%s'", text);
    return true;
}

static bool parse_seconds(const char *text, uint64_t *duration_ms, struct error *error)
{
    char *end;
    double seconds = strtod(text, &end);

    if (end == text || *end || !(seconds >= 0 && seconds <= UINT32_MAX))
        return error_set(error, ERROR_INVALID, "--idle-exit takes a number of seconds, not '%s'",
                         text);
    *duration_ms = seconds > 0 ? max_u64((uint64_t)(seconds * 1000), 1) : 0;
    return true;
}

static bool parse_name(const char *option, const char *text, const char **name, struct error *error)
{
    *name = text;
    return *text || error_set(error, ERROR_INVALID, "%s needs a value", option);
}

static bool apply(struct options *options, int option, const char *word, struct error *error)
{
    switch (option) {
    case OPTION_SOCKET:
        return parse_name("--socket", optarg, &options->server.socket_path, error);
    case OPTION_BACKEND:
        return parse_backend(optarg, &options->backend, error);
    case OPTION_DEVICE:
        return parse_name("--device", optarg, &options->gpu.device, error);
    case OPTION_DEVICES:
        return parse_devices(optarg, &options->gpu, error);
    case OPTION_DEVICE_MEMORY:
        return parse_size(optarg, &options->gpu.memory_limit_bytes, error);
    case OPTION_IDLE_EXIT:
        return parse_seconds(optarg, &options->server.idle_exit_ms, error);
    case OPTION_VERIFY:
    case OPTION_NO_VERIFY:
        options->gpu.verify = option == OPTION_VERIFY ? VERIFY_ALWAYS : VERIFY_NEVER;
        return true;
    case OPTION_TUNE:
        options->tunes[options->gpu.tune_count++] = optarg;
        return gpu_check_tune(optarg, error);
    case OPTION_LIST_DEVICES:
        options->action = ACTION_LIST_DEVICES;
        return true;
    case 'h':
        options->action = ACTION_HELP;
        return true;
    case OPTION_VERSION:
        options->action = ACTION_VERSION;
        return true;
    case ':':
        return error_set(error, ERROR_INVALID, "%s needs a value", word);
    default:
        return error_set(error, ERROR_INVALID, "unknown option '%s'", word);
    }
}

bool options_parse(int argc, char **argv, struct options *options, struct error *error)
{
    *options = (struct options){.tunes = error_calloc(argc * sizeof *options->tunes, error)};
    if (!options->tunes)
        return false;

    for (;;) {
        const char *word = argv[optind];
        int option = getopt_long(argc, argv, "+:h", long_options, NULL);

        if (option == -1)
            break;
        if (!apply(options, option, word, error))
            return false;
    }
    if (optind < argc)
        return error_set(error, ERROR_INVALID, "unexpected argument '%s'", argv[optind]);
    if (options->gpu.device && (options->gpu.all_devices || options->gpu.index_count))
        return error_set(error, ERROR_INVALID, "--device and --devices do not go together");

    options->gpu.tunes = options->tunes;
    options->gpu.allow_software = options->backend == CHOICE_GPU;
    return true;
}

void options_deinit(struct options *options)
{
    free(options->tunes);
}
