/* The threaded CPU back end, for tiny jobs and for hosts with no GPU. */
#pragma once

#include "daemon/backend.h"
#include "daemon/cpu/settings.h"

/* What suits this machine and this process's limits. */
struct cpu_settings cpu_default_settings(void);

struct backend *cpu_backend_new(const struct cpu_settings *settings, struct error *error);

/* For other work on the host, so that all of it shares one limit and one set of threads. */
const struct cpu_settings *cpu_settings_of(struct backend *backend);
struct arena *cpu_arena(struct backend *backend);
struct thread_pool *cpu_thread_pool(struct backend *backend);
