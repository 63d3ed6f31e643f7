// GPT-2's sizes, from config.json, and its weights on a device, from model.safetensors.
#ifndef EXAMPLES_APPLICATIONS_GPT2_MODEL_H
#define EXAMPLES_APPLICATIONS_GPT2_MODEL_H

#include "tilert.h"

enum { HEAD_WIDTH = 64 };

typedef struct {
  int64_t layers, heads, positions, vocabulary;
  int32_t last_token;  // it ends a text; -1 if there is none
  float epsilon;
} Config;

// Each but the embeddings and the final norm holds all layers, as transformer.tile takes them.
typedef struct {
  float *token_embedding, *position_embedding, *final_norm;
  float *attention_norm, *qkv_weight, *qkv_bias, *out_weight, *out_bias;
  float *mlp_norm, *up_weight, *up_bias, *down_weight, *down_bias;
} Weights;

Config read_config(const char *path);
Weights load_weights(tilert_stream *stream, const char *path, const Config *config);

#endif
