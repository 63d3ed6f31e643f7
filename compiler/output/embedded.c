// .o and .h files: every image as plain data, so that linking one needs no library but the runtime
// and no two modules' names can clash. A host target's code is a whole .so file.
#include <inttypes.h>
#include <string.h>

#include "compiler/llvm/module_table.h"
#include "compiler/output/formats.h"
#include "compiler/output/identity.h"
#include "compiler/output/manifest.h"

enum { LONGEST_PIECE = 96 };

const char *module_symbol(Arena *arena, const Build *builds, int count) {
  uint64_t hash = FIRST_HASH + builds->wants_cubin;
  for (int index = 0; index < count; index++) {
    const char *manifest = write_manifest(arena, &builds[index]);
    hash = hash_bytes(hash, (Bytes){manifest, strlen(manifest)});
    for (int unit = 0; unit < builds[index].units.count; unit++)
      hash = hash_bytes(hash, builds[index].code[unit]);
  }
  return arena_format(arena, "tilec_module_%016" PRIx64, hash);
}

static bool gather_images(Arena *arena, Diagnostics *diagnostics, const Build *builds, int count,
                          Images *images) {
  for (const Build *build = builds; build < builds + count; build++) {
    if (is_gpu_code(build->target)) {
      if (!add_gpu_images(arena, diagnostics, build, images)) return false;
      continue;
    }
    Image image = {.target = build->target, .manifest = write_manifest(arena, build)};
    if (!package_shared_library(arena, diagnostics, build, 1, &image.device_code)) return false;
    APPEND(arena, *images, image);
  }
  return true;
}

bool package_object(Arena *arena, Diagnostics *diagnostics, const Build *builds, int count,
                    Bytes *file) {
  Images images = {0};
  if (!gather_images(arena, diagnostics, builds, count, &images)) return false;
  Generated table =
      generate_named_table(arena, module_symbol(arena, builds, count), images.items, images.count);
  INVARIANT(!table.failure, "%s", table.failure);
  *file = table.code;
  return true;
}

// A string compiles far faster than a list of numbers. `?` could start a trigraph.
static void write_array(Text *text, const char *name, Bytes bytes) {
  text_format(text, "__attribute__((aligned(16))) static const char %s[] =\n\"", name);
  size_t line_start = text->size;
  for (size_t index = 0; index < bytes.size; index++) {
    unsigned char byte = (unsigned char)bytes.bytes[index],
                  next = (unsigned char)bytes.bytes[index + 1];
    if (byte == '\n' || byte == '\t')
      text_format(text, byte == '\n' ? "\\n" : "\\t");
    else if (byte < ' ' || byte > '~' || strchr("\"\\?", byte))
      text_format(text, next >= '0' && next <= '7' ? "\\%03o" : "\\%o", byte);
    else
      text_append(text, &byte, 1);
    if (text->size - line_start < LONGEST_PIECE) continue;
    text_format(text, "\"\n\"");
    line_start = text->size;
  }
  text_format(text, "\";\n");
}

// The table is weak, so all files that include the header share one, and with it the tuner's
// choices.
bool package_header(Arena *arena, Diagnostics *diagnostics, const Build *builds, int count,
                    Bytes *file) {
  Images images = {0};
  if (!gather_images(arena, diagnostics, builds, count, &images)) return false;
  const char *symbol = module_symbol(arena, builds, count);
  Text text = {.arena = arena}, list = {.arena = arena};
  text_format(&text,
              "#ifndef %s_defined\n#define %s_defined\n#pragma GCC diagnostic push\n"
              "#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n",
              symbol, symbol);
  for (int index = 0; index < images.count; index++) {
    const Image *image = &images.items[index];
    const char *manifest = arena_format(arena, "%s_manifest_%d", symbol, index);
    const char *code = arena_format(arena, "%s_code_%d", symbol, index);
    write_array(&text, manifest, (Bytes){image->manifest, strlen(image->manifest)});
    write_array(&text, code, image->device_code);
    text_format(&list, "    {%s, %s, %zu, 0},\n", manifest, code, image->device_code.size);
  }
  text_format(&text,
              "#pragma GCC diagnostic pop\nstatic const tilert_image %s_images[] = {\n%s};\n"
              "#ifdef __cplusplus\nextern\n#endif\n"
              "__attribute__((weak)) const tilert_images %s = {%d, %d, %s_images};\n#endif\n",
              symbol, text_string(&list), symbol, MODULE_VERSION, images.count, symbol);
  *file = (Bytes){text.bytes, text.size};
  return true;
}
