#include "model.h"

#include <err.h>

#include "../common.h"
#include "files.h"
#include "transformer.h"

static int64_t read_size(const char *path, const json_t *config, const char *name, int64_t most) {
  json_int_t size = json_integer_value(json_object_get(config, name));
  if (size < 1 || size > most)
    errx(1, "%s: '%s' must be from 1 to %lld", path, name, (long long)most);
  return size;
}

// What the kernels take for granted. A file may leave these out, or have null.
static void check_variant(const char *path, const json_t *config, json_int_t width) {
  json_t *usual =
      json_pack("{s:s, s:s, s:I, s:I, s:b, s:b, s:b}", "model_type", "gpt2", "activation_function",
                "gelu_new", "n_embd", width, "n_inner", 4 * width, "scale_attn_weights", true,
                "scale_attn_by_inverse_layer_idx", false, "tie_word_embeddings", true);
  const char *name;
  json_t *wanted;
  json_object_foreach (usual, name, wanted) {
    const json_t *given = json_object_get(config, name);
    if (given && !json_is_null(given) && !json_equal(given, wanted)) {
      errx(1, "%s: '%s' is %s, but this program needs %s", path, name,
           json_dumps(given, JSON_ENCODE_ANY), json_dumps(wanted, JSON_ENCODE_ANY));
    }
  }
  json_decref(usual);
}

// The limits are those that the kernels require.
Config read_config(const char *path) {
  json_t *file = read_json(path);
  const json_t *epsilon = json_object_get(file, "layer_norm_epsilon");
  if (epsilon && json_number_value(epsilon) <= 0)
    errx(1, "%s: 'layer_norm_epsilon' must be above 0", path);
  Config config = {.epsilon = epsilon ? (float)json_number_value(epsilon) : 1e-5F};
  config.heads = read_size(path, file, "n_head", 25);
  check_variant(path, file, config.heads * HEAD_WIDTH);
  config.layers = read_size(path, file, "n_layer", 1024);
  config.positions = read_size(path, file, "n_positions", 1024);
  config.vocabulary = read_size(path, file, "vocab_size", 1 << 20);
  const json_t *last = json_object_get(file, "eos_token_id");
  json_int_t token = json_is_integer(last) ? json_integer_value(last) : -1;
  config.last_token = token >= 0 && token < config.vocabulary ? (int32_t)token : -1;
  json_decref(file);
  return config;
}

typedef struct {
  tilert_stream *stream;
  Safetensors file;
  const char *prefix;  // of every name
  float *staging;      // on the device, with room for any matrix of a layer
  int64_t layers, width;
} Loader;

// A negative `layer` is for what belongs to none.
static void upload(const Loader *loader, float *to, int64_t layer, const char *module,
                   const char *part, int64_t rows, int64_t columns) {
  char scope[32] = "", name[96];
  if (layer >= 0) snprintf(scope, sizeof scope, "h.%d.", (int)layer);
  snprintf(name, sizeof name, "%s%s%s.%s", loader->prefix, scope, module, part);
  require(tilert_copy(loader->stream, to, find_tensor(&loader->file, name, rows, columns),
                      (size_t)((rows ? rows : 1) * columns) * sizeof(float)));
}

static float *load_embedding(const Loader *loader, const char *module, int64_t rows) {
  float *table = allocate_on(loader->stream, rows * loader->width, sizeof(float));
  upload(loader, table, -1, module, "weight", rows, loader->width);
  return table;
}

static float *load_norms(const Loader *loader, const char *module, bool of_each_layer) {
  int64_t count = of_each_layer ? loader->layers : 1, width = loader->width;
  float *norms = allocate_on(loader->stream, count * 2 * width, sizeof(float));
  for (int64_t l = 0; l < count; l++) {
    upload(loader, norms + 2 * l * width, of_each_layer ? l : -1, module, "weight", 0, width);
    upload(loader, norms + (2 * l + 1) * width, of_each_layer ? l : -1, module, "bias", 0, width);
  }
  return norms;
}

// The file has a row for each input. A row for each output makes every sum run along memory.
static void load_dense(const Loader *loader, const char *module, int64_t inputs, int64_t outputs,
                       float **weight, float **bias) {
  *weight = allocate_on(loader->stream, loader->layers * outputs * inputs, sizeof(float));
  *bias = allocate_on(loader->stream, loader->layers * outputs, sizeof(float));
  for (int64_t l = 0; l < loader->layers; l++) {
    upload(loader, loader->staging, l, module, "weight", inputs, outputs);
    require(transpose(loader->stream, loader->staging, *weight + l * outputs * inputs, inputs,
                      outputs));
    upload(loader, *bias + l * outputs, l, module, "bias", 0, outputs);
  }
}

Weights load_weights(tilert_stream *stream, const char *path, const Config *config) {
  int64_t width = config->heads * HEAD_WIDTH;
  Loader loader = {stream, open_safetensors(path), .layers = config->layers, .width = width};
  loader.prefix =
      json_object_get(loader.file.header, "transformer.wte.weight") ? "transformer." : "";
  char beyond[64];
  snprintf(beyond, sizeof beyond, "%sh.%d.ln_1.weight", loader.prefix, (int)config->layers);
  if (json_object_get(loader.file.header, beyond))
    errx(1, "%s: it has more layers than the %d of config.json", path, (int)config->layers);
  loader.staging = allocate_on(stream, 4 * width * width, sizeof(float));
  Weights weights;
  weights.token_embedding = load_embedding(&loader, "wte", config->vocabulary);
  weights.position_embedding = load_embedding(&loader, "wpe", config->positions);
  weights.attention_norm = load_norms(&loader, "ln_1", true);
  weights.mlp_norm = load_norms(&loader, "ln_2", true);
  weights.final_norm = load_norms(&loader, "ln_f", false);
  load_dense(&loader, "attn.c_attn", width, 3 * width, &weights.qkv_weight, &weights.qkv_bias);
  load_dense(&loader, "attn.c_proj", width, width, &weights.out_weight, &weights.out_bias);
  load_dense(&loader, "mlp.c_fc", width, 4 * width, &weights.up_weight, &weights.up_bias);
  load_dense(&loader, "mlp.c_proj", 4 * width, width, &weights.down_weight, &weights.down_bias);
  require(tilert_synchronize(stream));
  tilert_free(tilert_stream_device(stream), loader.staging);
  close_safetensors(&loader.file);
  return weights;
}
