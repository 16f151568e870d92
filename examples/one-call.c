/*
 * Sorts an ordinary array with one call.
 *
 *     cc one-call.c -o one-call $(pkg-config --cflags --libs libsortd)
 */
#include <sortd.h>
#include <stdio.h>

int main(void)
{
    double keys[] = {2.5, -1, 1e9, 0.25};
    size_t count = sizeof keys / sizeof *keys;
    sortd_client *client = sortd_client_new();

    if (sortd_connect(client, NULL) || sortd_sort(client, SORTD_F64, keys, count)) {
        fprintf(stderr, "one-call: %s\n", sortd_message(client));
        sortd_client_free(client);
        return 1;
    }
    for (size_t i = 0; i < count; i++)
        printf("%g\n", keys[i]);
    sortd_client_free(client);
    return 0;
}
