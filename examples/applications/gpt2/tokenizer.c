#include "tokenizer.h"

#include <err.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "files.h"

// GPT-2's own pattern, in which \s was Unicode's White_Space. PCRE2's \s has one character more.
static const char word_pattern[] =
    "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}++| ?\\p{N}++| ?[^\\p{White_Space}\\p{L}\\p{N}]++"
    "|\\p{White_Space}+(?!\\P{White_Space})|\\p{White_Space}++";

enum { MOST_TOKENS = 1 << 20, LETTERS = 256 + 68, NO_RANK = INT32_MAX };

typedef struct {
  int32_t left, right, rank, result;
} Merge;

typedef struct {
  const char *text;
  bool is_added;  // so its text is plain, and not spelled in letters
} Token;

struct Tokenizer {
  const char *path;
  json_t *root, *vocabulary, *added;
  Token *tokens;
  Merge *merges;  // in the order of `by_pair`
  size_t merge_count;
  int32_t token_of_byte[256];
  uint8_t byte_of_letter[LETTERS];
  pcre2_code *words;
};

static int by_pair(const void *first, const void *second) {
  const Merge *a = first, *b = second;
  return a->left != b->left ? a->left - b->left : a->right - b->right;
}

static void add_token(Tokenizer *tokenizer, const json_t *number, Token token) {
  json_int_t id = json_is_integer(number) ? json_integer_value(number) : -1;
  if (id < 0 || id >= MOST_TOKENS || !token.text || !*token.text)
    errx(1, "%s: a token has no text, or no number below %d", tokenizer->path, MOST_TOKENS);
  tokenizer->tokens[id] = token;
}

static int32_t token_named(const Tokenizer *tokenizer, const char *text) {
  const json_t *id = json_object_get(tokenizer->vocabulary, text);
  if (!id) errx(1, "%s: its vocabulary lacks '%s'", tokenizer->path, text);
  return (int32_t)json_integer_value(id);
}

// The file spells each byte as a visible letter: its own in Latin-1, or else the next from U+0100.
static void find_bytes(Tokenizer *tokenizer) {
  for (int byte = 0, spare = 256; byte < 256; byte++) {
    bool is_visible = (byte > ' ' && byte <= '~') || (byte > 0xa0 && byte != 0xad);
    int letter = is_visible ? byte : spare++;
    char one[] = {(char)letter, 0};
    char two[] = {(char)(0xc0 | letter >> 6), (char)(0x80 | (letter & 0x3f)), 0};
    tokenizer->byte_of_letter[letter] = (uint8_t)byte;
    tokenizer->token_of_byte[byte] = token_named(tokenizer, letter < 0x80 ? one : two);
  }
}

// Older files write a merge as "left right", and newer ones as ["left", "right"].
static Merge read_merge(const Tokenizer *tokenizer, json_t *entry, int32_t rank) {
  const char *left, *right;
  char *text = NULL;
  if (json_is_string(entry)) text = strdup(json_string_value(entry));
  if (!json_unpack(entry, "[ss!]", &left, &right) && asprintf(&text, "%s %s", left, right) < 0)
    text = NULL;
  char *space = text ? strchr(text, ' ') : NULL;
  if (!space) errx(1, "%s: merge %d is not a pair of tokens", tokenizer->path, rank);
  *space = 0;
  Merge merge = {token_named(tokenizer, text), token_named(tokenizer, space + 1), rank, 0};
  memmove(space, space + 1, strlen(space + 1) + 1);
  merge.result = token_named(tokenizer, text);
  free(text);
  return merge;
}

Tokenizer *load_tokenizer(const char *path) {
  Tokenizer *tokenizer = allocate(1, sizeof *tokenizer);
  *tokenizer = (Tokenizer){.path = path, .root = read_json(path)};
  json_t *merges, *entry;
  const char *splitter, *text;
  int adds_space;
  if (json_unpack(tokenizer->root, "{s:n, s:{s:s, s:b}, s:{s:o, s:o}, s:o}", "normalizer",
                  "pre_tokenizer", "type", &splitter, "add_prefix_space", &adds_space, "model",
                  "vocab", &tokenizer->vocabulary, "merges", &merges, "added_tokens",
                  &tokenizer->added) ||
      strcmp(splitter, "ByteLevel") != 0 || adds_space || !json_is_array(merges))
    errx(1, "%s: not a byte-level BPE tokenizer of GPT-2's kind", path);

  size_t index;
  tokenizer->tokens = allocate(MOST_TOKENS, sizeof(Token));
  json_object_foreach (tokenizer->vocabulary, text, entry) {
    add_token(tokenizer, entry, (Token){text, false});
  }
  json_array_foreach (tokenizer->added, index, entry) {
    text = json_string_value(json_object_get(entry, "content"));
    add_token(tokenizer, json_object_get(entry, "id"), (Token){text, true});
  }
  find_bytes(tokenizer);
  tokenizer->merge_count = json_array_size(merges);
  tokenizer->merges = allocate(tokenizer->merge_count, sizeof(Merge));
  json_array_foreach (merges, index, entry) {
    tokenizer->merges[index] = read_merge(tokenizer, entry, (int32_t)index);
  }
  qsort(tokenizer->merges, tokenizer->merge_count, sizeof(Merge), by_pair);

  int error;
  tokenizer->words = pcre2_compile((PCRE2_SPTR)word_pattern, PCRE2_ZERO_TERMINATED,
                                   PCRE2_UTF | PCRE2_ANCHORED, &error, &index, NULL);
  if (!tokenizer->words) errx(1, "PCRE2 must be 10.40 or later, and built for Unicode");
  return tokenizer;
}

void free_tokenizer(Tokenizer *tokenizer) {
  pcre2_code_free(tokenizer->words);
  json_decref(tokenizer->root);
  free(tokenizer->tokens);
  free(tokenizer->merges);
  free(tokenizer);
}

static Merge find_merge(const Tokenizer *tokenizer, const int32_t pair[2]) {
  Merge none = {.left = pair[0], .right = pair[1], .rank = NO_RANK};
  const Merge *merge =
      bsearch(&none, tokenizer->merges, tokenizer->merge_count, sizeof none, by_pair);
  return merge ? *merge : none;
}

// Each pass makes the earliest merge wherever it fits, and looks up only the pairs that it changed.
static size_t tokenize_word(const Tokenizer *tokenizer, const char *word, size_t count,
                            int32_t *tokens) {
  Merge *pairs = allocate(count, sizeof *pairs);
  for (size_t i = 0; i < count; i++) {
    tokens[i] = tokenizer->token_of_byte[(uint8_t)word[i]];
    pairs[i].left = -1;
  }
  for (;;) {
    int32_t best = NO_RANK;
    for (size_t i = 0; i + 1 < count; i++) {
      if (pairs[i].left != tokens[i] || pairs[i].right != tokens[i + 1])
        pairs[i] = find_merge(tokenizer, tokens + i);
      if (pairs[i].rank < best) best = pairs[i].rank;
    }
    if (best == NO_RANK) break;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++, kept++) {
      bool merges = i + 1 < count && pairs[i].rank == best;
      tokens[kept] = merges ? pairs[i].result : tokens[i];
      pairs[kept] = pairs[i];
      i += merges;
    }
    count = kept;
  }
  free(pairs);
  return count;
}

// Of the text from `at` up to `end`, which holds no added token.
static size_t tokenize_words(const Tokenizer *tokenizer, const char *text, size_t at, size_t end,
                             int32_t *tokens) {
  pcre2_match_data *match = pcre2_match_data_create(1, NULL);
  size_t count = 0;
  // The first match checks that all of it is UTF-8.
  for (uint32_t options = 0; at < end; options = PCRE2_NO_UTF_CHECK) {
    int result =
        pcre2_match(tokenizer->words, (PCRE2_SPTR)text + at, end - at, 0, options, match, NULL);
    if (result <= PCRE2_ERROR_UTF8_ERR1 && result >= PCRE2_ERROR_UTF8_ERR21)
      errx(1, "the prompt is not UTF-8, at byte %zu", at + pcre2_get_startchar(match));
    if (result < 0) errx(1, "cannot cut the prompt into words: PCRE2's error %d", result);
    size_t size = pcre2_get_ovector_pointer(match)[1];
    count += tokenize_word(tokenizer, text + at, size, tokens + count);
    at += size;
  }
  pcre2_match_data_free(match);
  return count;
}

// The longest added token, such as <|endoftext|>, that the text starts with. Gives its size, or 0.
static size_t match_added(const Tokenizer *tokenizer, const char *text, size_t size,
                          int32_t *token) {
  size_t index, longest = 0;
  json_t *entry;
  json_array_foreach (tokenizer->added, index, entry) {
    int32_t id = (int32_t)json_integer_value(json_object_get(entry, "id"));
    size_t length = strlen(tokenizer->tokens[id].text);
    if (length <= longest || length > size || memcmp(text, tokenizer->tokens[id].text, length) != 0)
      continue;
    longest = length;
    *token = id;
  }
  return longest;
}

size_t tokenize(const Tokenizer *tokenizer, const char *text, size_t size, int32_t *tokens) {
  size_t count = 0, start = 0;
  for (size_t at = 0; at < size; at++) {
    int32_t added;
    size_t length = match_added(tokenizer, text + at, size - at, &added);
    if (!length) continue;
    count += tokenize_words(tokenizer, text, start, at, tokens + count);
    tokens[count++] = added;
    start = at + length;
    at = start - 1;
  }
  return count + tokenize_words(tokenizer, text, start, size, tokens + count);
}

void print_token(const Tokenizer *tokenizer, int32_t token, FILE *stream) {
  if (token < 0 || token >= MOST_TOKENS || !tokenizer->tokens[token].text) return;
  const uint8_t *text = (const uint8_t *)tokenizer->tokens[token].text;
  while (*text) {
    int letter = *text++;
    if (tokenizer->tokens[token].is_added) {
      putc(letter, stream);
      continue;
    }
    if (letter >= 0xc0) letter = (letter & 0x3f) << 6 | (*text++ & 0x3f);
    if (letter < LETTERS) putc(tokenizer->byte_of_letter[letter], stream);
  }
}
