/*
 * Copies a job's input into scratch memory, and its result back.
 *
 * A short copy, or one within the GPU, goes in the same submission as the kernels, which costs
 * small jobs the least; such a copy is "inline". Any other is made before or after that submission,
 * in slices on the transfer queues.
 *
 * Kernels can address an array that is on the GPU already. An operation has a kernel copy such an
 * input, or reads it where it is; and it may claim such an output, and write that itself.
 */
#pragma once

#include "daemon/gpu/sort/gpu_job.h"

/* Whether all of the job's copies are inline, once staged_jobs.h has staged those that need it. */
bool copies_are_inline(const struct job *job, const struct tuning *tuning);

/* Allocates what the copies need, so that a job that cannot have it is refused before it begins. */
bool copies_prepare(struct lane *lane, const struct job *job, struct error *error);

/* For jobs that share a stream, uploads the inputs that kernels cannot address, or records that. */
bool copies_upload(struct gpu_job *sorts, size_t count, struct error *error);

/* Adds a kernel that copies the other inputs, unless that is done. */
void copies_add_inputs(struct gpu_job *sort);

/* Makes `from` name them instead, and marks the job's keys as untrusted if they are among them. */
void copies_skip_inputs(struct gpu_job *sort);

/* The outputs that kernels can address, which the caller must now write; and `to` for the others.
 */
Arrays copies_claim_outputs(struct gpu_job *sort);

/* Whether an inline copy of an output is still to come. */
bool copies_need_submission(const struct gpu_job *sort);

/* Adds the kernel that writes the job's outputs, if one does. Returns whether it uses the bus. */
bool copies_add_kernels(struct gpu_job *sort);

/* Records the other inline copies of outputs, submits, and waits. */
bool copies_submit(struct gpu_job *sorts, size_t count, struct error *error);

/* Copies the outputs that are not inline, and returns once they have arrived. */
bool copies_download(struct gpu_job *sort, struct error *error);
