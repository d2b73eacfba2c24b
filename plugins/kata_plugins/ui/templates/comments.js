// Takes comments on lines of a run's diff. A box is made only for a line that is clicked, so a long diff stays light.
// The browser stores the comments until they have been sent, and each form that sends the run back takes them along.
(() => {
  const content = document.getElementById("content");
  const key = `comments-${document.currentScript.dataset.run}`;
  const section = () => document.getElementById("comments");
  const round = () => Number(section()?.dataset.round);
  let comments = JSON.parse(localStorage.getItem(key)) ?? [];
  const boxes = new Map();
  let focused = null;

  const written = () => comments.filter((one) => one.text.trim());
  const save = () => (written().length ? localStorage.setItem(key, JSON.stringify(written())) : localStorage.removeItem(key));

  function lineOf({ path, line, code }) {
    const lines = content.querySelectorAll(`[data-path="${CSS.escape(path)}"] [data-number="${line}"]`);
    return [...lines].find((one) => one.textContent === code);
  }

  function makeBox(comment) {
    const box = Object.assign(document.createElement("label"), { className: "comment" });
    const field = Object.assign(document.createElement("textarea"), { rows: 2, value: comment.text });
    field.addEventListener("focus", () => (focused = field));
    field.addEventListener("input", () => {
      Object.assign(comment, { text: field.value, sentIn: undefined });
      save();
      arrange();
    });
    box.append(`Comment on ${comment.path}:${comment.line}`, field);
    boxes.set(comment, box);
    return box;
  }

  function drop(isGone) {
    for (const comment of comments.filter(isGone)) boxes.get(comment)?.remove();
    comments = comments.filter((one) => !isGone(one));
    save();
  }

  // Put each box under its line. One whose line has changed, or is in another part of the diff, goes above the button.
  function arrange() {
    if (!section()) return;
    if (comments.some((one) => one.sentIn < round())) drop((one) => one.sentIn < round());
    for (const comment of comments) {
      const box = boxes.get(comment) ?? makeBox(comment);
      if (box.isConnected) continue;
      const line = lineOf(comment);
      if (line) line.after(box);
      else section().prepend(box);
      if (box.contains(focused) && document.activeElement === document.body) focused.focus({ preventScroll: true });
    }
    const count = written().length;
    section().hidden = !comments.length;
    for (const one of content.querySelectorAll(".comment-count")) {
      one.textContent = count ? `${count} comment${count > 1 ? "s" : ""} on the diff will go with it.` : "";
      one.closest("form").noValidate = count > 0;
    }
  }

  content.addEventListener("click", ({ target }) => {
    if (!target.matches("textarea")) focused = null;
    const path = target.closest("[data-path]")?.dataset.path;
    if (!path || !target.dataset.number || String(getSelection())) return;
    const [line, code] = [Number(target.dataset.number), target.textContent];
    const known = comments.find((one) => one.path === path && one.line === line && one.code === code);
    const comment = known ?? { path, line, code, text: "" };
    drop((one) => !one.text.trim());
    if (!known) comments.push(comment);
    arrange();
    boxes.get(comment).querySelector("textarea").focus();
  });

  // They are dropped only once the page shows a later round, since the server may refuse the form.
  content.addEventListener("formdata", ({ target, formData }) => {
    if (!target.querySelector(".comment-count")) return;
    formData.set("comments", JSON.stringify(written().map(({ path, line, code, text }) => ({ path, line, code, text }))));
    for (const comment of comments) comment.sentIn = round();
    save();
  });

  new MutationObserver(arrange).observe(content, { childList: true });
  arrange();
})();
