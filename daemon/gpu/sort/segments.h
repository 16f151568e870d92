/*
 * A segmented sort. One kernel checks the offsets and sorts the segments into classes by size. The
 * host reads its findings, and gives each class a way whose time goes by its keys alone:
 *
 *   tiny     many to a workgroup, where each key counts those before it
 *   medium   one to a workgroup, in shared memory
 *   long     all together by reduce-scan, each cut into strips of its own
 *   huge     one after another, by the plan's method; so are long ones if the job names it
 */
#pragma once

#include "daemon/gpu/sort/work.h"

uint64_t segments_notes_bytes(const struct job *job, const struct plan *plan,
                              const struct tuning *tuning);

/*
 * Leaves the result in `to`, once the submission that is being recorded has run. Bad offsets give
 * ERROR_INVALID.
 */
bool segments_record(struct work *work, struct error *error);
