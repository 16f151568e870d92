/*
 * The error messages for number files. Each looks for an option that would fix the problem, and
 * suggests it. It is never applied unasked.
 */
#pragma once

#include "client/sortctl/io/text.h"
#include "client/sortctl/numbers/parse.h"

/* Dies over the faulty record that the text starts with. */
__attribute__((noreturn)) void die_bad_record(const struct text_file *file,
                                              const struct table_text *text,
                                              const struct number_format *format);

/* Dies over the header row that starts at names, which lacks a column of this name. */
__attribute__((noreturn)) void die_unknown_column(const struct text_file *file, const char *names,
                                                  const struct number_format *format,
                                                  const char *name);
