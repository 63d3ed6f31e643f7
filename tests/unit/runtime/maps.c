// What version 2 of the manifest adds: asked-for shared memory, early launches and tensor maps.
#include <stdio.h>

#include "runtime/manifest.h"
#include "tests/unit/runtime/fixture.h"

// The first map is of 64 by 32 halves at `x`. The second is of windows on 64 by 8 by 8 by 1, at
// `w`.
static const char sound[] =
    "kernel k own 2 fixed\n scalar x u64 0\n scalar w u64 1\n program 2\n"
    "config 0\n"
    "stage 0 k 128 16 70000 early\n"
    "  map 0 2 2 128 32 1\n"
    "  map 4 4 2 128 64 1 1 2\n"
    "program 10\n constant 2 1\n allow 2\n reserve 3 3\n"
    "constant 4 64\n constant 5 32\n constant 6 128\n constant 7 8\n constant 8 1024\n"
    "constant 9 8192\n"
    "launch 0 2  0 4 5 6  1 4 7 7 2 6 8 9 3 3 3 3\n"
    "end\n";

#define FOUR_WORDS ".param .u64 p, .param .u64 p, .param .u64 p, .param .u64 p, "
#define A_MAP ".param .align 64 .b8 map, "
static const char ptx[] =
    ".version 8.7\n// tilec unit 0\n.entry k(" FOUR_WORDS FOUR_WORDS FOUR_WORDS FOUR_WORDS
    ".param .u64 first, " A_MAP A_MAP ")\n.entry bare(.param .u64 first)\n// tilec manifest\n";

typedef struct {
  char text[4 * sizeof sound];
} Edited;

static Edited edit(const char *target, const char *from, const char *to) {
  Edited edited;
  const char *at = strstr(sound, from);
  snprintf(edited.text, sizeof edited.text, "tilec-manifest 2\ntarget %s\n%.*s%s%s", target,
           (int)(at - sound), sound, to, at + strlen(from));
  return edited;
}

static int arguments_seen;

static double count_arguments(const StandInLaunch *launch) {
  arguments_seen = launch->argument_count;
  return 1;
}

static tilert_status launch_edited(const Fixture *fixture, Edited edited, uint64_t x, uint64_t w) {
  bool is_amd = strstr(edited.text, "target hip");
  tilert_image image = {edited.text, is_amd ? "\177ELF" : ptx, 4, NULL};
  tilert_module *module;
  ASSERT_OK(tilert_module_load_images(fixture->device, &(tilert_images){1, 1, &image}, &module));
  stand_in.kernel = count_arguments;
  tilert_status status =
      tilert_launch(fixture->stream, tilert_module_kernel(module, 0), (uint64_t[]){x, w}, 0);
  if (status == TILERT_OK) status = tilert_synchronize(fixture->stream);
  tilert_module_unload(module);
  return status;
}

static void stages_and_maps_are_read(void) {
  Manifest manifest;
  ASSERT_OK(tilert_parse_manifest(edit("cuda sm_90a", "", "").text, &manifest));
  const Stage *stage = manifest.kernels->configurations->stages;
  CU_ASSERT_FATAL(stage->shared_bytes == 70000 && stage->starts_early && stage->map_count == 2);
  const Map expected[] = {{0, 2, 2, 128, 32, 1, {0, 0}}, {4, 4, 2, 128, 64, 1, {1, 2}}};
  CU_ASSERT_EQUAL(memcmp(stage->maps, expected, sizeof expected), 0);
  tilert_free_manifest(&manifest);
}

// The stand-in refuses a launch that asks for more shared memory than its function was allowed.
static void maps_are_encoded_and_the_launch_is_early(void) {
  Fixture fixture = open_gpu(1);
  ASSERT_OK(launch_edited(&fixture, edit("cuda sm_90a", "", ""), 4096, 8192));
  CU_ASSERT(stand_in.maps == 2 && stand_in.early_launches == 1 && arguments_seen == 16 + 1 + 2);
  CU_ASSERT_EQUAL(stand_in_calls("cuTensorMapEncodeIm2col"), 1);
  CU_ASSERT_EQUAL(stand_in_calls("cuFuncSetAttribute"), 1);
  finish_fixture(&fixture);
}

static void a_map_with_no_address_is_not_encoded_and_early_is_optional(void) {
  Fixture fixture = open_gpu(1);
  ASSERT_OK(launch_edited(&fixture, edit("cuda sm_90a", " early", ""), 4096, 0));
  CU_ASSERT(stand_in.maps == 1 && stand_in.early_launches == 0 && arguments_seen == 16 + 1 + 2);
  finish_fixture(&fixture);
}

static int count_early_launches(const char *first, const char *second, int first_blocks) {
  Edited edited;
  snprintf(edited.text, sizeof edited.text,
           "tilec-manifest 2\ntarget cuda sm_90a\n"
           "kernel k own 2 fixed\n scalar x u64 0\n scalar w u64 1\n program 2\nconfig 0\n"
           "stage 0 bare 128 0 0 %s\nstage 1 bare 128 0 0 %s\n"
           "program 4\n constant 2 1\n allow 2\n reserve 3 3\n"
           "launch 0 0\n launch 1 2\n launch 1 2\nend\n",
           first, second);
  Fixture fixture = open_gpu(1);
  ASSERT_OK(launch_edited(&fixture, edited, (uint64_t)first_blocks, 0));
  int count = stand_in.early_launches;
  finish_fixture(&fixture);
  return count;
}

static void a_chained_stage_starts_early_only_after_one_that_did_not(void) {
  CU_ASSERT_EQUAL(count_early_launches("chained", "chained", 1), 2);
  CU_ASSERT_EQUAL(count_early_launches("chained", "chained", 0), 1);
  CU_ASSERT_EQUAL(count_early_launches("", "chained", 1), 2);
  CU_ASSERT_EQUAL(count_early_launches("early", "chained", 1), 2);  // the first, and the last
}

static void hip_refuses_them(void) {
  reset_script();
  Fixture fixture;
  ASSERT_OK(open_fixture(&fixture, "hip", 1));
  const char *const taken_out[] = {" early", "  map 0 2 2 128 32 1\n  map 4 4 2 128 64 1 1 2\n"};
  for (int i = 0; i < COUNT_OF(taken_out); i++) {
    ASSERT_FAILS(launch_edited(&fixture, edit("hip gfx90a", taken_out[i], ""), 4096, 8192),
                 TILERT_BAD_MODULE, "HIP has no tensor maps or early launches");
  }
  finish_fixture(&fixture);
}

#define FIVE_MAPS                                                                                  \
  "map 0 2 2 128 32 1\nmap 0 2 2 128 32 1\nmap 0 2 2 128 32 1\nmap 0 2 2 128 32 1\nmap 0 2 2 128 " \
  "32 1\n"

static void damaged_maps_are_refused(void) {
  static const char *const edits[][3] = {
      {"config 0\n", "config 0\nmap 0 2 2 128 32 1\n", "a map has no stage"},
      {"allow 2\n", "allow 2\nmap 0 2 2 128 32 1\n", "out of place"},
      {"map 0 2", "map 13 2", "a map is out of range"},
      {"map 4 4", "map 5 4", "a map is out of range"},
      {"early\n", "early\n" FIVE_MAPS FIVE_MAPS FIVE_MAPS FIVE_MAPS, "a map is out of range"},
      {"map 0 2", "map -1 2", "out of range"},
      {"map 0 2", "map 0 1", "out of range"},
      {"map 0 2", "map 0 6", "out of range"},
      {"2 128 32 1", "0 128 32 1", "out of range"},
      {"2 128 32 1", "3 128 32 1", "a map has no such box"},
      {"128 32 1", "256 32 1", "out of range"},
      {"128 32 1", "96 32 1", "a map has no such box"},
      {"128 32 1", "128 257 1", "out of range"},
      {"128 32 1", "128 32 2", "out of range"},
      {"128 32 1", "128 32", "line 9 of the manifest is damaged"},
      {"64 1 1 2", "64 1 1", "a map has no such box"},
      {"64 1 1 2", "64 1 1 9", "out of range"},
      {"64 1 1 2", "64 1 1 2 3", "too many fields"},
      {"70000 early", "-1 early", "out of range"},
      {"70000 early", "early", "a number is expected"},
      {"70000 early", "70000 late", "too many fields"},
  };
  for (int i = 0; i < COUNT_OF(edits); i++) {
    Edited edited = edit("cuda sm_90a", edits[i][0], edits[i][1]);
    ASSERT_FAILS(tilert_parse_manifest(edited.text, &(Manifest){0}), TILERT_BAD_MODULE,
                 edits[i][2]);
  }
}

UNIT_SUITE(UNIT_TEST(stages_and_maps_are_read), UNIT_TEST(maps_are_encoded_and_the_launch_is_early),
           UNIT_TEST(a_map_with_no_address_is_not_encoded_and_early_is_optional),
           UNIT_TEST(a_chained_stage_starts_early_only_after_one_that_did_not),
           UNIT_TEST(hip_refuses_them), UNIT_TEST(damaged_maps_are_refused))
