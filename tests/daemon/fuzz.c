/*
 * libFuzzer's way into the request path: decoding, validation, quotas, scheduling, columns
 * and the CPU.
 *
 * An input is one connection's packets, with SEPARATOR between them. The connection starts
 * with three buffers: 1 and 2 are the same memfd, and 3 is a device buffer. The CPU is given the
 * mock GPU's exports and semaphores. Every request must be answered exactly once, and at the end
 * nothing may be charged.
 */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/columns/columns.h"
#include "daemon/cpu/cpu.h"
#include "daemon/server/dispatch.h"
#include "daemon/util.h"
#include "tests/daemon/mock_sharing.h"

#define SEPARATOR "NEXT"
#define BUFFER_BYTES 4096

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size_bytes);

static uv_loop_t loop;
static struct server_state state;
static struct user *user;
static int sockets[2]; /* the daemon's end, then the client's */
static int memfd;

static void require(bool condition, const char *what)
{
    if (condition)
        return;
    warnx("%s", what);
    abort();
}

static void set_up(void)
{
    const struct cpu_settings settings = {16 * MIB, .thread_count = 1, .cache_bytes = KIB};
    struct error error = {0};
    struct backend *cpu = cpu_backend_new(&settings, &error);

    require(cpu, error.message);
    state.backends = (struct backends){{columns_backend_new(cpu, cpu, &error)}, 1};
    require(state.backends.list[0], error.message);
    state.backends.list[0]->sharing = mock_sharing(0);
    state.store = store_new(&state.backends, &error);
    state.scheduler = scheduler_new(&state.backends, &error);
    state.socket_path = "";
    TAILQ_INIT(&state.sessions);
    quota_table_init(&state.quotas, (struct quota_amounts){{[QUOTA_CONNECTIONS] = 1,
                                                            [QUOTA_BUFFERS] = 16,
                                                            [QUOTA_SHARED_BYTES] = MIB,
                                                            [QUOTA_JOBS] = 16,
                                                            [QUOTA_EXPORTS] = 4,
                                                            [QUOTA_DEVICE_BYTES] = MIB}});
    user = quota_table_user(&state.quotas, geteuid(), &error);
    require(state.store && state.scheduler && user, error.message);

    memfd = memfd_create("fuzz", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    require(!uv_loop_init(&loop) && !uv_async_init(&loop, &state.stop, NULL) &&
                !socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) &&
                !ftruncate(memfd, BUFFER_BYTES) && !fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK),
            "cannot set up");
}

/* Returns whether the packet was a request, and so is owed a reply. */
static bool deliver(struct session *session, const uint8_t *bytes, size_t size_bytes)
{
    Sortd__Wire__Request *request = sortd__wire__request__unpack(NULL, size_bytes, bytes);
    if (!request)
        return false;

    struct packet packet = {.fds = {memfd}};

    packet.fd_count = request->kind_case == SORTD__WIRE__REQUEST__KIND_REGISTER_BUFFER;
    dispatch_is_slow(request);
    dispatch_request(session, request, &packet);
    sortd__wire__request__free_unpacked(request, NULL);
    return true;
}

static size_t take_replies(struct outbox *outbox)
{
    struct packet packet;
    size_t count = 0;

    for (; outbox_flush(outbox), !packet_receive(sockets[1], MSG_DONTWAIT, &packet); count++)
        packet_close_fds(&packet);
    require(!outbox->broken, "a reply could not be sent");
    return count;
}

/* Offsets that rise by 1 as 32-bit numbers, then by 16 as 64-bit ones, and then text that repeats.
 */
static void fill_memfd(void)
{
    struct {
        uint32_t narrow[BUFFER_BYTES / 16];
        uint64_t wide[BUFFER_BYTES / 32];
        char text[BUFFER_BYTES / 2];
    } contents;

    for (size_t i = 0; i < ARRAY_LENGTH(contents.narrow); i++)
        contents.narrow[i] = (uint32_t)i;
    for (size_t i = 0; i < ARRAY_LENGTH(contents.wide); i++)
        contents.wide[i] = 16 * i;
    for (size_t i = 0; i < sizeof contents.text; i++)
        contents.text[i] = (char)(i % 53 == 0 ? i : 'a');
    require(pwrite(memfd, &contents, sizeof contents, 0) == BUFFER_BYTES, "cannot fill the memfd");
}

static void open_session(struct session *session, struct outbox *outbox)
{
    struct error error = {0};
    uint64_t inode;
    uint64_t id;

    state.stopping = false;
    fill_memfd();
    state.waiters[0] =
        semaphore_waiter_new(state.backends.list[0]->sharing, state.scheduler, &error);
    require(state.waiters[0], error.message);
    outbox_init(outbox, sockets[0], &state.stop);
    session_init(session, &state, outbox, (struct ucred){.uid = user->uid}, user);
    require(store_check_memfd(memfd, BUFFER_BYTES, &inode, &error), error.message);
    for (unsigned i = 0; i < 3; i++) {
        struct buffer *buffer =
            i < 2 ? store_map(state.store, user, memfd, inode, BUFFER_BYTES, &error)
                  : store_allocate(state.store, user, 0, BUFFER_BYTES, &error);

        require(handle_table_make_room(&session->handles, &error) &&
                    handle_table_add(&session->handles, HANDLE_BUFFER, buffer, &id),
                error.message);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size_bytes)
{
    const uint8_t *end = input + size_bytes;
    struct session session;
    struct outbox outbox;
    size_t owed = 0;

    if (!user)
        set_up();
    open_session(&session, &outbox);
    while (input < end) {
        const uint8_t *next = memmem(input, end - input, SEPARATOR, strlen(SEPARATOR));

        owed += deliver(&session, input, (next ? next : end) - input);
        input = next ? next + strlen(SEPARATOR) : end;
    }

    session_close(&session);
    while (!outbox_drain(&outbox))
        sched_yield();
    require(take_replies(&outbox) == owed, "a request was not answered exactly once");
    outbox_deinit(&outbox);
    semaphore_waiter_free(state.waiters[0]);
    store_wait_freed(state.store);

    struct quota_amounts held = user_held(user);

    for (unsigned quota = 0; quota < QUOTA_COUNT; quota++)
        require(held.of[quota] == 0, "a charge was not refunded");
    return 0;
}
