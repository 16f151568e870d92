/*
 * libsortd: sort arrays through the sortd daemon.
 *
 *     sortd_client *client = sortd_client_new();
 *     if (sortd_connect(client, NULL) || sortd_sort(client, SORTD_U64, keys, count))
 *         fprintf(stderr, "%s\n", sortd_message(client));
 *     sortd_client_free(client);
 *
 * Order    Every sort is stable, descending too. -0 equals +0. All NaNs are equal and come last in
 *          both directions. Bit patterns are kept. Strings compare as unsigned bytes, NULs
 * included, and a prefix comes first. Nulls are equal, and come after all else in both directions.
 * Errors   A call returns SORTD_OK, which is 0, or a sortd_error; sortd_message() has the details.
 *          Out-parameters are written only on success.
 * Threads  Only one thread at a time may use a client, or anything made from it. Clients share
 *          nothing. After fork(), the child may only free the parent's client.
 * Growth   Later versions may add values to enums, and fields at the end of the structs that start
 *          with struct_size. A new field that is zero keeps the old behaviour.
 */
#ifndef SORTD_H
#define SORTD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct sortd_client sortd_client;
typedef struct sortd_buffer sortd_buffer;
typedef struct sortd_reservation sortd_reservation;
typedef struct sortd_semaphore sortd_semaphore;
typedef struct sortd_request sortd_request;
typedef struct sortd_status sortd_status;

typedef enum sortd_error {
    SORTD_OK = 0,

    /* The request was refused, and its buffers are untouched. */
    SORTD_E_INVALID = 1,     /* an argument or the job is wrong */
    SORTD_E_UNSUPPORTED = 2, /* this library, daemon or device cannot do it */
    SORTD_E_NO_MEMORY = 3,   /* too little host or GPU memory */
    SORTD_E_LIMIT = 4,       /* a quota is used up */
    SORTD_E_DENIED = 5,      /* this user may not ask for it */
    SORTD_E_CANCELLED = 6,   /* it was cancelled before it began */
    SORTD_E_STOPPING = 7,    /* the daemon takes no more work */
    SORTD_E_NO_DAEMON = 8,   /* nothing answers, or the client is not connected */

    /* The output is undefined. An input that is not also an output is unharmed. */
    SORTD_E_DEVICE_LOST = 9,   /* the GPU failed */
    SORTD_E_DISCONNECTED = 10, /* the daemon went away */
    SORTD_E_FAILED = 11,       /* anything else */

    /*
     * The call stopped waiting, but the job may still be running and using its buffers. From any
     * call but sortd_request_wait(), these also mean that the client has disconnected.
     */
    SORTD_E_TIMEOUT = 12,
    SORTD_E_INTERRUPTED = 13,

    /* The daemon checked the GPU's result, and found it wrong. The output is undefined. */
    SORTD_E_VERIFY_FAILED = 14,
} sortd_error;

typedef enum sortd_key_type {
    SORTD_U32 = 1,
    SORTD_I32 = 2,
    SORTD_F32 = 3,
    SORTD_U64 = 4,
    SORTD_I64 = 5,
    SORTD_F64 = 6,
    SORTD_U8 = 7,
    SORTD_I8 = 8,
    SORTD_U16 = 9,
    SORTD_I16 = 10,
    SORTD_F16 = 11,  /* IEEE 754 binary16 */
    SORTD_BF16 = 12, /* bfloat16: the high half of an f32 */
} sortd_key_type;

typedef enum sortd_algorithm {
    SORTD_ALGORITHM_AUTO = 0,
    SORTD_ALGORITHM_CPU = 1,
    SORTD_ALGORITHM_ONESWEEP = 2,
    SORTD_ALGORITHM_HYBRID = 3,
    SORTD_ALGORITHM_REDUCE_SCAN = 4,
    SORTD_ALGORITHM_BITONIC = 5,
} sortd_algorithm;

typedef enum sortd_backend {
    SORTD_BACKEND_NONE = 0,
    SORTD_BACKEND_CPU = 1,
    SORTD_BACKEND_GPU = 2,
} sortd_backend;

/* The library's version, such as "0.1.0". */
const char *sortd_version(void);

/* Static names, as sortctl spells them. NULL for a value that this library does not know. */
const char *sortd_error_name(sortd_error error);
const char *sortd_key_type_name(sortd_key_type type);
const char *sortd_algorithm_name(sortd_algorithm algorithm);
const char *sortd_backend_name(sortd_backend backend);

/* 1 if the error leaves every buffer untouched, else 0. Later versions may add to both kinds. */
int sortd_error_is_refusal(sortd_error error);

/* The size of a key in bytes, or 0 for an unknown type. */
size_t sortd_key_size(sortd_key_type type);

/* Clients ------------------------------------------------------------------------------------- */

/* NULL when out of memory. sortd_connect() and sortd_message() accept that NULL and report it. */
sortd_client *sortd_client_new(void);

/* Disconnects, and frees the client with all that was made from it. Accepts NULL. */
void sortd_client_free(sortd_client *client);

/*
 * Connects to socket_path. With NULL, that is $SORTD_SOCKET if set, else the user's socket and then
 * the system's. It never starts a daemon. A client that lost its daemon may connect again; its old
 * shared buffers can then only be read and freed, and its other old handles only freed.
 */
sortd_error sortd_connect(sortd_client *client, const char *socket_path);

/* Why the last failed call failed. Valid until the next call on this client. */
const char *sortd_message(const sortd_client *client);

/* Where the daemon keeps device buffers and runs large jobs. NONE when not connected. */
sortd_backend sortd_client_backend(const sortd_client *client);

/*
 * Lets calls that move ordinary memory use up to this many threads, the caller's included. They are
 * joined before the call returns. The default is 1.
 */
void sortd_client_set_copy_threads(sortd_client *client, unsigned count);

#define SORTD_FOREVER (-1)

/*
 * Makes every call but sortd_request_wait() give up if one reply takes longer than this. The client
 * then disconnects, and the call returns SORTD_E_TIMEOUT. The default is SORTD_FOREVER. sortd_run()
 * never gives up while it copies its result into ordinary memory, since that would lose keys.
 */
void sortd_client_set_timeout(sortd_client *client, int timeout_ms);

/* Returns nonzero to give up. It runs on the waiting thread, and must not use this client. */
typedef int sortd_interrupt_fn(void *context);

/*
 * Makes the same calls run should_give_up while they wait: after each signal, and ten times a
 * second. If it returns nonzero, they disconnect and return SORTD_E_INTERRUPTED. sortd_run() stops
 * running it once it has begun to write ordinary memory. NULL turns this off.
 */
void sortd_client_set_interrupt(sortd_client *client, sortd_interrupt_fn *should_give_up,
                                void *context);

/* Devices ------------------------------------------------------------------------------------- */

#define SORTD_ANY_DEVICE (-1)

/* How many GPUs the daemon uses, or 1 if it has only the CPU. 0 when not connected. */
int sortd_client_device_count(const sortd_client *client);

/*
 * Chooses the device, counted from 0 as in the daemon's status, for this connection's new device
 * buffers and semaphores, and for its jobs and reservations that have no array in a device buffer.
 * What exists already stays where it is. A connection starts with SORTD_ANY_DEVICE: such jobs then
 * go to the least busy device, and its device buffers all go to one that the daemon picks.
 */
sortd_error sortd_client_set_device(sortd_client *client, int index);

/*
 * The same for the first device with this UUID: cudaDeviceProp.uuid, or Vulkan's deviceUUID. It is
 * SORTD_E_UNSUPPORTED if the daemon does not use that GPU.
 */
sortd_error sortd_client_set_device_uuid(sortd_client *client, const uint8_t uuid[16]);

/* Buffers ------------------------------------------------------------------------------------- */

typedef enum sortd_buffer_kind {
    SORTD_BUFFER_SHARED = 1, /* mapped here and in the daemon: sorted with no copy by the client */
    SORTD_BUFFER_DEVICE = 2, /* in GPU memory, or in the daemon's own when it has no GPU */
} sortd_buffer_kind;

/* For a device buffer that a Vulkan or CUDA program will import: see sortd_buffer_export(). */
#define SORTD_BUFFER_EXPORTABLE 0x1U

/* Creates a zeroed buffer. That can cost far more than a sort, so reuse it. */
sortd_error sortd_buffer_new(sortd_client *client, sortd_buffer_kind kind, uint64_t size_bytes,
                             uint32_t flags, sortd_buffer **buffer);

/*
 * Shares the first size_bytes of a memfd that is sealed with F_SEAL_SHRINK. The caller still owns
 * the descriptor. flags must be 0.
 */
sortd_error sortd_buffer_from_memfd(sortd_client *client, int memfd, uint64_t size_bytes,
                                    uint32_t flags, sortd_buffer **buffer);

/* Safe while requests that use the buffer are in flight. Accepts NULL. */
void sortd_buffer_free(sortd_buffer *buffer);

/* A shared buffer's page-aligned memory; NULL for a device buffer. */
void *sortd_buffer_data(const sortd_buffer *buffer);
uint64_t sortd_buffer_size(const sortd_buffer *buffer);

/*
 * The index of a device buffer's device; SORTD_ANY_DEVICE for a shared buffer. All the device
 * buffers of one job or copy must be on the same device.
 */
int sortd_buffer_device(const sortd_buffer *buffer);

/* Copy ordinary memory into and out of a buffer, after the requests that were submitted before. */
sortd_error sortd_buffer_write(sortd_buffer *buffer, uint64_t offset_bytes, const void *from,
                               uint64_t size_bytes);
sortd_error sortd_buffer_read(sortd_buffer *buffer, uint64_t offset_bytes, void *to,
                              uint64_t size_bytes);

/*
 * Produces or consumes the piece that lies position_bytes into a stream. Every piece but the last
 * is a multiple of 4096 bytes. Returns 0, or an errno value that ends the stream with
 * SORTD_E_FAILED. It must not call this library.
 */
typedef int sortd_piece_fn(void *context, void *piece, uint64_t position_bytes, size_t size_bytes);

/* Lets the copy threads handle pieces at once. Otherwise they come in order, on this thread. */
#define SORTD_STREAM_ANY_ORDER 0x1U

/* Like write and read, for data that is not in memory, such as a file. */
sortd_error sortd_buffer_fill(sortd_buffer *buffer, uint64_t offset_bytes, uint64_t size_bytes,
                              uint32_t flags, sortd_piece_fn *produce, void *context);
sortd_error sortd_buffer_drain(sortd_buffer *buffer, uint64_t offset_bytes, uint64_t size_bytes,
                               uint32_t flags, sortd_piece_fn *consume, void *context);

/* Sharing the GPU ----------------------------------------------------------------------------- */

/* What Vulkan or CUDA needs to import an opaque descriptor. The caller sets struct_size. */
typedef struct sortd_export {
    uint32_t struct_size;
    int fd;                  /* the caller's, until a successful import takes it over */
    uint8_t device_uuid[16]; /* the importer must use this device and, in Vulkan, this driver */
    uint8_t driver_uuid[16];

    /* For a buffer only, which starts at the start of its allocation. */
    uint64_t allocation_bytes;
    uint64_t buffer_usage; /* Vulkan's usage flags of the daemon's buffer over the allocation */
    uint32_t memory_type;  /* Vulkan's memoryTypeIndex */
    uint32_t dedicated;    /* 1 if the allocation is dedicated to that buffer */
} sortd_export;

/*
 * Gives a new descriptor for an exportable buffer. An export cannot be revoked, so the daemon keeps
 * such a buffer's memory, and charges for it, until the client disconnects.
 */
sortd_error sortd_buffer_export(const sortd_buffer *buffer, sortd_export *exported);

/*
 * Creates a timeline semaphore at 0, for jobs either to wait for or to signal, never both. It is
 * SORTD_E_UNSUPPORTED unless the GPU's driver can share one. flags must be 0.
 */
sortd_error sortd_semaphore_new(sortd_client *client, uint32_t flags, sortd_semaphore **semaphore);

/* Jobs in flight still wait for it and signal it. Accepts NULL. */
void sortd_semaphore_free(sortd_semaphore *semaphore);

/* Gives a new descriptor for it. */
sortd_error sortd_semaphore_export(const sortd_semaphore *semaphore, sortd_export *exported);

/* A value of a semaphore. A NULL semaphore means "none". */
typedef struct sortd_point {
    sortd_semaphore *semaphore;
    uint64_t value;
} sortd_point;

/* Jobs ---------------------------------------------------------------------------------------- */

/* Where an array starts: in a buffer, or in ordinary memory. All zero means "none". */
typedef struct sortd_array {
    sortd_buffer *buffer;
    uint64_t offset_bytes; /* into the buffer; a multiple of the element size */
    const void *memory;    /* instead of a buffer, in sortd_run() only; written if an output */
} sortd_array;

#define SORTD_DESCENDING 0x1U
#define SORTD_TOP 0x2U /* see top_count */

/*
 * With segments and indices_out: each index counts from the start of its key's segment, as in an
 * argsort of each row of a matrix. A key outside all segments still gets its position in the input.
 */
#define SORTD_INDICES_IN_SEGMENT 0x4U

typedef enum sortd_column_kind {
    SORTD_COLUMN_NUMBERS = 1,       /* one of key_type for each row */
    SORTD_COLUMN_STRINGS = 2,       /* byte strings, which `offsets` delimits */
    SORTD_COLUMN_FIXED_STRINGS = 3, /* width_bytes for each row: UUIDs, big-endian 128-bit keys */
} sortd_column_kind;

#define SORTD_MAX_COLUMNS 32

/*
 * One key column of a table, in Apache Arrow's layout. A job only reads its columns, so their
 * arrays may overlap each other. Fields that the kind does not use must be zero.
 *
 *     sortd_column name = {.struct_size = sizeof name, .kind = SORTD_COLUMN_STRINGS,
 *                          .data = {.memory = text}, .data_size_bytes = starts[n],
 *                          .offsets = {.memory = starts}, .offset_size_bytes = 4};
 */
typedef struct sortd_column {
    uint32_t struct_size; /* the same in all of a job's columns */
    sortd_column_kind kind;
    uint32_t flags;             /* SORTD_DESCENDING, or 0 */
    sortd_key_type key_type;    /* of numbers */
    uint32_t width_bytes;       /* of fixed strings; 0 makes them all equal */
    uint32_t offset_size_bytes; /* of strings: 4 or 8. Offsets are unsigned */

    sortd_array data; /* the numbers, or the strings' bytes */

    /*
     * For strings: count + 1 offsets into data, which do not decrease or exceed data_size_bytes,
     * for nulls too. Row i is the bytes from offsets[i] up to offsets[i + 1].
     *
     * With `ends`, both arrays have `count` offsets, and row i stops at ends[i], which lies from
     * offsets[i] to offsets[i + 1]. So lines, or a field of each, are sorted where they lie.
     */
    sortd_array offsets;
    sortd_array ends;
    uint64_t data_size_bytes;

    /*
     * A bitmap, or none if no row is null. Row i is null if bit validity_offset_bits + i is 0,
     * counting from the lowest bit of the first byte.
     */
    sortd_array validity;
    uint64_t validity_offset_bits;
} sortd_column;

/*
 * One sort. An output is either exactly its own input or overlaps no other array of the job.
 *
 *     sortd_job job = {.struct_size = sizeof job, .key_type = SORTD_F32, .count = n,
 *                      .keys = {.buffer = depths}, .indices_out = {.buffer = order},
 *                      .index_size_bytes = 4};
 */
typedef struct sortd_job {
    uint32_t struct_size;
    sortd_key_type key_type;
    uint64_t count;
    uint32_t flags;
    sortd_algorithm algorithm;

    /* Orders unsigned keys by bits bit_low to bit_high - 1 alone. Both zero: by the whole key. */
    uint32_t bit_low;
    uint32_t bit_high;

    sortd_array keys;
    sortd_array keys_out; /* none: in place, except that an argsort then leaves the keys alone */

    sortd_array values;     /* a payload that moves with the keys, or none */
    sortd_array values_out; /* none: in place */

    sortd_array indices_out; /* argsort: each sorted key's position in the input; not with values */

    uint32_t value_size_bytes; /* 4 or 8 with values, else 0 */
    uint32_t index_size_bytes; /* 4 or 8 with indices_out, else 0 */

    /*
     * segment_count + 1 uint64_t offsets that do not decrease or exceed the count. The keys between
     * two offsets are sorted on their own; keys outside all segments keep their positions.
     */
    sortd_array segments;
    uint64_t segment_count;

    /*
     * With SORTD_TOP, the outputs get only the first top_count of the result, or `count` if that is
     * lower, and need no more room. No output then defaults to its input.
     *
     * With segments, they get the first top_count of each segment (all of a shorter one), with no
     * gaps and no keys from outside the segments. They need room for top_count * segment_count, or
     * `count` if that is lower. Only the outcome's output_count are written.
     */
    uint64_t top_count;

    /*
     * A uint32_t that is read once, when the job runs. Only that many keys are sorted, `count` at
     * most, and nothing past them is written. Not with segments.
     */
    sortd_array indirect_count;

    sortd_reservation *reservation; /* see sortd_reserve(); or NULL */

    /*
     * The job begins only once `wait` is reached. The daemon signals `signal` when the job has
     * ended, and so have all earlier jobs that signal the same semaphore. It does so even if the
     * job was refused, was cancelled or failed. Each signal's value must be above the last, by less
     * than 2^31. A job with either must have all its arrays in buffers.
     */
    sortd_point wait;
    sortd_point signal;

    /*
     * Instead of keys: up to SORTD_MAX_COLUMNS columns of `count` rows, fewer than 2^32. The first
     * column in which two rows differ orders them. The one output is indices_out. Such a job has no
     * key_type, bits, SORTD_DESCENDING, values, indirect_count or reservation, and may have the
     * rest. The call reads this list before it returns.
     */
    const sortd_column *columns;
    uint64_t column_count;
} sortd_job;

/* How a job ran. The caller sets struct_size. */
typedef struct sortd_outcome {
    uint32_t struct_size;
    sortd_backend backend;
    sortd_algorithm algorithm;
    uint32_t plan_cached;  /* 1 if the daemon had a plan for this shape of job */
    uint64_t sort_ns;      /* the time in the back end's kernels, without separate copies */
    uint64_t total_ns;     /* from its arrival, or the end of its wait, to its end */
    uint64_t output_count; /* for top-k with segments, the elements written to each output */
    uint64_t device;       /* the index of the GPU that ran it, if one did */
} sortd_outcome;

/* Sorts an ordinary array in place, ascending. */
sortd_error sortd_sort(sortd_client *client, sortd_key_type type, void *keys, uint64_t count);

/*
 * Runs any job and waits for it. outcome may be NULL. Ordinary memory needs no alignment, and may
 * be NULL if the count is 0. A pointer into one of the client's shared buffers is not copied.
 */
sortd_error sortd_run(sortd_client *client, const sortd_job *job, sortd_outcome *outcome);

/*
 * Sets aside the memory and plans for a job, without running it or reading its arrays. A job that
 * names the reservation then allocates and builds nothing. It must have the same key type, bits,
 * algorithm and payload, and its arrays in the same kinds of place; its count, top_count and
 * segment_count may be lower. The jobs of one reservation run one at a time.
 */
sortd_error sortd_reserve(sortd_client *client, const sortd_job *largest,
                          sortd_reservation **reservation);

/* Safe while jobs that name it are in flight. Accepts NULL. */
void sortd_reservation_free(sortd_reservation *reservation);

/* Requests in flight -------------------------------------------------------------------------- */

/*
 * Start a job on buffers, or a copy between them, without waiting for it. A call that sends blocks
 * only while over a thousand of this client's requests are in flight. Requests on overlapping
 * ranges take effect in the order submitted if either writes; others may overtake. The result
 * comes from sortd_request_wait(). Leave the ranges alone until then.
 */
sortd_error sortd_submit(sortd_client *client, const sortd_job *job, sortd_request **request);
sortd_error sortd_submit_copy(sortd_client *client, const sortd_array *target,
                              const sortd_array *source, uint64_t size_bytes,
                              sortd_request **request);

/*
 * Returns the request's result, as often as asked. A timeout of 0 polls. outcome may be NULL.
 * A signal handler interrupts the wait, unless it has SA_RESTART and the wait is SORTD_FOREVER.
 */
sortd_error sortd_request_wait(sortd_request *request, int timeout_ms, sortd_outcome *outcome);

/* Asks to withdraw a request. Its own result says whether it was CANCELLED, or ran to its end. */
sortd_error sortd_request_cancel(sortd_request *request);

/* A request that is freed in flight still runs, but its result is lost. Accepts NULL. */
void sortd_request_free(sortd_request *request);

/* May call the library, and free the request, but not the client. */
typedef void sortd_done_fn(void *context, sortd_request *request, sortd_error result);

/* Makes sortd_client_dispatch() call done once, when the request has ended. */
void sortd_request_on_done(sortd_request *request, sortd_done_fn *done, void *context);

/*
 * A descriptor that is readable when sortd_client_dispatch() has work. The client owns it, and it
 * stays the same across reconnects. The first call creates it, and gives -1 if it cannot.
 */
int sortd_client_fd(sortd_client *client);

/*
 * Reads the replies that have arrived and runs their callbacks. Never waits. If the daemon has
 * gone, it runs the callbacks of all requests first, and then returns SORTD_E_DISCONNECTED.
 */
sortd_error sortd_client_dispatch(sortd_client *client);

/* The daemon ---------------------------------------------------------------------------------- */

typedef enum sortd_metric_kind {
    SORTD_METRIC_TEXT = 1,
    SORTD_METRIC_COUNTER = 2, /* only ever grows */
    SORTD_METRIC_GAUGE = 3,
    SORTD_METRIC_FLAG = 4, /* its number is 0 or 1 */
} sortd_metric_kind;

/* Only the library allocates this, as part of a status, so later versions may add fields. */
typedef struct sortd_metric {
    const char *name;
    const char *subject; /* "" for the daemon as a whole */
    sortd_metric_kind kind;
    const char *text; /* "" unless the kind is TEXT */
    uint64_t number;
} sortd_metric;

/* Takes a snapshot of the daemon's state, which may outlive the client. */
sortd_error sortd_status_new(sortd_client *client, sortd_status **status);
void sortd_status_free(sortd_status *status);

/* NULL past the last metric. */
const sortd_metric *sortd_status_metric(const sortd_status *status, size_t index);

/* Asks the daemon to finish its jobs and exit, and waits until it has released its socket. */
sortd_error sortd_stop_daemon(sortd_client *client);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
