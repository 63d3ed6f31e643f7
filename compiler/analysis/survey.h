// An index of a kernel's statements: where each one is, and which touch each buffer. It describes
// the body as it stood when the survey was made.
#ifndef COMPILER_ANALYSIS_SURVEY_H
#define COMPILER_ANALYSIS_SURVEY_H

#include "compiler/analysis/solve.h"
#include "compiler/ir/kernel.h"

typedef struct {
  Node *statement, *buffer;  // an `accumulate` is an access for each of its buffers
  int position;
} Access;

typedef struct {
  const Access *items;
  int count;
} Accesses;

// Positions in the order of the text: a statement's own, and that of the last one inside it.
typedef struct {
  int first, last;
} Stretch;

typedef struct {
  Arena *arena;
  AnalysisCache *cache;
  Kernel *kernel;
  Nodes statements;  // by position
  NodeMap stretches, storages;
  LIST(struct Storage *) aliased;
} Survey;

Survey *survey_kernel(AnalysisCache **cache, Kernel *kernel);  // creates the cache if there is none
void survey_free(Survey *survey);

Stretch stretch_of(const Survey *survey, const Node *statement);
Stretch whole_kernel(const Survey *survey);
bool lies_in(const Survey *survey, const Node *node, Stretch stretch);  // never, of an expression

// These take the tensors of an alias group as one buffer.
Accesses accesses_in(const Survey *survey, const Node *buffer, Stretch stretch);
Accesses writes_in(const Survey *survey, const Node *buffer, Stretch stretch);
Nodes buffers_written_in(const Survey *survey, const Node *loop);  // but for those it declares

static inline bool is_variable(const Node *buffer) {
  return buffer->operation == IR_ARRAY && buffer->buffer->rank == 0;
}
Node *loop_around(const Node *statement);                            // the innermost, or NULL
Node *yielded_by(const Region *region);                              // its first value
bool is_within_region(const Node *statement, const Region *region);  // at any depth
bool same_indices(const Node *access, const Node *other);

#endif
