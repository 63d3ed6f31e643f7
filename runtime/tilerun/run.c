// `tilerun run`: one launch, whose results are printed, compared and saved.
#include <stdlib.h>

#include "runtime/tilerun/commands.h"
#include "runtime/tilerun/delivery.h"
#include "runtime/tilerun/errors.h"

int run_command(const Options *options) {
  Code code;
  Session session = open_main_session(options, NULL, &code);
  free(code.bytes);
  require_named_tensors(options, session.signature);
  tilert_set_tuning(session.device, options->tunes);
  Problem problem;
  Placement placement;
  require_ok(pose_problem(options, &session, &options->given, &problem));
  require_ok(place_problem(&session, &problem, 0, false, &placement));
  upload_tensors(&placement);
  require_ok(launch_and_wait(&placement, options->configuration));
  int exit_status = deliver_results(options, &placement, true);
  free_placement(&placement);
  free_problem(&problem);
  close_session(&session);
  return exit_status;
}
