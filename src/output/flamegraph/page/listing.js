// A function's source and disassembly, with each instruction's share of its samples.
/* global profile, labels, byId, make, swatch, percent, plural */
/* exported CodePane */
"use strict";

/** @param {string} text */
function quotedForShell(text) {
  return /^[\w./:@+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

class CodePane {
  heading = byId("code-heading", HTMLElement);
  body = byId("listing", HTMLElement);
  /** @type {Map<number, HTMLElement>} */
  rowsByIndex = new Map();

  /** @param {(label: Label) => void} onFollow */
  constructor(onFollow) {
    this.onFollow = onFollow;
  }

  /**
   * @param {Label | undefined} label
   * @param {number} event
   * @param {Label} [inlined] the function that was chosen, if it was inlined into `label`
   */
  show(label, event, inlined) {
    this.heading.replaceChildren();
    this.body.replaceChildren();
    if (!label) return this.say("Click a function to see its source and disassembly.");

    const { listing } = label;
    const facts = make("p", "muted name", inlined ? `${inlined.name} is inlined here · ` : "");
    this.heading.append(make("h2", "", swatch(label.kind), label.name), facts);
    if (listing && !listing.problem) return this.list(listing, event, facts);

    facts.append(label.object);
    if (listing?.problem) return this.say(listing.problem);
    if (label.name.startsWith("[")) return this.say("This code has no symbol to disassemble.");
    const { path } = profile.recordings[profile.isDiff ? 1 : 0];
    const command = `perfsym annotate -i ${quotedForShell(path)} ${quotedForShell(label.name)}`;
    this.say("This page does not carry the code of this function. To see it, run");
    this.say(make("code", "", command));
  }

  /** @param {Node | string} message */
  say(message) {
    this.body.append(make("p", "muted", message));
  }

  /**
   * @param {Listing} listing
   * @param {number} event
   * @param {HTMLElement} facts
   */
  list(listing, event, facts) {
    // An event has a weight for each kind of core.
    const weights = listing.instructions.map((instruction) =>
      (instruction.weights ?? [])
        .filter(([index]) => index === event)
        .reduce((a, b) => [event, a[1] + b[1], a[2] + b[2]], [event, 0, 0]),
    );
    const samples = weights.reduce((sum, weight) => sum + weight[1], 0);
    const period = weights.reduce((sum, weight) => sum + weight[2], 0);
    const hottest = weights.reduce((a, b) => (b[2] > a[2] ? b : a), [event, 0, 0]);
    const table = make("table", "");
    let next = 0;

    this.rowsByIndex.clear();
    const kept = new Set(listing.instructions.map(({ index }) => index));
    listing.instructions.forEach((instruction, place) => {
      const [, count, weight] = weights[place];
      const row = this.instructionRow(instruction, kept);
      if (count) {
        row.classList.add("sampled");
        row.title = plural(count, "sample");
        row.cells[0].textContent = percent(weight / (period || 1));
        row.style.setProperty("--strength", percent(0.05 + (0.4 * weight) / (hottest[2] || 1)));
      }
      table.append(...this.gapRows(instruction.index - next), ...this.sourceRows(instruction), row);
      this.rowsByIndex.set(instruction.index, row);
      next = instruction.index + 1;
    });
    table.append(...this.gapRows(listing.length - next));
    this.body.append(table);

    const { path } = profile.recordings[listing.recording];
    facts.append(
      `${plural(samples, "sample")} in all threads`,
      profile.recordings.length > 1 ? ` of ${path}` : "",
      ` · ${listing.origin ?? "code kept in the recording"}`,
      listing.isCurrent ? ", as it was when this page was made" : "",
    );
    this.reveal(this.rowsByIndex.get(listing.instructions[weights.indexOf(hottest)]?.index));
  }

  /** @param {HTMLElement} [row] */
  reveal(row) {
    this.body.scrollTo(0, row ? row.offsetTop - this.body.clientHeight / 2 : 0);
  }

  /** @param {number} count */
  gapRows(count) {
    if (!count) return [];
    const text = `⋯ ${plural(count, "instruction")} without samples`;
    return [make("tr", "gap", make("td", ""), make("td", ""), make("td", "", text))];
  }

  /** @param {Instruction} instruction */
  sourceRows({ file, line, source, withheld }) {
    if (line === undefined) return [];
    this.file = file ?? this.file ?? "";
    const name = this.file.slice(this.file.lastIndexOf("/") + 1);
    const text = make("td", "", source?.trim() ?? "");
    text.append(make("span", "muted", `${source ? "   " : ""}${name}:${line}`));
    if (withheld) text.append(make("span", "muted", `   not shown: ${withheld}`));
    text.title = this.file;
    return [make("tr", "source", make("td", ""), make("td", ""), text)];
  }

  /**
   * @param {Instruction} instruction
   * @param {Set<number>} kept
   */
  instructionRow({ address, text, target, callee, type, version }, kept) {
    const jumps = target !== undefined && kept.has(target);
    const content = make(jumps || callee !== undefined ? "button" : "span", "", text);
    if (jumps) {
      content.className = "link";
      content.addEventListener("click", () => {
        this.body.querySelector(".target")?.classList.remove("target");
        this.rowsByIndex.get(target)?.classList.add("target");
        this.reveal(this.rowsByIndex.get(target));
      });
    } else if (callee !== undefined) {
      content.className = "link";
      content.addEventListener("click", () => this.onFollow(labels[callee]));
    }
    const place = make("td", "number muted", address.slice("0x".length));
    const cell = make("td", "", content);
    if (type) cell.append(make("span", "muted", `   # ${type}`));
    if (version) cell.append(make("span", "muted", `   ${version}`));
    return make("tr", "instruction", make("td", "number"), place, cell);
  }
}
