/* One lane's timing of its job's kernels, by the GPU's own clock. */
#pragma once

#include "daemon/gpu/stream.h"

#define MAX_MARKS 256

struct stopwatch {
    const struct device *device;
    VkQueryPool queries;
    uint32_t count;
    const char *names[MAX_MARKS];
};

bool stopwatch_init(struct stopwatch *stopwatch, const struct device *device, struct error *error);
void stopwatch_deinit(struct stopwatch *stopwatch);

/* Begins a job. */
void stopwatch_reset(struct stopwatch *stopwatch);

/* Ends a named lap, which began at the mark before. A mark with no name only begins one. */
void stopwatch_mark(struct stopwatch *stopwatch, struct stream *stream, const char *name);

/* The same for a profile, which gives up its last laps if there are too many. */
void stopwatch_split(struct stopwatch *stopwatch, struct stream *stream, const char *name);

/* The sum of the laps, once the stream has drained. With `log`, each lap is logged too. */
bool stopwatch_read(struct stopwatch *stopwatch, bool log, uint64_t *total_ns, struct error *error);
