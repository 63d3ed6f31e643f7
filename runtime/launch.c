// The entry points that run a kernel: each locks the stream, checks the call and chooses.
#include <string.h>

#include "runtime/prepared.h"
#include "runtime/trace.h"
#include "runtime/tune.h"

typedef enum { GOAL_LAUNCH, GOAL_CHOOSE, GOAL_MEASURE } Goal;

typedef struct {
  Goal goal;
  Asked asked;
  int chosen;
  double microseconds;
} Request;

static tilert_status serve_afresh(tilert_stream *stream, Request *request) {
  const Asked *asked = &request->asked;
  Call call;
  TRY(tilert_check_call(asked->kernel, asked->inputs, &call));
  if (asked->kernel->module->device != stream->device) {
    return REFUSE("the stream and the module belong to different devices");
  }
  // It would read records from wherever the caller's sizes say.
  if (strstr(asked->kernel->signature.name, BROOD_SUFFIX)) return REFUSE("only spawn runs a brood");
  Run run;
  TRY(tilert_begin_run(stream, &run));
  unsigned epoch = atomic_load(&stream->device->epoch);
  Decision decision = {.configuration = asked->configuration, .lasts = true};
  TRY(asked->configuration == TILERT_BEST
          ? tilert_decide(&run, &call, &decision)
          : tilert_check_configuration(&call, asked->configuration));
  request->chosen = decision.configuration;
  if (request->goal == GOAL_CHOOSE) return TILERT_OK;
  if (request->goal == GOAL_MEASURE) {
    return tilert_time_configuration(&run, &call, request->chosen, &request->microseconds);
  }
  TRY(tilert_run_call(&run, &call, request->chosen));
  if (decision.lasts) tilert_prepare(stream, asked, &call, request->chosen, epoch);
  return TILERT_OK;
}

static tilert_status serve(tilert_stream *stream, Request *request) {
  if (!stream) return REFUSE("the stream is null");
  tilert_status status;
  pthread_mutex_lock(&stream->lock);
  if (request->goal != GOAL_LAUNCH || !tilert_launch_prepared(stream, &request->asked, &status)) {
    status = serve_afresh(stream, request);
  }
  pthread_mutex_unlock(&stream->lock);
  return status;
}

tilert_status tilert_launch(tilert_stream *stream, tilert_kernel *kernel, const uint64_t *inputs,
                            int configuration) {
  Request request = {.goal = GOAL_LAUNCH, .asked = {kernel, inputs, configuration}};
  if (!stream || !stream->device->tracer) return serve(stream, &request);
  int64_t start = tilert_nanoseconds();
  return tilert_trace_launch(kernel, inputs, start, serve(stream, &request));
}

tilert_status tilert_choose(tilert_stream *stream, tilert_kernel *kernel, const uint64_t *inputs,
                            int *configuration) {
  Request request = {.goal = GOAL_CHOOSE, .asked = {kernel, inputs, TILERT_BEST}};
  TRY(serve(stream, &request));
  *configuration = request.chosen;
  return TILERT_OK;
}

tilert_status tilert_measure(tilert_stream *stream, tilert_kernel *kernel, const uint64_t *inputs,
                             int configuration, double *microseconds) {
  Request request = {.goal = GOAL_MEASURE, .asked = {kernel, inputs, configuration}};
  TRY(serve(stream, &request));
  *microseconds = request.microseconds;
  return TILERT_OK;
}

tilert_status tilert_call(tilert_stream *stream, const tilert_module *module, const char *name,
                          const tilert_argument *arguments, int count) {
  tilert_binding binding;
  TRY(tilert_bind(module, name, arguments, count, &binding));
  return tilert_launch(stream, binding.kernel, binding.inputs, TILERT_BEST);
}
