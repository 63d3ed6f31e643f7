#include "compiler/output/cover.h"

#include "compiler/output/identity.h"

enum { MOST_STEPS = 1 << 22 };

typedef enum { NO, YES, UNKNOWN } Truth;

typedef struct {
  uint64_t atom;
  bool holds;
} Assumption;

typedef struct {
  Arena *arena;
  const Kernel *kernel;
  const Kernels *others;
  NodeMap *hashes;  // for each of the others, and last for the kernel
  LIST(Assumption) assumed;
  int steps;
} Search;

static uint64_t mix(uint64_t hash, uint64_t word) {
  return hash_bytes(hash, (Bytes){(const char *)&word, sizeof word});
}

// Equal in every configuration, though each has nodes of its own.
static uint64_t hash_value(Search *search, NodeMap *known, const Node *value) {
  uint64_t *hash = map_get(known, value);
  if (hash) return *hash;
  hash = NEW(search->arena, uint64_t);
  *hash = mix(mix(mix(FIRST_HASH, value->operation), value->type), value->number);
  for (int index = 0; index < value->operand_count; index++)
    *hash = mix(*hash, hash_value(search, known, value->operands[index]));
  map_put(search->arena, known, value, hash);
  return *hash;
}

static Truth negated(Truth truth) { return truth == UNKNOWN ? UNKNOWN : !truth; }

// Of integers, `a < b` is the opposite of `b <= a`, and `a != b` of `a == b`.
static Truth judge_atom(Search *search, NodeMap *known, const Node *atom, uint64_t *open) {
  bool compares = has_trait(atom, COMPARES) && !is_float(atom->operands[0]->type);
  bool swaps = atom->operation == IR_LT,
       is_opposite = compares && (swaps || atom->operation == IR_NE);
  uint64_t hash = hash_value(search, known, atom);
  if (compares) {
    hash = mix(FIRST_HASH, has_trait(atom, COMMUTATIVE));
    hash = mix(hash, hash_value(search, known, atom->operands[swaps]));
    hash = mix(hash, hash_value(search, known, atom->operands[!swaps]));
  }
  for (int index = 0; index < search->assumed.count; index++)
    if (search->assumed.items[index].atom == hash)
      return search->assumed.items[index].holds != is_opposite;
  *open = hash;
  return UNKNOWN;
}

// With UNKNOWN, `open` is an atom that it hangs on.
static Truth judge(Search *search, NodeMap *known, const Node *condition, uint64_t *open) {
  Operation operation = condition->operation;
  if (++search->steps > MOST_STEPS) return UNKNOWN;
  if (is_constant(condition)) return condition->number != 0;
  if (operation == IR_NOT) return negated(judge(search, known, condition->operands[0], open));
  if (operation != IR_AND && operation != IR_OR) return judge_atom(search, known, condition, open);
  Truth decisive = operation == IR_OR;
  uint64_t right_open = 0;
  Truth left = judge(search, known, condition->operands[0], open);
  if (left == decisive) return left;
  Truth right = judge(search, known, condition->operands[1], &right_open);
  if (left != UNKNOWN) *open = right_open;
  return left == UNKNOWN && right != decisive ? UNKNOWN : right;
}

static bool has_gap(Search *search) {
  uint64_t open = 0, other_open = 0;
  Truth allowed =
      judge(search, &search->hashes[search->others->count], search->kernel->allowed, &open);
  if (allowed == NO) return false;
  bool can_split = allowed == UNKNOWN;
  for (int index = 0; index < search->others->count; index++) {
    Truth truth =
        judge(search, &search->hashes[index], search->others->items[index]->allowed, &other_open);
    if (truth == YES) return false;
    if (truth == UNKNOWN && !can_split) open = other_open, can_split = true;
  }
  if (!can_split || search->steps > MOST_STEPS) return true;
  bool found = false;
  for (int holds = 0; holds < 2 && !found; holds++) {
    APPEND(search->arena, search->assumed, (Assumption){open, holds});
    found = has_gap(search);
    search->assumed.count--;
  }
  return found;
}

bool is_covered(Arena *arena, const Kernel *kernel, const Kernels *others) {
  Search search = {.arena = arena_create(arena), .kernel = kernel, .others = others};
  search.hashes = NEW_ARRAY(search.arena, NodeMap, others->count + 1);
  bool covered = !has_gap(&search);
  arena_free(search.arena);
  return covered;
}
