// Patterns that move through frames, such as lags or the phases of a cycle.

const FRAME_MILLISECONDS = 160;

/**
 * Each kind extends this with `movingFigures(mode, frame)`, and perhaps `stillFigures(mode)`. Each returns a figure for
 * each slice, so the moving ones take the first slots.
 */
class PlayedPatterns extends Patterns {
  constructor(variable, page, mostFigures) {
    super(variable, page, mostFigures);
    for (const panel of this.panels) Object.assign(panel, { frame: 0, motion: { slots: panel.slots } });
  }

  stillFigures() {
    return [];
  }

  figures(mode) {
    return [...this.movingFigures(mode, this.panels[mode].frame), ...this.stillFigures(mode)];
  }

  /** Images are decoded before they replace the last, which would otherwise flicker. */
  showFrame(mode, frame) {
    const panel = Object.assign(this.panels[mode], { frame });
    this.queue.add(panel.motion, async () => {
      const figures = this.movingFigures(mode, panel.frame);
      const images = figures.flatMap(({ root }) => [...root.querySelectorAll("image")]);
      await Promise.allSettled(images.map((image) => image.decode?.()));
      this.place(mode, figures);
    });
  }
}

/** A button and a slider that take one mode of all variables through its frames. One plays at a time, once asked to. */
class Player {
  static playing = null;

  constructor(label, texts, all, mode) {
    this.queue = all[0].queue;
    this.button = button("Play", () => Player.start(Player.playing === this ? null : this));
    const control = slider(label, texts, 0, (frame) => all.forEach((patterns) => patterns.showFrame(mode, frame)));
    this.input = control.querySelector("input");
    for (const type of ["pointerdown", "keydown"]) this.input.addEventListener(type, () => Player.start(null));
    const name = `Player of mode ${all[0].numberOf(mode)}`;
    this.node = html("div", { class: "player", role: "group", "aria-label": name }, this.button, control);
  }

  /** Null only stops the one that is playing. */
  static start(player) {
    if (Player.playing) Player.playing.button.textContent = "Play";
    clearInterval(Player.timer);
    Player.playing = player;
    if (!player) return;
    player.button.textContent = "Pause";
    Player.timer = setInterval(() => player.advance(), FRAME_MILLISECONDS);
  }

  /** It waits for a slow frame, since skipping some could make a wave seem to run backwards. */
  advance() {
    if (this.queue.isBusy || !isInView(this.node.closest("section"))) return;
    this.input.value = (this.input.valueAsNumber + 1) % (Number(this.input.max) + 1);
    this.input.dispatchEvent(new Event("input"));
  }
}
