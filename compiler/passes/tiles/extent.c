#include "compiler/passes/tiles/extent.h"

#include "compiler/analysis/nest.h"
#include "compiler/analysis/scans.h"

bool may_be_axis(const Node *node) {
  if (!runs(node, RUNS_IN_ORDER)) return false;
  const Loop *loop = node->loop;
  return !loop->walks && !loop->serial && loop_bound(node) > 1 &&
         (loop->over_block || loop_bound(node) <= LONGEST_UNTILED_AXIS) &&
         (loop->carries <= CARRIES_REDUCTION || is_parallel_scan(node));
}

// Loads of one tensor that follow each other mostly overlap, and their bytes count once.
static bool count_access(Node *access, void *state) {
  Extent *extent = state;
  if (access->operation == IR_STORE && access->operands[0]->operation == IR_TENSOR)
    extent->bytes_written += type_bytes(access->operands[0]->buffer->element);
  if (access->operation != IR_LOAD || access->operands[0]->operation != IR_TENSOR) return false;
  extent->loads++;
  if (access->operands[0] != extent->last_read)
    extent->bytes_read += type_bytes(access->operands[0]->buffer->element);
  extent->last_read = access->operands[0];
  return false;
}

Extent measure_axes(const Region *region) {
  Extent largest = {.elements = 1};
  EACH_STATEMENT (statement, region) {
    for (int i = 0; i < operations[statement->operation].regions && !has_combiner(statement); i++) {
      Extent own = measure_axes(statement->regions[i]);
      if (may_be_axis(statement)) {
        own.is_heavy |= own.elements == 1 && holds_loop(statement->regions[0]);
        own.is_asked |= statement->loop->over_block;
        if (statement->loop->carries == CARRIES_SCAN)
          own.scanned_bytes = accumulator_bytes(statement);
        if (own.elements == 1) find_statement(statement->regions[0], count_access, &own);
        if (__builtin_mul_overflow(own.elements, loop_bound(statement), &own.elements))
          own.elements = INT64_MAX;
      }
      own.is_asked |= largest.is_asked;
      if (own.elements > largest.elements) largest = own;
      largest.is_asked = own.is_asked;
    }
  }
  return largest;
}
