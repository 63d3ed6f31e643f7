#include "compiler/analysis/survey.h"

enum { RESERVE_OF_EFFORT = 1000000 };

typedef LIST(Access) AccessList;

typedef struct Storage {
  int alias_group;
  AccessList accesses, writes;
} Storage;

static Storage *find_storage(const Survey *survey, const Node *buffer) {
  for (int i = 0; i < survey->aliased.count; i++) {
    Storage *storage = survey->aliased.items[i];
    if (storage->alias_group == buffer->buffer->alias_group) return storage;
  }
  return map_get(&survey->storages, buffer);
}

static void record_access(Survey *survey, Access access) {
  Storage *storage = find_storage(survey, access.buffer);
  if (!storage) {
    storage = NEW(survey->arena, Storage);
    storage->alias_group = access.buffer->buffer->alias_group;
    map_put(survey->arena, &survey->storages, access.buffer, storage);
    if (storage->alias_group > 0) APPEND(survey->arena, survey->aliased, storage);
  }
  APPEND(survey->arena, storage->accesses, access);
  if (has_trait(access.statement, WRITES)) APPEND(survey->arena, storage->writes, access);
}

static void survey_region(Survey *survey, const Region *region) {
  EACH_STATEMENT (statement, region) {
    Stretch *stretch = NEW(survey->arena, Stretch);
    stretch->first = survey->statements.count;
    APPEND(survey->arena, survey->statements, statement);
    map_put(survey->arena, &survey->stretches, statement, stretch);
    for (int i = 0; is_access(statement) && i < access_buffer_count(statement); i++) {
      record_access(survey, (Access){statement, statement->operands[i], stretch->first});
    }
    for (int i = 0; i < operations[statement->operation].regions; i++) {
      survey_region(survey, statement->regions[i]);
    }
    stretch->last = survey->statements.count - 1;
  }
}

Survey *survey_kernel(AnalysisCache **cache, Kernel *kernel) {
  if (!*cache) *cache = create_analysis(RESERVE_OF_EFFORT);
  Arena *arena = arena_create(kernel->arena);
  Survey *survey = NEW(arena, Survey);
  *survey = (Survey){.arena = arena, .cache = *cache, .kernel = kernel};
  survey_region(survey, kernel->body);
  return survey;
}

void survey_free(Survey *survey) { arena_free(survey->arena); }

Stretch stretch_of(const Survey *survey, const Node *statement) {
  return *(const Stretch *)map_get(&survey->stretches, statement);
}

Stretch whole_kernel(const Survey *survey) { return (Stretch){0, survey->statements.count - 1}; }

bool lies_in(const Survey *survey, const Node *node, Stretch stretch) {
  const Stretch *own = map_get(&survey->stretches, node);
  return own && stretch.first <= own->first && own->first <= stretch.last;
}

static int count_before(const AccessList *list, int position) {
  int low = 0, high = list->count;
  while (low < high) {
    int middle = (low + high) / 2;
    if (list->items[middle].position < position) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

static Accesses slice(const AccessList *list, Stretch stretch) {
  int start = count_before(list, stretch.first), end = count_before(list, stretch.last + 1);
  return start < end ? (Accesses){list->items + start, end - start} : (Accesses){0};
}

Accesses accesses_in(const Survey *survey, const Node *buffer, Stretch stretch) {
  const Storage *storage = find_storage(survey, buffer);
  return storage ? slice(&storage->accesses, stretch) : (Accesses){0};
}

Accesses writes_in(const Survey *survey, const Node *buffer, Stretch stretch) {
  const Storage *storage = find_storage(survey, buffer);
  return storage ? slice(&storage->writes, stretch) : (Accesses){0};
}

Nodes buffers_written_in(const Survey *survey, const Node *loop) {
  Stretch stretch = stretch_of(survey, loop);
  Nodes buffers = {0};
  for (int position = stretch.first; position <= stretch.last; position++) {
    const Node *statement = survey->statements.items[position];
    for (int i = 0; has_trait(statement, WRITES) && i < access_buffer_count(statement); i++) {
      Node *buffer = statement->operands[i];
      bool first = writes_in(survey, buffer, (Stretch){stretch.first, position - 1}).count == 0;
      if (first && !lies_in(survey, buffer, stretch)) APPEND(survey->arena, buffers, buffer);
    }
  }
  return buffers;
}

Node *loop_around(const Node *statement) {
  Node *owner = owner_of(statement);
  while (owner && !is_loop(owner)) owner = owner_of(owner);
  return owner;
}

Node *yielded_by(const Region *region) { return region->last->operands[0]; }

bool is_within_region(const Node *statement, const Region *region) {
  while (statement && statement->parent != region) statement = owner_of(statement);
  return statement != NULL;
}

bool same_indices(const Node *access, const Node *other) {
  if (access_rank(access) != access_rank(other)) return false;
  for (int axis = 0; axis < access_rank(access); axis++) {
    if (access_indices(access)[axis] != access_indices(other)[axis]) return false;
  }
  return true;
}
