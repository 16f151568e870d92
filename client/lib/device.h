/* The daemon's devices, and the client's choice among them. */
#pragma once

#include "client/lib/internal.h"

/* Notes the devices of a new connection, of which none is chosen. */
void devices_init(sortd_client *client, const Sortd__Wire__Welcome *welcome);

/*
 * Fills `wire` and returns it, or returns NULL if the request needs no device. A daemon that has
 * only one may be too old to know the field.
 */
Sortd__Wire__Device *device_to_wire(const sortd_client *client, int device,
                                    Sortd__Wire__Device *wire);
