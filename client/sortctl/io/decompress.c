/* Feeds a file to its codec. It may hold several streams, and be padded with zeros. */
#include "client/sortctl/io/decompress.h"

#include <stdlib.h>

#include "client/sortctl/base/die.h"
#include "client/sortctl/io/codecs.h"

#define COMPRESSED_BYTES (128 * KIB)
#define MAX_STEP_BYTES (1024 * MIB)

/* logrotate and log shippers sometimes compress a file that already is. */
#define MAX_LAYERS 4

struct decompressor {
    struct input_filter filter; /* first, so that a pointer to it is one to this struct */
    const struct codec *codec;
    void *state; /* NULL between streams */
    struct input compressed;
    struct codec_buffers buffers;
    char bytes[COMPRESSED_BYTES];
};

__attribute__((noreturn)) static void refuse(const struct decompressor *decompressor,
                                             const char *reason)
{
    die(EXIT_REFUSED, "%s: the %s data is truncated or corrupt: %s", decompressor->compressed.name,
        decompressor->codec->name, reason);
}

/* False if there is no compressed byte to be had. */
static bool refill(struct decompressor *decompressor)
{
    char *bytes = decompressor->bytes;
    struct substr *in = &decompressor->buffers.in;

    if (!substr_size(*in))
        *in = (struct substr){
            bytes, bytes + input_read(&decompressor->compressed, bytes, COMPRESSED_BYTES)};
    return substr_size(*in);
}

static bool start_stream(struct decompressor *decompressor)
{
    while (refill(decompressor)) {
        if (*decompressor->buffers.in.begin) {
            decompressor->state = decompressor->codec->start();
            return true;
        }
        decompressor->buffers.in.begin++;
    }
    return false;
}

static size_t read_unpacked(struct input_filter *filter, char *to, size_t size_bytes)
{
    struct decompressor *decompressor = (struct decompressor *)filter;
    struct codec_buffers *buffers = &decompressor->buffers;
    bool has_input = true;

    buffers->out = to;
    buffers->out_end = to + MIN(size_bytes, MAX_STEP_BYTES);
    while (buffers->out == to && has_input && (decompressor->state || start_stream(decompressor))) {
        has_input = refill(decompressor); /* Even without, the codec may have output in hand. */

        const char *fault = decompressor->codec->unpack(decompressor->state, buffers);

        if (fault)
            refuse(decompressor, fault);
        if (buffers->ended) {
            decompressor->codec->free(decompressor->state);
            decompressor->state = NULL;
        }
    }
    filter->waiting = decompressor->compressed.waiting;
    if (buffers->out == to && decompressor->state && !filter->waiting)
        refuse(decompressor, "it ends too soon");
    return (size_t)(buffers->out - to);
}

static void free_decompressor(struct input_filter *filter)
{
    struct decompressor *decompressor = (struct decompressor *)filter;

    if (decompressor->state)
        decompressor->codec->free(decompressor->state);
    input_close(&decompressor->compressed);
    free(decompressor);
}

static const struct codec *find_codec(struct input *input)
{
    return codec_find(input_peek(input, MAX_CODEC_MAGIC_BYTES));
}

bool is_compressed(struct input *input)
{
    return find_codec(input);
}

bool decompress(struct input *input)
{
    unsigned layers = 0;

    for (const struct codec *codec; layers < MAX_LAYERS && (codec = find_codec(input)); layers++) {
        struct decompressor *decompressor = allocate(1, sizeof *decompressor);

        decompressor->filter = (struct input_filter){read_unpacked, .free = free_decompressor};
        decompressor->codec = codec;
        input_wrap(input, &decompressor->filter, &decompressor->compressed);
    }
    return layers;
}
