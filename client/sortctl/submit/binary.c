/* Copies the keys and values into buffers, runs one job, and writes its result. */
#include "client/sortctl/submit/binary.h"

#include <inttypes.h>

#include "client/sortctl/arrays/joined_files.h"
#include "client/sortctl/arrays/npy.h"
#include "client/sortctl/base/progress.h"
#include "client/sortctl/jobs/connect.h"

struct binary_job {
    const struct submit_options *options;
    struct job_runner *runner;
    struct joined_files keys;
    struct joined_files values;
    sortd_key_type type;
    bool npy;
};

static void add_raw(struct binary_job *binary, struct input *input)
{
    if (!binary->type)
        die(EXIT_USAGE, "--binary needs --type");

    size_t key_size = sortd_key_size(binary->type);
    uint64_t size_bytes = joined_files_add(&binary->keys, input);

    if (size_bytes % key_size)
        die(EXIT_REFUSED, "%s: %" PRIu64 " bytes are not a whole number of %s keys; check --type",
            input->name, size_bytes, sortd_key_type_name(binary->type));
}

static void add_npy(struct binary_job *binary, struct input *input)
{
    struct npy_header header = npy_read_header(input);

    if (!binary->type && header.type == SORTD_BF16)
        die(EXIT_REFUSED, "%s: the elements have no type; if they are bfloat16, add --type bf16",
            input->name);
    if (binary->type && header.type != binary->type)
        die(EXIT_REFUSED, "%s: the array holds %s, but %s %s", input->name,
            sortd_key_type_name(header.type),
            binary->options->job.key_type ? "--type says" : "the first holds",
            sortd_key_type_name(binary->type));
    binary->type = header.type;
    npy_check_size(input->name, header, joined_files_add(&binary->keys, input));
}

static void read_keys(struct binary_job *binary, struct input *input)
{
    char *const *paths = binary->options->paths;

    for (size_t i = 0; paths[i]; i++) {
        if (i)
            input_open(input, paths[i]);
        if (npy_is_next(input) != binary->npy)
            die(EXIT_REFUSED, "%s: either all files are .npy arrays or none is", input->name);
        if (binary->npy)
            add_npy(binary, input);
        else
            add_raw(binary, input);
    }
}

static void load(void *context, const sortd_job *job)
{
    const struct binary_job *binary = context;

    joined_files_copy(&binary->keys, binary->runner->client, job->keys.buffer);
    if (job->values.buffer)
        joined_files_copy(&binary->values, binary->runner->client, job->values.buffer);
}

static int write_piece(void *output, void *piece, uint64_t position_bytes, size_t size_bytes)
{
    (void)position_bytes;
    output_write(output, piece, size_bytes);
    progress_add(size_bytes);
    return 0;
}

static void write_buffer(struct output *output, sortd_client *client, sortd_buffer *buffer,
                         uint64_t size_bytes)
{
    progress_phase("writing", size_bytes);
    require(client, sortd_buffer_drain(buffer, 0, size_bytes, 0, write_piece, output));
}

static void write_result(const struct binary_job *binary, const sortd_job *job,
                         struct record_writer *writer)
{
    sortd_client *client = binary->runner->client;
    sortd_key_type type = job->key_type;
    uint64_t count = job_result_count(job);

    if (job->index_size_bytes)
        type = job->index_size_bytes == 4 ? SORTD_U32 : SORTD_U64;
    if (job->values.buffer)
        write_buffer(&writer->values_output, client, job_result_values(job),
                     count * job->value_size_bytes);
    if (binary->npy)
        npy_write_header(&writer->output, (struct npy_header){type, count});
    write_buffer(&writer->output, client, job_result(job), count * sortd_key_size(type));
}

void submit_binary(struct submit_options *options, struct pipeline *pipeline, struct input *input)
{
    struct binary_job binary = {options, &pipeline->runner, .type = options->job.key_type,
                                .npy = npy_is_next(input)};
    sortd_job job = job_with_segments(options->job, &pipeline->segments);

    if (options->text_option)
        die(EXIT_USAGE, "%s is for text, not for %s", options->text_option,
            binary.npy ? "a .npy array" : "--binary");
    if (pipeline->writer.positions && !options->index_size_bytes)
        options->index_size_bytes = 4;
    read_keys(&binary, input);
    if (options->values_path) {
        input_open(input, options->values_path);
        joined_files_add(&binary.values, input);
    }

    job.key_type = binary.type;
    job.count = binary.keys.size_bytes / sortd_key_size(binary.type);
    job.index_size_bytes = options->index_size_bytes;
    job.value_size_bytes = options->value_size_bytes;
    submit_check_count(options, &pipeline->segments, job.count, binary.values.size_bytes);
    runner_run(binary.runner, &job, load, &binary);
    write_result(&binary, &job, &pipeline->writer);
    job_free_buffers(&job);
    joined_files_deinit(&binary.keys);
    joined_files_deinit(&binary.values);
}
