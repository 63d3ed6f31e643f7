# Reshapes a page of the manual for a terminal. A table's row becomes a definition, a link becomes
# its text with the page's name after it, and the sections take the form that `man` expects.

function unlinked(text,    done, link, place) {
  while (match(text, /\[[^][]+\]\([^)]+\)/)) {
    link = substr(text, RSTART + 1, RLENGTH - 2)
    done = done substr(text, 1, RSTART - 1)
    text = substr(text, RSTART + RLENGTH)
    split(link, place, /\]\(|#/)
    done = done place[1] (place[2] ~ /^[a-z]+\.md$/ ? " [" place[2] "]" : "")
  }
  return done text
}

function split_row(row, cells,    count, i) {
  gsub(/\\\|/, "\001", row)
  count = split(row, cells, / *\| */) - 1
  for (i = 2; i <= count; i++) gsub(/\001/, "|", cells[i])
  return count
}

# The first cell is the term, and "Meaning" or else the second defines it. The rest follow, named.
function print_definition(row,    cells, count, main, i, text) {
  count = split_row(row, cells)
  main = headings[count] == "Meaning" ? count : 3
  text = cells[main]
  for (i = 3; i <= count; i++)
    if (i != main && cells[i] != "")
      text = text (text ~ /(^|\.)$/ ? " " : ". ") headings[i] ": " cells[i]
  print cells[2] "\n: " (text == "" ? "&nbsp;" : text) "\n"
}

/^```/ { in_code = !in_code }
in_code || /^```/ { print; next }

/^# / { print "# NAME\n\n" name " - " summary; is_introduction = 1; next }
/^## / { print "# " toupper(substr($0, 4)); is_introduction = 0; next }
/^###/ { print substr($0, 2); next }
NF && is_introduction { print "# DESCRIPTION\n"; is_introduction = 0 }

/^\|/ {
  if (++rows == 1) split_row($0, headings)
  if (rows > 2) print_definition(unlinked($0))
  next
}
{ rows = 0; print unlinked($0) }

END {
  print "\n# SEE ALSO\n"
  print "**tilec**(1), **tilerun**(1), **tilert**(3), **tile**(7)\n"
  print "The pages named in brackets are in `share/doc/tilec/docs`, under the same prefix as this one."
}
