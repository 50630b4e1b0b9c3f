// What outlives a reload: who the visitor is, their tab, their forms and what they have typed.
window.lantern = (() => {
  const randomKey = () =>
    Array.from(crypto.getRandomValues(new Uint8Array(16)), (n) => (256 + n).toString(16).slice(1)).join("");

  // A browser may deny storage to a framed page. It still allows a partitioned cookie.
  function read(storage, name) {
    try {
      return JSON.parse(window[storage].getItem(`lantern-${name}`));
    } catch {
      const cookie = document.cookie.match(`(?:^|; )lantern-${name}=([^;]+)`);
      return cookie && JSON.parse(decodeURIComponent(cookie[1]));
    }
  }
  function write(storage, name, value) {
    try {
      window[storage].setItem(`lantern-${name}`, JSON.stringify(value));
    } catch {
      const life = storage === "localStorage" ? `Max-Age=${365 * 86400}; ` : "";
      const text = encodeURIComponent(JSON.stringify(value));
      document.cookie = `lantern-${name}=${text}; ${life}Secure; SameSite=None; Partitioned`;
    }
  }

  // Each open page has its own games. A new page takes up those of the one that was last closed.
  // A duplicated tab is handed the storage of a page that is still open, and starts afresh.
  const browser = read("localStorage", "browser") ?? randomKey();
  const closed = read("localStorage", "closed");
  const kept = read("sessionStorage", "page") ?? closed ?? { key: randomKey() };
  if (kept.isOpen && !document.wasDiscarded) kept.key = randomKey();
  const atArrival = { ...kept };
  const keep = (name, value) => write("sessionStorage", "page", Object.assign(kept, { [name]: value }));
  const open = () => {
    if (read("localStorage", "closed")?.key === kept.key) write("localStorage", "closed", null);
    keep("isOpen", true);
  };
  write("localStorage", "browser", browser);
  open();
  addEventListener("pageshow", open);
  addEventListener("pagehide", () => {
    keep("isOpen", false);
    write("localStorage", "closed", kept);
  });

  // The owner's key is taken out of the address, so that it is not passed on with it.
  function takeOwnerKey() {
    const key = location.hash.match(/^#key=(\w+)/)?.[1];
    if (!key) return;
    write("localStorage", "owner", key);
    window.history.replaceState(null, "", location.pathname + location.search);
  }
  takeOwnerKey();
  addEventListener("hashchange", takeOwnerKey);

  // Every call to the app carries the keys. A command that could not be sent goes back in its box.
  const plainFetch = window.fetch;
  let awaitsReload = false;
  window.fetch = async (address, options = {}) => {
    const url = new URL(address.url ?? address, location.href);
    if (url.origin !== location.origin || !/\/(queue\/join|component_server\/?)$/.test(url.pathname)) {
      return plainFetch(address, options);
    }
    const headers = new Headers(options.headers);
    headers.set("X-Lantern-Visitor", `${browser} ${kept.key} ${read("localStorage", "owner") ?? ""}`.trim());
    const isEvent = url.pathname.endsWith("join");
    const command = isEvent && unsent;
    if (isEvent) unsent = null;
    try {
      const response = await plainFetch(address, { ...options, headers });
      document.body.classList.toggle("offline", awaitsReload);
      return response;
    } catch (error) {
      document.body.classList.add("offline");
      awaitsReload ||= isEvent; // Gradio now takes no event until it has reloaded the page
      if (command && !prompt().value) type(command);
      throw error;
    }
  };

  const prompt = () => document.querySelector(".prompt input");
  const isAgentsTurn = () => document.querySelector("#take-back:enabled");
  const history = [];
  let recalled = 0;
  let unsent = null;
  const entered = []; // Gradio reads the box a moment after Enter, when more may have been typed

  function type(text) {
    prompt().value = text;
    prompt().dispatchEvent(new Event("input", { bubbles: true }));
  }

  function stepReplay(by) {
    const slider = document.querySelector("#replay-controls input[type=range]:enabled");
    if (!slider?.checkVisibility()) return false;
    slider.stepUp(by);
    slider.dispatchEvent(new Event("input", { bubbles: true }));
    return true;
  }

  addEventListener("input", ({ target }) => target === prompt() && keep("typed", target.value), true);
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    // Gradio would open a menu again after Tab has closed it.
    if (key === "Tab" && target.matches("[role=combobox]")) event.stopPropagation();
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (target === prompt() && key === "Enter" && !event.shiftKey && !event.isComposing) {
      entered.push(target.value);
      if (!isAgentsTurn()) type("");
    } else if (target === prompt() && (key === "ArrowUp" || key === "ArrowDown") && history.length) {
      recalled = Math.max(0, Math.min(history.length, recalled + (key === "ArrowUp" ? -1 : 1)));
      type(history[recalled] ?? "");
      event.preventDefault();
    } else if ((key === "ArrowLeft" || key === "ArrowRight") && !target.matches("input")) {
      if (stepReplay(key === "ArrowLeft" ? -1 : 1)) event.preventDefault();
    }
  }, true);

  // These buttons leave the cursor in the command box.
  addEventListener("click", ({ target }) => {
    if (target.closest?.("#new-game, #hand-over, #take-back, #undo, #peek")) lantern.backToPrompt();
  }, true);

  const formsBack = new Set();
  return {
    keep,
    stepReplay,
    // Whether this page had a game on a tab, so that it can be told if a restart has closed it.
    noteGame: (tab, isOpen) => write("sessionStorage", tab, isOpen && kept.key),
    hadGame: (tab) => read("sessionStorage", tab) === kept.key,
    keptTab: () => ({ __type__: "update", selected: atArrival.tab ?? "Watch" }),
    keptStep: () => atArrival.step ?? 0,
    keptCommand: () => atArrival.typed ?? "",
    keptForm: (name) => [atArrival[name]?.[0] ?? null, atArrival[name]?.slice(1) ?? null],
    formIsBack: (name) => void formsBack.add(name),
    keepForm: (name, values) => void ((formsBack.has(name) || !atArrival[name]) && keep(name, values)),

    send(shown) {
      const isClicked = !entered.length;
      const command = isClicked ? shown : entered.shift();
      recalled = history.push((unsent = command));
      if (isClicked && !isAgentsTurn() && prompt().value.startsWith(command)) type(prompt().value.slice(command.length));
      return command;
    },

    // The browser's copy of the saves, and the server's, are each given what they lack.
    async copySaves(exchange) {
      if (document.body.matches(".uncopied")) return;
      const copy = () => read("localStorage", "saves") ?? {};
      const held = Object.fromEntries(Object.entries(copy()).map(([key, save]) => [key, save.saved_at]));
      const { keep, send } = await exchange({ held });
      if (send.length) await exchange({ held, sent: Object.fromEntries(send.map((key) => [key, copy()[key]])) });
      if (!Object.keys(keep).length) return;
      try {
        localStorage.setItem("lantern-saves", JSON.stringify({ ...copy(), ...keep }));
      } catch {
        document.body.classList.add("uncopied");
      }
    },

    backToPrompt(played) {
      if (prompt().value.trim() === played) type("");
      prompt().focus({ preventScroll: true });
    },

    download(file) {
      if (!file) return;
      const link = document.createElement("a");
      link.href = URL.createObjectURL(new Blob([file.text], { type: "application/octet-stream" }));
      link.download = file.name;
      link.click();
      setTimeout(() => URL.revokeObjectURL(link.href), 60000);
    },
  };
})();
