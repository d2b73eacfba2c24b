// Takes comments on lines of a run's diff. A box is made only for a line that is clicked, so a long diff stays light.
// The comments are one draft of ui.js, by their place, and each form that sends the run back takes them along.
(() => {
  const id = `lines-${document.currentScript.dataset.run}`;
  // The box of each place, which is the JSON of a line's path, number and code.
  const boxes = new Map();
  let focused = null;
  let sending = [];

  const written = () => Object.entries(draftOf(id)).filter(([, text]) => text.trim());
  const takesComments = (form) => form.querySelector(".comment-count");

  function lineAt(place) {
    const { path, line, code } = JSON.parse(place);
    const lines = main.querySelectorAll(`[data-path="${CSS.escape(path)}"] [data-number="${line}"]`);
    return [...lines].find((one) => one.textContent === code);
  }

  function addBox(place, text) {
    const { path, line } = JSON.parse(place);
    const box = Object.assign(document.createElement("label"), { className: "comment" });
    const field = Object.assign(document.createElement("textarea"), { rows: 2, value: text });
    field.addEventListener("focus", () => (focused = field));
    field.addEventListener("input", () => {
      saveDraft(id, place, field.value);
      arrange();
    });
    box.append(`Comment on ${path}:${line}`, field);
    boxes.set(place, box);
  }

  function drop(place) {
    boxes.get(place)?.remove();
    boxes.delete(place);
    saveDraft(id, place, undefined);
  }

  // Put each box under its line. One whose line has changed, or is in another part of the diff, goes above the button.
  function arrange() {
    const section = byId("comments");
    if (!section) return;
    for (const [place, text] of written()) if (!boxes.has(place)) addBox(place, text);
    for (const [place, box] of boxes) {
      if (box.isConnected) continue;
      const line = lineAt(place);
      if (line) line.after(box);
      else section.prepend(box);
      if (box.contains(focused) && document.activeElement === document.body) focused.focus({ preventScroll: true });
    }
    const count = written().length;
    section.hidden = !boxes.size;
    for (const one of main.querySelectorAll(".comment-count")) {
      one.textContent = count ? `${count} comment${count > 1 ? "s" : ""} on the diff will go with it.` : "";
      one.closest("form").noValidate = count > 0;
    }
  }

  main.addEventListener("click", ({ target }) => {
    if (!target.matches("textarea")) focused = null;
    const path = target.closest("[data-path]")?.dataset.path;
    if (!path || !target.dataset.number || String(getSelection())) return;
    const place = JSON.stringify({ path, line: Number(target.dataset.number), code: target.textContent });
    for (const [other, box] of boxes) if (!box.control.value.trim()) drop(other);
    if (!boxes.has(place)) addBox(place, draftOf(id)[place] ?? "");
    arrange();
    boxes.get(place).control.focus();
  });

  main.addEventListener("formdata", ({ target, formData }) => {
    if (!takesComments(target)) return;
    sending = written();
    formData.set("comments", JSON.stringify(sending.map(([place, text]) => ({ ...JSON.parse(place), text }))));
  });

  // A form is reset once the server has accepted it. A comment that was edited meanwhile is kept.
  main.addEventListener("reset", ({ target }) => {
    if (!takesComments(target)) return;
    for (const [place, text] of sending) if (draftOf(id)[place] === text) drop(place);
    arrange();
  });

  new MutationObserver(arrange).observe(main, { childList: true });
  arrange();
})();
