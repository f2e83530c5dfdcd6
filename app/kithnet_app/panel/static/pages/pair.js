// Pairing: a code, then whose the other machine is, then what to share with it.

import { button, link, problem, toast } from "../lib/controls.js";
import { fill, h, redraw } from "../lib/dom.js";
import { choice, field, form, input, radio } from "../lib/fields.js";
import { counted } from "../lib/format.js";
import { call } from "../lib/hub.js";
import { Scope } from "../lib/scope.js";
import { actions, hero, state, steps, tile } from "../lib/widgets.js";
import { OWN_MEANS } from "../parts/device.js";
import { shareChooser } from "../parts/grant.js";

const STEPS = ["Code", "Whose is it?", "What to share"];
const SEARCH_AGAIN_MS = 2000;

export default function pair(page, way) {
  const body = h(".stack");
  let step;
  const go = (number, build, ...more) => {
    step?.end();
    step = new Scope(page);
    fill(body, steps(STEPS, number), h(".card.wizard", build(step, go, ...more)));
    if (number) body.querySelector("h2").focus();
  };
  go(0, (scope) => [
    h(
      "nav.segments",
      { "aria-label": "How to pair" },
      h("a", { href: "#pair", "aria-current": way === "enter" ? null : "page" }, "Show a code"),
      h("a", { href: "#pair/enter", "aria-current": way === "enter" ? "page" : null }, "Enter a code"),
    ),
    (way === "enter" ? enterCode : showCode)(scope, (device) => go(1, askWhose, device)),
  ]);
  return [
    hero("Pair a device", "One machine shows a code and the other enters it. You do this once, and need no account."),
    body,
  ];
}

function showCode(scope, paired) {
  const area = h(".stack.centred");
  let ticking;
  scope.signal.addEventListener("abort", () => clearInterval(ticking));

  function invite({ code, seconds, addresses, discovery }) {
    const [bar, left, ends] = [h("span.brand"), h("p.detail", { role: "timer" }), Date.now() + seconds * 1000];
    const tick = () => {
      const rest = Math.max(0, Math.round((ends - Date.now()) / 1000));
      left.textContent = `Good for one try, for another ${Math.floor(rest / 60)}:${String(rest % 60).padStart(2, "0")}`;
      bar.style.width = `${(100 * rest) / seconds}%`;
    };
    tick();
    ticking = setInterval(tick, 1000);
    fill(
      area,
      h("h2", "Enter this on the other machine"),
      h(
        ".digits",
        { role: "img", "aria-label": `Pairing code ${[...code].join(" ")}` },
        [...code].map((digit) => h("span", digit)),
      ),
      h(".track.countdown", bar),
      left,
      h(
        ".aside",
        h(
          "p",
          "There, choose ",
          h("strong", "Pair a device"),
          " and ",
          h("strong", "Enter a code"),
          ", or run ",
          h("code", `kithnet pair ${code}`),
        ),
        h(
          "p",
          discovery
            ? "If it does not find this one, give it the address "
            : "Discovery is off, so also give it the address ",
          addresses.slice(0, 4).map((address, index) => [index > 0 && " or ", h("code.address", address)]),
        ),
      ),
    );
  }

  async function offer() {
    fill(area, state("Making a code", "busy"));
    try {
      paired(await scope.call("show_code", {}, invite));
    } catch (error) {
      fill(area, problem(error), button("Show a new code", offer, { look: "primary" }));
    }
    clearInterval(ticking);
  }

  offer();
  return area;
}

function enterCode(scope, paired) {
  const code = input({
    inputmode: "numeric",
    placeholder: "000 000",
    required: true,
    maxlength: 9,
    class: "code-entry",
  });
  const host = input({ placeholder: "192.168.1.20:47474", required: true, oninput: () => choose(host.value) });
  const nearby = h(".stack", { role: "status" });
  let [found, typed] = [[], false];

  function choose(address) {
    host.value = address;
    typed = address !== "";
    drawNearby();
  }

  function drawNearby() {
    const option = ({ name, address }) =>
      choice(
        radio("nearby", host.value === address, () => choose(address), { key: address }),
        name,
        address,
        tile("device", "brand"),
      );
    if (found === null)
      redraw(nearby, h("p.detail", "Discovery is off, so type the address that the other machine shows."));
    else
      redraw(
        nearby,
        found.length
          ? h("fieldset.choices", h("legend", "Showing a code nearby"), found.map(option))
          : state("Looking for machines that show a code", "busy"),
      );
  }

  async function look() {
    if (!(await scope.call("settings")).values.discovery) found = null;
    drawNearby();
    while (found) {
      const now = await scope.call("find_pairing").then(
        ({ devices }) => devices,
        () => [],
      );
      // A code is tried on one device only, so among several the user must choose.
      if (!typed) host.value = now.length === 1 ? now[0].address : "";
      const changed = JSON.stringify(now) !== JSON.stringify(found);
      found = now;
      if (changed) drawNearby();
      await new Promise((resolve) => setTimeout(resolve, SEARCH_AGAIN_MS));
    }
  }

  look().catch((error) => fill(nearby, problem(error)));
  queueMicrotask(() => code.focus());
  const join = async () => paired(await scope.call("enter_code", { code: code.value, host: host.value.trim() }));
  return form(
    ".stack",
    join,
    field("The code that the other machine shows", code),
    nearby,
    field("Its address", host),
    h(".outlet"),
    actions(button("Pair", null, { look: "primary" })),
  );
}

function askWhose(scope, go, device) {
  const mine = radio("whose", false);
  const next = async () =>
    go(2, chooseShares, mine.checked ? await call("trust", { device: device.name, mine: true }) : device);
  return form(
    ".stack",
    next,
    h(
      ".stack.centred",
      tile("check", "solid"),
      h("h2", { tabindex: -1 }, `Paired with ${device.name}`),
      h("p.detail", "Whose machine is it? You can change this later."),
    ),
    h(
      "fieldset.choices",
      h("legend.unseen", "Whose machine is it?"),
      choice(
        radio("whose", true),
        "Someone else’s",
        "It sees nothing, not even the names of your projects, until you share them.",
        tile("person"),
      ),
      choice(mine, "This is my own machine", `${OWN_MEANS} Say the same over there.`, tile("device")),
    ),
    h(".outlet"),
    actions(button("Continue", null, { look: "primary" })),
  );
}

function chooseShares(scope, go, { name, mine }) {
  const title = h("h2", { tabindex: -1 }, mine ? `${name} is ready` : `What may ${name} use?`);
  if (mine) {
    return h(
      ".stack.centred",
      tile("check", "solid"),
      title,
      h(
        "p.detail",
        "It can read and ask every project that you add here. A job still waits for your approval, and servers are shared one by one.",
      ),
      actions(link("Fine-tune sharing", "sharing"), link("Done", "overview", { look: "primary" })),
    );
  }
  const chooser = shareChooser(scope);
  const finish = async () => {
    const shares = chooser.shares();
    for (const each of shares) await call("share", { ...each, caller: name });
    toast(
      shares.length
        ? `Shared ${counted(shares.length, "project")} with ${name}.`
        : `Nothing is shared with ${name} yet.`,
    );
    location.hash = "sharing";
  };
  return form(
    ".stack",
    finish,
    title,
    chooser,
    h(".outlet"),
    actions(link("Not now", "overview", { look: "quiet" }), button("Share", null, { look: "primary" })),
  );
}
