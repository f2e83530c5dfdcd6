// One paired device: whose it is, and forgetting it.

import { button, toast } from "../lib/controls.js";
import { confirm, openDialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { choice, toggle } from "../lib/fields.js";
import { capital, moment } from "../lib/format.js";
import { call } from "../lib/hub.js";
import { facts, state } from "../lib/widgets.js";

export const OWN_MEANS =
  "Its sessions can read and ask every project that is added here, and yours treat its projects and servers as your own.";

export const presence = ({ online }) => (online ? state("Online", "good") : state("Offline"));

export function manageDevice(scope, device) {
  const { name } = device;
  openDialog(scope, name, (dialog) => {
    const unpair = async () => {
      await call("unpair", { device: name });
      toast(`Unpaired ${name}.`);
      dialog.end();
    };
    const consequence =
      "It loses all access at once, and its running work here ends. To come back, it needs a new code.";
    dialog.extra = button("Unpair…", () => confirm(dialog, `Unpair ${name}?`, consequence, "Unpair", unpair), {
      look: "danger",
    });
    const about = {
      State: [presence(device), device.trouble && h("p.detail", capital(device.trouble))],
      Address: device.address ?? "Not known",
      Paired: moment(device.paired_at),
      Fingerprint: h("code", device.fingerprint.replace(/.{8}/g, "$& ")),
    };
    const mine = toggle("This is my own machine", device.mine, (on) => call("trust", { device: name, mine: on }));
    return [h(".choices", choice(mine, "This is my own machine", OWN_MEANS)), facts(about)];
  });
}
