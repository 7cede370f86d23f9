# Fits lowdown's output to a terminal.

# Tells man that the page has tables.
1i\
'\\" t

# A key or option is neither hyphenated nor stretched.
/^\.TH /a\
.nr HY 0\
.ds AD l\
.nh\
.ad l

# A table's last column takes the width that the others leave.
s/^tab(|) expand allbox;$/tab(|) allbox;/
s/^\(l[ l]*\)\.$/\1x./

# A terminal has no font for code but bold.
s/\\fC/\\fB/g
s/\\f(CR/\\fB/g

# A dash that is copied from the page must be the keyboard's.
/^[.']/!s/\\\{0,1\}-/\\-/g
