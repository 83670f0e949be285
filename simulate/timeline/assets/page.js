"use strict";

// A panel is one lock's drawing. Go has laid it out; this only moves a cursor.
class Panel {
  constructor(element) {
    this.element = element;
    this.steps = JSON.parse(element.querySelector("script").textContent);
    this.rows = [...element.querySelectorAll(".row")];
    this.arrows = [...element.querySelector(".arrows").children];
    this.scroller = element.querySelector(".scroller");
    this.current = [];
  }

  // show puts the cursor on a step. An idle panel is waiting for the others.
  show(index, idle) {
    const step = this.steps[index];
    const row = this.rows[index];
    for (const mark of this.current) mark.classList.remove("current");
    this.current = step ? [row, ...(step.arrows ?? []).map((i) => this.arrows[i])] : [];
    for (const mark of this.current) mark.classList.add("current");
    this.element.classList.toggle("idle", idle);

    const now = this.element.querySelector(".now");
    now.textContent = step ? `${idle ? "Earlier, at " : ""}${step.time}: ${step.sentence}` : "Nothing has happened yet.";
    now.classList.toggle("bad", this.is(index, "violation"));
    this.element.querySelectorAll(".states dd").forEach((cell, party) => {
      cell.textContent = step?.states[party].join("\n") ?? "";
    });
    if (row) this.reveal(row);
  }

  is(index, kind) {
    return this.rows[index]?.classList.contains("is-" + kind) ?? false;
  }

  // reveal scrolls the drawing alone; scrollIntoView would move the page too.
  reveal(row) {
    const view = this.scroller.getBoundingClientRect();
    const box = row.getBoundingClientRect();
    if (box.top < view.top + 36 || box.bottom > view.bottom - 12) {
      this.scroller.scrollTop += box.top - view.top - view.height * 0.55;
    }
  }

  rowAt(y) {
    return Math.max(0, this.rows.findLastIndex((row) => row.firstChild.getBoundingClientRect().top <= y));
  }
}

// A story steps through its visible panels together, in order of time.
class Story {
  constructor(element) {
    this.element = element;
    this.panels = [...element.querySelectorAll(".panel")].map((panel) => new Panel(panel));
    this.slider = element.querySelector("[type=range]");
    this.buttons = element.querySelectorAll("button");

    this.slider.oninput = () => this.go(this.slider.valueAsNumber);
    for (const button of this.buttons) button.onclick = () => this.move(button.dataset.move);
    element.querySelectorAll("[type=checkbox]").forEach((box, i) => {
      box.onchange = () => {
        const tick = this.moments[this.position]?.tick ?? 0;
        this.panels[i].element.hidden = !box.checked;
        this.merge();
        this.go(this.moments.findLastIndex((moment) => moment.tick <= tick));
      };
    });
    for (const panel of this.panels) {
      panel.element.querySelector(".rows").onclick = (event) => {
        const index = panel.rowAt(event.clientY);
        this.go(this.moments.findIndex((moment) => moment.at.get(panel) === index));
      };
    }
    this.merge();
    this.go(this.moments.findIndex((moment) => moment.moved.some((panel) => panel.steps[moment.at.get(panel)].opening)));
  }

  // merge lists the moments: at each, the panels with the earliest next step take it.
  merge() {
    const shown = this.panels.filter((panel) => !panel.element.hidden);
    const at = new Map(shown.map((panel) => [panel, -1]));
    const nextTick = (panel) => panel.steps[at.get(panel) + 1]?.tick ?? Infinity;
    this.moments = [];
    for (let tick; (tick = Math.min(...shown.map(nextTick))) < Infinity; ) {
      const moved = shown.filter((panel) => nextTick(panel) === tick);
      for (const panel of moved) at.set(panel, at.get(panel) + 1);
      this.moments.push({ tick, moved, at: new Map(at) });
    }
    this.slider.max = Math.max(0, this.moments.length - 1);
  }

  go(position) {
    this.position = this.slider.value = Math.max(0, position);
    const moment = this.moments[this.position];
    moment?.at.forEach((index, panel) => panel.show(index, !moment.moved.includes(panel)));
    this.element.querySelector(".position").textContent =
      moment ? `Step ${this.position + 1} of ${this.moments.length}` : "Nothing to show";
    for (const button of this.buttons) button.ariaDisabled = !this.moments[this.target(button.dataset.move)];
  }

  // target returns where a move leads. The search for a kind of step goes round.
  target(move, direction = 1) {
    const count = this.moments.length;
    const fixed = { back: this.position - 1, next: this.position + 1, first: 0, last: count - 1 };
    if (move in fixed) return fixed[move];
    for (let distance = 1; distance <= count; distance++) {
      const position = (this.position + direction * distance + count) % count;
      const moment = this.moments[position];
      if (moment.moved.some((panel) => panel.is(moment.at.get(panel), move))) return position;
    }
    return -1;
  }

  move(move, direction) {
    const position = this.target(move, direction);
    if (this.moments[position]) this.go(position);
  }
}

const sections = [...document.querySelectorAll(".story")];
const contents = document.getElementById("contents");
const stories = new Map();
let story;

function openStory() {
  const named = sections.find((section) => "#" + encodeURIComponent(section.dataset.id) === location.hash);
  const chosen = named ?? sections[0];
  for (const section of sections) section.hidden = section !== chosen;
  if (named && contents) contents.open = false;
  if (chosen && !stories.has(chosen)) stories.set(chosen, new Story(chosen));
  story = stories.get(chosen);
}

const keys = { arrowleft: "back", arrowright: "next", home: "first", end: "last", f: "fault", v: "violation" };

addEventListener("keydown", (event) => {
  const move = keys[event.key.toLowerCase()];
  if (!move || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  story?.move(move, event.shiftKey ? -1 : 1);
});
addEventListener("hashchange", openStory);
contents?.addEventListener("click", (event) => {
  if (!event.target.hash) return;
  contents.open = false; // also for the story that is showing, which changes no hash
  scrollTo(0, 0);
});
openStory();
