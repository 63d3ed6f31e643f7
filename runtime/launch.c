// The entry points that run a kernel: each checks the call, locks the stream and chooses.
#include "runtime/tune.h"

typedef enum { GOAL_LAUNCH, GOAL_CHOOSE, GOAL_MEASURE } Goal;

typedef struct {
  Goal goal;
  int configuration;
  double microseconds;
} Request;

static tilert_status serve_locked(tilert_stream *stream, const Call *call, Request *request) {
  Run run = {.stream = stream};
  TRY(tilert_find_capture(stream, &run.capture));
  run.reports = run.capture.graph ? &stream->device->graph_reports : &stream->reports;
  if (request->configuration == TILERT_BEST) {
    TRY(tilert_choose_configuration(&run, call, &request->configuration));
  }
  switch (request->goal) {
    case GOAL_LAUNCH: return tilert_run_call(&run, call, request->configuration);
    case GOAL_MEASURE:
      return tilert_time_configuration(&run, call, request->configuration, &request->microseconds);
    default: return TILERT_OK;
  }
}

static tilert_status serve(tilert_stream *stream, tilert_kernel *kernel, const uint64_t *inputs,
                           Request *request) {
  if (!stream) return REFUSE("the stream is null");
  Call call;
  TRY(tilert_check_call(kernel, inputs, &call));
  if (kernel->module->device != stream->device) {
    return REFUSE("the stream and the module belong to different devices");
  }
  if (request->configuration != TILERT_BEST) {
    TRY(tilert_check_configuration(&call, request->configuration));
  }
  pthread_mutex_lock(&stream->lock);
  tilert_status status = serve_locked(stream, &call, request);
  pthread_mutex_unlock(&stream->lock);
  return status;
}

tilert_status tilert_launch(tilert_stream *stream, tilert_kernel *kernel, const uint64_t *inputs,
                            int configuration) {
  return serve(stream, kernel, inputs,
               &(Request){.goal = GOAL_LAUNCH, .configuration = configuration});
}

tilert_status tilert_choose(tilert_stream *stream, tilert_kernel *kernel, const uint64_t *inputs,
                            int *configuration) {
  Request request = {.goal = GOAL_CHOOSE, .configuration = TILERT_BEST};
  TRY(serve(stream, kernel, inputs, &request));
  *configuration = request.configuration;
  return TILERT_OK;
}

tilert_status tilert_measure(tilert_stream *stream, tilert_kernel *kernel, const uint64_t *inputs,
                             int configuration, double *microseconds) {
  Request request = {.goal = GOAL_MEASURE, .configuration = configuration};
  TRY(serve(stream, kernel, inputs, &request));
  *microseconds = request.microseconds;
  return TILERT_OK;
}

tilert_status tilert_call(tilert_stream *stream, const tilert_module *module, const char *name,
                          const tilert_argument *arguments, int count) {
  tilert_binding binding;
  TRY(tilert_bind(module, name, arguments, count, &binding));
  return tilert_launch(stream, binding.kernel, binding.inputs, TILERT_BEST);
}
