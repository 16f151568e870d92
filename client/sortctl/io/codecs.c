/*
 * libarchive has filters for these formats too. But they skip gzip's checksum, take a stream that
 * is cut within its first bytes for the end of the file, and refuse zstd's long windows.
 */
#include "client/sortctl/io/codecs.h"

#include <bzlib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#include "client/sortctl/base/die.h"
#include "client/sortctl/base/memory.h"

#define GZIP_WINDOW (16 + MAX_WBITS) /* zlib's way to ask for gzip's framing */
#define DAMAGED "it cannot be unpacked"

static void require_memory(bool succeeded)
{
    if (!succeeded)
        die(EXIT_REFUSED, "out of memory");
}

static unsigned out_bytes(const struct codec_buffers *buffers)
{
    return (unsigned)(buffers->out_end - buffers->out);
}

static void *start_gzip(void)
{
    z_stream *stream = allocate(1, sizeof *stream);

    require_memory(inflateInit2(stream, GZIP_WINDOW) == Z_OK);
    return stream;
}

static const char *unpack_gzip(void *state, struct codec_buffers *buffers)
{
    z_stream *stream = state;

    stream->next_in = (unsigned char *)buffers->in.begin;
    stream->avail_in = (unsigned)substr_size(buffers->in);
    stream->next_out = (unsigned char *)buffers->out;
    stream->avail_out = out_bytes(buffers);

    int result = inflate(stream, Z_NO_FLUSH);

    buffers->in.begin = (const char *)stream->next_in;
    buffers->out = (char *)stream->next_out;
    buffers->ended = result == Z_STREAM_END;
    if (buffers->ended || result == Z_OK || result == Z_BUF_ERROR)
        return NULL;
    return stream->msg ? stream->msg : DAMAGED;
}

static void free_gzip(void *state)
{
    inflateEnd(state);
    free(state);
}

static void *start_bzip2(void)
{
    bz_stream *stream = allocate(1, sizeof *stream);

    require_memory(BZ2_bzDecompressInit(stream, 0, 0) == BZ_OK);
    return stream;
}

static const char *unpack_bzip2(void *state, struct codec_buffers *buffers)
{
    bz_stream *stream = state;

    stream->next_in = (char *)buffers->in.begin;
    stream->avail_in = (unsigned)substr_size(buffers->in);
    stream->next_out = buffers->out;
    stream->avail_out = out_bytes(buffers);

    int result = BZ2_bzDecompress(stream);

    require_memory(result != BZ_MEM_ERROR);
    buffers->in.begin = stream->next_in;
    buffers->out = stream->next_out;
    buffers->ended = result == BZ_STREAM_END;
    return buffers->ended || result == BZ_OK ? NULL : DAMAGED;
}

static void free_bzip2(void *state)
{
    BZ2_bzDecompressEnd(state);
    free(state);
}

static void *start_xz(void)
{
    lzma_stream *stream = allocate(1, sizeof *stream);

    require_memory(lzma_stream_decoder(stream, UINT64_MAX, 0) == LZMA_OK);
    return stream;
}

static const char *unpack_xz(void *state, struct codec_buffers *buffers)
{
    lzma_stream *stream = state;

    stream->next_in = (const uint8_t *)buffers->in.begin;
    stream->avail_in = substr_size(buffers->in);
    stream->next_out = (uint8_t *)buffers->out;
    stream->avail_out = out_bytes(buffers);

    lzma_ret result = lzma_code(stream, LZMA_RUN);

    require_memory(result != LZMA_MEM_ERROR);
    buffers->in.begin = (const char *)stream->next_in;
    buffers->out = (char *)stream->next_out;
    buffers->ended = result == LZMA_STREAM_END;
    return buffers->ended || result == LZMA_OK || result == LZMA_BUF_ERROR ? NULL : DAMAGED;
}

static void free_xz(void *state)
{
    lzma_end(state);
    free(state);
}

static void *start_zstd(void)
{
    ZSTD_DCtx *context = ZSTD_createDCtx();

    require_memory(context);
    ZSTD_DCtx_setParameter(context, ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    return context;
}

static const char *unpack_zstd(void *state, struct codec_buffers *buffers)
{
    ZSTD_inBuffer in = {buffers->in.begin, .size = substr_size(buffers->in)};
    ZSTD_outBuffer out = {buffers->out, .size = out_bytes(buffers)};
    size_t result = ZSTD_decompressStream(state, &out, &in);

    buffers->in.begin += in.pos;
    buffers->out += out.pos;
    buffers->ended = result == 0;
    return ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
}

static void free_zstd(void *state)
{
    ZSTD_freeDCtx(state);
}

static void *start_lz4(void)
{
    LZ4F_dctx *context;

    require_memory(!LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)));
    return context;
}

static const char *unpack_lz4(void *state, struct codec_buffers *buffers)
{
    size_t taken = substr_size(buffers->in);
    size_t given = out_bytes(buffers);
    size_t result = LZ4F_decompress(state, buffers->out, &given, buffers->in.begin, &taken, NULL);

    buffers->in.begin += taken;
    buffers->out += given;
    buffers->ended = result == 0;
    return LZ4F_isError(result) ? LZ4F_getErrorName(result) : NULL;
}

static void free_lz4(void *state)
{
    LZ4F_freeDecompressionContext(state);
}

static const struct codec gzip = {"gzip", start_gzip, unpack_gzip, free_gzip};
static const struct codec bzip2 = {"bzip2", start_bzip2, unpack_bzip2, free_bzip2};
static const struct codec xz = {"xz", start_xz, unpack_xz, free_xz};
static const struct codec zstd = {"zstd", start_zstd, unpack_zstd, free_zstd};
static const struct codec lz4 = {"lz4", start_lz4, unpack_lz4, free_lz4};

/* A question mark stands for any byte. */
static const struct {
    const char *magic;
    const struct codec *codec;
} signatures[] = {
    {"\x1f\x8b", &gzip},
    {"BZh?1AY&SY", &bzip2},
    {"BZh?\x17\x72\x45\x38\x50\x90", &bzip2}, /* with nothing in it */
    {"\xfd\x37zXZ", &xz},
    {"\x28\xb5\x2f\xfd", &zstd},
    {"\x50\x2a\x4d\x18", &zstd}, /* as pzstd starts it */
    {"\x04\x22\x4d\x18", &lz4},
};

static bool starts_like(struct substr head, const char *magic)
{
    for (; head.begin < head.end && *magic; head.begin++, magic++) {
        if (*magic != '?' && *magic != *head.begin)
            return false;
    }
    return true;
}

const struct codec *codec_find(struct substr head)
{
    for (size_t i = 0; substr_size(head) > 1 && i < ARRAY_LENGTH(signatures); i++) {
        if (starts_like(head, signatures[i].magic))
            return signatures[i].codec;
    }
    return NULL;
}
