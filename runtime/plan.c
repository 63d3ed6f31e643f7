#include "runtime/plan.h"

#include "runtime/reports.h"
#include "runtime/scratch.h"
#include "runtime/value.h"

#define MAX_SCRATCH_BYTES (UINT64_C(1) << 56)

static tilert_status provide_scratch(const Run *run, uint64_t workspace_bytes,
                                     uint64_t counter_bytes, uint64_t *context) {
  if (workspace_bytes == 0 && counter_bytes == 0) return TILERT_OK;
  if (workspace_bytes > MAX_SCRATCH_BYTES || counter_bytes > MAX_SCRATCH_BYTES) {
    return FAIL(TILERT_OUT_OF_MEMORY, "it needs more workspace than any device has");
  }
  const Block *lent = &run->stream->lent;
  if (lent->memory && workspace_bytes > lent->bytes) {
    return FAIL(TILERT_OUT_OF_MEMORY,
                "it needs %zu bytes of workspace, and the stream was lent %zu",
                (size_t)workspace_bytes, lent->bytes);
  }
  const Scratch *scratch;
  TRY(tilert_reserve(run->stream, &run->capture, lent->memory ? 0 : workspace_bytes, counter_bytes,
                     &scratch));
  context[CONTEXT_WORKSPACE] = (uintptr_t)(lent->memory ? lent : &scratch->workspace)->memory;
  context[CONTEXT_COUNTERS] = (uintptr_t)scratch->counters.memory;
  return TILERT_OK;
}

static tilert_status provide_reports(const Run *run, unsigned contexts, uint64_t *context) {
  tilert_stream *stream = run->stream;
  if (contexts & 1U << CONTEXT_QUEUE && !stream->queue) {
    TRY(tilert_create_buffer(stream->device, QUEUE_WORDS, QUEUE_WORDS, &stream->queue));
  }
  context[CONTEXT_QUEUE] = (uintptr_t)stream->queue;
  if (run->capture.graph) pthread_mutex_lock(&stream->device->lock);  // all graphs share theirs
  tilert_status status = tilert_prepare_reports(stream->device, run->reports, contexts);
  context[CONTEXT_STATUS] = (uintptr_t)run->reports->status;
  context[CONTEXT_LOG] = (uintptr_t)run->reports->log;
  if (run->capture.graph) pthread_mutex_unlock(&stream->device->lock);
  return status;
}

// Once a stage has started in the usual way, all work from before this launch has ended.
static tilert_status launch_stage(const Run *run, Stage *stage, const Instruction *launch,
                                  const uint64_t *registers, bool *has_inputs) {
  int64_t blocks = (int64_t)registers[launch->registers[0]];
  if (blocks <= 0) return TILERT_OK;
  uint64_t arguments[MAX_STAGE_PARAMETERS + 1];
  for (int i = 0; i < stage->parameter_count; i++) arguments[i] = registers[launch->arguments[i]];
  tilert_device *device = run->stream->device;
  bool early = stage->starts_early || (stage->is_chained && *has_inputs);
  *has_inputs |= !early;
  return device->backend->launch(device, run->stream->native, stage, blocks, arguments, early);
}

static tilert_status read_back(const Run *run, const Instruction *read, uint64_t *registers) {
  uint64_t bits = 0;
  TRY(tilert_fetch(run->stream->device, run->stream->native, &bits,
                   (const void *)(uintptr_t)registers[read->registers[1]],
                   (size_t)tilert_type_bytes(read->type)));
  registers[read->registers[0]] =
      read->type == TILERT_BOOL ? bits != 0 : tilert_wrap(read->type, bits);
  return TILERT_OK;
}

static tilert_status interpret(const Run *run, const tilert_module *module,
                               Configuration *configuration, uint64_t *registers) {
  const Program *plan = &configuration->plan;
  uint64_t context[CONTEXT_COUNT] = {0};
  context[CONTEXT_PROCESSORS] = (uint64_t)module->device->properties.processors;
  context[CONTEXT_SHARED] = (uint64_t)module->device->properties.shared_bytes_per_processor;
  context[CONTEXT_FIRST_SITE] = module->first_site + (uint64_t)configuration->first_site;
  if (configuration->contexts & REPORT_CONTEXTS) {
    TRY(provide_reports(run, configuration->contexts, context));
  }
  bool has_inputs = false;
  for (int at = configuration->reserve_at; at < plan->count;) {
    if (plan->instructions[at].opcode < PLAN_ALLOW) {
      at = tilert_compute(plan, at, context, registers);
      continue;
    }
    const Instruction *effect = &plan->instructions[at++];
    uint64_t first = registers[effect->registers[0]];
    switch (effect->opcode) {
      case PLAN_RESERVE:
        TRY(provide_scratch(run, first, registers[effect->registers[1]], context));
        break;
      case PLAN_JUMP: at = (int)effect->number; break;
      case PLAN_JUMP_UNLESS: at = first ? at : (int)effect->number; break;
      case PLAN_LAUNCH:
        TRY(launch_stage(run, &configuration->stages[effect->number], effect, registers,
                         &has_inputs));
        break;
      case PLAN_READ:
        TRY(read_back(run, effect, registers));
        if (tilert_has_fault(run->reports)) return TILERT_OK;  // a fault ends the loops around it
        break;
      default: break;  // `allow` was checked with the call
    }
  }
  return TILERT_OK;
}

tilert_status tilert_begin_run(tilert_stream *stream, Run *run) {
  run->stream = stream;
  TRY(tilert_find_capture(stream, &run->capture));
  run->reports = run->capture.graph ? &stream->device->graph_reports : &stream->reports;
  return TILERT_OK;
}

tilert_status tilert_resume_plan(const Run *run, const tilert_kernel *kernel,
                                 Configuration *configuration, uint64_t *registers) {
  tilert_status status;
  if (configuration->waits && run->capture.graph) {
    status =
        FAIL(TILERT_CAPTURING, "it waits for values from the device, so a graph cannot capture it");
  } else {
    status = interpret(run, kernel->module, configuration, registers);
    if (status == TILERT_OK) return status;
    run->stream->spoiled = true;
  }
  return tilert_name_kernel(kernel, status);
}

tilert_status tilert_run_plan(const Run *run, const Call *call, int configuration) {
  tilert_kernel *kernel = call->kernel;
  Configuration *chosen = &kernel->configurations[configuration];
  TRY(tilert_name_kernel(kernel, tilert_load_configuration(kernel->module, chosen)));
  uint64_t registers[MAX_REGISTERS];
  tilert_start_plan(call, configuration, true, registers);
  return tilert_resume_plan(run, kernel, chosen, registers);
}

tilert_status tilert_run_call(const Run *run, const Call *call, int configuration) {
  tilert_status status = tilert_run_plan(run, call, configuration);
  if (!(call->kernel->configurations[configuration].contexts & 1U << CONTEXT_QUEUE)) return status;
  if (status == TILERT_OK) status = tilert_run_children(run, call);
  if (status != TILERT_OK &&
      status != TILERT_CAPTURING) {  // the next call must not find its records
    tilert_free(run->stream->device, run->stream->queue);
    run->stream->queue = NULL;
  }
  return status;
}
