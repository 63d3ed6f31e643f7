// Exchanges between the blocks of a cluster. Each array has an mbarrier that counts the bytes that
// arrive in it, so a block waits for just those, and no fence waits for its other accesses.
//
// A block's mbarriers must be ready before another writes to it: all blocks arrive at the cluster's
// barrier as they start, and wait for it at their first exchange. A block cannot end before the
// writes to it have landed, since it waits for each.
#include "compiler/llvm/nvptx.h"

static const char *mbarrier_name(const Emitter *emitter, const Node *exchange) {
  return arena_format(emitter->arena, "arrivals%d", exchange->operands[0]->id);
}

static LLVMValueRef as_shared(Emitter *emitter, LLVMValueRef pointer) {
  return LLVMBuildPtrToInt(emitter->builder, pointer, emitter->i32, "");
}

void open_cluster(Emitter *emitter, const Node *stage) {
  int blocks = stage->stage->cluster;
  if (!stage->stage->crew && !find_operation(stage->regions[0], IR_EXCHANGE)) return;
  LLVMAddTargetDependentFunctionAttr(emitter->function, "nvvm.cluster_dim",
                                     arena_format(emitter->arena, "%d,1,1", blocks));
  if (stage->stage->crew) return;  // it has its own signals
  Nodes statements = collect_statements(emitter->arena, stage->regions[0]);
  LLVMValueRef is_first = emit_compare_with(emitter, LLVMIntEQ, emitter->thread_index, 0);
  for (int i = 0; i < statements.count; i++) {
    Node *exchange = statements.items[i];
    if (exchange->operation != IR_EXCHANGE ||
        LLVMGetNamedGlobal(emitter->module, mbarrier_name(emitter, exchange)))
      continue;
    LLVMValueRef mbarrier = add_shared_memory(emitter, mbarrier_name(emitter, exchange), 8);
    LLVMValueRef arguments[] = {as_shared(emitter, mbarrier), is_first};
    const char *text = arena_format(emitter->arena,
                                    "@$1 mbarrier.init.shared::cta.b64 [$0], 1; "
                                    "@$1 mbarrier.arrive.expect_tx.shared::cta.b64 _, [$0], %d;",
                                    blocks * type_bytes(exchange->operands[0]->buffer->element));
    emit_assembly(emitter, text, "r,b,~{memory}", emitter->nothing, arguments, COUNT_OF(arguments));
  }
  emit_plain(emitter,
             "fence.mbarrier_init.release.cluster; barrier.cluster.arrive.relaxed.aligned;");
}

// Exchanges stand outside loops, and every way through the stage makes the same ones in one order.
void exchange_in_cluster(Emitter *emitter, Node *exchange, LLVMValueRef index, LLVMValueRef word) {
  const Node *stage = stage_around(exchange), *array = exchange->operands[0];
  if (find_operation(stage->regions[0], IR_EXCHANGE)->operands[0] == array)
    emit_plain(emitter, "barrier.cluster.wait.aligned;");
  int bits = bit_width(LLVMTypeOf(word));
  LLVMValueRef element = emit_byte_offset(emitter, emit_value(emitter, array),
                                          emit_with(emitter, LLVMMul, index, bits / 8));
  LLVMValueRef arguments[] = {
      as_shared(emitter, element),
      as_shared(emitter, LLVMGetNamedGlobal(emitter->module, mbarrier_name(emitter, exchange))),
      word, emitter->thread_index};
  const char *text = arena_format(
      emitter->arena,
      "{ .reg .pred sends, done; .reg .b32 element, arrivals; setp.lt.u32 sends, $3, %d; "
      "@sends mapa.shared::cluster.u32 element, $0, $3; "
      "@sends mapa.shared::cluster.u32 arrivals, $1, $3; "
      "@sends st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b%d [element], $2, "
      "[arrivals]; "
      "again: mbarrier.try_wait.parity.shared::cta.b64 done, [$1], 0; @!done bra again; }",
      stage->stage->cluster, bits);
  LLVMValueRef call =
      emit_assembly(emitter, text, bits == 64 ? "r,r,l,r,~{memory}" : "r,r,r,r,~{memory}",
                    emitter->nothing, arguments, COUNT_OF(arguments));
  add_attribute(emitter, call, LLVMAttributeFunctionIndex, "convergent");
}
