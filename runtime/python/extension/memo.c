#include "runtime/python/extension/memo.h"

enum { MAX_KEY_WORDS = 2 * MAX_NAMES + 2 * TILERT_MAX_RANK * TILERT_MAX_PARAMETERS };

// All of a call that the choice of a specialisation and its sizes may depend on, but for the values
// of its scalars.
typedef struct {
  uint64_t hash;
  int count;
  uint64_t words[MAX_KEY_WORDS];
} Key;

typedef struct Entry {
  tilert_kernel *kernel;
  const tilert_signature *signature;
  int key_count;
  uint64_t words[];  // the key, then the inputs
} Entry;

static void append(Key *key, uint64_t word) {
  key->words[key->count++] = word;
  key->hash = key->hash * 1000003 + word;
}

// Two integers of one class fit the same types.
static uint64_t class_of_integer(int64_t value) {
  return (value >= INT32_MIN) + (value >= 0) + (value > 1) + (value > INT32_MAX) +
         (value > UINT32_MAX);
}

static bool is_scalar_parameter(const Call *call, int index) {
  return call->arguments[index].kind == TILERT_NUMBER &&
         call->numbers[index] < call->names->signature->parameter_count;
}

static void make_key(const Call *call, Key *key) {
  key->hash = 0;
  key->count = 0;
  for (int i = 0; i < call->count; i++) {
    const tilert_argument *argument = &call->arguments[i];
    append(key, call->numbers[i] | argument->kind << 8 | argument->type << 12 |
                    argument->rank << 20 | !argument->data << 24);
    if (is_scalar_parameter(call, i)) {
      append(key, argument->type == TILERT_I64 ? class_of_integer(argument->value.integer) : 0);
    } else if (argument->kind == TILERT_NUMBER) {
      append(key, argument->value.natural);
    }
    for (int axis = 0; axis < argument->rank; axis++) {
      append(key, (uint64_t)argument->shape[axis]);
      append(key, (uint64_t)argument->strides[axis]);
    }
  }
}

// The register for a number that is known to fit the type.
static uint64_t bits_of(const tilert_argument *number, tilert_type type) {
  bool is_real = number->type == TILERT_F64, is_natural = number->type == TILERT_U64;
  if (type == TILERT_F32) {
    return tilert_f32_bits(is_real      ? (float)number->value.real
                           : is_natural ? (float)number->value.natural
                                        : (float)number->value.integer);
  }
  if (type != TILERT_F64 || is_real) return number->value.natural;
  return tilert_f64_bits(is_natural ? (double)number->value.natural
                                    : (double)number->value.integer);
}

static bool recall(const Entry *entry, const Key *key, const Call *call, tilert_binding *binding) {
  if (!entry || entry->key_count != key->count ||
      memcmp(entry->words, key->words, (size_t)key->count * sizeof *key->words) != 0) {
    return false;
  }
  memcpy(binding->inputs, entry->words + key->count,
         (size_t)entry->signature->input_count * sizeof *binding->inputs);
  for (int i = 0; i < call->count && call->numbers[i] < entry->signature->parameter_count; i++) {
    const tilert_argument *argument = &call->arguments[i];
    const tilert_parameter *parameter = &entry->signature->parameters[call->numbers[i]];
    uint64_t *input = &binding->inputs[parameter->input];
    if (argument->data) *input = (uintptr_t)argument->data;
    if (argument->kind != TILERT_NUMBER) continue;
    uint64_t bits = bits_of(argument, parameter->type);
    if (bits != *input && tilert_input_decides(entry->kernel, parameter->input)) return false;
    *input = bits;
  }
  binding->kernel = entry->kernel;
  return true;
}

// Without memory it remembers nothing.
static void remember(Memo *memo, const Key *key, const tilert_binding *binding) {
  const tilert_signature *signature = tilert_kernel_signature(binding->kernel);
  size_t key_bytes = (size_t)key->count * sizeof(uint64_t);
  size_t input_bytes = (size_t)signature->input_count * sizeof(uint64_t);
  unsigned slot = memo->next++ % MEMO_ENTRIES;
  Entry *entry = realloc(memo->entries[slot], sizeof *entry + key_bytes + input_bytes);
  if (!entry) return;
  *entry = (Entry){binding->kernel, signature, key->count};
  memcpy(entry->words, key->words, key_bytes);
  memcpy(entry->words + key->count, binding->inputs, input_bytes);
  memo->entries[slot] = entry;
  memo->hashes[slot] = key->hash;
}

bool bind_call(Memo *memo, const tilert_module *module, const Call *call, tilert_binding *binding) {
  Key key;
  make_key(call, &key);
  for (int i = 0; i < MEMO_ENTRIES; i++) {
    if (memo->hashes[i] == key.hash && recall(memo->entries[i], &key, call, binding)) return true;
  }
  const char *name = call->names->signature->name;
  if (!succeeded(tilert_bind(module, name, call->arguments, call->count, binding))) return false;
  remember(memo, &key, binding);
  return true;
}

void release_memo(Memo *memo) {
  for (int i = 0; i < MEMO_ENTRIES; i++) free(memo->entries[i]);
}
