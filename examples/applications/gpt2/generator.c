#include "generator.h"

#include "../common.h"
#include "transformer.h"

// The arguments that `step` and `read_prompt` share.
#define MODEL_ARGUMENTS(g)                                                          \
  .tokens = (g)->tokens, .cache = (g)->cache, .epsilon = (g)->config.epsilon,       \
  .L = (g)->config.layers, .H = (g)->config.heads, .P = (g)->config.positions,      \
  .V = (g)->config.vocabulary, .token_embedding = (g)->weights.token_embedding,     \
  .position_embedding = (g)->weights.position_embedding,                            \
  .attention_norm = (g)->weights.attention_norm, .mlp_norm = (g)->weights.mlp_norm, \
  .qkv_weight = (g)->weights.qkv_weight, .qkv_bias = (g)->weights.qkv_bias,         \
  .out_weight = (g)->weights.out_weight, .out_bias = (g)->weights.out_bias,         \
  .up_weight = (g)->weights.up_weight, .up_bias = (g)->weights.up_bias,             \
  .down_weight = (g)->weights.down_weight, .down_bias = (g)->weights.down_bias

Generator make_generator(tilert_stream *stream, const Config *config, const Weights *weights,
                         float temperature, uint64_t seed) {
  Generator made = {.stream = stream, .config = *config, .weights = *weights};
  int64_t cached = config->layers * config->positions * 3 * config->heads * HEAD_WIDTH;
  made.tokens = allocate_on(stream, config->positions + 1, sizeof(int32_t));
  made.position = allocate_on(stream, 1, sizeof(int32_t));
  made.cache = allocate_on(stream, cached, sizeof(float));
  made.logits = allocate_on(stream, config->vocabulary, sizeof(float));

  step_arguments arguments = {MODEL_ARGUMENTS(&made), .final_norm = weights->final_norm,
                              .position = made.position, .logits = made.logits};
  require(tilert_graph_create(tilert_stream_device(stream), &made.next_token));
  require(tilert_capture_begin(stream));
  require(step_with(stream, &arguments));
  require(choose(stream, made.logits, temperature, seed, made.position, made.tokens,
                 config->vocabulary, config->positions));
  require(tilert_capture_end(stream, made.next_token, NULL, 0, NULL));
  return made;
}

// The prompt's last token is left for the first step, which also scores what follows it.
void start_sequence(Generator *generator, const int32_t *prompt, int64_t count) {
  tilert_stream *stream = generator->stream;
  int32_t last = (int32_t)count - 1;
  require(tilert_copy(stream, generator->tokens, prompt, (size_t)count * sizeof *prompt));
  require(tilert_copy(stream, generator->position, &last, sizeof last));
  require(
      read_prompt_with(stream, &(read_prompt_arguments){MODEL_ARGUMENTS(generator), .T = last}));
  require(tilert_synchronize(stream));
  generator->length = count;
}

void generate(Generator *generator, int32_t *tokens, int64_t count) {
  tilert_stream *stream = generator->stream;
  for (int64_t i = 0; i < count; i++) require(tilert_graph_launch(generator->next_token, stream));
  require(tilert_copy(stream, tokens, generator->tokens + generator->length,
                      (size_t)count * sizeof *tokens));
  require(tilert_synchronize(stream));
  generator->length += count;
}
