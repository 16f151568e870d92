/* The keyer for sortctl submit: any number of keys, each text, an exact decimal or of one --type.
 */
#pragma once

#include "client/sortctl/numbers/source.h"
#include "client/sortctl/pipeline/keyer.h"

/* It reads the cells of the source's current batch. The directions are those of the source's keys.
 */
struct keyer table_keyer(sortd_job job, const struct number_source *source);
