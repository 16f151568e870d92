/* Reservations. If the largest job has ordinary memory, they keep a staging buffer for it too. */
#include "client/lib/handle.h"
#include "client/lib/staging_layout.h"
#include "client/lib/submit.h"

static sortd_error open_in_daemon(sortd_reservation *reservation, const struct client_job *largest)
{
    struct sort_message wire;
    Sortd__Wire__Reserve reserve = {WIRE(reserve), .largest = &wire.sort};

    sortd_error error =
        job_to_wire(reservation->handle.client, largest, reservation->staging, &wire);
    if (error)
        return error;
    return handle_open(&reservation->handle, WIRE_REQUEST(RESERVE, .reserve = &reserve), NO_FD,
                       SORTD__WIRE__REPLY__KIND_RESERVATION);
}

static sortd_error open_with_staging(sortd_reservation *reservation,
                                     const struct client_job *largest, sortd_buffer_kind kind)
{
    sortd_buffer_free(reservation->staging);
    reservation->staging = NULL;

    sortd_error error =
        staging_new(reservation->handle.client, kind, largest, &reservation->staging);
    return error ? error : open_in_daemon(reservation, largest);
}

/* Takes the same steps as sortd_run(), since the daemon compares its jobs with this one. */
static sortd_error reserve_for(sortd_reservation *reservation, struct client_job *largest)
{
    sortd_client *client = reservation->handle.client;

    largest->options.reservation = NULL;
    largest->options.wait = largest->options.signal = (sortd_point){0};
    staging_skip_shared(client, largest);
    if (staging_lay_out(largest))
        job_remove_indirect_count(largest);

    if (!staging_lay_out(largest))
        return open_in_daemon(reservation, largest);
    if (staging_prefers_device(client, largest)) {
        sortd_error error = open_with_staging(reservation, largest, SORTD_BUFFER_DEVICE);

        if (!staging_may_fall_back(error))
            return error;
    }
    return open_with_staging(reservation, largest, SORTD_BUFFER_SHARED);
}

sortd_error sortd_reserve(sortd_client *client, const sortd_job *largest,
                          sortd_reservation **reservation)
{
    struct client_job checked;
    sortd_error error = job_init(client, largest, &checked);
    if (error)
        return error;

    sortd_reservation *created = handle_new(client, &client->other_handles, sizeof *created);
    if (!created)
        return SORTD_E_NO_MEMORY;

    error = reserve_for(created, &checked);
    if (error)
        sortd_reservation_free(created);
    else
        *reservation = created;
    return error;
}

void sortd_reservation_free(sortd_reservation *reservation)
{
    if (!reservation)
        return;

    sortd_buffer *staging = reservation->staging;
    handle_free(&reservation->handle);
    sortd_buffer_free(staging);
}
