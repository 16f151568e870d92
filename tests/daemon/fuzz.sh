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
seed reserve "reserve { largest { key_type: KEY_TYPE_U32 $in_place } }" \
    "sort { key_type: KEY_TYPE_U32 $in_place reservation_id: 4 }" 'release { id: 4 }'
seed export 'create_buffer { size_bytes: 512 exportable: true }' \
    "sort { key_type: KEY_TYPE_U32 $keys keys_out { buffer_id: 4 } }" 'release { id: 4 }'
seed semaphores 'create_semaphore {}' 'create_semaphore {}' "$(signalling 0 1)" "$(signalling 1 2)" \
    'release { id: 4 }' "$(signalling 0 3)" 'cancel { request_id: 1 }'
seed status 'get_status {}' "get_status { cursor: $((1 << 62)) }" 'stop {}' "$sort"

exec "$fuzzer" -max_len=1024 -timeout=60 -verbosity=0 -print_final_stats=1 "$@" "$fuzzer.corpus"
