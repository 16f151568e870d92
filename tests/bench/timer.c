/*
 * The main of each timing program, which bench.py drives. It reads a task a line,
 *
 *     PLACE TYPE DISTRIBUTION COUNT keys|pairs all-bits|varying-bits ALGORITHM COPY_THREADS
 *
 * and answers with the sorter's remark and each run's nanoseconds, parted by tabs. One seed gives
 * every sorter the same keys. Each timed result is checked, and a wrong one ends the program.
 *
 * crowd.py sends two other lines, which load.h describes:
 *
 *     load COUNT THREADS DEPTH
 *     run START_NS END_NS
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/util.h"
#include "tests/bench/load.h"
#include "tests/bench/sorter.h"
#include "tests/support/keys.h"
#include "tests/support/verify.h"

#define SEED 1
#define MS UINT64_C(1000000)
#define MOST_RUNS 51

/* A GPU lowers its clocks when idle, and takes over a second to raise them under a light load. */
#define PAUSE_NS (2000 * MS)
#define LONG_WARM_UP_NS (1500 * MS)
#define SHORT_WARM_UP_NS (15 * MS)

struct timer {
    struct task task;
    enum distribution distribution;
    bool varying_bits;
    struct records records;

    void *ordinary;
    uint64_t ordinary_bytes;
    uint64_t last_run_ns;

    struct load *load;
};

static const char *next_word(char **line)
{
    const char *word = strsep(line, " \n");

    if (!word || !*word)
        errx(EXIT_FAILURE, "a task has too few words");
    return word;
}

static uint64_t next_number(char **line)
{
    return strtoull(next_word(line), NULL, 10);
}

/* Which value below the limit has the next word as its name. */
static unsigned next_named(char **line, const char *(*name_of)(unsigned), unsigned limit)
{
    const char *word = next_word(line);

    for (unsigned value = 0; value < limit; value++)
        if (name_of(value) && strcmp(name_of(value), word) == 0)
            return value;
    errx(EXIT_FAILURE, "unknown name \"%s\"", word);
}

static const char *place_name(unsigned place)
{
    static const char *const names[PLACE_COUNT] = {"resident", "pinned", "ordinary", "copies"};

    return names[place];
}

static void read_task(struct timer *timer, char *line)
{
    struct task *task = &timer->task;

    task->place = next_named(&line, place_name, PLACE_COUNT);
    task->type = next_named(&line, sortd_key_type_name, UINT8_MAX);
    timer->distribution = next_named(&line, keys_name, KEYS_DISTRIBUTION_COUNT);
    task->count = next_number(&line);
    task->size_bytes = task->count * key_size(task->type);
    task->values_offset_bytes = 0;
    if (strcmp(next_word(&line), "pairs") == 0) {
        task->values_offset_bytes = round_up(task->size_bytes, 4 * KIB);
        task->size_bytes = task->values_offset_bytes + 4 * task->count;
    }
    timer->varying_bits = strcmp(next_word(&line), "varying-bits") == 0;
    task->algorithm = next_named(&line, sortd_algorithm_name, UINT8_MAX);
    task->copy_threads = (unsigned)next_number(&line);
}

static void *ordinary_memory(struct timer *timer, uint64_t size_bytes)
{
    if (timer->ordinary_bytes < size_bytes) {
        free(timer->ordinary);
        timer->ordinary = malloc(size_bytes);
        timer->ordinary_bytes = size_bytes;
        if (!timer->ordinary)
            err(EXIT_FAILURE, "malloc");
    }
    return timer->ordinary;
}

static void generate(const struct timer *timer)
{
    const struct task *task = &timer->task;

    keys_generate(task->block, task->type, task->count, timer->distribution, SEED);
    if (task->values_offset_bytes)
        keys_number((char *)task->block + task->values_offset_bytes, 4, task->count);
}

/* One more than the highest bit in which two keys differ. */
static uint32_t varying_bit_high(const struct task *task)
{
    uint32_t size_bytes = key_size(task->type);
    uint64_t differing = 1;

    for (uint64_t i = 0; i < task->count; i++)
        differing |=
            element_get(task->block, size_bytes, i) ^ element_get(task->block, size_bytes, 0);
    return 64 - __builtin_clzll(differing);
}

static void set_up(struct timer *timer)
{
    struct task *task = &timer->task;

    task->block = task->place == PLACE_ORDINARY ? ordinary_memory(timer, task->size_bytes)
                                                : sorter_pinned_memory(task->size_bytes);
    generate(timer);
    task->bit_high = timer->varying_bits ? varying_bit_high(task) : 8 * key_size(task->type);
    timer->records = (struct records){
        .order.type = task->type,
        .count = task->count,
        .keys = task->block,
        .positions = (char *)task->block + task->values_offset_bytes,
        .position_size_bytes = task->values_offset_bytes ? 4 : 0,
    };
    sorter_prepare(task);
}

static uint64_t run_on_fresh_keys(const struct timer *timer)
{
    if (timer->task.place != PLACE_RESIDENT)
        generate(timer);
    return sorter_run(&timer->task);
}

/* The first run, which may build plans and pipelines, does not count towards the time. */
static void warm_up(const struct timer *timer)
{
    sorter_run(&timer->task);

    uint64_t start_ns = now_ns();
    uint64_t length_ns =
        start_ns - timer->last_run_ns > PAUSE_NS ? LONG_WARM_UP_NS : SHORT_WARM_UP_NS;

    while (now_ns() - start_ns < length_ns && timer->task.place != PLACE_ORDINARY)
        run_on_fresh_keys(timer);
}

static uint64_t timed_run(const struct timer *timer, uint64_t fingerprint)
{
    const struct task *task = &timer->task;
    const char *fault;

    if (task->place == PLACE_RESIDENT)
        sorter_run(task); /* wakes the GPU, which idled during the last check */

    uint64_t elapsed_ns = run_on_fresh_keys(timer);

    if (task->place == PLACE_RESIDENT)
        sorter_fetch(task);
    if (task->place == PLACE_COPIES)
        fault = verify_fingerprint(&timer->records) == fingerprint ? NULL : "the copy differs";
    else
        fault = verify_sorted(&timer->records, fingerprint);
    if (fault)
        errx(EXIT_FAILURE, "WRONG RESULT: %s", fault);
    return elapsed_ns;
}

/* Small sorts are noisy and cheap, and large ones are neither. */
static unsigned run_count(uint64_t count)
{
    if (count <= UINT64_C(1) << 16)
        return MOST_RUNS;
    if (count <= UINT64_C(1) << 20)
        return 11;
    return count <= UINT64_C(1) << 24 ? 5 : 3;
}

static void measure(struct timer *timer)
{
    unsigned runs = run_count(timer->task.count);
    uint64_t times_ns[MOST_RUNS];

    set_up(timer);

    uint64_t fingerprint = verify_fingerprint(&timer->records);

    warm_up(timer);
    for (unsigned i = 0; i < runs; i++)
        times_ns[i] = timed_run(timer, fingerprint);
    timer->last_run_ns = now_ns();

    printf("%s", sorter_remark());
    for (unsigned i = 0; i < runs; i++)
        printf("\t%" PRIu64, times_ns[i]);
    putchar('\n');
}

static void replace_load(struct timer *timer, char *words)
{
    uint64_t count = next_number(&words);
    unsigned threads = (unsigned)next_number(&words);

    load_free(timer->load);
    timer->load = load_new(count, threads, (unsigned)next_number(&words));
    puts("ready");
}

static void run_load(const struct timer *timer, char *words)
{
    uint64_t start_ns = next_number(&words);

    if (!timer->load)
        errx(EXIT_FAILURE, "there is no load to run");
    load_run(timer->load, start_ns, next_number(&words));
}

int main(int argc, char **argv)
{
    struct timer timer = {0};
    char line[256];

    (void)argc;
    setlinebuf(stdout);
    sorter_open(argv + 1);
    while (fgets(line, sizeof line, stdin)) {
        if (strncmp(line, "load ", 5) == 0) {
            replace_load(&timer, line + 5);
        } else if (strncmp(line, "run ", 4) == 0) {
            run_load(&timer, line + 4);
        } else {
            read_task(&timer, line);
            measure(&timer);
        }
    }
    load_free(timer.load);
    free(timer.ordinary);
    return EXIT_SUCCESS;
}
