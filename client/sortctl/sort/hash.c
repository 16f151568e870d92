/* Holds the seed. */
#include "client/sortctl/sort/hash.h"

#include <sys/random.h>

#include "client/sortctl/base/die.h"

uint64_t hash_seed;

void hash_init(void)
{
    if (!hash_seed && getrandom(&hash_seed, sizeof hash_seed, 0) < 0)
        die_errno("getrandom");
}
