// Signals and asynchronous copies on NVIDIA GPUs. A signal is an mbarrier. Before sm_80 it is a
// word that counts arrivals in its low half and phases in its high half, and the count beside it.
#include <inttypes.h>

#include "compiler/ir/products.h"
#include "compiler/llvm/nvptx.h"

// Opens a block of PTX in which `leads` holds in one lane, always the same.
static const char *open_for_leader(const Emitter *emitter) {
  return emitter->target->generation >= 90
             ? "{ .reg .pred leads; elect.sync _|leads, 0xffffffff; "
             : "{ .reg .pred leads; .reg .b32 lane; mov.u32 lane, %laneid; "
               "setp.eq.u32 leads, lane, 0; ";
}

static void open_signal(Emitter *emitter, Node *const *operands) {
  Assembly assembly = {.text = {.arena = emitter->arena}};
  const char *signal = shared_operand(emitter, &assembly, operands);
  const char *count = value_operand(emitter, &assembly, operands[2]);
  text_format(&assembly.text,
              emitter->target->generation >= 80 ? "mbarrier.init.shared.b64 [%s], %s;"
                                                : "st.shared.v2.b32 [%s], {0, %s};",
              signal, count);
  finish_assembly(emitter, &assembly);
}

static void arrive(Emitter *emitter, Node *const *operands) {
  Assembly assembly = {.text = {.arena = emitter->arena}};
  Text *text = &assembly.text;
  const char *signal = shared_operand(emitter, &assembly, operands);
  text_format(text, "bar.warp.sync 0xffffffff; %s", open_for_leader(emitter));
  if (emitter->target->generation >= 80) {
    text_format(text, "@leads mbarrier.arrive.shared.b64 _, [%s]; ", signal);
  } else {
    text_format(text,
                ".reg .b32 seen, count; membar.cta; @leads atom.shared.add.u32 seen, [%s], 1; "
                "ld.shared.b32 count, [%s+4]; and.b32 seen, seen, 0xffff; add.u32 seen, seen, 1; "
                "setp.eq.and.u32 leads, seen, count, leads; sub.u32 count, 0x10000, count; "
                "@leads red.shared.add.u32 [%s], count; ",
                signal, signal, signal);
  }
  if (!is_integer_constant(operands[2], false)) {
    text_format(text,
                ".reg .b32 other, place; and.pred leads, leads, %s; "
                "mov.u32 other, %%cluster_ctarank; xor.b32 other, other, 1; add.u32 place, %s; "
                "mapa.shared::cluster.u32 place, place, other; "
                "@leads mbarrier.arrive.shared::cluster.b64 _, [place]; ",
                value_operand(emitter, &assembly, operands[2]), as_two_terms(emitter, signal));
  }
  text_format(text, "}");
  finish_assembly(emitter, &assembly);
}

static void wait_for_phase(Emitter *emitter, Node *const *operands) {
  Assembly assembly = {.text = {.arena = emitter->arena}};
  const char *signal = shared_operand(emitter, &assembly, operands);
  const char *parity = value_operand(emitter, &assembly, operands[2]);
  int generation = emitter->target->generation;
  if (generation >= 80) {
    text_format(&assembly.text,
                "{ .reg .pred done; again: mbarrier.%s_wait.parity.shared.b64 done, [%s], %s; "
                "@!done bra again; }",
                generation >= 90 ? "try" : "test", signal, parity);
  } else {
    text_format(&assembly.text,
                "{ .reg .pred done; .reg .b32 phase; again: ld.volatile.shared.b32 phase, [%s]; "
                "bfe.u32 phase, phase, 16, 1; setp.ne.u32 done, phase, %s; @!done bra again; "
                "membar.cta; bar.warp.sync 0xffffffff; }",
                signal, parity);
  }
  finish_assembly(emitter, &assembly);
}

static void note_on_signal(Emitter *emitter, const Node *statement) {
  Assembly assembly = {.text = {.arena = emitter->arena}};
  const char *signal = shared_operand(emitter, &assembly, statement->operands);
  if (statement->operation == IR_TRACK_COPIES) {
    text_format(&assembly.text, "cp.async.mbarrier.arrive.noinc.shared.b64 [%s];", signal);
  } else {
    text_format(&assembly.text, "%s@leads mbarrier.expect_tx.shared.b64 [%s], %" PRIu64 "; }",
                open_for_leader(emitter), signal, statement->number);
  }
  finish_assembly(emitter, &assembly);
}

// A copy of no bytes reads nothing, and writes zeros.
static void copy_vector(Emitter *emitter, const Node *copy) {
  Assembly assembly = {.text = {.arena = emitter->arena}};
  int bytes = (int)copy->number * type_bytes(copy->operands[0]->buffer->element);
  const char *tile = shared_operand(emitter, &assembly, copy->operands);
  Address source = emit_address(emitter, copy->operands + 2);
  const char *pointer = add_operand(emitter, &assembly, source.pointer);
  LLVMValueRef read = emit_select(emitter, emit_value(emitter, copy->operands[4]),
                                  constant_i32(emitter, bytes), constant_i32(emitter, 0));
  text_format(&assembly.text, "cp.async.%s.shared.global.L2::128B [%s], [%s+%" PRId64 "], %d, %s;",
              bytes == CHUNK_BYTES ? "cg" : "ca", tile, pointer, source.offset, bytes,
              add_operand(emitter, &assembly, read));
  finish_assembly(emitter, &assembly);
}

static const char *list_coordinates(Emitter *emitter, Assembly *assembly, Node *const *coordinates,
                                    int count, LLVMTypeRef type) {
  Text list = {.arena = emitter->arena};
  for (int i = 0; i < count; i++) {
    LLVMValueRef value = emit_resize(emitter, emit_value(emitter, coordinates[i]), type, true);
    text_format(&list, "%s%s", i ? ", " : "", add_operand(emitter, assembly, value));
  }
  return text_string(&list);
}

static void load_box(Emitter *emitter, const Node *load) {
  Assembly assembly = {.text = {.arena = emitter->arena}};
  Node *const *operands = load->operands;
  const MapShape *box = operands[2]->box;
  const char *tile = shared_operand(emitter, &assembly, operands);
  const char *map = value_operand(emitter, &assembly, operands[2]);
  const char *signal = shared_operand(emitter, &assembly, operands + 3);
  const char *corner = list_coordinates(emitter, &assembly, operands + 5, box->rank, emitter->i32);
  text_format(&assembly.text,
              "%s.reg .b16 both; mov.b16 both, 3; @leads cp.async.bulk.tensor.%dd.shared::cluster"
              ".global%s.mbarrier::complete_tx::bytes%s [%s], [%s, {%s}], [%s]",
              open_for_leader(emitter), box->rank, box->has_windows ? ".im2col" : "",
              load->number ? ".multicast::cluster" : "", tile, map, corner, signal);
  if (box->has_windows)
    text_format(&assembly.text, ", {%s}",
                list_coordinates(emitter, &assembly, operands + 5 + box->rank, 2,
                                 integer_type(emitter, 16)));
  text_format(&assembly.text, "%s; }", load->number ? ", both" : "");
  finish_assembly(emitter, &assembly);
}

static void store_box(Emitter *emitter, const Node *store) {
  Assembly assembly = {.text = {.arena = emitter->arena}};
  int rank = store->operands[2]->box->rank;
  const char *tile = shared_operand(emitter, &assembly, store->operands);
  const char *map = value_operand(emitter, &assembly, store->operands[2]);
  text_format(&assembly.text,
              "bar.warp.sync 0xffffffff; %s@leads cp.async.bulk.tensor.%dd.global.shared::cta"
              ".bulk_group [%s, {%s}], [%s]; cp.async.bulk.commit_group; }",
              open_for_leader(emitter), rank, map,
              list_coordinates(emitter, &assembly, store->operands + 3, rank, emitter->i32), tile);
  finish_assembly(emitter, &assembly);
}

// Of a statement with no operands.
static const char *plain_text(const Emitter *emitter, const Node *statement) {
  int number = (int)statement->number;
  switch (statement->operation) {
    case IR_AWAIT_BOXES:
      return arena_format(emitter->arena,
                          "cp.async.bulk.wait_group.read %d; bar.warp.sync 0xffffffff;", number);
    case IR_AWAIT_COPIES: return "cp.async.wait_all;";
    case IR_PUBLISH: return "fence.proxy.async.shared::cta;";
    case IR_FOLLOW: return "griddepcontrol.launch_dependents; griddepcontrol.wait;";
    case IR_WARP_BARRIER: return "bar.warp.sync 0xffffffff;";
    default:
      INVARIANT(statement->operation == IR_CLUSTER_BARRIER, "a stage holds a '%s'",
                operations[statement->operation].spelling);
      return "barrier.cluster.arrive; barrier.cluster.wait;";
  }
}

void emit_signal_or_copy(Emitter *emitter, const Node *statement) {
  switch (statement->operation) {
    case IR_OPEN_SIGNAL: open_signal(emitter, statement->operands); break;
    case IR_SIGNAL: arrive(emitter, statement->operands); break;
    case IR_WAIT: wait_for_phase(emitter, statement->operands); break;
    case IR_EXPECT:
    case IR_TRACK_COPIES: note_on_signal(emitter, statement); break;
    case IR_COPY: copy_vector(emitter, statement); break;
    case IR_LOAD_BOX: load_box(emitter, statement); break;
    case IR_STORE_BOX: store_box(emitter, statement); break;
    default: emit_plain(emitter, plain_text(emitter, statement)); break;
  }
}
