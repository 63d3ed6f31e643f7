#include "runtime/tilerun/problem.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/tilerun/errors.h"
#include "runtime/tilerun/literal.h"
#include "runtime/tilerun/npy.h"
#include "runtime/tilerun/threads.h"

static const char randint[] = "randint:";

static const tilert_parameter *find_parameter(const tilert_signature *signature, const char *name) {
  for (int i = 0; i < signature->parameter_count; i++) {
    if (strcmp(signature->parameters[i].name, name) == 0) return &signature->parameters[i];
  }
  return NULL;
}

const tilert_parameter *find_tensor_parameter(const tilert_signature *signature, const char *name) {
  const tilert_parameter *parameter = find_parameter(signature, name);
  return parameter && parameter->role != TILERT_SCALAR ? parameter : NULL;
}

static const tilert_size *find_size(const tilert_signature *signature, const char *name) {
  for (int i = 0; i < signature->size_count; i++) {
    if (strcmp(signature->sizes[i].name, name) == 0) return &signature->sizes[i];
  }
  return NULL;
}

static bool has_case(const tilert_signature *signature, const char *name) {
  for (int i = 0; i < signature->case_count; i++) {
    if (strcmp(signature->cases[i].name, name) == 0) return true;
  }
  return false;
}

bool is_result(const Tensor *tensor) { return tensor->parameter->role != TILERT_IN; }
static bool is_randint(const char *text) { return strncmp(text, randint, strlen(randint)) == 0; }

// A file of that name comes first.
bool is_zeros(const Tensor *tensor) {
  return tensor->text && strcmp(tensor->text, "zeros") == 0 && access(tensor->text, F_OK) != 0;
}

Array load_array(const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file) FATAL("cannot open '%s': %m", path);
  Array array;
  if (read_npy(file, &array) != TILERT_OK) FATAL("%s: %s", path, tilert_message());
  fclose(file);
  return array;
}

// Whether a specialisation that the given types allow has a tensor `name` of that type.
static bool offers_type(const Session *session, const Assignments *given, const char *name,
                        tilert_type type) {
  const tilert_kernel *kernel;
  for (int i = 0; (kernel = tilert_module_kernel(session->module, i)); i++) {
    const tilert_signature *signature = tilert_kernel_signature(kernel);
    const tilert_parameter *tensor = find_parameter(signature, name);
    bool fits =
        strcmp(signature->name, session->signature->name) == 0 && tensor && tensor->type == type;
    for (int j = 0; fits && j < signature->case_count; j++) {
      const char *wanted = find_value(given, signature->cases[j].name);
      fits = signature->cases[j].input >= 0 || !wanted ||
             strcmp(wanted, signature->cases[j].text) == 0;
    }
    if (fits) return true;
  }
  return false;
}

// A float32 file also serves a type that .npy lacks.
static tilert_type type_for_file(const Session *session, const Assignments *given, const char *name,
                                 tilert_type stored) {
  if (stored != TILERT_F32 || offers_type(session, given, name, stored)) return stored;
  for (tilert_type type = TILERT_BF16; type <= TILERT_F8E5M2; type++) {
    if (offers_type(session, given, name, type)) return type;
  }
  return stored;
}

static void describe_tensor(Tensor *tensor, tilert_argument *argument) {
  array_strides(&tensor->array, tensor->strides);
  argument->kind = TILERT_TENSOR;
  argument->rank = tensor->array.rank;
  argument->shape = tensor->array.shape;
  argument->strides = tensor->strides;
}

static void add_tensor(Problem *problem, const Session *session, const Assignments *given,
                       const tilert_parameter *parameter) {
  Tensor *tensor = &problem->tensors[problem->tensor_count++];
  tilert_argument *argument = &problem->arguments[problem->argument_count++];
  *argument = (tilert_argument){.name = parameter->name, .kind = TILERT_PLANNED};
  const char *text = find_value(given, parameter->name);
  *tensor = (Tensor){.parameter = parameter, .text = text};
  if (!text || is_randint(text) || is_zeros(tensor)) return;
  if (is_literal(text)) {
    tensor->array = literal_shape(parameter->name, text);
  } else {
    tensor->array = load_array(text);
    if (!parameter->strided) make_row_major(&tensor->array);
    argument->type = type_for_file(session, given, parameter->name, tensor->array.type);
  }
  describe_tensor(tensor, argument);
}

static void add_value(Problem *problem, const tilert_signature *signature, Assignment given) {
  tilert_argument *argument = &problem->arguments[problem->argument_count++];
  argument->name = given.name;
  if (find_parameter(signature, given.name) || find_size(signature, given.name)) {
    if (!parse_number(given.value, argument))
      WRONG_USAGE("%s=%s is not a number", given.name, given.value);
  } else if (has_case(signature, given.name)) {
    argument->kind = TILERT_TYPE;
    argument->type = tilert_type_named(given.value);
    if (argument->type == TILERT_ANY_TYPE)
      WRONG_USAGE("%s=%s is not a type", given.name, given.value);
  } else {
    WRONG_USAGE("kernel '%s' has no parameter, size or type '%s'", signature->name, given.name);
  }
}

// An integer is likely a count or a bound, for which no random value makes sense.
static bool takes_random_value(const tilert_signature *signature, const tilert_parameter *scalar) {
  return tilert_is_float(scalar->type) && !scalar->has_default &&
         !has_case(signature, scalar->name);
}

static void gather_arguments(const Options *options, const Session *session,
                             const Assignments *given, Problem *problem) {
  const tilert_signature *signature = session->signature;
  for (int i = 0; i < signature->parameter_count; i++) {
    const tilert_parameter *tensor = &signature->parameters[i];
    bool is_named = find_value(given, tensor->name) || find_value(&options->saves, tensor->name) ||
                    find_value(&options->expectations, tensor->name);
    if (tensor->role != TILERT_SCALAR && (is_named || !tensor->optional))
      add_tensor(problem, session, given, tensor);
  }
  for (int i = 0; i < given->count; i++) {
    if (!find_tensor_parameter(signature, given->items[i].name))
      add_value(problem, signature, given->items[i]);
  }
  for (int i = 0; i < signature->parameter_count; i++) {
    const tilert_parameter *scalar = &signature->parameters[i];
    if (scalar->role != TILERT_SCALAR || find_value(given, scalar->name)) continue;
    if (!takes_random_value(signature, scalar)) continue;
    Random random = random_for(options->seed, scalar->name);
    problem->arguments[problem->argument_count++] = (tilert_argument){
        .name = scalar->name, .type = TILERT_F64, .value.real = random_real(&random)};
  }
}

static int64_t randint_bound(const Tensor *tensor, const tilert_binding *binding,
                             const char *text) {
  const tilert_signature *signature = tilert_kernel_signature(binding->kernel);
  const tilert_size *size = find_size(signature, text);
  if (size) return (int64_t)binding->inputs[size->input];
  const tilert_parameter *scalar = find_parameter(signature, text);
  if (scalar && scalar->role == TILERT_SCALAR && !tilert_is_float(scalar->type)) {
    return (int64_t)binding->inputs[scalar->input];
  }
  tilert_argument number;
  if (parse_number(text, &number) && number.type == TILERT_I64) return number.value.integer;
  WRONG_USAGE("%s=%s is not randint:LOW:HIGH, with integers or sizes", tensor->parameter->name,
              tensor->text);
}

static Draws randint_draws(const Tensor *tensor, const tilert_binding *binding, Random random) {
  char *bounds = format_text("%s", tensor->text + strlen(randint)), *rest = bounds;
  int64_t low = randint_bound(tensor, binding, strsep(&rest, ":"));
  int64_t high = randint_bound(tensor, binding, rest ? rest : "");
  free(bounds);
  if (tensor->array.count == 0) return (Draws){0};
  tilert_type type = tensor->array.type;
  uint64_t first = (uint64_t)low, last = (uint64_t)high - 1;
  if (low >= high) FATAL("%s=%s is an empty range", tensor->parameter->name, tensor->text);
  if (!tilert_is_float(type) &&
      (tilert_wrap(type, first) != first || tilert_wrap(type, last) != last ||
       (low < 0 && !tilert_is_signed(type)))) {
    FATAL("%s=%s does not fit type %s", tensor->parameter->name, tensor->text,
          tilert_type_name(type));
  }
  return (Draws){random, low, high};
}

void read_elements(const Tensor *tensor, size_t first, size_t count, void *to) {
  size_t size = (size_t)tilert_type_bytes(tensor->array.type);
  if (tensor->is_undrawn) {
    draw_part(&tensor->draws, first, &(Array){tensor->array.type, .count = count, .bytes = to});
  } else {
    memcpy(to, tensor->array.bytes + first * size, count * size);
  }
}

static void draw_in_place(const void *user, size_t first, size_t end) {
  const Tensor *tensor = user;
  Array part = {tensor->array.type, .count = end - first};
  part.bytes = tensor->array.bytes + first * (size_t)tilert_type_bytes(part.type);
  draw_part(&tensor->draws, first, &part);
}

static void generate_tensor(const Options *options, const Session *session,
                            const tilert_binding *binding, Tensor *tensor) {
  enum { LEAST_SHARE = 1 << 20 };
  const tilert_parameter *parameter = tensor->parameter;
  int number = (int)(parameter - tilert_kernel_signature(binding->kernel)->parameters);
  Array model = {.rank = parameter->rank};
  require_ok(tilert_shape(binding->kernel, binding->inputs, number, model.shape));
  tensor->array = array_like(&model, parameter->type);
  Random random = random_for(options->seed, parameter->name);
  if (is_zeros(tensor)) return;
  if (!tensor->text && parameter->role == TILERT_OUT && !options->random_results) return;
  tensor->draws =
      tensor->text ? randint_draws(tensor, binding, random) : usual_draws(parameter->type, random);
  bool is_uploaded_once = !is_result(tensor) && options->command != COMMAND_CHECK;
  tensor->is_undrawn = is_uploaded_once && !session->properties->is_host &&
                       array_bytes(&tensor->array) >= LEAST_STAGED;
  if (!tensor->is_undrawn) share_out(tensor->array.count, LEAST_SHARE, draw_in_place, tensor);
}

tilert_status pose_problem(const Options *options, const Session *session, const Assignments *given,
                           Problem *problem) {
  size_t room = (size_t)session->signature->parameter_count + (size_t)given->count;
  *problem = (Problem){.kernel = session->signature->name,
                       .arguments = allocate_zeroed(room, sizeof *problem->arguments)};
  gather_arguments(options, session, given, problem);
  tilert_binding binding;
  TRY(tilert_bind(session->module, problem->kernel, problem->arguments, problem->argument_count,
                  &binding));
  for (int i = 0; i < problem->tensor_count; i++) {
    Tensor *tensor = &problem->tensors[i];
    const char *name = tensor->parameter->name;
    tensor->parameter = find_parameter(tilert_kernel_signature(binding.kernel), name);
    tilert_type type = problem->arguments[i].type = tensor->parameter->type;
    if (problem->arguments[i].kind == TILERT_PLANNED) {
      generate_tensor(options, session, &binding, tensor);
    } else if (!tensor->array.bytes) {
      tensor->array = literal_array(name, tensor->text, type);
    } else if (tensor->array.type != type) {
      convert_floats(&tensor->array, type);
    }
    describe_tensor(tensor, &problem->arguments[i]);
  }
  return TILERT_OK;
}

double bytes_moved(const Problem *problem) {
  double bytes = 0;
  for (int i = 0; i < problem->tensor_count; i++) {
    const Tensor *tensor = &problem->tensors[i];
    bytes +=
        (double)array_bytes(&tensor->array) * (tensor->parameter->role == TILERT_INOUT ? 2 : 1);
  }
  return bytes;
}

void free_problem(Problem *problem) {
  for (int i = 0; i < problem->tensor_count; i++) free(problem->tensors[i].array.bytes);
  free(problem->arguments);
}

typedef struct {
  const Assignments *lists;
  const tilert_signature *signature;
  Assignments chosen;
  VisitCombination *visit;
  void *user;
} Combiner;

static void combine_from(Combiner *combiner, int at, const char *label) {
  if (at == combiner->lists->count) {
    combiner->visit(combiner->user, &combiner->chosen, label);
    return;
  }
  Assignment given = combiner->lists->items[at];
  const char *separator = find_tensor_parameter(combiner->signature, given.name) ? "" : ",";
  char *list = format_text("%s", given.value);
  for (char *rest = list; rest;) {
    const char *value = strsep(&rest, separator);
    combiner->chosen.items[at] = (Assignment){given.name, value};
    char *longer = format_text("%s%s%s=%s", label, at ? " " : "", given.name, value);
    combine_from(combiner, at + 1, longer);
    free(longer);
  }
  free(list);
}

void each_combination(const Options *options, const Session *session, VisitCombination *visit,
                      void *user) {
  int count = options->given.count;
  Assignments chosen = {allocate_zeroed((size_t)count, sizeof(Assignment)), count};
  combine_from(&(Combiner){&options->given, session->signature, chosen, visit, user}, 0, "");
  free(chosen.items);
}
