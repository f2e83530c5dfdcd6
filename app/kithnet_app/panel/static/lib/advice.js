// The hub words its advice for the command line. This finds the panel's own way to do the same.

const SCREENS = [
  [/kithnet (add|share)\b/, "sharing", "Sharing"],
  [/kithnet config\b/, "settings", "Settings"],
  [/kithnet doctor\b/, "doctor", "Doctor"],
  [/kithnet jobs\b/, "jobs", "Jobs"],
  [/kithnet pair\b/, "pair", "Pairing"],
  [/kithnet resume\b/, "overview", "Overview"],
  [/kithnet server\b/, "servers", "Servers"],
  [/kithnet setup --client\b/, "clients", "AI clients"],
  [/kithnet web\b/, "web", "Web access"],
];
const FOR_ANOTHER_MACHINE = /\bIts owner\b|\bthat machine\b/;

/** Nothing if that screen is showing, or the command is not for this machine. */
export function screenFor(advice = "") {
  const [, page, title] = SCREENS.find(([command]) => command.test(advice)) ?? [];
  const showing = document.querySelector("main").dataset.page;
  return page && page !== showing && !FOR_ANOTHER_MACHINE.test(advice) && { page, title };
}
