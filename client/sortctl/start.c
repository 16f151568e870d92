/* sortctl start, which starts a private daemon for clients that cannot. */
#include "client/sortctl/commands.h"
#include "client/sortctl/jobs/connect.h"

static const char help[] =
    "Usage: sortctl start [OPTION]...\n"
    "Start a private daemon unless one answers, and wait until it does.\n"
    "It exits after ten idle minutes. A socket that is named is only tried.\n"
    "\n" COMMON_HELP "\nExamples:\n"
    "  sortctl start\n";

void start_command(struct command_line *line)
{
    options_parse(line, help, &(struct command_option){0});
    options_refuse_operands(line);
    sortd_client_free(connect_or_start(line->socket_path));
}
