// Loads and stores keys and values, and defines the sort order.
//
// Keys are moved with their bits unchanged. A kernel computes a key's ordinal each time that it
// needs one, because -0 and +0 share an ordinal, as do all NaNs, so the key could not be recovered
// from it.

#if KEY_BYTES == 8
#define Key uint64_t
#else
#define Key uint
#endif

const uint KEY_BITS = KEY_BYTES * 8;
const uint KEY_WORDS = KEY_BYTES / 4;
const Key ALL_ONES = ~Key(0);
const Key SIGN_BIT = Key(1) << (KEY_BITS - 1);
const Key INFINITY = KEY_BYTES == 8 ? Key(0x7ff0000000000000ul) : Key(0x7f800000u);

// A payload of one word leaves y unused.
#define Value uvec2

// A kernel defines IN_PLACE if one thread may store where another has loaded. A barrier orders two
// threads' accesses only if they are coherent.
#ifdef IN_PLACE
#define ACCESS coherent
#else
#define ACCESS
#endif

#ifndef KEY_ACCESS
#define KEY_ACCESS ACCESS
#endif

layout(buffer_reference, buffer_reference_align = KEY_BYTES) KEY_ACCESS buffer Keys { Key at[]; };
layout(buffer_reference, buffer_reference_align = 4) ACCESS buffer Words { uint at[]; };
layout(buffer_reference, buffer_reference_align = 8) ACCESS buffer WordPairs { uvec2 at[]; };

// A byte offset can need 64 bits, but GLSL may compute an array index's offset in 32. So each
// access gives a position, which is widened to 64 bits, and a small distance from that position,
// which becomes the instruction's immediate offset.

uint64_t key_address(uint64_t keys, uint position)
{
    return keys + uint64_t(position) * KEY_BYTES;
}

uint64_t value_address(uint64_t values, uint position)
{
    return values + uint64_t(position) * (VALUE_WORDS * 4);
}

Key load_key(uint64_t keys, uint position, uint distance)
{
    return Keys(key_address(keys, position)).at[distance];
}

void store_key(uint64_t keys, uint position, uint distance, Key key)
{
    Keys(key_address(keys, position)).at[distance] = key;
}

// The number of keys to sort, which is less than push.count if the job's indirect count is.
uint live_count()
{
    bool is_indirect = (push.packed & PUSH_INDIRECT) != 0;
    return is_indirect ? min(report.indirect_count, push.count) : push.count;
}

bool is_untrusted()
{
    return (push.packed & PUSH_UNTRUSTED) != 0;
}

// An argsort has no input values. The first kernel that needs one uses the key's position.
Value index_value(uint position)
{
    return Value(push.first_index + position, 0);
}

Value load_value(uint64_t values, uint position, uint distance)
{
    if (values == 0)
        return index_value(position + distance);
    if (VALUE_WORDS == 2)
        return WordPairs(value_address(values, position)).at[distance];
    return Value(Words(value_address(values, position)).at[distance], 0);
}

void store_value(uint64_t values, uint position, uint distance, Value value)
{
    if (VALUE_WORDS == 2)
        WordPairs(value_address(values, position)).at[distance] = value;
    else
        Words(value_address(values, position)).at[distance] = value.x;
}

bool shares_memory(Arrays a, Arrays b)
{
    return a.keys == b.keys || (VALUE_WORDS != 0 && a.values == b.values);
}

// Where the keys are after `done` of some passes, which alternate between `to` and `spare`. They
// end in `to`, unless the first pass would then have to write over its own input.
Arrays alternate(uint done, uint pass_count, Buffers buffers)
{
    if (done == 0)
        return buffers.from;

    bool starts_in_to = pass_count % 2 == 1 ? !shares_memory(buffers.from, buffers.to)
                                            : shares_memory(buffers.from, buffers.spare);
    if (starts_in_to == (done % 2 == 1))
        return buffers.to;
    return buffers.spare;
}

void copy_one(Arrays from, uint from_position, Arrays to, uint to_position)
{
    store_key(to.keys, to_position, 0, load_key(from.keys, from_position, 0));
    if (VALUE_WORDS != 0)
        store_value(to.values, to_position, 0, load_value(from.values, from_position, 0));
}

// The whole workgroup calls it.
void copy_run(Arrays from, uint from_position, Arrays to, uint to_position, uint count)
{
    for (uint i = THREAD; i < count; i += THREADS)
        copy_one(from, from_position + i, to, to_position + i);
}

uint top_word(Key key)
{
    return uint(key >> (KEY_BITS - 32));
}

#ifndef PORTABLE
Key shuffle_key(Key key, uint lane)
{
#if KEY_BYTES == 8
    return pack64(subgroupShuffle(unpack32(key), lane));
#else
    return subgroupShuffle(key, lane);
#endif
}
#endif

// The number of bits up to the highest one that is set.
uint bit_length(Key key)
{
    uint high = KEY_BYTES == 8 ? top_word(key) : 0;
    return high != 0 ? findMSB(high) + 33 : findMSB(uint(key)) + 1;
}

Key lowest_bit(Key key)
{
    return key & ~(key - 1);
}

uint count_bits(Key key)
{
    return bitCount(uint(key)) + (KEY_BYTES == 8 ? bitCount(top_word(key)) : 0);
}

Key flip = Key(push.flip);
Key magnitude_mask = ~SIGN_BIT;

Key opaque_key(Key key)
{
#if KEY_BYTES == 8
    return pack64(uvec2(opaque(uint(key)), opaque(top_word(key))));
#else
    return opaque(key);
#endif
}

// Makes the compiler recompute ordinals after this point, to save registers; see opaque().
void forget_ordinals()
{
    flip = opaque_key(flip);
    magnitude_mask = opaque_key(magnitude_mask);
}

// A key's ordinal is an unsigned number that is lower exactly if the key comes earlier in the job's
// sort order. Equal keys have the same ordinal.
Key ordinal_of(Key key)
{
    if (!FLOAT_KEYS)
        return (key ^ flip) & Key(push.mask);

    Key magnitude = key & magnitude_mask;
    bool before_zero = int(top_word(key) ^ top_word(flip)) >= 0;
    Key ordinal = before_zero ? SIGN_BIT - magnitude : SIGN_BIT + magnitude;
    return magnitude > INFINITY ? ALL_ONES : ordinal;
}

// The key that pads a partial tile. Each digit of its ordinal is the greatest possible.
Key last_key()
{
    return FLOAT_KEYS ? ALL_ONES : ~flip;
}

void store_padding(Arrays to, uint position)
{
    store_key(to.keys, position, 0, last_key());
    if (VALUE_WORDS != 0)
        store_value(to.values, position, 0, Value(0));
}

// Whether it is -0 or a NaN, and so may equal a key with other bits.
bool is_odd_float(Key key)
{
    return FLOAT_KEYS && (key == SIGN_BIT || (key & ~SIGN_BIT) > INFINITY);
}

// The linear map of the ordinals from low to high onto all 32-bit numbers.
Map map_between(Key low, Key high)
{
    uint shift = KEY_BITS - bit_length(high - low);
    uint top = top_word((high - low) << shift);
    return Map(low, high, shift, uint((uint64_t(~top) << 32) / (uint64_t(top) + 1)));
}

// Applies the map. An ordinal outside its range gives 0 or ~0, so the result never falls as the
// ordinal rises.
uint mapped(Key ordinal, Map map)
{
    uint top = top_word((ordinal - Key(map.low)) << map.shift);
    uint scaled = ordinal < Key(map.low) ? 0 : top + multiply_high(top, map.scale);
    return ordinal >= Key(map.high) ? ~0u : scaled;
}

// The number whose digits this sweep sorts by.
Key radix_of(Key key, Map map)
{
    return COARSE ? Key(mapped(ordinal_of(key), map)) : ordinal_of(key);
}

uint digit_of(Key radix, uint shift)
{
    return uint(radix >> shift) & (RADIX - 1);
}
