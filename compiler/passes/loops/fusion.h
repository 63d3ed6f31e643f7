// What `check_fusion` and `fuse_arrays` both ask of an array that is to be computed where it is
// read.
#ifndef COMPILER_PASSES_LOOPS_FUSION_H
#define COMPILER_PASSES_LOOPS_FUSION_H

#include "compiler/analysis/survey.h"

// The statement beside the array's declaration that holds `statement`.
Node *holder_of(const Node *array, Node *statement);
// Its last write's holder, which follows the zeros of any holes. NULL if nothing writes it.
Node *definition_of(const Survey *survey, const Node *array);

// Whether `write` can change what `input`, in the array's definition, reads for the element that
// `reader` needs. With a nest, only a write in another of its iterations counts.
Verdict overwrites_input(const Survey *survey, Access input, Access write, Access reader,
                         const Nodes *nest_or_null);

#endif
