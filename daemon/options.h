/* The daemon's command line. */
#pragma once

#include "daemon/gpu/gpu.h"
#include "daemon/server/server.h"

enum action {
    ACTION_SERVE,
    ACTION_LIST_DEVICES,
    ACTION_HELP,
    ACTION_VERSION,
};

enum backend_choice {
    CHOICE_AUTO,
    CHOICE_GPU,
    CHOICE_CPU,
};

struct options {
    enum action action;
    enum backend_choice backend;
    struct server_options server;
    struct gpu_options gpu;
    const char **tunes; /* what gpu.tunes points to */
};

/* The options point into argv. Call options_deinit() whatever the result. */
bool options_parse(int argc, char **argv, struct options *options, struct error *error);
void options_deinit(struct options *options);

void options_print_help(FILE *stream);
