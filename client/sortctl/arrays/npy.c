/*
 * A file is the magic, a two-byte version, the length of a Python dict literal, that literal, and
 * the elements. The dict's fortran_order means nothing in one dimension.
 */
#include "client/sortctl/arrays/npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/sortctl/base/die.h"
#include "client/sortctl/base/escape.h"
#include "client/sortctl/base/key_kind.h"

#define MAGIC "\x93NUMPY"
#define MAGIC_BYTES (sizeof MAGIC - 1)
#define LATEST_VERSION 3
#define MAX_DICT_BYTES (64 * KIB)

/* sortctl writes version 1, with the dict padded so that the elements start at byte 128. */
#define WRITTEN_START MAGIC "\x01\x00\x76\x00"
#define WRITTEN_DICT_BYTES 0x76

#define BLANKS " \t\r\n"

/* A type as numpy spells it: "<u4" is a little-endian unsigned integer of 4 bytes. */
struct npy_description {
    char text[sizeof "<u4"];
};

/* numpy has no bfloat16. The package that adds one saves it as "void": two bytes of no type. */
static struct npy_description describe(sortd_key_type type)
{
    size_t size = sortd_key_size(type);
    int kind = type == SORTD_BF16 ? 'V' : (int)key_kind_of(type);

    return (struct npy_description){{size == 1 ? '|' : '<', (char)kind, (char)('0' + size)}};
}

static bool describes(struct substr name, sortd_key_type type)
{
    const char *orders = sortd_key_size(type) == 1 ? "|<>=" : type == SORTD_BF16 ? "|<" : "<";
    struct npy_description wanted = describe(type);

    return substr_size(name) == strlen(wanted.text) && strchr(orders, *name.begin) &&
           memcmp(name.begin + 1, wanted.text + 1, substr_size(name) - 1) == 0;
}

bool npy_is_next(struct input *input)
{
    return input_starts_with(input, MAGIC, MAGIC_BYTES);
}

__attribute__((noreturn)) static void die_damaged(const struct input *input)
{
    die(EXIT_REFUSED, "%s: the .npy header is damaged or cut short", input->name);
}

static void read_exactly(struct input *input, void *to, size_t size_bytes)
{
    if (input_read(input, to, size_bytes) != size_bytes)
        die_damaged(input);
}

/* Where the value for a key starts. */
static const char *find_value(const struct input *input, const char *dict, const char *key)
{
    const char *at = strstr(dict, key);

    if (!at || !(at = strchr(at, ':')))
        die_damaged(input);
    return at + 1 + strspn(at + 1, BLANKS);
}

static sortd_key_type read_type(const struct input *input, const char *dict)
{
    const char *value = find_value(input, dict, "descr");
    struct substr name = substr_of(value);

    if (*value == '\'' || *value == '"')
        name = (struct substr){value + 1, strchrnul(value + 1, *value)};
    for (sortd_key_type type = SORTD_U32; sortd_key_type_name(type); type++) {
        if (describes(name, type))
            return type;
    }
    die(EXIT_REFUSED,
        "%s: elements of type %s cannot be sorted; use astype() to make them little-endian "
        "integers or floats of at most 8 bytes",
        input->name, quote(name).text);
}

static uint64_t read_count(const struct input *input, const char *dict)
{
    const char *value = find_value(input, dict, "shape");
    const char *close = strchr(value, ')');

    if (*value != '(' || !close)
        die_damaged(input);

    const char *digits = value + 1 + strspn(value + 1, BLANKS);
    char *end;
    uint64_t count = strtoull(digits, &end, 10);

    /* Python 2 wrote an L after a long. */
    if (!isdigit((unsigned char)*digits) || end + strspn(end, "L," BLANKS) != close)
        die(EXIT_REFUSED, "%s: the array has shape %s, not one dimension; use ravel()", input->name,
            quote((struct substr){value, close + 1}).text);
    return count;
}

struct npy_header npy_read_header(struct input *input)
{
    unsigned char start[MAGIC_BYTES + 2];
    uint32_t dict_size = 0;

    read_exactly(input, start, sizeof start);

    unsigned version = start[MAGIC_BYTES];

    if (version < 1 || version > LATEST_VERSION)
        die(EXIT_REFUSED, "%s: .npy version %u is not known", input->name, version);
    read_exactly(input, &dict_size, version == 1 ? 2 : 4);
    if (dict_size > MAX_DICT_BYTES)
        die_damaged(input);

    char *dict = allocate(dict_size + 1, 1);
    struct npy_header header;

    read_exactly(input, dict, dict_size);
    header.type = read_type(input, dict);
    header.count = read_count(input, dict);
    free(dict);
    return header;
}

void npy_check_size(const char *name, struct npy_header header, uint64_t size_bytes)
{
    size_t element_size = sortd_key_size(header.type);

    if (size_bytes % element_size || size_bytes / element_size != header.count)
        die(EXIT_REFUSED,
            "%s: the .npy header promises %" PRIu64 " elements of %zu bytes, but %" PRIu64
            " bytes follow",
            name, header.count, element_size, size_bytes);
}

void npy_write_header(struct output *output, struct npy_header header)
{
    char *dict =
        allocate_string("{'descr': '%s', 'fortran_order': False, 'shape': (%" PRIu64 ",), }",
                        describe(header.type).text, header.count);
    char *padded = allocate_string("%-*s\n", WRITTEN_DICT_BYTES - 1, dict);

    output_write(output, WRITTEN_START, sizeof WRITTEN_START - 1);
    output_write(output, padded, WRITTEN_DICT_BYTES);
    free(padded);
    free(dict);
}
