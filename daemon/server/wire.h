/* Between the protocol's enums and messages and the daemon's own. Nothing here has state. */
#pragma once

#include "daemon/backend.h"
#include "proto/sortd.pb-c.h"

/* Refuses a field or an enum value, at any depth, that this daemon's protocol does not have. */
bool wire_check_known(const ProtobufCMessage *message, struct error *error);

/* For values that wire_check_known() has passed. A key type must not be unset. */
enum key_type wire_to_key_type(Sortd__Wire__KeyType key_type);
enum algorithm wire_to_algorithm(Sortd__Wire__Algorithm algorithm);

Sortd__Wire__Algorithm wire_from_algorithm(enum algorithm algorithm);
Sortd__Wire__Backend wire_from_backend(enum backend_kind kind);

/* The result points into the error. */
Sortd__Wire__Error wire_from_error(const struct error *error);
