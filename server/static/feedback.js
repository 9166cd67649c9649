// The thumbs under an answer, the comment that may go with one, and the answer's run id.

import { call } from "./api.js";
import { el, fill } from "./dom.js";
import { language, say, sayError } from "./words.js";

export class Feedback {
  thumbs = el("span.thumbs");
  element = el("form.feedback", { hidden: true });
  #buttons = ["up", "down"].map((rating) => el(`button.thumb.${rating}`, { type: "button", value: rating }));
  #run = el("span.run-id");
  #comment = el("input", { maxLength: 2000 });
  #send = el("button.outlined");
  #status = el("span", { role: "status" });
  #sending = Promise.resolve();
  #given;
  #stored; // what the server last said, which a click here may have outdated
  #drawn;

  constructor(conversation) {
    this.path = `${conversation.path}/feedback`;
    fill(this.element, this.#comment, this.#send, this.#status);
    for (const thumb of this.#buttons) {
      thumb.onclick = () => this.#pressThumb(thumb.value);
    }
    this.element.onsubmit = (event) => {
      event.preventDefault();
      this.#give(this.#given.rating, "thanks");
    };
  }

  /** A view has no `feedback` while the run log is off. */
  update({ run_id, feedback, ending, running }) {
    const drawn = JSON.stringify([run_id, feedback, ending, running, language]);
    if (drawn === this.#drawn) return;
    this.#drawn = drawn;
    const stored = JSON.stringify([run_id, feedback]);
    if (stored !== this.#stored) this.#take(run_id, feedback);
    this.#stored = stored;
    this.#run.textContent = say("run", run_id);
    this.#comment.ariaLabel = this.#comment.placeholder = say("comment");
    this.#send.textContent = say("sendComment");
    for (const thumb of this.#buttons) thumb.ariaLabel = thumb.title = say(`rate.${thumb.value}`);
    fill(this.thumbs, run_id && ending && !running && [feedback && this.#buttons, this.#run]);
    this.#press();
  }

  /** What has been typed and not yet sent stays in the box. */
  #take(run_id, { rating = null, comment = "" } = {}) {
    const isTyping = run_id && this.#given?.run_id === run_id && this.#comment.value !== this.#given.comment;
    if (!isTyping) this.#comment.value = comment;
    if (comment) this.element.hidden = false;
    this.#given = { run_id, rating, comment };
  }

  /** Taking a rating back erases its comment, so the person has to clear that first. */
  #pressThumb(rating) {
    if (rating !== this.#given.rating) return this.#give(rating);
    if (!this.#given.comment || !this.#comment.value) return this.#give(null);
    this.#tell(say("clearFirst"), "muted");
    this.#comment.focus();
  }

  #tell(text, kind) {
    Object.assign(this.#status, { textContent: text, className: kind });
  }

  #press() {
    for (const thumb of this.#buttons) thumb.ariaPressed = thumb.value === this.#given.rating;
  }

  /** One request after another, so that the last click is the one that counts. */
  #give(rating, word) {
    const before = this.#given;
    const body = { run_id: before.run_id, rating, comment: this.#comment.value.toWellFormed() };
    this.#given = { ...body, comment: rating ? body.comment : "" };
    this.#press();
    this.#tell("", "");
    this.element.hidden = !rating;
    this.element.scrollIntoView({ block: "nearest" });
    this.#sending = this.#sending
      .then(() => call(this.path, "POST", body))
      .then(
        () => word && this.#tell(say(word), "muted"),
        (error) => {
          [this.#given, this.element.hidden] = [before, false];
          this.#press();
          this.#tell(sayError(error), "problem");
        },
      );
  }
}
