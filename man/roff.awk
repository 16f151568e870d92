# What help.awk and header.awk share: text made safe for roff, and a page's template. Their output
# takes the place of the template's line @REFERENCE@. This file is loaded last, for its END.

# Not gsub(), since awks disagree on backslashes in a replacement.
function replace(text, old, new,    at, done) {
    while ((at = index(text, old))) {
        done = done substr(text, 1, at - 1) new
        text = substr(text, at + length(old))
    }
    return done text
}

# Dashes and quotes stay as typed, so that a command can be copied from the page.
function escape(text) {
    text = replace(text, "\\", "\\e")
    text = replace(text, "-", "\\-")
    text = replace(text, "'", "\\(aq")
    text = replace(text, "^", "\\(ha")
    return (text ~ /^\./ ? "\\&" : "") text
}

function trim(text) {
    sub(/^ +/, "", text)
    sub(/ +$/, "", text)
    return text
}

function copy_template(    line) {
    while ((getline line < template) > 0 && line != "@REFERENCE@") {
        line = replace(line, "@VERSION@", version)
        line = replace(line, "@docdir@", escape(docdir))
        print line
    }
}

BEGIN { copy_template() }

END {
    if (!NR)
        exit 1
    copy_template()
}
