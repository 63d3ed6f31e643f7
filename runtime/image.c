#include "runtime/image.h"

#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/status.h"

#define FOREIGN() \
  FAIL(TILERT_BAD_MODULE, "this is not a .ptx, .cubin, .hsaco or .so file that tilec wrote")
#define TRUNCATED() FAIL(TILERT_BAD_MODULE, "the file is truncated or damaged")

enum { MAX_FILE_BYTES = 1 << 30 };

static tilert_status read_stream(FILE *file, char **bytes, size_t *size) {
  for (size_t capacity = 1 << 16; capacity <= MAX_FILE_BYTES; capacity *= 4) {
    char *larger = realloc(*bytes, capacity + 1);
    if (!larger) return NO_HOST_MEMORY();
    *bytes = larger;
    *size += fread(larger + *size, 1, capacity - *size, file);
    larger[*size] = '\0';
    if (ferror(file)) return FAIL(TILERT_BAD_MODULE, "cannot read it: %m");
    if (*size < capacity) return TILERT_OK;
  }
  return FAIL(TILERT_BAD_MODULE, "a module must be smaller than 1 GiB");
}

tilert_status tilert_read_file(const char *path, char **bytes, size_t *size) {
  *bytes = NULL;
  *size = 0;
  FILE *file = fopen(path, "rbe");
  if (!file) return FAIL(TILERT_BAD_MODULE, "cannot open it: %m");
  tilert_status status = read_stream(file, bytes, size);
  fclose(file);
  if (status != TILERT_OK) free(*bytes);
  return status;
}

bool tilert_is_elf(const void *bytes, size_t size) {
  return size >= SELFMAG && memcmp(bytes, ELFMAG, SELFMAG) == 0;
}

// The flags' layout is that of LLVM's BinaryFormat/ELF.h.
int tilert_cubin_capability(const void *cubin, size_t size) {
  enum { FIRST_ABI = 7, SECOND_ABI = 8 };
  Elf64_Ehdr header;
  if (size < sizeof header) return 0;
  memcpy(&header, cubin, sizeof header);
  int abi = header.e_ident[EI_ABIVERSION];
  if (abi != FIRST_ABI && abi != SECOND_ABI) return 0;
  return (int)(header.e_flags >> (abi == SECOND_ABI ? 8 : 0) & 0xff);
}

static bool lies_within(uint64_t offset, uint64_t length, size_t size) {
  return offset <= size && length <= size - offset;
}

// Neither a driver nor `dlopen` is told a file's length, and both crash beyond it.
static bool is_whole_elf(const char *bytes, size_t size, Elf64_Ehdr *header) {
  if (size < sizeof *header || bytes[EI_CLASS] != ELFCLASS64) return false;
  memcpy(header, bytes, sizeof *header);
  Elf64_Phdr segment;
  Elf64_Shdr section;
  if (!lies_within(header->e_phoff, header->e_phnum * sizeof segment, size)) return false;
  if (!lies_within(header->e_shoff, header->e_shnum * sizeof section, size)) return false;
  for (int i = 0; i < header->e_phnum; i++) {
    memcpy(&segment, bytes + header->e_phoff + i * sizeof segment, sizeof segment);
    if (!lies_within(segment.p_offset, segment.p_filesz, size)) return false;
  }
  for (int i = 0; i < header->e_shnum; i++) {
    memcpy(&section, bytes + header->e_shoff + i * sizeof section, sizeof section);
    bool has_bytes = section.sh_type != SHT_NOBITS && section.sh_type < SHT_LOOS;
    if (has_bytes && !lies_within(section.sh_offset, section.sh_size, size)) return false;
  }
  return true;
}

// `dlopen` gets a private copy. Given the path, it would return the old code of a file that was
// compiled again while still loaded.
static tilert_status open_library(ModuleFile *file, const char *bytes, size_t size) {
  static const char symbol[] = "tilec_module";
  if (!memmem(bytes, size, symbol, sizeof symbol)) return FOREIGN();
  int descriptor = memfd_create(symbol, MFD_CLOEXEC);
  if (descriptor < 0) return FAIL(TILERT_BAD_MODULE, "cannot copy it: %m");
  if (write(descriptor, bytes, size) == (ssize_t)size) {
    // A debugger opens this name too, and must not take `self` for its own. The link gives the
    // number that /proc knows this process by, which need not be what `getpid` gives.
    char process[16] = "self", path[48];
    ssize_t length = readlink("/proc/self", process, sizeof process - 1);
    if (length > 0) process[length] = '\0';
    snprintf(path, sizeof path, "/proc/%s/fd/%d", process, descriptor);
    file->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!file->library) tilert_set_message("cannot load it: %s", dlerror());
  } else {
    tilert_set_message("cannot copy it: %m");
  }
  if (!file->library) {
    close(descriptor);
    return TILERT_BAD_MODULE;
  }
  file->descriptor = descriptor;  // stays open, so that no other library gets this name
  file->images = dlsym(file->library, symbol);
  return file->images ? TILERT_OK : FOREIGN();
}

static const char manifest_line[] = "// tilec manifest";

// The first line of `text` that starts with `start`.
static const char *find_line(const char *text, const char *start) {
  for (const char *at = text; (at = strstr(at, start)); at++) {
    if (at == text || at[-1] == '\n') return at;
  }
  return NULL;
}

static tilert_status decode_ptx_manifest(ModuleFile *file) {
  const char *at = find_line(file->bytes, manifest_line);
  if (!at) return find_line(file->bytes, "// tilec unit ") ? TRUNCATED() : FOREIGN();
  at = strchr(at, '{');
  if (!at) return TRUNCATED();
  char *to = file->manifest = calloc(strlen(at) / 2 + 2, 1);
  if (!to) return NO_HOST_MEMORY();
  do {
    char *end;
    uint64_t byte = (uint64_t)strtoll(at + 1, &end, 10);
    if (end == at + 1 || byte > UINT8_MAX) return TRUNCATED();
    *to++ = (char)byte;
    at = end + strspn(end, " \t\r\n");
  } while (*at == ',');
  file->only_image.manifest = file->manifest;
  return *at == '}' ? TILERT_OK : TRUNCATED();
}

tilert_status tilert_open_file(ModuleFile *file, char *bytes, size_t size) {
  file->bytes = bytes;
  file->only_image = (tilert_image){.code = bytes, .code_size = size};
  file->only_images = (tilert_images){.version = 1, .image_count = 1, .images = &file->only_image};
  file->images = &file->only_images;
  if (!tilert_is_elf(bytes, size)) return decode_ptx_manifest(file);
  Elf64_Ehdr header;
  if (!is_whole_elf(bytes, size, &header)) return TRUNCATED();
  if (header.e_machine != EM_CUDA && header.e_machine != EM_AMDGPU)
    return open_library(file, bytes, size);
  static const char first_word[] = "tilec-manifest ";
  file->only_image.manifest = memmem(bytes, size, first_word, sizeof first_word - 1);
  return file->only_image.manifest ? TILERT_OK : FOREIGN();
}

tilert_status tilert_open_embedded(ModuleFile *file, tilert_image *image) {
  Elf64_Ehdr header;
  if (file->library || !is_whole_elf(image->code, image->code_size, &header)) return TRUNCATED();
  TRY(open_library(file, image->code, image->code_size));
  if (file->images->image_count != 1) return TRUNCATED();
  image->entries = file->images->images->entries;
  return TILERT_OK;
}

void tilert_close_file(ModuleFile *file) {
  if (file->library) {
    dlclose(file->library);
    close(file->descriptor);
  }
  free(file->manifest);
  free(file->bytes);
}

tilert_status tilert_cut_unit(const char *ptx, int unit, char **text) {
  static const char opening[] = "// tilec unit ";
  const char *first = find_line(ptx, opening), *start = first;
  while (start && strtoll(start + strlen(opening), NULL, 10) != unit) {
    start = find_line(start + 1, opening);
  }
  const char *end = start ? find_line(start + 1, opening) : NULL;
  if (start && !end) end = find_line(start, manifest_line);
  if (!end) return FAIL(TILERT_BAD_MODULE, "the PTX is damaged: it has no unit %d", unit);
  size_t header_length = (size_t)(first - ptx), unit_length = (size_t)(end - start);
  *text = calloc(header_length + unit_length + 1, 1);
  if (!*text) return NO_HOST_MEMORY();
  memcpy(*text, ptx, header_length);
  memcpy(*text + header_length, start, unit_length);
  return TILERT_OK;
}
