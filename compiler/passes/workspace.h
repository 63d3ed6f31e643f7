// Memory that the runtime lends to a launch.
#ifndef COMPILER_PASSES_WORKSPACE_H
#define COMPILER_PASSES_WORKSPACE_H

#include "compiler/ir/build.h"

// A launch value that `value` never exceeds, as `N` for `min(count, N)`; NULL if none is plain.
Node *sure_bound(Kernel *kernel, Node *value);

// A launch value that the product of the extents never exceeds. Where the data decide an extent,
// it is as many elements as the kernel's largest tensor has, and at least 65,536.
Node *make_capacity(Kernel *kernel, int rank, Node *const *extents);

Node *reserve_workspace(Kernel *kernel, Type element, Node *elements);  // gives the address
Node *reserve_tensor(Kernel *kernel, const char *name, Type element, int rank,
                     Node *const *extents);
Node *reserve_counters(Kernel *kernel, Node *count);  // a tensor of zeroed u32

typedef struct {
  Node *workspace_bytes, *counter_bytes;
} Reserved;

Reserved reserved_so_far(const Kernel *kernel);
// What has been reserved since is left out of a launch whose plan does not reach the statement.
void reserve_only_for(Kernel *kernel, const Node *statement, Reserved before);

// A tensor that stands in for an array, in `capacity` elements at `address`. If the extents turn
// out larger, that is a fault, and all its accesses go to the first element.
Node *build_array_at(Builder *builder, const Buffer *array, Node *const *extents, Node *address,
                     Node *capacity);

#endif
