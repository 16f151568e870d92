/* Finishes an exact sort where floating keys could not tell numbers apart. */
#pragma once

#include "client/sortctl/numbers/keying.h"
#include "client/sortctl/sort/sorter.h"

/* order is the stable argsort of the keying's keys. It becomes that of the numbers. */
void ties_settle(struct sorter *sorter, const struct keying *keying, const struct order *order);
