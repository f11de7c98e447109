// The "What if" tab.

const trial = {
  origin: () => ({ start: one("#start").value, row: one("#row").value }),
  values: () => Object.fromEntries(all(document, "[data-input]").map((field) => [field.dataset.input, field.value])),

  async open(origin) {
    const ticked = all(document, "[data-control]:checked").map((box) => box.dataset.control);
    const [wanted, focused] = [one("#wanted")?.value, document.activeElement.id];
    fill(one("#trial"), await ask("trial", origin));
    if (!one("#knobs")) return;
    this.shown = origin;
    for (const box of all(document, "[data-control]")) box.checked = ticked.includes(box.dataset.control);
    if (wanted) one("#wanted").value = wanted;
    document.getElementById(focused)?.focus();
    await this.predict();
  },

  /** A slider fires faster than the server answers, so one request runs at a time, and then the newest. */
  async predict() {
    this.stale = true;
    if (this.asking) return;
    this.asking = true;
    try {
      while (this.stale) {
        this.stale = false;
        const { words, map } = await ask("predict", { ...this.shown, values: this.values() });
        fill(one("#prediction"), words);
        if (map) await unpack(map).then(({ chart, template }) => draw(one("#outcome"), chart, template));
      }
    } finally {
      this.asking = false;
    }
  },

  /** Keeps a slider and its field alike. */
  turn(source) {
    for (const field of all(source.closest("tr"), "[type=range], [data-input]")) {
      if (field !== source) field.value = source.value;
    }
    return this.predict();
  },

  async advise() {
    const controls = all(document, "[data-control]:checked").map((box) => box.dataset.control);
    fill(one("#advice"), "");
    fill(one("#advice"), await ask("advice", { ...this.shown, values: this.values(), controls, wanted: one("#wanted").value }));
    one("#advice").scrollIntoView({ block: "nearest" });
  },

  apply(changes) {
    const fields = all(document, "[data-input]").filter((field) => Object.hasOwn(changes, field.dataset.input));
    for (const field of fields) field.value = changes[field.dataset.input];
    return Promise.all(fields.map((field) => this.turn(field)));
  },
};
