/* The mock GPU's sharing, which the fuzzer uses too. shared_counter.h describes its descriptors. */
#pragma once

#include "daemon/gpu_export.h"

/* That of the mock GPU with this index, whose UUID is the index plus one, and then zeros. */
struct sharing *mock_sharing(unsigned index);
