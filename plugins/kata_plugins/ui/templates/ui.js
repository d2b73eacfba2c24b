// Keeps the page current, and sends its forms, without losing what the person has typed, opened or focused.
// The pages work without it. base.html.j2 says what it expects of them.
const PAUSE_MS = 600;
const UNSTEADY_MS = 800;
const RESULT_MS = 20_000;
const byId = (id) => document.getElementById(id);
const main = byId("content");
const allForms = () => [...main.querySelectorAll("form")];
const controls = (form) => [...form.querySelectorAll("textarea, select, input:not([type=hidden]), button")];
const stampOf = (form) => form?.elements.stamp?.value;
const placeOf = (form) => `${Math.round(form.getBoundingClientRect().top + scrollY)} ${stampOf(form)}`;

// Each part of the page as the server last sent it.
let sent = new Map([...main.children].map((part) => [part.id, part.outerHTML]));
// An answer to a request that began before the newest action is out of date.
let actions = 0;
// The ids of the forms whose actions are under way.
const busy = new Set();
// What each form's last action said, by the form's id.
const results = new Map();

// A draft is what was entered and not yet sent. The browser stores it under an id, which is usually that of its form.
const draftOf = (id) => JSON.parse(localStorage.getItem(id)) ?? {};
const dropDraft = (id) => localStorage.removeItem(id);
const saveDraft = (id, name, value) => localStorage.setItem(id, JSON.stringify({ ...draftOf(id), [name]: value }));

function restoreDraft(form) {
  // The browser would restore text by its position, which may be another run's box by then.
  form.autocomplete = "off";
  const draft = draftOf(form.id);
  for (const control of controls(form).filter((one) => one.name in draft)) {
    const entered = draft[control.name];
    if (control.type === "checkbox") control.checked = entered;
    else if (control.type === "radio") control.checked = control.value === entered;
    else if (!control.options || [...control.options].some((one) => one.value === entered)) control.value = entered;
  }
}

// Return the ids of the parts below a form, nearest first. They mark its place after it has left the page.
function followersOf(form) {
  const parts = [...main.children];
  return parts.slice(parts.findIndex((part) => part.contains(form)) + 1).map((part) => part.id);
}

function addResult(id, followers, text, tone) {
  dropResult(id);
  const note = Object.assign(document.createElement("p"), { className: `result text ${tone}`, textContent: text });
  Object.assign(note, { role: "status", tabIndex: -1 });
  results.set(id, { note, followers, tone, stamp: stampOf(byId(id)), until: Date.now() + RESULT_MS });
}

function dropResult(id) {
  results.get(id)?.note.remove();
  results.delete(id);
}

// A result lasts a while. A refusal lasts as long as its form is unchanged, and unsent text until Escape is pressed.
function placeResults() {
  for (const [id, { note, followers, tone, stamp, until }] of results) {
    const form = byId(id);
    const stillHolds = tone === "unsent" || (tone === "refusal" && form && stampOf(form) === stamp);
    if (Date.now() > until && !stillHolds) dropResult(id);
    else if (!note.isConnected) place(note, form, followers);
  }
}

function place(note, form, followers) {
  const follower = followers.map(byId).find((one) => one?.checkVisibility());
  if (form?.checkVisibility()) form.append(note);
  else if (follower) follower.before(note);
  else main.append(note);
}

// A click that was aimed at what stood there a moment ago must not approve something else.
function ignoreClicksForAMoment(form) {
  form.classList.add("unsteady");
  setTimeout(() => form.classList.remove("unsteady"), UNSTEADY_MS);
}

function show(page, { markChanges, afterwards }) {
  const focused = document.activeElement;
  const before = allForms().map((form) => ({ form, place: placeOf(form), followers: followersOf(form) }));
  const isOpen = new Map([...main.querySelectorAll("details[id]")].map((one) => [one.id, one.open]));
  const focusedLink = focused.matches("main a") ? focused.getAttribute("href") : null;

  replaceParts([...page.getElementById("content").children]);
  document.title = page.title;

  for (const [id, open] of isOpen) if (byId(id)) byId(id).open = open;
  const kept = new Set(before.map((one) => one.form));
  for (const form of allForms()) if (!kept.has(form)) restoreDraft(form);
  for (const { form, followers } of before.filter((one) => !one.form.isConnected)) {
    if (byId(form.id)) carryOver(form, byId(form.id), focused, markChanges);
    else if (!busy.has(form.id)) showUnsentText(form, followers);
  }
  afterwards?.();
  placeResults();
  const places = new Map(before.map((one) => [one.form.id, one.place]));
  for (const form of allForms()) {
    form.ariaBusy = busy.has(form.id);
    if (places.get(form.id) !== placeOf(form)) ignoreClicksForAMoment(form);
  }
  if (!focused.isConnected && document.activeElement === document.body) {
    const link = [...main.querySelectorAll("a")].find((one) => one.getAttribute("href") === focusedLink);
    const summary = focused.matches("summary") && byId(focused.parentElement.id)?.querySelector("summary");
    (link || summary || byId(focused.id))?.focus({ preventScroll: true });
  }
}

function replaceParts(parts) {
  const present = () => [...main.children].filter((one) => !one.matches(".result"));
  const fresh = new Map(parts.map((part) => [part.id, part.outerHTML]));
  for (const old of present()) {
    // A log's scroll position counts from its end, so one that is being read further up is below zero.
    const isBeingRead = old.querySelector(".log")?.scrollTop < -1;
    if (isBeingRead && fresh.has(old.id)) fresh.set(old.id, sent.get(old.id));
    if (sent.get(old.id) !== fresh.get(old.id)) old.remove();
  }
  parts.forEach((part, index) => {
    const kept = present();
    const wanted = kept.find((one) => one.id === part.id) ?? part;
    if (kept[index] !== wanted) main.insertBefore(wanted, kept[index] ?? null);
  });
  // A result that stands between parts is placed again, in case new parts came between it and its place.
  if ([...fresh].join() !== [...sent].join()) main.querySelectorAll(":scope > .result").forEach((one) => one.remove());
  sent = fresh;
}

function carryOver(old, form, focused, markChanges) {
  if (markChanges && (stampOf(form) !== stampOf(old) || old.matches(".changed"))) form.classList.add("changed");
  const control = controls(form)[controls(old).indexOf(focused)];
  if (!control || control.name !== focused.name) return;
  control.focus({ preventScroll: true });
  if (control.matches("textarea")) control.setSelectionRange(focused.selectionStart, focused.selectionEnd);
}

function showUnsentText(form, followers) {
  const text = draftOf(form.id)[form.querySelector("textarea")?.name];
  dropDraft(form.id);
  if (text) addResult(form.id, followers, `What you were answering is no longer here. You had written: ${text}`, "unsent");
}

// Return the page as it is now, or the reason why there is none.
async function load(options) {
  try {
    const response = await fetch(location.pathname + location.search, options);
    const text = await response.text();
    const page = new DOMParser().parseFromString(text, "text/html");
    return page.getElementById("content") ? { page, ok: response.ok } : { problem: text };
  } catch {
    return { problem: "Kata does not answer, so this page is out of date. Is `kata ui` still running?" };
  }
}

async function follow() {
  try {
    if (document.hidden || busy.size) return;
    const before = actions;
    const { page, problem } = await load();
    Object.assign(byId("offline"), { textContent: problem ?? "", hidden: !problem });
    // Replacing a part would end a selection or a click in it.
    const isSelecting = String(getSelection()) !== "" && !document.activeElement.matches("textarea");
    if (page && before === actions && !isSelecting && !main.matches(":active")) show(page, { markChanges: true });
  } finally {
    setTimeout(follow, PAUSE_MS);
  }
}

async function act(form, submitter) {
  const { id } = form;
  const followers = followersOf(form);
  actions += 1;
  busy.add(id);
  form.ariaBusy = true;
  const { page, ok, problem } = await load({ method: "POST", body: new URLSearchParams(new FormData(form, submitter)) });
  busy.delete(id);
  if (ok) {
    dropDraft(id);
    byId(id)?.reset();
  }
  dropResult(id);
  let text = problem ?? page.querySelector("#outcome, #problem .notice")?.textContent;
  const typed = draftOf(form.id)[form.querySelector("textarea")?.name];
  if (typed && page && !page.getElementById(id)) text += `\nYou had written: ${typed}`;
  const addOwnResult = () => text && addResult(id, followers, text, ok ? "" : "refusal");
  if (page) show(page, { markChanges: !ok, afterwards: addOwnResult });
  else {
    (byId(id) ?? form).ariaBusy = false;
    addOwnResult();
    placeResults();
  }
  const note = results.get(id)?.note;
  // The page stays where it is if the person has gone on to another control meanwhile.
  if (document.activeElement === document.body) note?.focus({ preventScroll: true });
  if (document.activeElement === note || byId(id)?.contains(document.activeElement)) note?.scrollIntoView({ block: "nearest" });
}

document.addEventListener("input", ({ target: { form, name, type, checked, value } }) => {
  if (form) saveDraft(form.id, name, type === "checkbox" ? checked : value);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") [...results.keys()].forEach(dropResult);
  const buttons = event.target.form?.querySelectorAll("button") ?? [];
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && buttons.length === 1) buttons[0].click();
});
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  event.preventDefault();
  if (!busy.has(event.target.id)) act(event.target, event.submitter);
});
// A page that the browser kept for Back may hold text that has been sent since.
addEventListener("pageshow", (event) => event.persisted && location.reload());

allForms().forEach(restoreDraft);
setTimeout(follow, PAUSE_MS);
