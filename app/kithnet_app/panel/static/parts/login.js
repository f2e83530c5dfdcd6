// The switch for starting at login.

import { toggle } from "../lib/fields.js";
import { call } from "../lib/hub.js";
import { row } from "../lib/widgets.js";

export function loginRow(scope) {
  const draw = ({ services }) => {
    const service = services.find((each) => each.enabled && !each.stale);
    return row(
      null,
      "Start at login",
      service?.advice || "So that your projects can be reached with no editor open.",
      toggle("Start at login", Boolean(service), (on) => call("switch_login_service", { on }).then(region.reload)),
    );
  };
  const region = scope.live([], () => scope.call("login_service"), draw, ".region");
  return region;
}
