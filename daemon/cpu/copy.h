/* Moves or clears much memory at once, on the calling thread and any idle helpers. */
#pragma once

#include <stdint.h>

#include "daemon/cpu/team.h"

void copy_on_team(struct team *team, void *to, const void *from, uint64_t size_bytes);
void clear_on_team(struct team *team, void *memory, uint64_t size_bytes);
