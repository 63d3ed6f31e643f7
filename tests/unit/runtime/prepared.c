// A launch that a stream has prepared is checked and run as a first one is.
#include "tests/unit/runtime/space.h"

// pair(x: i32[N], out y: i32[N], optional z: i32[N], step: i32, limit: i32): `step` only goes to
// the stage, and `limit` must be positive.
#define PAIR(absent, blocks)                                                                       \
  "kernel pair own 6 fixed\ntensor x i32 0 in 1 0\nextent 5 N 1 1\ntensor y i32 1 out 1 0\n"       \
  "extent 5 N 1 1\ntensor z i32 2 in 1 0 optional" absent                                          \
  "\nextent 5 N 1 1\nscalar step i32 3\n"                                                          \
  "scalar limit i32 4\nsize N 5\nrequire 7 pair.tile 2 limit\nprogram 8\nlt i32 7 6 4\nconfig 5\n" \
  "stage 0 huge 1 0\nprogram 9\nconstant 6 1\nallow 6\nconstant 8 " blocks                         \
  "\nreserve 7 7\n"                                                                                \
  "add i64 8 8 3\nadd i64 8 8 5\nlaunch 0 8\n"

enum { X = 4096, Y = 8192, Z = 12288 };

static tilert_status launch_pair(const Fixture *fixture, uint64_t x, uint64_t y, uint64_t z,
                                 uint64_t step, uint64_t limit, uint64_t count) {
  script.blocks = 0;
  uint64_t inputs[] = {x, y, z, step, limit, count};
  TRY(tilert_launch(fixture->stream, fixture_kernel(fixture, "pair"), inputs, TILERT_BEST));
  return tilert_synchronize(fixture->stream);
}

static Fixture open_pair(void) {
  Fixture fixture = open_gpu(1);
  tilert_module_unload(fixture.module);
  ASSERT_OK(
      load_text(fixture.device, PAIR("", "1000") PAIR(" absent", "2000") "end\n", &fixture.module));
  ASSERT_OK(launch_pair(&fixture, X, Y, Z, 0, 1, 16));
  return fixture;
}

static void it_is_refused_for_what_a_first_launch_would_be(void) {
  Fixture fixture = open_pair();
  ASSERT_FAILS(launch_pair(&fixture, 0, Y, Z, 0, 1, 16), TILERT_REFUSED, "address of 'x' is null");
  ASSERT_FAILS(launch_pair(&fixture, X + 2, Y, Z, 0, 1, 16), TILERT_REFUSED, "not aligned");
  ASSERT_FAILS(launch_pair(&fixture, Y - 48, Y, Z, 0, 1, 16), TILERT_REFUSED, "overlaps 'x'");
  ASSERT_FAILS(launch_pair(&fixture, X, Y, Y + 48, 0, 1, 16), TILERT_REFUSED, "overlaps 'z'");
  ASSERT_FAILS(launch_pair(&fixture, X, Y, Z, 0, 0, 16), TILERT_REFUSED, "requires limit");
  ASSERT_OK(launch_pair(&fixture, Y - 64, Y, Y - 64, 0, 1, 16));
  finish_fixture(&fixture);
}

static void it_takes_each_launchs_scalars_sizes_and_absent_tensors(void) {
  Fixture fixture = open_pair();
  for (uint64_t turn = 0; turn < 3000; turn++) {
    uint64_t count = turn % 700 + 1, z = turn % 3 ? Z : 0, minus_one = UINT32_MAX;
    ASSERT_OK(launch_pair(&fixture, X, Y, z, turn % 2 ? minus_one : turn, 1, count));
    CU_ASSERT_EQUAL(script.blocks, (z ? 1000 : 2000) + count + (turn % 2 ? UINT64_MAX : turn));
  }
  finish_fixture(&fixture);
}

static void a_plain_one_makes_two_driver_calls(void) {
  Fixture fixture = open_pair();
  uint64_t inputs[] = {X + 256, Y + 512, Z, 9, 1, 16};
  CudaContext context = tilert_device_native(fixture.device);
  cuCtxPushCurrent_v2(context);
  stand_in.failing_call = 3;
  ASSERT_OK(tilert_launch(fixture.stream, fixture_kernel(&fixture, "pair"), inputs, TILERT_BEST));
  CU_ASSERT_EQUAL(stand_in.failing_call, 1);
  stand_in.failing_call = 0;
  cuCtxPopCurrent_v2(&context);
  finish_fixture(&fixture);
}

static void it_does_not_outlast_its_module(void) {
  Fixture fixture = open_pair();
  tilert_module_unload(fixture.module);
  ASSERT_OK(
      load_text(fixture.device, PAIR("", "3000") PAIR(" absent", "4000") "end\n", &fixture.module));
  ASSERT_OK(launch_pair(&fixture, X, Y, Z, 0, 1, 16));
  CU_ASSERT_EQUAL(script.blocks, 3016);
  finish_fixture(&fixture);
}

static void an_untuned_one_gives_way_to_tuning(void) {
  plan_space(2, 1);
  Fixture fixture = open_space(64, (tilert_tuning){0});
  tilert_set_tuning(fixture.device, false);
  ASSERT_OK(bump(&fixture, 0, 64));
  CU_ASSERT_EQUAL(space.last, 0);
  tilert_set_tuning(fixture.device, true);
  ASSERT_OK(bump(&fixture, 0, 64));
  CU_ASSERT_EQUAL(space.last, 1);
  ASSERT_OK(tilert_capture_begin(fixture.stream));
  ASSERT_FAILS(bump(&fixture, 0, 8), TILERT_CAPTURING, "during its capture");
  ASSERT_FAILS(tilert_capture_end(fixture.stream, NULL, NULL, 0, NULL), TILERT_REFUSED,
               "one device");
  ASSERT_OK(bump(&fixture, 0, 8));
  CU_ASSERT_EQUAL(space.last, 1);
  finish_fixture(&fixture);
}

UNIT_SUITE(UNIT_TEST(it_is_refused_for_what_a_first_launch_would_be),
           UNIT_TEST(it_takes_each_launchs_scalars_sizes_and_absent_tensors),
           UNIT_TEST(a_plain_one_makes_two_driver_calls), UNIT_TEST(it_does_not_outlast_its_module),
           UNIT_TEST(an_untuned_one_gives_way_to_tuning))
