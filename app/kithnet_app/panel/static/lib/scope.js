// The life of a page or a dialog: its calls and live regions end when it does.

import { button, problem } from "./controls.js";
import { h, redraw } from "./dom.js";
import { call, on } from "./hub.js";

// A busy hub must not keep the page redrawing without a pause.
const REST_MS = 120;

// Redrawing between a press and its release would swallow the click.
let released = Promise.resolve();
addEventListener("pointerdown", (event) => {
  if (!event.target.closest("button, a, label")) return;
  released = new Promise((resolve) => {
    const over = new AbortController();
    const release = () => setTimeout(() => resolve(over.abort()));
    for (const name of ["pointerup", "pointercancel", "contextmenu", "blur"])
      addEventListener(name, release, { signal: over.signal });
  });
});

export class Scope {
  #ending = new AbortController();
  #firstLoads = [];
  signal = this.#ending.signal;

  constructor(parent) {
    parent?.signal.addEventListener("abort", () => this.end(), { signal: this.signal });
  }

  end() {
    this.#ending.abort();
  }

  /** A call that is cancelled with the scope. */
  call(name, args, onProgress) {
    return call(name, args, { signal: this.signal, onProgress });
  }

  /** Settles once every live region has been drawn. */
  async drawn() {
    while (this.#firstLoads.length) await this.#firstLoads.pop();
  }

  /**
   * An element that shows `draw(await load())`, again whenever one of `topics` changes.
   * Its `reload()` loads anew, and its `redraw()` draws the last data again.
   */
  live(topics, load, draw, spec = ".stack") {
    const region = h(spec);
    let data, shown, running, stale;
    const refresh = async () => {
      try {
        const loaded = await load();
        const spelled = JSON.stringify(loaded);
        if (spelled === shown) return;
        await released;
        [data, shown] = [loaded, spelled];
        region.redraw();
      } catch (error) {
        data = shown = undefined;
        redraw(region, problem(error, button("Try again", region.reload)));
      }
    };
    const keepFresh = async () => {
      while (stale && !this.signal.aborted) {
        stale = false;
        await refresh();
        await new Promise((resolve) => setTimeout(resolve, REST_MS));
      }
      running = false;
    };
    region.redraw = () => shown !== undefined && redraw(region, draw(data));
    region.reload = () => {
      stale = true;
      if (!running) running = keepFresh();
    };
    running = Promise.resolve().then(refresh);
    this.#firstLoads.push(running);
    running.then(keepFresh);
    on("topics", (changed) => changed.some((topic) => topics.includes(topic)) && region.reload(), this.signal);
    return region;
  }
}

/** Await an object's values side by side. */
export async function all(promises) {
  const values = await Promise.all(Object.values(promises));
  return Object.fromEntries(Object.keys(promises).map((key, index) => [key, values[index]]));
}
