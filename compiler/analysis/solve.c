#include "compiler/analysis/solve.h"

#include <stdint.h>
#include <string.h>

#include "compiler/analysis/sample.h"

enum { BUCKETS = 1 << 12 };

typedef struct Answer {
  struct Answer *next;
  const char *key;
  size_t size;
  Verdict verdict;
} Answer;

struct AnalysisCache {
  Arena *arena;
  Sampler *sampler;
  Answer *buckets[BUCKETS];
};

AnalysisCache *create_analysis(int reserve) {
  Arena *arena = arena_create(NULL);
  AnalysisCache *cache = NEW(arena, AnalysisCache);
  cache->arena = arena;
  cache->sampler = create_sampler(arena, reserve);
  return cache;
}

void free_analysis(AnalysisCache *cache_or_null) {
  if (!cache_or_null) return;
  free_sampler(cache_or_null->sampler);
  arena_free(cache_or_null->arena);
}

static int find_group(int *groups, int variable) {
  while (groups[variable] != variable) variable = groups[variable] = groups[groups[variable]];
  return variable;
}

// Puts all the formula's variables in one group, and returns it.
static int join_groups(int *groups, const Formula *formula) {
  if (formula->left) {
    int right = join_groups(groups, formula->right), left = join_groups(groups, formula->left);
    groups[find_group(groups, right)] = left;
    return left;
  }
  int group = find_group(groups, formula->affine.terms[0].variable);
  for (int i = 1; i < formula->affine.count; i++) {
    groups[find_group(groups, formula->affine.terms[i].variable)] = group;
  }
  return group;
}

// The facts of one group, as a system of their own, and the bytes that identify it.
typedef struct {
  System system;
  int *numbers;  // here, of the whole system's variables
  Text key;
} Part;

static void add_to_key(Part *part, Wide value) {
  // Seven bits to a byte, since most numbers are small.
  for (; value < -64 || value >= 64; value >>= 7) {
    text_append(&part->key, &(unsigned char){(unsigned char)(value | 0x80)}, 1);
  }
  text_append(&part->key, &(unsigned char){(unsigned char)(value & 0x7f)}, 1);
}

static const Formula *renumber(Part *part, const Formula *formula) {
  Formula *copy = arena_copy(part->system.arena, formula, sizeof *formula);
  add_to_key(part, formula->kind);
  if (formula->left) {
    copy->left = renumber(part, formula->left);
    copy->right = renumber(part, formula->right);
    return copy;
  }
  Term *terms = NEW_ARRAY(part->system.arena, Term, formula->affine.count);
  add_to_key(part, formula->affine.constant);
  add_to_key(part, formula->affine.count);
  for (int i = 0; i < formula->affine.count; i++) {
    terms[i] = formula->affine.terms[i];
    terms[i].variable = part->numbers[terms[i].variable];
    add_to_key(part, terms[i].variable);
    add_to_key(part, terms[i].coefficient);
  }
  copy->affine.terms = terms;
  return copy;
}

static Verdict solve_part(AnalysisCache *cache, const Part *part) {
  uint32_t hash = 2166136261U;
  for (size_t i = 0; i < part->key.size; i++) {
    hash = (hash ^ (unsigned char)part->key.bytes[i]) * 16777619U;
  }
  Answer **bucket = &cache->buckets[hash % BUCKETS];
  for (const Answer *answer = *bucket; answer; answer = answer->next) {
    if (answer->size == part->key.size && !memcmp(answer->key, part->key.bytes, answer->size)) {
      return answer->verdict;
    }
  }
  Answer *answer = NEW(cache->arena, Answer);
  *answer = (Answer){*bucket, arena_copy(cache->arena, part->key.bytes, part->key.size),
                     part->key.size, find_sample(cache->sampler, &part->system)};
  *bucket = answer;
  return answer->verdict;
}

static Verdict solve_facts(AnalysisCache *cache, const System *system) {
  Arena *arena = system->arena;
  int count = system->variables.count;
  int *groups = NEW_ARRAY(arena, int, count), *numbers = NEW_ARRAY(arena, int, count);
  int *fact_groups = NEW_ARRAY(arena, int, system->facts.count);
  bool *solved = NEW_ARRAY(arena, bool, count);
  for (int i = 0; i < count; i++) groups[i] = i;
  for (int i = 0; i < system->facts.count; i++) {
    if (system->facts.items[i]->kind == FORMULA_FALSE) return IMPOSSIBLE;
    fact_groups[i] = join_groups(groups, system->facts.items[i]);
  }
  Verdict verdict = POSSIBLE;
  for (int last = system->facts.count - 1; last >= 0; last--) {  // the goal first
    int group = find_group(groups, fact_groups[last]);
    if (solved[group]) continue;
    solved[group] = true;
    Part part = {.system = {.arena = arena}, .numbers = numbers, .key = {.arena = arena}};
    for (int i = 0; i < count; i++) {
      if (find_group(groups, i) != group) continue;
      numbers[i] = part.system.variables.count;
      APPEND(arena, part.system.variables, system->variables.items[i]);
      add_to_key(&part, system->variables.items[i].low);
      add_to_key(&part, system->variables.items[i].high);
    }
    for (int i = 0; i <= last; i++) {
      if (find_group(groups, fact_groups[i]) != group) continue;
      add_fact(&part.system, renumber(&part, system->facts.items[i]));
    }
    add_to_key(&part, part.system.variables.count);
    Verdict answer = solve_part(cache, &part);
    if (answer == IMPOSSIBLE) return IMPOSSIBLE;
    if (answer == UNDECIDED) verdict = UNDECIDED;
  }
  return verdict;
}

Verdict solve(AnalysisCache *cache, System *system, const Formula *goal) {
  int kept = system->facts.count;
  add_fact(system, goal);
  Verdict verdict = solve_facts(cache, system);
  system->facts.count = kept;
  return verdict;
}
