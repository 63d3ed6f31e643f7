#include "lang/reading.h"

#include <errno.h>
#include <string.h>

#include "lang/limits.h"

// The size of the character at `text`, or 0 if it is malformed, overlong or a surrogate.
static int character_size(const unsigned char *text) {
  static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
  if (text[0] < 0x80) return 1;
  if (text[0] < 0xc0 || text[0] > 0xf4) return 0;
  int size = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
  uint32_t code = text[0] & (0xffU >> (size + 1));
  for (int i = 1; i < size; i++) {
    if (starts_character((char)text[i])) return 0;
    code = code << 6 | (text[i] & 0x3fU);
  }
  return code < lowest[size] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? 0 : size;
}

static bool is_text(Diagnostics *diagnostics, const char *path, const char *bytes, size_t size) {
  bool has_mark = size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2));
  bool alternates =
      size >= 4 && !bytes[0] != !bytes[1] && !bytes[0] == !bytes[2] && !bytes[1] == !bytes[3];
  if (has_mark || alternates) {
    report_failure(diagnostics, "'%s' is in UTF-16; save it as UTF-8", path);
  } else if (size && memchr(bytes, 0, size)) {
    report_failure(diagnostics, "'%s' holds zero bytes, so it is not UTF-8 text", path);
  } else {
    return true;
  }
  return false;
}

Source *decode_source(Arena *arena, Diagnostics *diagnostics, const char *path, const char *bytes,
                      size_t size) {
  if (size > MAX_SOURCE_BYTES) {
    report_failure(diagnostics, "'%s' is larger than the limit of %d MiB", path,
                   MAX_SOURCE_BYTES >> 20);
    return NULL;
  }
  if (!is_text(diagnostics, path, bytes, size)) return NULL;
  char *text = arena_allocate(arena, size + 1);
  Source *source = NEW(arena, Source);
  *source = (Source){.path = path, .text = text};
  APPEND(arena, source->line_starts, 0);
  for (size_t at = size >= 3 && !memcmp(bytes, "\xef\xbb\xbf", 3) ? 3 : 0; at < size; at++) {
    bool ends_line = bytes[at] == '\r' || bytes[at] == '\n';
    if (bytes[at] == '\r' && at + 1 < size && bytes[at + 1] == '\n') at++;
    text[source->size++] = (char)(ends_line ? '\n' : bytes[at]);
    if (ends_line) APPEND(arena, source->line_starts, source->size);
  }
  Span first_bad = {0};
  for (uint32_t at = 0; at < source->size;) {
    int step = character_size((const unsigned char *)text + at);
    if (!step && !first_bad.source) first_bad = (Span){source, at, at + 1};
    if (!step) text[at] = '?';  // so that the message itself is valid
    at += step ? (uint32_t)step : 1;
  }
  if (!first_bad.source) return source;
  report_error(diagnostics, first_bad, "this is not valid UTF-8; save the file as UTF-8");
  return NULL;
}

Source *read_source(Arena *arena, Diagnostics *diagnostics, const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file) {
    report_failure(diagnostics, "cannot read '%s': %s", path, strerror(errno));
    return NULL;
  }
  Text bytes = {.arena = arena_create(arena)};
  char chunk[BUFSIZ];
  while (bytes.size <= MAX_SOURCE_BYTES && !feof(file) && !ferror(file)) {
    text_append(&bytes, chunk, fread(chunk, 1, sizeof(chunk), file));
  }
  Source *source = NULL;
  if (ferror(file)) {
    report_failure(diagnostics, "cannot read '%s': %s", path, strerror(errno));
  } else {
    source = decode_source(arena, diagnostics, path, text_string(&bytes), bytes.size);
  }
  fclose(file);
  arena_free(bytes.arena);
  return source;
}
