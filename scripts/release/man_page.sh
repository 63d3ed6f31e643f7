#!/usr/bin/env bash
# Makes a man page from a page of the manual: man_page.sh PAGE.md SUMMARY PRODUCT NAME.SECTION.gz
set -euo pipefail
page=$(basename "$4" .gz)
name=${page%.*}
day=$(date -u +%F -d "@${SOURCE_DATE_EPOCH:-$(stat -c %Y "$1")}")

# Terminals have no font for code, and a hyphen must be one that a shell takes.
awk -v name="$name" -v summary="$2" -f "$(dirname "$0")/man_page.awk" "$1" |
  "${LOWDOWN:-lowdown}" -s -Tman --out-no-smarty --parse-no-super --parse-no-autolink \
    --nroff-no-skiphtml --parse-no-metadata -M "title=${name^^}" -M "section=${page#*.}" \
    -M "date=$day" -M "source=$3" |
  sed -E -e 's/\\f(C|\(CB|\(CR)/\\fB/g' -e '/^\./!s/-/\\-/g' -e '/^\.S[HS]$/{N;s/\n/ /}' \
    -e 's/^\.TH .*/&\n.nr HY 0\n.nh\n.ad l/' | gzip -9n >"$4.new"
mv "$4.new" "$4"
