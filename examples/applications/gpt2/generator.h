// Generates tokens. The sequence and its length stay on the device, so that one graph, launched
// again and again, makes each token from the one before with no word from the host.
#ifndef EXAMPLES_APPLICATIONS_GPT2_GENERATOR_H
#define EXAMPLES_APPLICATIONS_GPT2_GENERATOR_H

#include "model.h"

typedef struct {
  tilert_stream *stream;
  Config config;
  Weights weights;
  tilert_graph *next_token;
  int32_t *tokens, *position;  // on the device, as are the next two
  float *cache, *logits;
  int64_t length;
} Generator;

// At temperature 0 it takes the likeliest token.
Generator make_generator(tilert_stream *stream, const Config *config, const Weights *weights,
                         float temperature, uint64_t seed);
// Begins a sequence, of from 1 to `positions` tokens.
void start_sequence(Generator *generator, const int32_t *prompt, int64_t count);
// The sequence may grow to one token more than there are positions.
void generate(Generator *generator, int32_t *tokens, int64_t count);

#endif
