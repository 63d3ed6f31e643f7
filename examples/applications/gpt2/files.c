#include "files.h"

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void *allocate(size_t count, size_t size) {
  void *memory = calloc(count + 1, size);
  if (!memory) errx(1, "out of memory");
  return memory;
}

char *join_path(const char *folder, const char *name) {
  char *path;
  if (asprintf(&path, "%s/%s", folder, name) < 0) errx(1, "out of memory");
  return path;
}

json_t *read_json(const char *path) {
  FILE *stream = fopen(path, "rb");
  if (!stream) err(1, "%s", path);
  json_error_t error;
  json_t *root = json_loadf(stream, JSON_ALLOW_NUL, &error);
  fclose(stream);
  if (!root) errx(1, "%s:%d: not JSON: %s", path, error.line, error.text);
  if (!json_is_object(root)) errx(1, "%s: not a JSON object", path);
  return root;
}

Safetensors open_safetensors(const char *path) {
  struct stat status;
  int descriptor = open(path, O_RDONLY);
  if (descriptor < 0 || fstat(descriptor, &status)) err(1, "%s", path);
  uint64_t header_bytes;  // little-endian, as every host that tilec compiles for
  if (!S_ISREG(status.st_mode) || (size_t)status.st_size < sizeof header_bytes)
    errx(1, "%s: not a safetensors file", path);
  Safetensors file = {.path = path, .mapped_bytes = (size_t)status.st_size};
  file.mapping = mmap(NULL, file.mapped_bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (file.mapping == MAP_FAILED) err(1, "%s", path);
  close(descriptor);

  const char *pointer = "version https://git-lfs";
  if (file.mapped_bytes > strlen(pointer) && !memcmp(file.mapping, pointer, strlen(pointer)))
    errx(1, "%s: a Git LFS pointer, and not the weights; run 'git lfs pull'", path);
  memcpy(&header_bytes, file.mapping, sizeof header_bytes);
  if (header_bytes > file.mapped_bytes - sizeof header_bytes)
    errx(1, "%s: not a safetensors file, or cut short in its header", path);
  const uint8_t *header = file.mapping + sizeof header_bytes;
  json_error_t error;
  file.header = json_loadb((const char *)header, header_bytes, JSON_REJECT_DUPLICATES, &error);
  if (!file.header) errx(1, "%s: its header is damaged: %s", path, error.text);
  file.data = header + header_bytes;
  file.data_bytes = file.mapped_bytes - sizeof header_bytes - header_bytes;
  return file;
}

void close_safetensors(Safetensors *file) {
  munmap((void *)file->mapping, file->mapped_bytes);
  json_decref(file->header);
}

const void *find_tensor(const Safetensors *file, const char *name, int64_t rows, int64_t columns) {
  json_t *entry = json_object_get(file->header, name), *shape;
  const char *type;
  json_int_t begin, end;
  if (!entry) errx(1, "%s: it has no tensor '%s'", file->path, name);
  if (json_unpack(entry, "{s:s, s:o, s:[II!]}", "dtype", &type, "shape", &shape, "data_offsets",
                  &begin, &end))
    errx(1, "%s: the header's entry for '%s' is damaged", file->path, name);
  if (strcmp(type, "F32") != 0) errx(1, "%s: '%s' is %s, but must be F32", file->path, name, type);
  json_t *wanted = rows ? json_pack("[II]", (json_int_t)rows, (json_int_t)columns)
                        : json_pack("[I]", (json_int_t)columns);
  if (!json_equal(shape, wanted)) {
    errx(1, "%s: '%s' has shape %s, but config.json means %s", file->path, name,
         json_dumps(shape, JSON_ENCODE_ANY), json_dumps(wanted, 0));
  }
  json_decref(wanted);
  if (begin < 0 || end < begin || end - begin != (rows ? rows : 1) * columns * (int)sizeof(float))
    errx(1, "%s: the offsets of '%s' disagree with its shape", file->path, name);
  if ((uint64_t)end > file->data_bytes)
    errx(1, "%s: it is cut short, before the end of '%s'", file->path, name);
  return file->data + begin;
}
