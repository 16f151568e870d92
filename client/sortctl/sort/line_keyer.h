/* The pipeline's keyer for lines in the order of sort(1). */
#pragma once

#include "client/sortctl/pipeline/keyer.h"
#include "client/sortctl/sort/ordering.h"

/* Bytes for a line beside its text: its place, code and position, and the room to sort those. */
#define LINE_COST_BYTES 56

/* A batch's positions fit 32 bits. */
#define MAX_LINE_BUDGET_BYTES ((size_t)INT32_MAX * LINE_COST_BYTES / 2)

/* The comparer is for the main thread, and outlives the keyer. */
struct keyer line_keyer(struct comparer *comparer, bool unique);
