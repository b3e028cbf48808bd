// Every page works without this. It keeps them up to date, and saves a few keystrokes.
"use strict";

const all = (selector, root = document) => root.querySelectorAll(selector);

// Times come in UTC, and are shown in the reader's zone, which is named.
const format = new Intl.DateTimeFormat("en-GB", {
  day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", timeZoneName: "short",
});

function localise(root) {
  for (const time of all("time", root)) time.textContent = format.format(new Date(time.dateTime));
}

// patch makes a node like a fresh one by changing only what differs, so focus and scrolling stay where they are.
function patch(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = fresh.nodeValue;
    return;
  }
  // What is about to be pressed must keep its meaning.
  if (node === document.activeElement && ["href", "formaction", "value"].some(a => node.getAttribute(a) !== fresh.getAttribute(a))) return;
  for (const name of node.getAttributeNames()) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);

  const key = child => child.nodeName + "#" + child.getAttribute?.("id");
  const spare = Map.groupBy(node.childNodes, key);
  const pairs = [...fresh.childNodes].map(child => [spare.get(key(child))?.shift(), child]);
  const gone = [...spare.values()].flat();
  const focused = child => child.contains(document.activeElement);
  const reshaped = gone.length > 0 || pairs.some(([old], i) => old !== node.childNodes[i]);
  // Rows do not move while the pointer is aiming at one, nor vanish from under the keyboard.
  if (reshaped && (gone.some(focused) || node.matches("tbody:has(:is(a, button):hover)"))) {
    for (const [old, child] of pairs) if (old) patch(old, child);
    return;
  }
  for (const child of gone) child.remove();
  let next = node.firstChild;
  for (const [old, child] of pairs) {
    if (old) patch(old, child);
    if (old && (old === next || focused(old))) next = old.nextSibling;
    else node.insertBefore(old ?? child, next);
  }
}

function keepLive() {
  const state = document.getElementById("live");
  let timer, busy;
  const say = text => {
    if (state.textContent !== text) state.textContent = text;
  };
  async function refresh() {
    clearTimeout(timer);
    if (document.hidden || busy) return;
    busy = true;
    const began = performance.now();
    try {
      const answer = await fetch(document.body.dataset.refresh, { headers: { "Sheaf-Refresh": "1" }, signal: AbortSignal.timeout(30000) });
      if (answer.status === 401) return say("You have been signed out, so this page is out of date. Reload it to sign in.");
      if (answer.status === 404) return say("What this page shows is no longer there.");
      if (!answer.ok) throw new Error(answer.statusText);
      const page = new DOMParser().parseFromString(await answer.text(), "text/html");
      localise(page);
      document.title = page.title;
      const selection = getSelection();
      for (const part of all("[data-live]")) {
        const fresh = page.getElementById(part.id);
        if (fresh && (selection.isCollapsed || !selection.containsNode(part, true))) patch(part, fresh);
      }
      trace();
      say("");
    } catch {
      say("sheaf is not answering, so this page is out of date. Trying again.");
    } finally {
      busy = false;
    }
    // A busy engine is asked less often, so that watching it takes little of its time.
    timer = setTimeout(refresh, Math.min(30000, Math.max(2000, 40 * (performance.now() - began))));
  }
  document.addEventListener("visibilitychange", refresh);
  timer = setTimeout(refresh, document.getElementById("notice") ? 400 : 2000);
}

function prepareEditor(editor) {
  const selectFault = () => {
    editor.setSelectionRange(+editor.dataset.from, +editor.dataset.to);
    editor.focus(); // which scrolls to the selection
  };
  editor.setSelectionRange(+editor.dataset.from, +editor.dataset.to);
  for (const opener of all("#mend, .listing mark")) {
    opener.addEventListener("click", event => {
      event.preventDefault();
      if (editor.value === editor.defaultValue) selectFault();
      else editor.focus();
    });
  }
  editor.addEventListener("keydown", event => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) editor.form.requestSubmit(document.getElementById("validate"));
  });
  editor.addEventListener("input", () => document.getElementById("verdict")?.classList.add("stale"));
  let leaving = false;
  editor.form.addEventListener("submit", () => leaving = true);
  addEventListener("beforeunload", event => {
    if (!leaving && editor.value !== editor.defaultValue) event.preventDefault();
  });
}

// Pointing at a box of the flow picks out its wires.
function trace() {
  const box = (document.querySelector("[data-box]:hover") ?? document.querySelector("[data-box]:focus-within"))?.dataset.box;
  for (const wire of all(".flow .wire")) wire.classList.toggle("traced", box !== undefined && [wire.dataset.from, wire.dataset.to].includes(box));
}

localise(document);
if (document.body.dataset.refresh) keepLive();
for (const editor of all("#editor")) prepareEditor(editor);
for (const listing of all(".listing")) {
  const fault = listing.querySelector("mark");
  if (fault) listing.scrollTop = fault.getBoundingClientRect().top - listing.getBoundingClientRect().top - listing.clientHeight / 2;
}
addEventListener("pointerover", trace);
addEventListener("focusin", trace);
// The second click of two would call the first request off, or land on the next page, where Stop has become Start.
addEventListener("click", event => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});
