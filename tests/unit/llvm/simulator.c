// Each fault that the simulator looks for, planted in a stage that is first shown to be right.
#define _GNU_SOURCE
#include <stdlib.h>
#include <string.h>

#include "tests/unit/llvm/workbench.h"
#include "tests/unit/unit.h"

#define SIMULATED "sim:sm_80"

enum { THREADS = 64, BLOCKS = 7 };

static void expect_clean(Workbench *bench, int64_t blocks) {
  run_stage(bench, SIMULATED, blocks);
  CU_ASSERT_STRING_EQUAL(bench->messages, "");
  CU_ASSERT_EQUAL(bench->status, 0);
}

// And closes the workbench.
static void expect_finding(Workbench *bench, int64_t blocks, const char *words) {
  run_stage(bench, SIMULATED, blocks);
  CU_ASSERT_PTR_NOT_NULL(strstr(bench->messages, "plant.tile:2: simulator: "));
  CU_ASSERT_PTR_NOT_NULL(strstr(bench->messages, words));
  CU_ASSERT_EQUAL(bench->status, UINT32_MAX);
  close_workbench(bench);
}

static Node *add_barrier(Builder *builder) {
  return add_numbered(builder, IR_BARRIER, TYPE_VOID, 0, NULL);
}
static Node *add_fence(Builder *builder) {
  return add_numbered(builder, IR_FENCE, TYPE_VOID, 0, NULL);
}

static Builder in_threads_below(Workbench *bench, int count) {
  return build_when(&bench->builder, make_with(bench->kernel, IR_LT, bench->thread, count));
}

typedef struct {
  Workbench *bench;
  Node *after_writing, *after_reading;  // barriers
} Reversal;

// Reverses the thread numbers through `space`, in which the first `writers` threads write.
static Reversal build_reversal(Space space, int writers) {
  Workbench *bench = open_workbench(THREADS);
  Builder *builder = &bench->builder;
  Node *y = add_tensor(bench, "y", TYPE_I64, false);
  Node *buffer = space == SPACE_SHARED ? add_array(bench, "s", space, TYPE_I64, THREADS)
                                       : add_tensor(bench, "s", TYPE_I64, false);
  Builder writing = in_threads_below(bench, writers);
  build_store(&writing, buffer, &bench->thread, bench->thread);
  Reversal reversal = {bench, add_barrier(builder), NULL};
  Node *mirror = make_sub(bench->kernel, make_index(bench->kernel, THREADS - 1), bench->thread);
  build_store(builder, y, &bench->thread, build_load(builder, buffer, &mirror));
  reversal.after_reading = add_barrier(builder);
  build_store(builder, buffer, &bench->thread, mirror);
  return reversal;
}

static void threads_meet_at_a_barrier(void) {
  Workbench *bench = build_reversal(SPACE_SHARED, THREADS).bench;
  expect_clean(bench, 1);
  for (int thread = 0; thread < THREADS; thread++)
    CU_ASSERT_EQUAL(((int64_t *)bench->memory[0])[thread], THREADS - 1 - thread);
  close_workbench(bench);
}

static void a_dropped_barrier_before_a_write_is_a_race(void) {
  Reversal reversal = build_reversal(SPACE_SHARED, THREADS);
  remove_statement(reversal.after_reading);
  expect_finding(reversal.bench, 1, "race in shared memory on element 31 of 's'");
}

static void a_dropped_barrier_in_global_memory_is_a_race(void) {
  Reversal reversal = build_reversal(SPACE_GLOBAL, THREADS);
  expect_clean(reversal.bench, 1);
  remove_statement(reversal.after_writing);
  expect_finding(reversal.bench, 1, "no barrier orders this write after the read at plant.tile:2");
}

static void unwritten_shared_memory_may_not_be_read(void) {
  expect_finding(build_reversal(SPACE_SHARED, THREADS - 1).bench, 1,
                 "read of unwritten shared memory: element 63 of 's'");
}

static void an_earlier_block_does_not_write_this_blocks_shared_memory(void) {
  Workbench *bench = open_workbench(1);
  Node *shared = add_array(bench, "s", SPACE_SHARED, TYPE_I64, 1);
  Builder first = build_when(&bench->builder, make_with(bench->kernel, IR_EQ, bench->block, 1));
  build_store(&first, shared, &bench->thread, bench->block);
  build_load(&bench->builder, shared, &bench->thread);
  expect_finding(bench, 2, "read of unwritten shared memory");
}

static void blocks_that_write_one_element_race(void) {
  expect_finding(build_reversal(SPACE_SHARED, THREADS).bench, 2,
                 "race in global memory on element 0 of 'y'");
}

typedef struct {
  Workbench *bench;
  Node *before_release, *release, *acquire, *after_acquire;
} Combination;

// Each thread stores a part, and the last block to take a ticket sums them all.
static Combination build_combination(void) {
  Workbench *bench = open_workbench(THREADS);
  Kernel *kernel = bench->kernel;
  Builder *builder = &bench->builder;
  Node *zero = make_index(kernel, 0), *one = make_index(kernel, 1);
  Node *total = add_tensor(bench, "total", TYPE_I64, false),
       *parts = add_tensor(bench, "parts", TYPE_I64, false);
  Node *counter = add_tensor(bench, "counter", TYPE_I64, false);
  Node *ticket = add_array(bench, "ticket", SPACE_SHARED, TYPE_I64, 1);
  Node *own = make_add(kernel, make_with(kernel, IR_MUL, bench->block, THREADS), bench->thread);
  build_store(builder, parts, &own, own);
  Combination combination = {.bench = bench, .before_release = add_barrier(builder)};
  Builder leader = in_threads_below(bench, 1);
  combination.release = add_fence(&leader);
  Node *taken = build_atomic(&leader, COMBINE_ADD, counter, &zero, &one);
  build_store(&leader, ticket, &zero, taken);
  add_barrier(builder);
  Builder last =
      build_when(builder, make_with(kernel, IR_EQ, build_load(builder, ticket, &zero), BLOCKS - 1));
  Builder last_leader = build_when(&last, make_with(kernel, IR_EQ, bench->thread, 0));
  combination.acquire = add_fence(&last_leader);
  combination.after_acquire = add_barrier(&last);
  Node *loop = build_for(&last, bench->thread, make_index(kernel, (int64_t)BLOCKS * THREADS),
                         make_index(kernel, THREADS), &(Loop){0});
  Builder body = builder_in(&last, loop->regions[0]);
  Node *part = build_load(&body, parts, &loop);
  build_atomic(&body, COMBINE_ADD, total, &zero, &part);
  return combination;
}

static void fences_and_an_atomic_order_blocks(void) {
  Workbench *bench = build_combination().bench;
  expect_clean(bench, BLOCKS);
  CU_ASSERT_EQUAL(*(int64_t *)bench->memory[0], BLOCKS * THREADS * (BLOCKS * THREADS - 1) / 2);
  close_workbench(bench);
}

static void every_link_between_blocks_is_needed(void) {
  for (int link = 0; link < 4; link++) {
    Combination whole = build_combination();
    Node *links[] = {whole.before_release, whole.release, whole.acquire, whole.after_acquire};
    remove_statement(links[link]);
    expect_finding(whole.bench, BLOCKS, "of 'parts': no fence and atomic orders this read");
  }
}

static void a_plain_read_races_with_an_atomic(void) {
  Workbench *bench = open_workbench(THREADS);
  Node *count = add_tensor(bench, "count", TYPE_I64, false), *zero = make_index(bench->kernel, 0);
  build_atomic(&bench->builder, COMBINE_ADD, count, &zero, &bench->thread);
  expect_clean(bench, BLOCKS);
  build_load(&bench->builder, count, &zero);
  expect_finding(bench, 1, "this atomic update after the read");
}

// Four elements for each thread from `start` on, where the index is below `limit`.
static Workbench *build_wide_copy(int64_t start, int64_t limit) {
  Workbench *bench = open_workbench(THREADS);
  Kernel *kernel = bench->kernel;
  Node *index = make_with(kernel, IR_ADD, make_with(kernel, IR_MUL, bench->thread, 4), start);
  Node *mask = make_with(kernel, IR_LT, index, limit);
  Node *load =
      add_wide_load(&bench->builder, add_tensor(bench, "x", TYPE_F32, true), index, mask, 4);
  add_wide_copy(&bench->builder, load, add_tensor(bench, "y", TYPE_F32, false), index, mask);
  return bench;
}

static void a_widened_mask_leaves_the_tensor(void) {
  Workbench *bench = build_wide_copy(TENSOR_ELEMENTS - 8, TENSOR_ELEMENTS);
  ((float *)bench->memory[0])[TENSOR_ELEMENTS - 1] = 2.5F;
  expect_clean(bench, 1);
  CU_ASSERT_EQUAL(((float *)bench->memory[1])[TENSOR_ELEMENTS - 1], 2.5F);
  close_workbench(bench);
  expect_finding(build_wide_copy(TENSOR_ELEMENTS - 8, TENSOR_ELEMENTS + 1), 1,
                 "access outside 'x': 4 elements at index 4096");
  expect_finding(build_wide_copy(-4, 8), 1, "access outside 'x': 4 elements at index -4");
}

static void a_private_array_has_bounds_too(void) {
  Workbench *bench = open_workbench(THREADS);
  build_store(&bench->builder, add_array(bench, "p", SPACE_PRIVATE, TYPE_I64, 8), &bench->thread,
              bench->thread);
  expect_finding(bench, 1, "access outside 'p': 1 element at index 8");
}

static void a_wide_access_must_be_aligned(void) {
  expect_finding(build_wide_copy(2, 100), 1, "misaligned access to 'x': 16 bytes at index 2");
}

static void a_barrier_that_some_threads_skip_diverges(void) {
  for (int threads = 5; threads <= 32; threads += 27) {  // within a warp, and between warps
    Workbench *bench = open_workbench(THREADS);
    Builder some = in_threads_below(bench, threads);
    add_barrier(&some);
    expect_finding(bench, 1, "divergent barrier");
  }
}

static Workbench *build_shuffle(int threads) {
  Workbench *bench = open_workbench(THREADS);
  Node *y = add_tensor(bench, "y", TYPE_I64, false);
  Builder some = in_threads_below(bench, threads);
  Node *value = make_with(bench->kernel, IR_MUL, bench->thread, 0x100000001);
  build_store(&some, y, &bench->thread, add_numbered(&some, IR_SHUFFLE, TYPE_I64, 5, value));
  return bench;
}

static void a_shuffle_needs_its_whole_warp(void) {
  Workbench *bench = build_shuffle(32);
  expect_clean(bench, 1);
  for (int thread = 0; thread < 32; thread++)
    CU_ASSERT_EQUAL(((int64_t *)bench->memory[0])[thread], (thread ^ 5) * 0x100000001);
  close_workbench(bench);
  expect_finding(build_shuffle(48), 1, "divergent shuffle");
}

static void bank_conflicts_are_counted_by_line(void) {
  const struct {
    Type element;
    int stride;
    const char *message;
  } cases[] = {{TYPE_I32, 1, "plant.tile:2: simulator: 0 bank conflicts in 2 requests"},
               {TYPE_I32, 2, " 2 bank conflicts"},
               {TYPE_I32, 32, " 62 bank conflicts"},
               {TYPE_I32, 33, " 0 bank conflicts"},
               {TYPE_I64, 1, " 0 bank conflicts"},
               {TYPE_I8, 1, " 0 bank conflicts"}};
  setenv("TILERT_LOG", "banks", true);
  for (int index = 0; index < COUNT_OF(cases); index++) {
    Workbench *bench = open_workbench(THREADS);
    Node *shared = add_array(bench, "s", SPACE_SHARED, cases[index].element, TENSOR_ELEMENTS);
    Node *place = make_with(bench->kernel, IR_MUL, bench->thread, cases[index].stride);
    build_store(&bench->builder, shared, &place,
                make_integer(bench->kernel, value_type(cases[index].element), 1));
    run_stage(bench, SIMULATED, 1);
    CU_ASSERT_PTR_NOT_NULL(strstr(bench->messages, cases[index].message));
    CU_ASSERT_EQUAL(bench->status, 0);
    close_workbench(bench);
  }
  unsetenv("TILERT_LOG");
}

static void every_block_runs_once_and_out_of_order(void) {
  Workbench *bench = open_workbench(1);
  Node *order = add_tensor(bench, "order", TYPE_I64, false),
       *clock = add_tensor(bench, "clock", TYPE_I64, false);
  Node *one = make_index(bench->kernel, 1);
  Node *turn = build_atomic(&bench->builder, COMBINE_ADD, clock, &bench->thread, &one);
  build_store(&bench->builder, order, &bench->block, make_add(bench->kernel, turn, one));
  expect_clean(bench, 120);
  const int64_t *turns = bench->memory[0];
  int in_place = 0;
  for (int block = 0; block < 120; block++) {
    CU_ASSERT(turns[block] > 0);
    in_place += turns[block] == block + 1;
  }
  CU_ASSERT(in_place < 30);
  close_workbench(bench);
}

UNIT_SUITE(
    UNIT_TEST(threads_meet_at_a_barrier), UNIT_TEST(a_dropped_barrier_before_a_write_is_a_race),
    UNIT_TEST(a_dropped_barrier_in_global_memory_is_a_race),
    UNIT_TEST(unwritten_shared_memory_may_not_be_read),
    UNIT_TEST(an_earlier_block_does_not_write_this_blocks_shared_memory),
    UNIT_TEST(blocks_that_write_one_element_race), UNIT_TEST(fences_and_an_atomic_order_blocks),
    UNIT_TEST(every_link_between_blocks_is_needed), UNIT_TEST(a_plain_read_races_with_an_atomic),
    UNIT_TEST(a_widened_mask_leaves_the_tensor), UNIT_TEST(a_private_array_has_bounds_too),
    UNIT_TEST(a_wide_access_must_be_aligned), UNIT_TEST(a_barrier_that_some_threads_skip_diverges),
    UNIT_TEST(a_shuffle_needs_its_whole_warp), UNIT_TEST(bank_conflicts_are_counted_by_line),
    UNIT_TEST(every_block_runs_once_and_out_of_order))
