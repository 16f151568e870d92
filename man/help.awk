# Turns the --help of a program, or of each of its commands in turn, into roff.
#
# Paragraphs lie between blank lines. One whose first line ends in a colon has that as its title.
# An indented line is an example under the title "Examples"; elsewhere it is a term and its meaning,
# and lines that are indented further go on with that meaning.

# Capitals stand for what the user supplies, and the rest is typed as it is.
function marked(text,    done) {
    text = escape(text)
    while (match(text, /[A-Z]+/)) {
        done = done substr(text, 1, RSTART - 1) "\\fI" substr(text, RSTART, RLENGTH) "\\fB"
        text = substr(text, RSTART + RLENGTH)
    }
    return "\\fB" done text "\\fR"
}

function open_paragraph() {
    if (!opened)
        print ".PP"
    opened = 1
}

function close_paragraph() {
    if (in_example)
        print ".EE\n.RE"
    opened = in_example = 0
}

# "Usage: sortctl submit [OPTION]..."
/^Usage: / {
    close_paragraph()
    if ($3 ~ /^[a-z]/) {
        print ".SS " $3
        print marked(substr($0, length("Usage: ") + 1))
    } else
        opened = 1
    next
}

/^$/ {
    close_paragraph()
    next
}

/^Examples?:$/ {
    print ".PP\n" $0 "\n.PP\n.RS 4\n.EX"
    in_example = 1
    next
}

in_example {
    print escape(substr($0, 3))
    next
}

match($0, /^ +(-[a-zA-Z], )?--[a-z][^ ]*( [^ ]+)?/) && !/^        / ||
match($0, /^  [^ ]+/) {
    term = substr($0, 1, RLENGTH)
    meaning = trim(substr($0, RLENGTH + 1))
    print ".TP\n" marked(trim(term))
    if (meaning != "")
        print escape(meaning)
    opened = 1
    next
}

{
    open_paragraph()
    print escape(trim($0))
}

END { close_paragraph() }
