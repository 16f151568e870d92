/* Converts numbers to the daemon's key types. Floats are rounded once, to nearest, ties to even. */
#pragma once

#include "client/lib/sortd.h"
#include "client/sortctl/numbers/decimal.h"

/* text is what the decimal was parsed from. False if the type cannot hold the value. */
bool decimal_to_key(const struct decimal *decimal, struct substr text, sortd_key_type type,
                    uint64_t *bits);

/* The bits of the float of this type that is nearest to a value, which is not NaN. */
uint64_t double_to_key(double value, sortd_key_type type);
