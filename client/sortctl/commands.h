/* sortctl's commands. One that returns has succeeded. */
#pragma once

#include "client/sortctl/options.h"

void sort_command(struct command_line *line);
void submit_command(struct command_line *line);
void logs_command(struct command_line *line);
void status_command(struct command_line *line);
void bench_command(struct command_line *line);
void start_command(struct command_line *line);
void stop_command(struct command_line *line);
