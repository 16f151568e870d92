/* The threaded CPU back end, for tiny jobs and for hosts with no GPU. */
#pragma once

#include "daemon/backend.h"

struct backend *cpu_backend_new(struct error *error);
