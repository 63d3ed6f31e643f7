// What the speed of GPU kernels rests on, as it shows in their PTX.
#include <string.h>

#include "tests/unit/llvm/workbench.h"
#include "tests/unit/unit.h"

static int occurrences(const char *text, const char *words) {
  int count = 0;
  for (; (text = strstr(text, words)); text++) count++;
  return count;
}

static const char *copy_four_vectors(Workbench *bench, Type element, int width, bool is_masked) {
  Kernel *kernel = bench->kernel;
  Node *x = add_tensor(bench, "x", element, true), *y = add_tensor(bench, "y", element, false);
  Node *first = make_with(kernel, IR_MUL, bench->thread, width), *indices[4], *masks[4], *loads[4];
  for (int vector = 0; vector < 4; vector++) {
    indices[vector] = make_with(kernel, IR_ADD, first, (int64_t)vector * 128 * width);
    masks[vector] = is_masked ? make_binary(kernel, IR_LT, indices[vector], bench->block)
                              : make_bool(kernel, true);
    loads[vector] = add_wide_load(&bench->builder, x, indices[vector], masks[vector], width);
  }
  for (int vector = 0; vector < 4; vector++)
    add_wide_copy(&bench->builder, loads[vector], y, indices[vector], masks[vector]);
  return compile_to_ptx(bench, "sm_90");
}

static void wide_accesses_share_a_base_and_need_no_branch(void) {
  const Type elements[] = {TYPE_U8, TYPE_BF16, TYPE_F16, TYPE_F32, TYPE_F64};
  for (int index = 0; index < 2 * COUNT_OF(elements); index++) {
    Workbench *bench = open_workbench(128);
    Type element = elements[index / 2];
    const char *ptx = copy_four_vectors(bench, element, 16 / type_bytes(element), index % 2);
    CU_ASSERT_EQUAL(
        occurrences(ptx, "ld.global.nc.v4.b32") + occurrences(ptx, "ld.global.nc.v2.b64"), 4);
    CU_ASSERT_EQUAL(occurrences(ptx, "st.global.v4.b32") + occurrences(ptx, "st.global.v2.b64"), 4);
    CU_ASSERT_EQUAL(occurrences(ptx, "+6144]"), 2);
    CU_ASSERT_EQUAL(occurrences(ptx, "bra"), 0);
    CU_ASSERT_EQUAL(occurrences(ptx, ".reqntid 128"), 1);
    close_workbench(bench);
  }
}

static void an_invariant_division_leaves_its_loop_and_the_loop_stays_rolled(void) {
  Workbench *bench = open_workbench(128);
  Kernel *kernel = bench->kernel;
  Node *y = add_tensor(bench, "y", TYPE_I64, false);
  Node *loop = build_counted(&bench->builder, bench->block, &(Loop){0});
  Builder body = builder_in(&bench->builder, loop->regions[0]);
  build_store(&body, y, &loop,
              make_binary(kernel, IR_DIV, make_index(kernel, 1000), bench->thread));
  const char *ptx = compile_to_ptx(bench, "sm_80");
  const char *division = strstr(ptx, "div.u"), *rolled = strstr(ptx, "nounroll");
  CU_ASSERT(division && rolled && division < rolled);
  CU_ASSERT_EQUAL(occurrences(ptx, "div.u64"), 0);
  close_workbench(bench);
}

static void only_strict_math_keeps_a_product_and_a_sum_apart(void) {
  for (MathMode math = MATH_DEFAULT; math <= MATH_STRICT; math++) {
    Workbench *bench = open_workbench(128);
    bench->kernel->math = math;
    Node *y = add_tensor(bench, "y", TYPE_F32, false);
    Node *value = build_load(&bench->builder, y, &bench->thread);
    build_store(&bench->builder, y, &bench->thread,
                make_add(bench->kernel, make_mul(bench->kernel, value, value), value));
    const char *ptx = compile_to_ptx(bench, "sm_80");
    CU_ASSERT_EQUAL(occurrences(ptx, "fma.rn.f32"), math != MATH_STRICT);
    CU_ASSERT_EQUAL(occurrences(ptx, "mul.rn.f32"), math == MATH_STRICT);
    CU_ASSERT_EQUAL(occurrences(ptx, "ld.global.nc"), 0);
    close_workbench(bench);
  }
}

static void a_float_sum_in_memory_is_one_atomic_instruction(void) {
  Workbench *bench = open_workbench(128);
  Node *y = add_tensor(bench, "y", TYPE_F32, false), *one = make_float(bench->kernel, TYPE_F32, 1);
  build_atomic(&bench->builder, COMBINE_ADD, y, &bench->block, &one);
  add_numbered(&bench->builder, IR_FENCE, TYPE_VOID, 0, NULL);
  const char *ptx = compile_to_ptx(bench, "sm_80");
  CU_ASSERT_EQUAL(occurrences(ptx, "global.add.f32"), 1);
  CU_ASSERT_EQUAL(occurrences(ptx, ".cas."), 0);
  CU_ASSERT_EQUAL(occurrences(ptx, "fence.acq_rel.gpu"), 1);
  close_workbench(bench);
}

UNIT_SUITE(UNIT_TEST(wide_accesses_share_a_base_and_need_no_branch),
           UNIT_TEST(an_invariant_division_leaves_its_loop_and_the_loop_stays_rolled),
           UNIT_TEST(only_strict_math_keeps_a_product_and_a_sum_apart),
           UNIT_TEST(a_float_sum_in_memory_is_one_atomic_instruction))
