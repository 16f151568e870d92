/*
 * One process's part of a crowd: threads that each keep some jobs in flight, without a pause.
 * A wrong result ends the program.
 */
#pragma once

#include <stdint.h>

/* Allocates everything for depth jobs of count keys on each thread, and runs each job once. */
struct load *load_new(uint64_t count, unsigned threads, unsigned depth);

/* Accepts NULL. */
void load_free(struct load *load);

/*
 * Sorts from now until end_ns, and counts from start_ns, both by now_ns(). Prints a line with the
 * jobs a second, and the median, 99th percentile and longest latency in nanoseconds.
 */
void load_run(struct load *load, uint64_t start_ns, uint64_t end_ns);
