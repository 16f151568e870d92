/*
 * The main of each timing program, which bench.py drives. It reads a task a line,
 *
 *     PLACE TYPE DISTRIBUTION|SHAPE COUNT keys|pairs all-bits|varying-bits ALGORITHM
 *         COPY_THREADS TOP_COUNT SEGMENT_SIZE|mixed
 *
 * where the last two are 0 for a whole sort. It answers with the sorter's remark and each run's
 * nanoseconds, parted by tabs. One seed gives every sorter the same keys. Each timed result is
 * checked, and a wrong one ends the program.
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
#include <sys/param.h>

#include "daemon/util.h"
#include "tests/bench/check.h"
#include "tests/bench/load.h"
#include "tests/bench/sorter.h"
#include "tests/support/keys.h"
#include "tests/support/order.h"
#include "tests/support/shapes.h"

#define SEED 1
#define MS UINT64_C(1000000)
#define MAX_RUNS 51

/* Mixed segments lie below 2^MIXED_BITS keys, but for one that holds a quarter of all. */
#define MIXED_BITS 16

/* A GPU lowers its clocks when idle, and takes over a second to raise them under a light load. */
#define PAUSE_NS (2000 * MS)
#define LONG_WARM_UP_NS (1500 * MS)
#define SHORT_WARM_UP_NS (15 * MS)

struct timer {
    struct task task;
    const struct shape *shape;
    enum distribution distribution; /* if there is no shape */
    bool varying_bits;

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

/* Which value below the limit has the word as its name. */
static unsigned value_named(const char *word, const char *(*name_of)(unsigned), unsigned limit)
{
    for (unsigned value = 0; value < limit; value++)
        if (name_of(value) && strcmp(name_of(value), word) == 0)
            return value;
    errx(EXIT_FAILURE, "unknown name \"%s\"", word);
}

static const char *place_name(unsigned place)
{
    static const char *const names[PLACE_COUNT] = {"resident", "device",   "exported", "turns",
                                                   "pinned",   "ordinary", "copies"};

    return names[place];
}

/* Each power of two is as likely as any other. */
static uint64_t mixed_size(uint64_t segment)
{
    uint64_t least = UINT64_C(1) << random_word(SEED, 2 * segment) % MIXED_BITS;

    return least + random_word(SEED, 2 * segment + 1) % least;
}

/* Returns how many segments there are, and writes their ends unless offsets is NULL. */
static uint64_t cut_segments(uint64_t count, const char *sizes, uint64_t *offsets)
{
    bool mixed = strcmp(sizes, "mixed") == 0;
    uint64_t even_size = strtoull(sizes, NULL, 10);
    bool owes_huge = mixed;
    uint64_t segment = 0;

    for (uint64_t end = 0; end < count && (mixed || even_size); segment++) {
        bool huge = owes_huge && end >= count / 2;
        uint64_t size = mixed ? mixed_size(segment) : even_size;

        owes_huge &= !huge;
        end += huge ? count / 4 : size;
        end = MIN(end, owes_huge ? count / 2 : count);
        if (offsets)
            offsets[segment + 1] = end;
    }
    return segment;
}

static void read_segments(struct task *task, const char *sizes)
{
    free(task->offsets);
    task->segment_count = cut_segments(task->count, sizes, NULL);
    task->offsets = calloc(task->segment_count + 1, sizeof *task->offsets);
    if (!task->offsets)
        err(EXIT_FAILURE, "calloc");
    cut_segments(task->count, sizes, task->offsets);
}

static void choose_keys(struct timer *timer, const char *name)
{
    timer->shape = shape_find(name, timer->task.type);
    if (!timer->shape)
        timer->distribution = value_named(name, keys_name, KEYS_DISTRIBUTION_COUNT);
}

static void read_task(struct timer *timer, char *line)
{
    struct task *task = &timer->task;

    task->place = value_named(next_word(&line), place_name, PLACE_COUNT);
    task->type = value_named(next_word(&line), sortd_key_type_name, UINT8_MAX);
    choose_keys(timer, next_word(&line));
    task->count = next_number(&line);
    task->size_bytes = task->count * key_size(task->type);
    task->values_offset_bytes = 0;
    if (strcmp(next_word(&line), "pairs") == 0) {
        task->values_offset_bytes = round_up(task->size_bytes, 4 * KIB);
        task->size_bytes = task->values_offset_bytes + 4 * task->count;
    }
    timer->varying_bits = strcmp(next_word(&line), "varying-bits") == 0;
    task->algorithm = value_named(next_word(&line), sortd_algorithm_name, UINT8_MAX);
    task->copy_threads = (unsigned)next_number(&line);
    task->top_count = next_number(&line);
    task->top_count = MIN(task->top_count, task->count);
    read_segments(task, next_word(&line));
    if ((task->top_count || task->segment_count) && !task_is_resident(task))
        errx(EXIT_FAILURE, "a top and segments are timed in GPU memory");
    if (task->segment_count && task->values_offset_bytes)
        errx(EXIT_FAILURE, "segments are timed for keys alone");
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

    if (timer->shape)
        shape_generate(timer->shape, task->block, task->count, SEED);
    else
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
    task->bit_high = timer->shape ? timer->shape->bit_high : 8 * key_size(task->type);
    if (timer->varying_bits)
        task->bit_high = varying_bit_high(task);
    sorter_prepare(task);
}

static uint64_t run_on_fresh_keys(const struct timer *timer)
{
    if (!task_is_resident(&timer->task))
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

static uint64_t timed_run(const struct timer *timer, const struct check *check)
{
    const struct task *task = &timer->task;

    if (task_is_resident(task))
        sorter_run(task); /* wakes the GPU, which idled during the last check */

    uint64_t elapsed_ns = run_on_fresh_keys(timer);

    if (task_is_resident(task))
        sorter_fetch(task);

    const char *fault = check_result(check);

    if (fault)
        errx(EXIT_FAILURE, "WRONG RESULT: %s", fault);
    return elapsed_ns;
}

/* Small sorts are noisy and cheap, and large ones are neither. */
static unsigned run_count(uint64_t count)
{
    if (count <= UINT64_C(1) << 16)
        return MAX_RUNS;
    if (count <= UINT64_C(1) << 20)
        return 11;
    return count <= UINT64_C(1) << 24 ? 5 : 3;
}

static void measure(struct timer *timer)
{
    unsigned runs = run_count(timer->task.count);
    uint64_t times_ns[MAX_RUNS];

    set_up(timer);

    struct check *check = check_new(&timer->task);

    warm_up(timer);
    for (unsigned i = 0; i < runs; i++)
        times_ns[i] = timed_run(timer, check);
    timer->last_run_ns = now_ns();
    check_free(check);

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
    free(timer.task.offsets);
    free(timer.ordinary);
    return EXIT_SUCCESS;
}
