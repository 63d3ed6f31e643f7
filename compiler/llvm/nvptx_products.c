// Matrix instructions on NVIDIA GPUs: `mma` for a warp, and `wgmma` for a group.
#include <inttypes.h>

#include "compiler/ir/products.h"
#include "compiler/llvm/nvptx.h"

static const char *matrix_type_name(Type type) {
  switch (type) {
    case TYPE_F8E4M3: return "e4m3";
    case TYPE_F8E5M2: return "e5m2";
    case TYPE_I8: return "s8";
    default: return type_name(type);
  }
}

// As `.f32.bf16.bf16`.
static const char *name_types(Emitter *emitter, const Product *product) {
  return arena_format(emitter->arena, ".%s.%s.%s", is_float(product->types[0]) ? "f32" : "s32",
                      matrix_type_name(product->types[0]), matrix_type_name(product->types[1]));
}

static int count_totals(const Product *product) { return product->blocks * product->columns / 2; }

static LLVMValueRef total_pointer(Emitter *emitter, const Node *multiply, int number) {
  return emit_pointer(emitter, &multiply->operands[(ptrdiff_t)2 * number]);
}

static Assembly open_multiply(Emitter *emitter, const Node *multiply, bool reads_totals) {
  Assembly assembly = {.text = {.arena = emitter->arena}};
  LLVMTypeRef type = is_float(multiply->product->types[0]) ? emitter->f32 : emitter->i32;
  for (int i = 0; i < count_totals(multiply->product); i++)
    add_result(emitter, &assembly, type,
               reads_totals
                   ? LLVMBuildLoad2(emitter->builder, type, total_pointer(emitter, multiply, i), "")
                   : NULL);
  return assembly;
}

static void close_multiply(Emitter *emitter, const Node *multiply, Assembly *assembly) {
  LLVMValueRef totals = finish_assembly(emitter, assembly);
  for (int i = 0; i < count_totals(multiply->product); i++)
    LLVMBuildStore(emitter->builder,
                   LLVMBuildExtractValue(emitter->builder, totals, (unsigned)i, ""),
                   total_pointer(emitter, multiply, i));
}

// The totals are $0 to $3, the first factor $4 to $7, and the second $8 and $9. sm_75 takes the
// same fragments in smaller steps.
static void multiply_by_warp(Emitter *emitter, const Node *multiply) {
  const Product *product = multiply->product;
  Assembly assembly = open_multiply(emitter, multiply, true);
  for (int i = 8; i < multiply->operand_count; i++)
    value_operand(emitter, &assembly, multiply->operands[i]);
  const char *types = arena_format(emitter->arena, "row.col%s.%s", name_types(emitter, product),
                                   is_float(product->types[0]) ? "f32" : "s32");
  if (emitter->target->generation >= 80) {
    text_format(&assembly.text,
                "mma.sync.aligned.m16n8k%d.%s {$0, $1, $2, $3}, {$4, $5, $6, $7}, {$8, $9}, "
                "{$0, $1, $2, $3};",
                NARROWEST_SPAN / type_bytes(product->types[0]), types);
  }
  for (int i = 0; emitter->target->generation < 80 && i < 4; i++) {
    int half = i / 2, total = i % 2 * 2;
    if (!is_float(product->types[0])) {
      text_format(&assembly.text,
                  "mma.sync.aligned.m8n8k16.%s {$%d, $%d}, {$%d}, {$%d}, {$%d, $%d}; ", types,
                  total, total + 1, 4 + i, 8 + half, total, total + 1);
    } else if (!total) {
      text_format(&assembly.text,
                  "mma.sync.aligned.m16n8k8.%s {$0, $1, $2, $3}, {$%d, $%d}, {$%d}, "
                  "{$0, $1, $2, $3}; ",
                  types, 4 + i, 5 + i, 8 + half);
    }
  }
  close_multiply(emitter, multiply, &assembly);
}

// A matrix descriptor counts in chunks. It has the address at bit 0, the distance between panels
// at 16, that between groups of eight lines at 32, and the swizzle at 62.
static LLVMValueRef describe_matrix(Emitter *emitter, Node *const *place) {
  const Panels *panels = place[0]->buffer->panels;
  int64_t added;
  LLVMValueRef address = shared_address(emitter, place, &added);
  address = emit_with(emitter, LLVMAnd, emit_with(emitter, LLVMAdd, address, added), 0x3ffff);
  uint64_t between_panels =
      panels->is_turned ? (uint64_t)panels->lines * panels->span : CHUNK_BYTES;
  uint64_t swizzle = panels->span == 128 ? 1 : panels->span == 64 ? 2 : 3;
  uint64_t fields = between_panels / CHUNK_BYTES << 16 |
                    (uint64_t)SWIZZLE_LINES * panels->span / CHUNK_BYTES << 32 | swizzle << 62;
  LLVMValueRef chunks = emit_with(emitter, LLVMLShr, address, 4);
  return emit_with(emitter, LLVMOr, emit_resize(emitter, chunks, emitter->i64, false),
                   (int64_t)fields);
}

// Sets the register `name` to the descriptor of the part that starts so far into the tile.
static void advance(Text *text, const char *name, const char *descriptor, const Panels *panels,
                    int result, int reduced) {
  int offset = panels->is_turned ? unswizzled_offset(panels, reduced, result)
                                 : unswizzled_offset(panels, result, reduced);
  text_format(text, "add.s64 %s, %s, %d; ", name, descriptor,
              offset * panels->element_bytes / CHUNK_BYTES);
}

static void list_operands(Text *text, int first, int count) {
  for (int i = 0; i < count; i++) text_format(text, "%s$%d", i ? ", " : "{", first + i);
  text_format(text, "}");
}

// In one piece with its fence and commit, so that LLVM can put nothing between them.
static void multiply_by_group(Emitter *emitter, const Node *multiply) {
  const Product *product = multiply->product;
  Node *const *second = multiply->operands + multiply->operand_count - 2 - multiply->number;
  Node *const *first = &multiply->operands[(ptrdiff_t)2 * count_totals(product)];
  const Panels *panels[] = {product->is_held ? NULL : first[0]->buffer->panels,
                            second[0]->buffer->panels};
  Assembly assembly = open_multiply(emitter, multiply, !product->is_fresh);
  Text *text = &assembly.text;
  for (Node *const *word = first; product->is_held && word < second; word++)
    value_operand(emitter, &assembly, *word);
  const char *descriptors[] = {
      panels[0] ? add_operand(emitter, &assembly, describe_matrix(emitter, first)) : NULL,
      add_operand(emitter, &assembly, describe_matrix(emitter, second))};
  int depth = NARROWEST_SPAN / type_bytes(product->types[0]), in_block = product->columns / 2;
  text_format(text, "{ .reg .b64 first, second; ");
  // Each way has its own commit: a common one would count as a further group.
  if (multiply->number)
    text_format(text, "@%s bra.uni due; wgmma.commit_group.sync.aligned; bra.uni done; due: ",
                value_operand(emitter, &assembly, second[2]));
  text_format(text, "wgmma.fence.sync.aligned;\n");
  for (int i = 0; i < product->depth / depth * product->blocks; i++) {
    int step = i / product->blocks, block = i % product->blocks;
    if (panels[0])
      advance(text, "first", descriptors[0], panels[0], block * GROUP_WARPS * FRAGMENT_ROWS,
              step * depth);
    advance(text, "second", descriptors[1], panels[1], 0, step * depth);
    text_format(text, "wgmma.mma_async.sync.aligned.m64n%dk%d%s ", product->columns, depth,
                name_types(emitter, product));
    list_operands(text, block * in_block, in_block);
    text_format(text, panels[0] ? ", first" : ", ");
    if (!panels[0]) list_operands(text, count_totals(product) + 4 * i, 4);
    text_format(text, ", second, %d%s", step || !product->is_fresh,
                is_float(product->types[0]) ? ", 1, 1" : "");
    for (int side = 0; type_bytes(product->types[0]) == 2 && side < 2; side++) {
      if (panels[side]) text_format(text, ", %d", panels[side]->is_turned);
    }
    text_format(text, ";\n");
  }
  text_format(text, "wgmma.commit_group.sync.aligned; done: }");
  close_multiply(emitter, multiply, &assembly);
}

static LLVMValueRef load_matrices(Emitter *emitter, const Node *load) {
  Assembly assembly = {.text = {.arena = emitter->arena}};
  for (int i = 0; i < 4; i++) add_result(emitter, &assembly, emitter->i32, NULL);
  text_format(&assembly.text, "ldmatrix.sync.aligned.m8n8.x4%s.shared.b16 {$0, $1, $2, $3}, [%s];",
              load->number ? ".trans" : "", shared_operand(emitter, &assembly, load->operands));
  return finish_assembly(emitter, &assembly);
}

LLVMValueRef emit_crew_statement(Emitter *emitter, Node *statement) {
  int number = (int)statement->number;
  switch (statement->operation) {
    case IR_LOAD_MATRICES: return load_matrices(emitter, statement);
    case IR_MAP: return *emitter->next_map++;
    case IR_MULTIPLY:
      (statement->product->method == BY_GROUP ? multiply_by_group : multiply_by_warp)(emitter,
                                                                                      statement);
      break;
    case IR_AWAIT:
      emit_plain(emitter,
                 arena_format(emitter->arena, "wgmma.wait_group.sync.aligned %d;", number));
      break;
    case IR_KEEP_REGISTERS: {
      bool gains = number > stage_around(statement)->stage->most_registers;
      emit_plain(emitter, arena_format(emitter->arena, "setmaxnreg.%s.sync.aligned.u32 %d;",
                                       gains ? "inc" : "dec", number));
      break;
    }
    default: emit_signal_or_copy(emitter, statement); break;
  }
  return NULL;
}
