/*
 * The encodings of keys as bytes. Keys are in order when their bytes are, with a prefix first, and
 * equal keys have the same bytes. Each function appends to a buffer, and may run on any thread.
 */
#pragma once

#include "client/sortctl/base/byte_buffer.h"

typedef void key_encode_fn(struct substr text, struct byte_buffer *key);

key_encode_fn encode_number;         /* -n */
key_encode_fn encode_human_number;   /* -h */
key_encode_fn encode_general_number; /* -g */
key_encode_fn encode_month;          /* -M */
key_encode_fn encode_version;        /* -V */
key_encode_fn encode_random;         /* -R, after hash_init(): the text's hash, and then the text */
