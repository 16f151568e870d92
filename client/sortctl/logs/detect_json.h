/* Says why JSON that has no stamp at the top level of its objects is refused. */
#pragma once

#include "client/sortctl/logs/log_format.h"

/* Whether the text starts with an array of objects. */
bool is_json_array(struct substr text);

/*
 * Looks for a stamp deeper in the array or object that starts the text. If there is one, sets the
 * detection's status, and its format's key to the path that leads there.
 */
bool detect_nested_json(struct substr text, const struct log_hints *hints,
                        struct log_detection *detection);
