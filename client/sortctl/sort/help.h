/* The text of sortctl sort --help, from which the man page and the completion are made. */
#pragma once

#define SORT_HELP                                                                            \
    "Usage: sortctl sort [OPTION]... [FILE]...\n"                                            \
    "Sort lines as GNU sort does, in the order of the locale. No FILE, or -, is stdin.\n"    \
    "\n"                                                                                     \
    "These options order the whole line, or each key that has no letters of its own:\n"      \
    "  -b, --ignore-leading-blanks  skip the blanks that start a field\n"                    \
    "  -d, --dictionary-order    compare only letters, digits and blanks\n"                  \
    "  -f, --ignore-case         compare lower case as upper case\n"                         \
    "  -g, --general-numeric-sort  as floating point: 1e-3, 0x1f, inf\n"                     \
    "  -h, --human-numeric-sort  as sizes: 900K before 1.5G\n"                               \
    "  -i, --ignore-nonprinting  compare only printable bytes\n"                             \
    "  -M, --month-sort          as months: anything else, then JAN to DEC\n"                \
    "  -n, --numeric-sort        as exact decimals; what is no number is 0\n"                \
    "  -R, --random-sort         at random, but with equal keys together\n"                  \
    "  -r, --reverse             from last to first\n"                                       \
    "  -V, --version-sort        as versions: 1.9 before 1.10\n"                             \
    "      --sort WORD           general-numeric, human-numeric, month, numeric, random or " \
    "version\n"                                                                              \
    "\n"                                                                                     \
    "The other options:\n"                                                                   \
    "  -k, --key START[,END]     a key, which may be repeated; by default END is the\n"      \
    "                            line's. Each is FIELD[.BYTE][LETTERS], from 1\n"            \
    "  -t, --field-separator BYTE  split fields at this, and not before each blank run\n"    \
    "  -s, --stable              keep lines with equal keys in their input order\n"          \
    "  -u, --unique              keep only the first of lines with equal keys\n"             \
    "  -z, --zero-terminated     lines end in NUL\n"                                         \
    "  -c, --check               report the first line that is out of order; with -C\n"      \
    "                            or --check=quiet, only set the exit status\n"               \
    "  -m, --merge               merge files that are sorted already\n"                      \
    "  -o, --output FILE         replace FILE, which may be an input, when all is done\n"    \
    "      --files0-from FILE    take the inputs' names from FILE, each ended by NUL\n"      \
    "  -S, --buffer-size SIZE    spill beyond this much memory: KiB, or 512M, 4G, 25%\n"     \
    "  -T, --temporary-directory PATH  spill there, and not to $TMPDIR\n"                    \
    "      --parallel N          use at most N threads in this process\n"                    \
    "      --batch-size N        has no effect\n"                                            \
    "      --compress-program PROGRAM  has no effect\n"                                      \
    "      --socket PATH         the daemon's socket; by default $SORTD_SOCKET, else\n"      \
    "                            the user's, else the system's\n"                            \
    "      --version             show the version\n"                                         \
    "      --help                show this help\n"                                           \
    "\n"                                                                                     \
    "It exits with 0 when done, 1 if -c or -C finds disorder, and 2 on any trouble.\n"       \
    "\n"                                                                                     \
    "Examples:\n"                                                                            \
    "  sortctl sort -t , -k 2,2 -k 3,3nr orders.csv\n"                                       \
    "  du -sh * | sortctl sort -rh\n"                                                        \
    "  LC_ALL=C sortctl sort -u -o urls urls\n"
