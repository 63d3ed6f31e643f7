# Turns rows of `tilerun bench --csv` with two settings into a table and a heat map, which it also
# draws in the SVG file that `picture` names. Fields count from the end: a device's name may hold a comma.
BEGIN { FS = "," }

{
  split($(NF - 2), settings, " ")
  if (!(settings[1] in has_row)) { has_row[settings[1]]; rows[++row_count] = settings[1] }
  if (!(settings[2] in has_column)) { has_column[settings[2]]; columns[++column_count] = settings[2] }
  time[settings[1], settings[2]] = $(NF - 1)
  if (NR == 1 || $(NF - 1) < best) { best = $(NF - 1); winner = $(NF - 2) }
}

function print_grid(title, is_map,    r, c, value, shade) {
  printf "\n%-14s", title
  for (c = 1; c <= column_count; c++) printf "%10s", columns[c]
  for (r = 1; r <= row_count; r++) {
    printf "\n%-14s", rows[r]
    for (c = 1; c <= column_count; c++) {
      value = time[rows[r], columns[c]]
      shade = value <= 1.02 * best ? "█" : value <= 1.1 * best ? "▓" : value <= 1.5 * best ? "▒" : "░"
      if (is_map) printf "  %s%s%s%s%s%s%s%s", shade, shade, shade, shade, shade, shade, shade, shade
      else printf "%10.2f", value
    }
  }
  printf "\n"
}

function label(x, y, text) { printf "<text x='%d' y='%d'>%s</text>\n", x, y, text > picture }

function draw(    r, c, value) {
  printf "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' text-anchor='middle'>\n",
    110 * (column_count + 1), 40 * (row_count + 1) > picture
  printf "<rect width='100%%' height='100%%' fill='white'/>\n" > picture
  for (c = 1; c <= column_count; c++) label(110 * c + 55, 26, columns[c])
  for (r = 1; r <= row_count; r++) {
    label(55, 40 * r + 26, rows[r])
    for (c = 1; c <= column_count; c++) {
      value = time[rows[r], columns[c]]
      printf "<rect x='%d' y='%d' width='108' height='38' fill='darkorange' fill-opacity='%d%%'/>\n",
        110 * c, 40 * r, 100 * (best / value) ^ 4 > picture
      label(110 * c + 55, 40 * r + 26, sprintf("%.2f us", value))
    }
  }
  print "</svg>" > picture
}

END {
  print_grid("microseconds", 0)
  print_grid("heat map", 1)
  printf "\n█ within 2%% of the best, ▓ 10%%, ▒ 50%%, ░ slower. The best is %s, at %.2f us.\n", winner, best
  draw()
}
