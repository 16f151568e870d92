#!/bin/bash
# Usage: fuzz.sh FUZZER SORTD.PROTO [OPTION]...
# Runs the fuzzer from a seed of each kind of request. Inputs that it finds stay in FUZZER.corpus.
set -euo pipefail

fuzzer=$1
protocol=$2
shift 2

encode() {
    protoc-c --proto_path="$(dirname "$protocol")" --encode=sortd.wire.Request "$protocol" <<<"$1"
    printf NEXT
}

seed() {
    local request

    for request in 'hello { version: 1 features: "x" name: "fuzz" }' "${@:2}"; do
        encode "id: 1 $request"
    done >"$fuzzer.corpus/$1"
}

keys='count: 64 keys { buffer_id: 1 offset_bytes: 8 }'
in_place="$keys keys_out { buffer_id: 1 offset_bytes: 8 }"
values='value_size_bytes: 4 values { buffer_id: 3 } values_out { buffer_id: 2 offset_bytes: 2048 }'
indices='index_size_bytes: 8 indices_out { buffer_id: 3 }'
sort="sort { key_type: KEY_TYPE_F32 $in_place descending: true algorithm: ALGORITHM_CPU }"
segments='segments { offsets { buffer_id: 1 offset_bytes: 1024 } count: 4 } indices_in_segment: true'

text='data { buffer_id: 1 offset_bytes: 2048 }'
nulls='validity { buffer_id: 1 offset_bytes: 2048 } validity_offset_bits: 3'
numbers="columns { kind: COLUMN_KIND_NUMBERS key_type: KEY_TYPE_F64 $text $nulls }"
fixed="columns { kind: COLUMN_KIND_FIXED_STRINGS width_bytes: 20 $text descending: true }"
strings="columns { kind: COLUMN_KIND_STRINGS $text data_size_bytes: 2048 $nulls
    offsets { buffer_id: 1 offset_bytes: 1024 } offset_size_bytes: 8 }"
fields="columns { kind: COLUMN_KIND_STRINGS $text data_size_bytes: 2048
    offsets { buffer_id: 1 } ends { buffer_id: 2 offset_bytes: 4 } offset_size_bytes: 4 }"

signalling() {
    echo "sort { key_type: KEY_TYPE_U32 $in_place" \
        "wait { semaphore_id: 4 value: $1 } signal { semaphore_id: 5 value: $2 } }"
}

mkdir -p "$fuzzer.corpus"
seed cancel "$sort" "$sort" 'cancel { request_id: 1 }' 'release { id: 1 }'
seed values "sort { key_type: KEY_TYPE_U64 $in_place $values bits { low: 3 high: 40 } }"
seed indices "sort { key_type: KEY_TYPE_I32 $keys $indices }"
seed copy 'copy { source { buffer_id: 2 offset_bytes: 1 } target { buffer_id: 3 } size_bytes: 4095 }'
seed buffers 'register_buffer { size_bytes: 100 }' 'create_buffer { size_bytes: 100 }'
seed segments "sort { key_type: KEY_TYPE_U32 $in_place segments { offsets { buffer_id: 3 } count: 5 } }"
seed top "sort { key_type: KEY_TYPE_U32 $in_place top { count: 3 } indirect_count { buffer_id: 3 } }"
seed top-of-segments "sort { key_type: KEY_TYPE_F16 $keys $indices top { count: 3 } $segments }"
seed small-keys "sort { key_type: KEY_TYPE_I8 $in_place $values }"
seed strings "sort { count: 127 $indices $strings $numbers }"
seed fields "sort { count: 100 $indices $fields $fixed top { count: 9 } $segments }"
seed reserve "reserve { largest { key_type: KEY_TYPE_U32 $in_place } }" \
    "sort { key_type: KEY_TYPE_U32 $in_place reservation_id: 4 }" 'release { id: 4 }'
seed export 'create_buffer { size_bytes: 512 exportable: true }' \
    "sort { key_type: KEY_TYPE_U32 $keys keys_out { buffer_id: 4 } }" 'release { id: 4 }'
seed semaphores 'create_semaphore {}' 'create_semaphore {}' "$(signalling 0 1)" "$(signalling 1 2)" \
    'release { id: 4 }' "$(signalling 0 3)" 'cancel { request_id: 1 }'
seed status 'get_status {}' "get_status { cursor: $((1 << 62)) }" 'stop {}' "$sort"

exec "$fuzzer" -max_len=1024 -timeout=60 -verbosity=0 -print_final_stats=1 "$@" "$fuzzer.corpus"
