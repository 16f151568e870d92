# Turns the library's header into roff. A paragraph of it is a comment and the declarations that it
# describes; the page shows the declarations first, and the comment under them.

# In a comment, indented lines after a blank one are an example, and "Word  text" is a labelled
# paragraph.
function print_comment(paragraph,    i, line, fresh, in_example) {
    fresh = 1
    for (i = 1; i <= comment_lines; i++) {
        line = comment[i]
        if (line == "") {
            if (in_example)
                print ".EE\n.RE"
            fresh = 1
            in_example = 0
            continue
        }
        if (fresh && line ~ /^    /) {
            print paragraph "\n.RS " (paragraph == ".PP" ? 4 : 8) "\n.EX"
            in_example = 1
        } else if (match(line, /^[A-Z][a-z]+  /)) {
            print ".TP 10\n.B " trim(substr(line, 1, RLENGTH))
            line = substr(line, RLENGTH)
        } else if (fresh)
            print paragraph
        print escape(in_example ? substr(line, 5) : trim(line))
        fresh = 0
    }
    if (in_example)
        print ".EE\n.RE"
}

function print_paragraph() {
    if (code != "")
        printf ".PP\n%s", code
    print_comment(code == "" ? ".PP" : ".IP \"\" 4")
    code = ""
    comment_lines = 0
}

# It is filled to the reader's width, with a hanging indent, and breaks only after a comma.
function add_prototype(text) {
    text = escape(text)
    match(text, /sortd_[a-z0-9_]+\(/)
    text = substr(text, 1, RSTART - 1) "\\fB" substr(text, RSTART, RLENGTH - 1) "\\fR" \
           substr(text, RSTART + RLENGTH - 1)
    text = replace(replace(text, " ", "\\ "), ",\\ ", ", ")
    code = code ".in +8n\n.ti -8n\n" text "\n.in\n"
}

# What is there for the compiler alone.
/^#(if|endif|include|pragma|define [A-Z_]+$)/ || /^extern "C"/ || /^}$/ { next }

/^\/\* .* -+ \*\/$/ {
    print_paragraph()
    sub(/ -+ \*\/$/, "")
    print ".SS " substr($0, 4)
    next
}

/^\/\*/ {
    print_paragraph()
    in_comment = 1
}

in_comment {
    in_comment = !sub(/ *\*\/$/, "")
    sub(/^(\/| )\* ?/, "")
    comment[++comment_lines] = $0
    next
}

/^$/ && !in_braces {
    print_paragraph()
    next
}

/^[a-z].*sortd_[a-z0-9_]+\(/ {
    prototype = $0
    while (prototype !~ /;/ && getline > 0)
        prototype = prototype " " trim($0)
    add_prototype(prototype)
    next
}

/\{$/ { in_braces = 1 }
/^\}/ { in_braces = 0 }
{ code = code ".nf\n" escape($0) "\n.fi\n" }

END { print_paragraph() }
