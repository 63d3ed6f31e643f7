// Reads the `rule` entries of a tuning file, and steps over its results.
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/output/tuned.h"
#include "lang/reading.h"

enum { TUNING_FILE_VERSION = 1 };

typedef struct {
  Arena *arena;
  Diagnostics *diagnostics;
  Span word;  // the current one; empty at the end of a line
  bool failed;
} Reader;

static void advance(Reader *reader) {
  const char *text = reader->word.source->text;
  reader->word.start = reader->word.end + strspn(text + reader->word.end, " ");
  reader->word.end = reader->word.start + strcspn(text + reader->word.start, " \n");
}

static bool has_word(const Reader *reader) {
  return !reader->failed && reader->word.end > reader->word.start;
}

static bool is_at(const Reader *reader, const char *word) {
  return has_word(reader) && !strcmp(span_text(reader->arena, reader->word), word);
}

static bool take(Reader *reader, const char *word) {
  if (!is_at(reader, word)) return false;
  advance(reader);
  return true;
}

static void expect(Reader *reader, bool holds, const char *what) {
  if (holds || reader->failed) return;
  report_error(reader->diagnostics, reader->word, "expected %s", what);
  reader->failed = true;
}

static const char *take_rest(Reader *reader) {
  Span rest = reader->word;
  for (; has_word(reader); advance(reader)) rest.end = reader->word.end;
  return span_text(reader->arena, rest);
}

// Steps over empty lines and comments. False at the end.
static bool find_line(Reader *reader) {
  const char *text = reader->word.source->text;
  while (!reader->failed && text[reader->word.start]) {
    if (text[reader->word.start] == '#') take_rest(reader);
    if (has_word(reader)) return true;
    if (text[reader->word.end]) reader->word.end++;
    advance(reader);
  }
  return false;
}

static bool next_line(Reader *reader) {
  expect(reader, !has_word(reader), "the end of the line");
  return find_line(reader);
}

static bool entry_goes_on(Reader *reader) {
  expect(reader, next_line(reader), "'end'");
  return !reader->failed && !take(reader, "end");
}

static int64_t take_number(Reader *reader) {
  const char *text = span_text(reader->arena, reader->word);
  char *end;
  errno = 0;
  int64_t number = strtoll(text, &end, 10);
  expect(reader, *text && !*end && !errno, "a whole number");
  advance(reader);
  return number;
}

static RuleBound take_bound(Reader *reader) {
  RuleBound bound = {0};
  expect(reader, has_word(reader), "a size, a product of sizes or 'misaligned'");
  for (Span factor = reader->word; factor.start < reader->word.end; factor.start = factor.end + 1) {
    factor.end = factor.start + strcspn(factor.source->text + factor.start, "* \n");
    APPEND(reader->arena, bound.factors, factor);
  }
  advance(reader);
  expect(reader, take(reader, "<="), "'<='");
  bound.most = take_number(reader);
  return bound;
}

static RuleLine take_line(Reader *reader) {
  RuleLine line = {0};
  for (bool more = take(reader, "when"); more; more = take(reader, "and"))
    APPEND(reader->arena, line.bounds, take_bound(reader));
  expect(reader, take(reader, "use"), "'use'");
  do {
    Spans settings = {0};
    for (; has_word(reader) && !is_at(reader, "or"); advance(reader)) {
      expect(reader, strchr(span_text(reader->arena, reader->word), '='), "NAME=VALUE");
      APPEND(reader->arena, settings, reader->word);
    }
    expect(reader, settings.count > 0, "NAME=VALUE");
    APPEND(reader->arena, line.choices, settings);
  } while (take(reader, "or"));
  return line;
}

static TunedRule take_rule(Reader *reader) {
  TunedRule rule = {.kernel = take_rest(reader)};
  expect(reader, next_line(reader) && take(reader, "device"), "'device'");
  rule.arch = span_text(reader->arena, reader->word);
  take_rest(reader);
  while (entry_goes_on(reader)) APPEND(reader->arena, rule.lines, take_line(reader));
  return rule;
}

static void take_version(Reader *reader) {
  Span span = reader->word;
  if (take_number(reader) <= TUNING_FILE_VERSION || reader->failed) return;
  report_error(reader->diagnostics, span, "a newer tilert wrote this; this tilec reads version %d",
               TUNING_FILE_VERSION);
  reader->failed = true;
}

bool read_rules(Arena *arena, Diagnostics *diagnostics, const char *path, TunedRules *rules) {
  Reader reader = {arena, diagnostics, .word.source = read_source(arena, diagnostics, path)};
  if (!reader.word.source) return false;
  advance(&reader);
  expect(&reader, find_line(&reader) && is_at(&reader, "tilert-tuning"),
         "'tilert-tuning', which starts a tuning file");
  do {
    if (take(&reader, "tilert-tuning")) {
      take_version(&reader);
    } else if (take(&reader, "rule")) {
      APPEND(arena, *rules, take_rule(&reader));
    } else {
      expect(&reader, take(&reader, "result"), "'result' or 'rule'");
      do take_rest(&reader);
      while (entry_goes_on(&reader));
    }
  } while (next_line(&reader));
  return !reader.failed;
}
