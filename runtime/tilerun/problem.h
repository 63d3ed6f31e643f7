// A launch's arguments, worked out from the command line, with every tensor's contents.
#ifndef RUNTIME_TILERUN_PROBLEM_H
#define RUNTIME_TILERUN_PROBLEM_H

#include "runtime/tilerun/array.h"
#include "runtime/tilerun/random.h"
#include "runtime/tilerun/session.h"

enum { LEAST_STAGED = 256 << 20 };  // bytes of a tensor that goes to a GPU in pieces

typedef struct {
  const tilert_parameter *parameter;
  const char *text;  // as it was given, or NULL
  Array array;
  int64_t strides[TILERT_MAX_RANK];
  Draws draws;
  bool is_undrawn;  // a random input that is staged: only `read_elements` has its values
} Tensor;

typedef struct {
  const char *kernel;
  Tensor tensors[TILERT_MAX_PARAMETERS];
  int tensor_count;
  tilert_argument *arguments;  // those of the tensors come first, in the same order
  int argument_count;
} Problem;

// Returns the runtime's refusal, if it refuses; other errors end the program. Free it either way.
tilert_status pose_problem(const Options *options, const Session *session, const Assignments *given,
                           Problem *problem);
void free_problem(Problem *problem);

const tilert_parameter *find_tensor_parameter(const tilert_signature *signature, const char *name);
double bytes_moved(const Problem *problem);  // each tensor once, and an `inout` one twice
bool is_result(const Tensor *tensor);
bool is_zeros(const Tensor *tensor);  // it was given as that word
void read_elements(const Tensor *tensor, size_t first, size_t count, void *to);
Array load_array(const char *path);

// Calls `visit` for each combination of the values in lists such as N=0,1,129. `label` spells it.
typedef void VisitCombination(void *user, const Assignments *given, const char *label);
void each_combination(const Options *options, const Session *session, VisitCombination *visit,
                      void *user);

#endif
