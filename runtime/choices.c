#include "runtime/choices.h"

#include <stdlib.h>
#include <string.h>

enum { BUCKET_BITS = 8 };

typedef struct Choice {
  struct Choice *next;
  int configuration;
  bool is_stopgap;
  uint64_t key[];
} Choice;

struct Choices {
  Choice *buckets[1 << BUCKET_BITS];
};

static Choice **bucket_of(const Call *call) {
  uint64_t hash = 0;
  for (int i = 0; i < call->key_words; i++)
    hash = (hash ^ call->key[i]) * UINT64_C(0x9e3779b97f4a7c15);
  return &call->kernel->choices->buckets[hash >> (64 - BUCKET_BITS)];
}

static size_t key_bytes(const Call *call) { return (size_t)call->key_words * sizeof *call->key; }

static bool is_within(const Call *call, const Bound *bound) {
  const tilert_signature *signature = &call->kernel->signature;
  double value = bound->sizes ? 1 : __builtin_popcountll(misalignments(call));
  for (int i = 0; i < signature->size_count; i++) {
    if (bound->sizes >> i & 1) value *= (double)(int64_t)call->inputs[signature->sizes[i].input];
  }
  return value <= (double)bound->most;
}

static int follow_rules(const Call *call) {
  for (int i = 0; i < call->kernel->rule_count; i++) {
    const Rule *rule = &call->kernel->rules[i];
    bool holds = true;
    for (int j = 0; holds && j < rule->bound_count; j++) holds = is_within(call, &rule->bounds[j]);
    for (int j = 0; holds && j < rule->configuration_count; j++) {
      if (is_allowed(call, rule->configurations[j])) return rule->configurations[j];
    }
  }
  return call->first_allowed;
}

int tilert_recall_choice(const Call *call, bool takes_stopgap) {
  if (call->allowed_count == 1 || call->kernel->rule_count > 0) return follow_rules(call);
  pthread_mutex_lock(&call->kernel->module->lock);
  const Choice *choice = call->kernel->choices ? *bucket_of(call) : NULL;
  while (choice && memcmp(choice->key, call->key, key_bytes(call)) != 0) choice = choice->next;
  pthread_mutex_unlock(&call->kernel->module->lock);
  return choice && (takes_stopgap || !choice->is_stopgap) ? choice->configuration : -1;
}

static tilert_status add_choice(const Call *call, int configuration, bool is_stopgap) {
  tilert_kernel *kernel = call->kernel;
  if (!kernel->choices) kernel->choices = calloc(1, sizeof *kernel->choices);
  Choice *choice = kernel->choices ? malloc(sizeof *choice + key_bytes(call)) : NULL;
  if (!choice) return NO_HOST_MEMORY();
  Choice **bucket = bucket_of(call);
  choice->next = *bucket;
  choice->configuration = configuration;
  choice->is_stopgap = is_stopgap;
  memcpy(choice->key, call->key, key_bytes(call));
  *bucket = choice;
  return TILERT_OK;
}

tilert_status tilert_remember_choice(const Call *call, int configuration, bool is_stopgap) {
  pthread_mutex_lock(&call->kernel->module->lock);
  tilert_status status = add_choice(call, configuration, is_stopgap);
  pthread_mutex_unlock(&call->kernel->module->lock);
  return status;
}

void tilert_forget_choices(tilert_kernel *kernel) {
  for (int i = 0; kernel->choices && i < 1 << BUCKET_BITS; i++) {
    for (Choice *choice = kernel->choices->buckets[i], *next; choice; choice = next) {
      next = choice->next;
      free(choice);
    }
  }
  free(kernel->choices);
  kernel->choices = NULL;
}
