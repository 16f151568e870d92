/* sortctl stop, which asks the daemon to exit. */
#include "client/sortctl/commands.h"
#include "client/sortctl/jobs/connect.h"
#include "client/sortctl/jobs/liveness.h"

static const char help[] = "Usage: sortctl stop [OPTION]...\n"
                           "Ask the daemon to finish its jobs and exit, and wait until it has.\n"
                           "Only its own user and root may.\n\n" COMMON_HELP "\nExamples:\n"
                           "  sortctl stop\n"
                           "  sortctl stop --socket /run/sortd/socket\n";

void stop_command(struct command_line *line)
{
    options_parse(line, help, &(struct command_option){0});
    options_refuse_operands(line);

    sortd_client *client = connect_existing(line->socket_path);

    require(client, liveness_connect());
    require(client, sortd_stop_daemon(client));
    sortd_client_free(client);
}
