// Gradio runs this once for each `frame`, with element, props, server, watch and trigger. A value is
// {slots: {name: html}, entries?: [html], cursor?, version?, reveal?}, escaped by the server.

const PULSE_MS = 2000;
const root = element.appendChild(document.createElement("div"));
root.innerHTML = frame;
const transcript = root.querySelector(".transcript");
const map = root.querySelector(".map");
const shown = new WeakMap();
const status = root.querySelector(".status");
const tab = () => element.closest(".board")?.id;
let following = true;
let revealed;
let updatedAt = 0;
let lastTop = 0;

function fill(node, html) {
  if (shown.get(node) === html) return false;
  shown.set(node, html);
  node.innerHTML = html;
  return true;
}

function showEntries(entries) {
  const hadEnded = transcript.querySelector(".ending");
  if (entries.length < transcript.children.length) following = true;
  while (transcript.children.length > entries.length) transcript.lastChild.remove();
  entries.forEach((html, index) => {
    fill(transcript.children[index] ?? transcript.appendChild(document.createElement("div")), html);
  });
  if (!hadEnded && transcript.querySelector(".ending")) following = true;
}

function scrollTranscript() {
  const cursor = props.value?.cursor ?? null;
  transcript.querySelector(".current")?.classList.remove("current");
  const current = cursor === null ? null : transcript.children[cursor];
  if (current) {
    current.classList.add("current");
    transcript.scrollTop = current.offsetTop - transcript.clientHeight / 3;
  } else if (following) {
    // An entry that is taller than the view is shown from its beginning.
    transcript.scrollTop = transcript.lastChild?.offsetTop ?? 0;
    lastTop = transcript.scrollTop;
  }
}

// Shrink the map to fit while its names stay legible. Past that, keep the player in view.
function frameMap() {
  const picture = map.querySelector("svg");
  if (!picture || !map.clientWidth) return;
  const { width, height } = picture.viewBox.baseVal;
  const fit = Math.min(1.2, (map.offsetWidth - 2) / width, (map.offsetHeight - 2) / height);
  const zoom = root.querySelector(".zoom");
  const scale = zoom.ariaPressed === "true" ? fit : Math.max(fit, 0.8);
  zoom.hidden = fit >= 0.8;
  picture.style.width = `${width * scale}px`;
  picture.style.height = `${height * scale}px`;
  const here = picture.querySelector(".here")?.getBoundingClientRect();
  const view = map.getBoundingClientRect();
  if (here) {
    map.scrollBy(
      (here.left + here.right - view.left - view.right) / 2,
      (here.top + here.bottom - view.top - view.bottom) / 2,
    );
  }
}

function update() {
  const { slots = {}, entries, reveal } = props.value ?? {};
  updatedAt = Date.now();
  if (props.value?.version) lantern.noteGame(tab(), props.value.version !== "none");
  for (const slot of root.querySelectorAll("[data-slot]")) {
    if (!fill(slot, slots[slot.dataset.slot] ?? "")) continue;
    if (slot === map) frameMap();
    if (slot === status) slot.scrollTop = 0;
    slot.querySelector("form input")?.select();
  }
  if (transcript && entries) showEntries(entries);
  if (transcript) scrollTranscript();
  if (reveal && reveal !== revealed && status.innerHTML) status.scrollIntoView({ block: "nearest" });
  revealed = reveal ?? revealed;
}

// Tell the server that the page is open, and ask for the game again if news of it was missed.
async function pulse(isFirst) {
  const version = await server.pulse().catch(() => null);
  if (server.exchange_saves) await lantern.copySaves(server.exchange_saves).catch(() => null);
  const showing = props.value?.version ?? "none";
  const isBehind = version !== showing && Date.now() - updatedAt > PULSE_MS / 2;
  if (typeof version === "string" && (isFirst || isBehind)) {
    trigger("stale", { had_game: lantern.hadGame(tab()) });
  }
  setTimeout(pulse, PULSE_MS, isFirst && typeof version !== "string");
}

root.addEventListener("submit", (event) => {
  event.preventDefault();
  trigger("choose", { do: event.target.dataset.do, value: event.target.elements[0].value });
  lantern.backToPrompt();
});

root.addEventListener("click", ({ target }) => {
  if (target.matches("button[data-do]")) {
    following = true;
    trigger("choose", { do: target.dataset.do, value: target.dataset.value });
    lantern.backToPrompt(target.dataset.value);
  } else if (target.matches(".zoom")) {
    target.ariaPressed = String(target.ariaPressed !== "true");
    frameMap();
  } else if (target.closest("summary")) {
    following = false;
  }
});

// A reader who has scrolled back is left in peace until they return to the end.
transcript?.addEventListener("scroll", () => {
  const { scrollTop, scrollHeight, clientHeight } = transcript;
  if (scrollHeight - scrollTop - clientHeight < 30) following = true;
  else if (scrollTop < lastTop) following = false;
  lastTop = scrollTop;
});
element.closest(".board")?.addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter" && target.matches("input, textarea")) following = true;
});

if (map) new ResizeObserver(frameMap).observe(map);
if (transcript) new ResizeObserver(scrollTranscript).observe(transcript);
if (server?.pulse) pulse(true);
watch("value", update);
update();
