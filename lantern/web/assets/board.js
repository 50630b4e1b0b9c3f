// Gradio runs this once for each half of the board, with element, props, watch and trigger.
// A value is {slots: {name: html}, entries?: [html], cursor?: number}, escaped by the server.

const root = element.appendChild(document.createElement("div"));
root.innerHTML = props.frame;
const transcript = root.querySelector(".transcript");
const map = root.querySelector(".map");
const shown = new WeakMap();
let following = true;

function fill(node, html) {
  if (shown.get(node) === html) return false;
  shown.set(node, html);
  node.innerHTML = html;
  return true;
}

function showEntries(entries) {
  if (entries.length < transcript.children.length) following = true;
  while (transcript.children.length > entries.length) transcript.lastChild.remove();
  entries.forEach((html, index) => {
    fill(transcript.children[index] ?? transcript.appendChild(document.createElement("div")), html);
  });
}

function scrollTranscript() {
  const cursor = props.value?.cursor ?? null;
  transcript.querySelector(".current")?.classList.remove("current");
  const current = cursor === null ? null : transcript.children[cursor];
  if (current) {
    current.classList.add("current");
    transcript.scrollTop = current.offsetTop - transcript.clientHeight / 3;
  } else if (following) {
    transcript.scrollTop = transcript.children.length > 1 ? transcript.scrollHeight : 0;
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
  const { slots = {}, entries } = props.value ?? {};
  for (const slot of root.querySelectorAll("[data-slot]")) {
    if (fill(slot, slots[slot.dataset.slot] ?? "") && slot === map) frameMap();
  }
  if (!transcript) return;
  if (entries) showEntries(entries);
  scrollTranscript();
}

root.addEventListener("click", ({ target }) => {
  if (target.dataset.command !== undefined) {
    following = true;
    trigger("select", { command: target.dataset.command });
  } else if (target.matches(".zoom")) {
    target.ariaPressed = String(target.ariaPressed !== "true");
    frameMap();
  } else if (target.closest("summary")) {
    following = false;
  }
});

// A reader who has scrolled back is left in peace until they return to the end.
let lastTop = 0;
transcript?.addEventListener("scroll", () => {
  const { scrollTop, scrollHeight, clientHeight } = transcript;
  if (scrollHeight - scrollTop - clientHeight < 30) following = true;
  else if (scrollTop < lastTop) following = false;
  lastTop = scrollTop;
});
element.closest(".board")?.addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter" && target.matches("input, textarea")) following = true;
});

new ResizeObserver(map ? frameMap : scrollTranscript).observe(map ?? transcript);
watch("value", update);
update();
