#include "runtime/tilerun/npy.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/overlap.h"
#include "runtime/status.h"

enum {
  MAGIC_BYTES = 6,
  MAX_HEADER_BYTES = 1 << 16,
  HEADER_ALIGNMENT = 64,
  FIRST_READ_BYTES = 1 << 20
};

static const char magic[] = "\x93NUMPY";
static const char codes[][3] = {
    [TILERT_BOOL] = "b1", [TILERT_I32] = "i4", [TILERT_U32] = "u4", [TILERT_I64] = "i8",
    [TILERT_U64] = "u8",  [TILERT_F32] = "f4", [TILERT_F64] = "f8", [TILERT_I8] = "i1",
    [TILERT_U8] = "u1",   [TILERT_I16] = "i2", [TILERT_U16] = "u2", [TILERT_F16] = "f2"};

#define DAMAGED() REFUSE("its header is damaged")

bool npy_has_type(tilert_type type) { return (int)type < COUNT_OF(codes); }

// The header is a Python dictionary: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
static bool skip_past(const char **at, const char *token) {
  *at += strspn(*at, " \t\r\n");
  if (strncmp(*at, token, strlen(token)) != 0) return false;
  *at += strlen(token);
  return true;
}

static bool read_string(const char **at, char *text, size_t size) {
  if (!skip_past(at, "'") && !skip_past(at, "\"")) return false;
  const char *end = strchr(*at, (*at)[-1]);
  if (!end) return false;
  snprintf(text, size, "%.*s", (int)(end - *at), *at);
  *at = end + 1;
  return true;
}

static tilert_status read_type(const char **at, Array *array, bool *is_swapped) {
  if (skip_past(at, "[")) return REFUSE("its type is a record, which no tensor has");
  char text[16];
  if (!read_string(at, text, sizeof text)) return DAMAGED();
  *is_swapped = *text == '>';
  const char *code = text + (*text && strchr("<>|=", *text));
  for (int type = TILERT_BOOL; type < COUNT_OF(codes); type++) {
    array->type = (tilert_type)type;
    if (strcmp(code, codes[type]) == 0) return TILERT_OK;
  }
  return REFUSE("its type is '%s', which no tensor has", text);
}

static tilert_status read_shape(const char **at, Array *array) {
  if (!skip_past(at, "(")) return DAMAGED();
  for (array->rank = 0; !skip_past(at, ")");) {
    if (**at < '0' || **at > '9') return DAMAGED();
    if (array->rank == TILERT_MAX_RANK)
      return REFUSE("its shape has more than %d axes", TILERT_MAX_RANK);
    char *end;
    array->shape[array->rank++] = strtoll(*at, &end, 10);
    *at = end + (*end == 'L');  // as Python 2 wrote it
    if (!skip_past(at, ",") && **at != ')') return DAMAGED();
  }
  return TILERT_OK;
}

static tilert_status read_dictionary(const char *at, Array *array, bool *is_swapped) {
  bool has_order = false;
  array->rank = -1;
  if (!skip_past(&at, "{")) return DAMAGED();
  while (!skip_past(&at, "}")) {
    char key[16];
    if (!read_string(&at, key, sizeof key) || !skip_past(&at, ":")) return DAMAGED();
    if (strcmp(key, "descr") == 0) {
      TRY(read_type(&at, array, is_swapped));
    } else if (strcmp(key, "shape") == 0) {
      TRY(read_shape(&at, array));
    } else {
      array->column_major = skip_past(&at, "True");
      has_order =
          strcmp(key, "fortran_order") == 0 && (array->column_major || skip_past(&at, "False"));
      if (!has_order) return DAMAGED();
    }
    if (!skip_past(&at, ",") && *at != '}') return DAMAGED();
  }
  return has_order && array->rank >= 0 && array->type != TILERT_ANY_TYPE ? TILERT_OK : DAMAGED();
}

static tilert_status read_exactly(FILE *file, void *to, size_t size) {
  if (fread(to, 1, size, file) == size) return TILERT_OK;
  return ferror(file) ? REFUSE("cannot read it: %m") : REFUSE("the file is truncated");
}

static tilert_status read_header(FILE *file, Array *array, bool *is_swapped) {
  unsigned char start[MAGIC_BYTES + 2] = {0};
  tilert_status status = read_exactly(file, start, sizeof start);
  if (!ferror(file) && memcmp(start, magic, MAGIC_BYTES) != 0) {
    return REFUSE("this is not a .npy file%s",
                  memcmp(start, "PK", 2) ? "" : "; unzip a .npz first");
  }
  TRY(status);
  int version = start[MAGIC_BYTES];
  if (version < 1 || version > 3) return REFUSE(".npy version %d is not known", version);
  uint32_t length = 0;
  TRY(read_exactly(file, &length, version == 1 ? 2 : 4));
  if (length >= MAX_HEADER_BYTES) return DAMAGED();
  char header[MAX_HEADER_BYTES];
  TRY(read_exactly(file, header, length));
  header[length] = '\0';
  return read_dictionary(header, array, is_swapped);
}

static tilert_status count_elements(Array *array) {
  array->count = 1;
  for (int axis = 0; axis < array->rank; axis++) {
    if (__builtin_mul_overflow(array->count, array->shape[axis], &array->count) ||
        array->count > MAX_SPAN || array->shape[axis] > MAX_SPAN) {
      return REFUSE("its shape has more than 2^48 elements");
    }
  }
  return TILERT_OK;
}

// Memory grows with what has arrived, so a header that promises too much costs nothing.
static tilert_status read_elements(FILE *file, Array *array) {
  size_t total = array_bytes(array), done = 0;
  do {
    size_t end = total - done > done + FIRST_READ_BYTES ? 2 * done + FIRST_READ_BYTES : total;
    unsigned char *larger = realloc(array->bytes, end + 1);
    if (!larger) return NO_HOST_MEMORY();
    array->bytes = larger;
    TRY(read_exactly(file, larger + done, end - done));
    done = end;
  } while (done < total);
  return TILERT_OK;
}

tilert_status read_npy(FILE *file, Array *array) {
  *array = (Array){0};
  bool is_swapped = false;
  TRY(read_header(file, array, &is_swapped));
  TRY(count_elements(array));
  tilert_status status = read_elements(file, array);
  if (status != TILERT_OK) {
    free(array->bytes);
    return status;
  }
  int spare = 64 - 8 * tilert_type_bytes(array->type);
  for (size_t i = 0; is_swapped && i < array->count; i++) {
    set_element_bits(array, i, __builtin_bswap64(element_bits(array, i)) >> spare);
  }
  return TILERT_OK;
}

bool write_npy(FILE *file, const Array *array) {
  char shape[SHAPE_TEXT_BYTES], header[SHAPE_TEXT_BYTES + 128];
  format_shape(shape, array->shape, array->rank);
  int length =
      snprintf(header, sizeof header, "{'descr': '%c%s', 'fortran_order': %s, 'shape': (%.*s%s), }",
               tilert_type_bytes(array->type) == 1 ? '|' : '<', codes[array->type],
               array->column_major ? "True" : "False", (int)strlen(shape) - 2, shape + 1,
               array->rank == 1 ? "," : "");
  int before = MAGIC_BYTES + 4;
  int padded = ((before + length) / HEADER_ALIGNMENT + 1) * HEADER_ALIGNMENT - before;
  return fprintf(file, "%s%c%c%c%c%-*s\n", magic, 1, 0, padded & 0xff, padded >> 8, padded - 1,
                 header) > 0 &&
         fwrite(array->bytes, 1, array_bytes(array), file) == array_bytes(array);
}
