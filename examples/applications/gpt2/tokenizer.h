// GPT-2's byte-level BPE. A pattern cuts text into words, each byte of a word starts as a token,
// and neighbours merge in the order of a learned list:
//
//   " lower"  ->  " " l o w e r  ->  " " l o w er  ->  " l" o w er  ->  ...  ->  " lower"
#ifndef EXAMPLES_APPLICATIONS_GPT2_TOKENIZER_H
#define EXAMPLES_APPLICATIONS_GPT2_TOKENIZER_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

typedef struct Tokenizer Tokenizer;

Tokenizer *load_tokenizer(const char *path);  // a tokenizer.json
void free_tokenizer(Tokenizer *tokenizer);
// The text must be UTF-8. `tokens` has room for one a byte. Gives their count.
size_t tokenize(const Tokenizer *tokenizer, const char *text, size_t size, int32_t *tokens);
// A token may hold a part of a character. One that the tokenizer lacks prints nothing.
void print_token(const Tokenizer *tokenizer, int32_t token, FILE *stream);

#endif
