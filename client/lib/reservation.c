/* Reservations. One whose largest job has ordinary memory keeps the room for that too. */
#include <stdlib.h>

#include "client/lib/handle.h"
#include "client/lib/loan.h"
#include "client/lib/submit.h"

static sortd_error announce(sortd_reservation *reservation, const struct job *largest)
{
    Sortd__Wire__Request message = SORTD__WIRE__REQUEST__INIT;
    Sortd__Wire__Reserve reserve = SORTD__WIRE__RESERVE__INIT;
    struct wire_job wire;

    sortd_error error = job_to_wire(reservation->handle.client, largest, &wire);
    if (error)
        return error;

    reserve.largest = &wire.sort;
    message.kind_case = SORTD__WIRE__REQUEST__KIND_RESERVE;
    message.reserve = &reserve;
    return handle_open(&reservation->handle, &message, NO_FD, SORTD__WIRE__REPLY__KIND_RESERVATION);
}

static sortd_error announce_in(sortd_reservation *reservation, sortd_buffer_kind kind,
                               const struct job *largest, const struct loan *loan)
{
    sortd_buffer_free(reservation->room);
    reservation->room = NULL;

    sortd_error error =
        sortd_buffer_new(reservation->handle.client, kind, loan->size_bytes, 0, &reservation->room);
    if (error)
        return error;

    struct job lent = loan_apply(loan, largest, reservation->room);
    return announce(reservation, &lent);
}

/* The daemon must hear of the job as sortd_run() will send it. */
static sortd_error reserve(sortd_reservation *reservation, struct job *largest)
{
    sortd_client *client = reservation->handle.client;

    largest->options.reservation = NULL;
    largest->options.wait = largest->options.signal = (sortd_point){0};
    loan_adopt_shared(client, largest);
    if (loan_for(largest).is_needed)
        largest->element_bytes[INDIRECT_COUNT] = 0;

    struct loan loan = loan_for(largest);
    if (!loan.is_needed)
        return announce(reservation, largest);
    if (loan_is_worth_streaming(&loan, client, largest)) {
        sortd_error error = announce_in(reservation, SORTD_BUFFER_DEVICE, largest, &loan);

        if (!loan_may_fall_back(error))
            return error;
    }
    return announce_in(reservation, SORTD_BUFFER_SHARED, largest, &loan);
}

sortd_error sortd_reserve(sortd_client *client, const sortd_job *largest,
                          sortd_reservation **reservation)
{
    struct job checked;
    sortd_error error = job_init(client, largest, &checked);
    if (error)
        return error;

    sortd_reservation *created = calloc(1, sizeof *created);
    if (!created)
        return fail(client, SORTD_E_NO_MEMORY, "out of memory");
    handle_init(&created->handle, client);
    LIST_INSERT_HEAD(&client->reservations, created, link);

    error = reserve(created, &checked);
    if (error) {
        sortd_reservation_free(created);
        return error;
    }
    *reservation = created;
    return SORTD_OK;
}

void sortd_reservation_free(sortd_reservation *reservation)
{
    if (!reservation)
        return;
    handle_deinit(&reservation->handle);
    sortd_buffer_free(reservation->room);
    LIST_REMOVE(reservation, link);
    free(reservation);
}
