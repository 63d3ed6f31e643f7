#include "compiler/ir/ir.h"

#include <string.h>

#define AS_INFO(name, ...) {__VA_ARGS__},
const OperationInfo operations[OPERATION_COUNT] = {OPERATIONS(AS_INFO)};

bool is_integer_constant(const Node *node, int64_t value) {
  return is_constant(node) && !is_float(node->type) && integer_of(node) == value;
}

double float_of(const Node *constant) {
  if (constant->type == TYPE_F64) {
    double value;
    memcpy(&value, &constant->number, sizeof value);
    return value;
  }
  uint32_t bits = (uint32_t)constant->number;
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

int access_buffer_count(const Node *access) {
  if (access->operation == IR_SCAN) return 2 * access->combiner->count;
  return has_combiner(access) ? access->combiner->count : 1;
}

int access_rank(const Node *access) {
  return is_wide_access(access) ? 1 : access->operands[0]->buffer->rank;
}

int access_count(const Node *access) { return is_wide_access(access) ? (int)access->number : 1; }

Node **access_indices(const Node *access) { return access->operands + access_buffer_count(access); }

Node **access_values(const Node *access) {
  return access_indices(access) + access_rank(access) + is_wide_access(access);
}

const Node *whole_load(Node *const *values, int count) {
  const Node *load = values[0]->operation == IR_ELEMENT ? values[0]->operands[0] : NULL;
  for (int i = 0; i < count; i++) {
    if (values[i]->operation != IR_ELEMENT || values[i]->operands[0] != load ||
        values[i]->number != (uint64_t)i)
      return NULL;
  }
  return load->number == (uint64_t)count ? load : NULL;
}

bool may_share_memory(const Node *buffer, const Node *other) {
  int group = buffer->buffer->alias_group;
  // Where an assumption narrows its sizes, one tensor has several nodes.
  if (buffer->operation == IR_TENSOR && buffer->buffer == other->buffer) return true;
  if (buffer->buffer->whole == other->buffer || other->buffer->whole == buffer->buffer ||
      (buffer->buffer->whole && buffer->buffer->whole == other->buffer->whole))
    return true;
  return buffer == other || (group > 0 && group == other->buffer->alias_group);
}

Node *owner_of(const Node *statement) {
  return statement->parent ? statement->parent->owner : NULL;
}

bool is_inside(const Node *statement, const Node *ancestor) {
  for (const Node *owner = owner_of(statement); owner; owner = owner_of(owner)) {
    if (owner == ancestor) return true;
  }
  return false;
}

Node *only_statement(const Region *region) {
  return region->first == region->last ? region->first : NULL;
}

void remove_statement(Node *statement) {
  Region *region = statement->parent;
  *(statement->previous ? &statement->previous->next : &region->first) = statement->next;
  *(statement->next ? &statement->next->previous : &region->last) = statement->previous;
  statement->parent = NULL;
  statement->previous = statement->next = NULL;
}

void insert_statement(Region *region, Node *before_or_null, Node *statement) {
  statement->parent = region;
  statement->next = before_or_null;
  statement->previous = before_or_null ? before_or_null->previous : region->last;
  *(statement->previous ? &statement->previous->next : &region->first) = statement;
  *(statement->next ? &statement->next->previous : &region->last) = statement;
}

void move_statement(Region *region, Node *before_or_null, Node *statement) {
  remove_statement(statement);
  insert_statement(region, before_or_null, statement);
}

void replace_statements(Region *region, Region *source) {
  region->first = region->last = NULL;
  EACH_STATEMENT (statement, source) move_statement(region, NULL, statement);
}

Node *find_within(Node *statement, Visit *visit, void *state) {
  if (visit(statement, state)) return statement;
  for (int i = 0; i < operations[statement->operation].regions; i++) {
    Node *found = find_statement(statement->regions[i], visit, state);
    if (found) return found;
  }
  return NULL;
}

Node *find_statement(const Region *region, Visit *visit, void *state) {
  EACH_STATEMENT (statement, region) {
    Node *found = find_within(statement, visit, state);
    if (found) return found;
  }
  return NULL;
}

typedef struct {
  Arena *arena;
  Nodes nodes;
} Collection;

static bool collect(Node *node, void *state) {
  Collection *collection = state;
  APPEND(collection->arena, collection->nodes, node);
  return false;
}

Nodes collect_statements(Arena *arena, const Region *region) {
  Collection collection = {.arena = arena};
  find_statement(region, collect, &collection);
  return collection.nodes;
}

static bool has_operation(Node *node, void *operation) {
  return node->operation == *(Operation *)operation;
}

Node *find_operation(const Region *region, Operation operation) {
  return find_statement(region, has_operation, &operation);
}

Nodes collect_within(Arena *arena, Node *statement) {
  Collection collection = {.arena = arena};
  find_within(statement, collect, &collection);
  return collection.nodes;
}

struct NodeMapEntry {
  const Node *key;
  void *value;
};

static struct NodeMapEntry *map_slot(const NodeMap *map, const Node *key) {
  uint32_t mask = (uint32_t)map->capacity - 1;
  uint32_t at = ((uint32_t)key->id * 0x9e3779b1U >> 7) & mask;
  while (map->entries[at].key && map->entries[at].key != key) at = (at + 1) & mask;
  return &map->entries[at];
}

void *map_get(const NodeMap *map, const Node *key) {
  return map->count ? map_slot(map, key)->value : NULL;
}

void map_put(Arena *arena, NodeMap *map, const Node *key, void *value) {
  if (2 * (map->count + 1) > map->capacity) {
    NodeMap larger = {.count = map->count, .capacity = map->capacity ? 4 * map->capacity : 16};
    larger.entries = NEW_ARRAY(arena, struct NodeMapEntry, larger.capacity);
    for (int i = 0; i < map->capacity; i++) {
      if (map->entries[i].key) *map_slot(&larger, map->entries[i].key) = map->entries[i];
    }
    *map = larger;
  }
  struct NodeMapEntry *slot = map_slot(map, key);
  if (!slot->key) map->count++;
  *slot = (struct NodeMapEntry){key, value};
}

void map_clear(NodeMap *map) {
  enum { WORTH_KEEPING = 256 };
  if (map->capacity > WORTH_KEEPING) *map = (NodeMap){0};
  if (map->count) memset(map->entries, 0, sizeof *map->entries * (size_t)map->capacity);
  map->count = 0;
}

typedef struct {
  Visit *visit;
  void *state;
  NodeMap seen;
  Arena *arena;  // made only when `seen` outgrows its first table
} Search;

static Node *search(Search *in, Node *node) {
  if (map_get(&in->seen, node)) return NULL;
  if (!in->arena && 2 * (in->seen.count + 1) > in->seen.capacity) in->arena = arena_create(NULL);
  map_put(in->arena, &in->seen, node, node);
  if (in->visit(node, in->state)) return node;
  for (int i = 0; has_trait(node, PURE) && i < node->operand_count; i++) {
    Node *found = search(in, node->operands[i]);
    if (found) return found;
  }
  return NULL;
}

Node *find_operand(Node *value, Visit *visit, void *state) {
  struct NodeMapEntry first_table[64] = {0};
  Search in = {visit, state, {first_table, 0, COUNT_OF(first_table)}, NULL};
  Node *found = search(&in, value);
  arena_free(in.arena);
  return found;
}

static bool is_node(Node *node, void *other) { return node == other; }

bool depends_on(Node *value, const Node *other) {
  return find_operand(value, is_node, (void *)other) != NULL;
}

static bool is_within(Node *node, void *statement) {
  return node == statement || is_inside(node, statement);
}

bool varies_within(Node *value, const Node *statement) {
  return find_operand(value, is_within, (void *)statement) != NULL;
}

bool is_plan_operation(const Node *node) {
  if (node->operation == IR_REM || node->operation == IR_MOD) return is_integer(node->type);
  return has_trait(node, IN_PLAN);
}

static bool is_beyond_launch(Node *node, void *unused) {
  (void)unused;
  return !is_plan_operation(node);
}

bool is_launch_value(Node *value) { return !find_operand(value, is_beyond_launch, NULL); }

Node *stage_around(const Node *statement) {
  Node *owner = owner_of(statement);
  while (owner && owner->operation != IR_STAGE) owner = owner_of(owner);
  return owner;
}

bool uses_value(Node *statement, void *value) {
  for (int i = 0; i < statement->operand_count; i++) {
    if (depends_on(statement->operands[i], value)) return true;
  }
  return false;
}

bool range_varies_within(const Node *loop, const Node *statement) {
  for (int i = 0; i < loop->operand_count; i++) {
    if (varies_within(loop->operands[i], statement)) return true;
  }
  return false;
}

static bool is_made_in(Node *node, void *loop) {
  return !has_trait(node, PURE) && is_inside(node, loop);
}

bool needs_body(Node *value, const Node *loop) {
  return find_operand(value, is_made_in, (void *)loop) != NULL;
}

bool depends_on_operation(Node *value, Operation operation) {
  return find_operand(value, has_operation, &operation) != NULL;
}

const Annotation *last_annotation(const Node *loop, AnnotationKind kind) {
  const Header *header = loop->loop->header;
  for (int i = header ? header->annotations.count - 1 : -1; i >= 0; i--) {
    if (header->annotations.items[i].kind == kind) return &header->annotations.items[i];
  }
  return NULL;
}
