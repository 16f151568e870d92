/* Finishes an exact sort where floating keys could not tell numbers apart. */
#pragma once

#include "client/sortctl/numbers/keying.h"
#include "client/sortctl/sort/sorter.h"

/* Runs the job's argsort of floating keys, and gives that of the numbers. */
struct sorted ties_argsort(struct sorter *sorter, sortd_job job, const struct keying *keying);
