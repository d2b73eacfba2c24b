// Keeps the page current, and sends its forms, without losing what the person has typed, opened or focused.
// The pages work without it.
const PAUSE_MS = 600;
const UNSTEADY_MS = 800;
const byId = (id) => document.getElementById(id);
const main = byId("content");
// Each part of the page as the server last sent it.
let sent = new Map([...main.children].map((part) => [part.id, part.outerHTML]));
// An answer to a request that began before the newest action is out of date.
let actions = 0;
let isActing = false;

const controls = (form) => [...form.querySelectorAll("textarea, select, input:not([type=hidden]), button")];
const stampOf = (form) => form.querySelector("[name=stamp]").value;
const placeOf = (form) => `${Math.round(form.getBoundingClientRect().top)} ${stampOf(form)}`;

function isEdited(control) {
  if (control.matches("select")) return control.selectedIndex > 0 || [...control].some((one) => one.defaultSelected);
  if (control.matches("button")) return false;
  return control.type === "checkbox" ? control.checked !== control.defaultChecked : control.value !== control.defaultValue;
}

// A click that was aimed at what stood there a moment ago must not approve something else.
function ignoreClicksForAMoment(form) {
  form.classList.add("unsteady");
  setTimeout(() => form.classList.remove("unsteady"), UNSTEADY_MS);
}

function show(page, { markChanges }) {
  const focused = document.activeElement;
  const forms = [...main.querySelectorAll("form")];
  const places = new Map(forms.map((form) => [form.id, placeOf(form)]));
  const isOpen = new Map([...main.querySelectorAll("details")].map((one) => [one.id, one.open]));
  const logScroll = byId("log-end")?.scrollTop;
  const focusedLink = focused.matches("main a") ? focused.getAttribute("href") : null;

  replaceParts([...page.getElementById("content").children]);
  document.title = page.title;

  for (const [id, open] of isOpen) if (byId(id)) byId(id).open = open;
  if (logScroll && byId("log-end")) byId("log-end").scrollTop = logScroll;
  for (const old of forms.filter((form) => !form.isConnected)) carryOver(old, focused, markChanges);
  for (const form of main.querySelectorAll("form")) if (places.get(form.id) !== placeOf(form)) ignoreClicksForAMoment(form);
  if (!focused.isConnected) {
    const link = [...main.querySelectorAll("a")].find((one) => one.getAttribute("href") === focusedLink);
    const summary = focused.matches("summary") && byId(focused.parentElement.id)?.querySelector("summary");
    (link || summary || byId(focused.id))?.focus({ preventScroll: true });
  }
}

function replaceParts(parts) {
  const fresh = new Map(parts.map((part) => [part.id, part.outerHTML]));
  for (const old of [...main.children]) if (sent.get(old.id) !== fresh.get(old.id)) old.remove();
  parts.forEach((part, index) => {
    const wanted = [...main.children].find((kept) => kept.id === part.id) ?? part;
    if (main.children[index] !== wanted) main.insertBefore(wanted, main.children[index] ?? null);
  });
  sent = fresh;
}

function carryOver(old, focused, markChanges) {
  const form = byId(old.id);
  if (!form) return keepDraft(old.querySelector("textarea")?.value);
  if (markChanges && (stampOf(form) !== stampOf(old) || old.classList.contains("changed"))) form.classList.add("changed");
  controls(old).forEach((before, index) => {
    const after = controls(form)[index];
    if (after?.name !== before.name) return;
    if (isEdited(before)) Object.assign(after, { value: before.value, checked: before.checked });
    if (before === focused) {
      after.focus({ preventScroll: true });
      if (after.matches("textarea")) after.setSelectionRange(before.selectionStart, before.selectionEnd);
    }
  });
}

function keepDraft(text) {
  if (!text) return;
  const note = Object.assign(document.createElement("p"), { className: "notice text" });
  note.textContent = `What you were answering is no longer here. You had written: ${text}`;
  byId("drafts").append(note);
}

function say(problem) {
  Object.assign(byId("offline"), { textContent: problem, hidden: !problem });
}

// The page, or null with the reason shown.
async function load(options) {
  try {
    const response = await fetch(location.pathname + location.search, options);
    const text = await response.text();
    const page = new DOMParser().parseFromString(text, "text/html");
    const isPage = page.getElementById("content") !== null;
    say(isPage ? "" : text);
    return isPage ? { page, ok: response.ok } : null;
  } catch {
    say("Kata does not answer, so this page is out of date. Is `kata ui` still running?");
    return null;
  }
}

async function follow() {
  if (!document.hidden && !isActing) {
    const before = actions;
    const answer = await load();
    // Replacing a part would end a selection in it.
    const isSelecting = String(getSelection()) !== "" && !document.activeElement.matches("textarea");
    if (answer && before === actions && !isSelecting) show(answer.page, { markChanges: true });
  }
  setTimeout(follow, PAUSE_MS);
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") byId("outcome").replaceChildren();
  const buttons = event.target.form?.querySelectorAll("button") ?? [];
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && buttons.length === 1) buttons[0].click();
});
document.addEventListener("click", () => String(getSelection()) || byId("outcome").replaceChildren());
document.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (isActing) return;
  const form = event.target;
  const body = new URLSearchParams(new FormData(form, event.submitter));
  isActing = true;
  actions += 1;
  form.setAttribute("aria-busy", "true");
  const answer = await load({ method: "POST", body });
  form.removeAttribute("aria-busy");
  isActing = false;
  if (!answer) {
    const refusal = Object.assign(document.createElement("p"), { className: "card message refusal" });
    refusal.textContent = byId("offline").textContent;
    say("");
    return byId("outcome").replaceChildren(refusal);
  }
  if (answer.ok) form.reset();
  const part = [...main.children].findIndex((one) => one.contains(form));
  show(answer.page, { markChanges: !answer.ok });
  byId("outcome").replaceChildren(...answer.page.querySelectorAll("#outcome > p"));
  if (document.activeElement === document.body) {
    Object.assign(main.children[part] ?? main, { tabIndex: -1 }).focus({ preventScroll: true });
  }
});

setTimeout(follow, PAUSE_MS);
