// The pages are whole as the server sends them. This keeps them up to date, and adds what a form
// cannot do alone.

const REFRESH_MS = 2000;
const LOG_MS = 500;
const TYPING_MS = 150;
/** A page that is slow to make is asked for less often. */
const REST_FACTOR = 20;
const YEAR_S = 365 * 86400;

/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @param {string} name @param {string} value */
function remember(name, value) {
  document.cookie = `tickcell_${name}=${value}; Path=/; Max-Age=${YEAR_S}; SameSite=Lax`;
}

/** The server writes times on the viewer's clock. */
function tellZone() {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const cookie = `tickcell_zone=${zone}`;
  const isTold = () => document.cookie.split("; ").includes(cookie);
  if (isTold()) return;
  remember("zone", zone);
  if (isTold() && document.body.dataset.zone) location.reload();
}

/** @param {HTMLElement} button */
function switchTheme(button) {
  const root = document.documentElement;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const isDark = () =>
    root.dataset.theme === "dark" || (root.dataset.theme === "system" && prefersDark);
  const label = () => (button.textContent = isDark() ? "Light" : "Dark");
  label();
  button.addEventListener("click", () => {
    root.dataset.theme = isDark() ? "light" : "dark";
    remember("theme", root.dataset.theme);
    label();
  });
}

/**
 * Makes `old` like `fresh` in place, so that the focus, a selection and what was typed all stay.
 * @param {Node} old @param {Node} fresh
 */
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element)) {
    old.parentNode?.replaceChild(fresh, old);
    return;
  }
  // A button under the finger must not come to stand for another deed.
  const differs = (/** @type {string} */ name) =>
    old.getAttribute(name) !== fresh.getAttribute(name);
  if (old.tagName !== fresh.tagName || ["id", "href", "action"].some(differs)) {
    old.replaceWith(fresh);
    return;
  }
  if (old.matches("input, select, [data-kept]")) return;

  for (const name of old.getAttributeNames())
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  const [olds, freshes] = [Array.from(old.childNodes), Array.from(fresh.childNodes)];
  olds.forEach((child, index) => (freshes[index] ? morph(child, freshes[index]) : child.remove()));
  old.append(...freshes.slice(olds.length));
}

/** @param {HTMLElement} live @param {HTMLElement} stale */
async function keepFresh(live, stale) {
  // What was just done tends to have its effect within a moment.
  for (let rest = REFRESH_MS / 4; ;) {
    await sleep(rest);
    if (document.hidden) continue;
    const began = performance.now();
    try {
      const response = await fetch(location.href, { headers: { "X-Refresh": "1" } });
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      const fresh = page.getElementById("live");
      if (response.redirected || response.status === 404) return location.reload();
      stale.hidden = response.ok;
      if (response.ok && fresh) {
        morph(live, fresh);
        document.title = page.title;
      }
    } catch {
      stale.hidden = false;
    }
    rest = Math.max(REFRESH_MS, stale.hidden ? REST_FACTOR * (performance.now() - began) : 0);
  }
}

/** @param {HTMLElement} log */
async function followLog(log) {
  log.scrollTop = log.scrollHeight;
  while (log.dataset.source) {
    await sleep(LOG_MS);
    if (document.hidden) continue;
    try {
      const after = log.lastElementChild?.getAttribute("value") ?? 0;
      const response = await fetch(`${log.dataset.source}?after=${after}`, { redirect: "error" });
      if (!response.ok) continue;
      const lines = await response.text();
      const isAtTheEnd = log.scrollTop + log.clientHeight + 20 > log.scrollHeight;
      log.insertAdjacentHTML("beforeend", lines);
      // The server keeps only so many too, and a chatty job would fill the browser.
      while (log.children.length > 12000) log.children[6000]?.remove();
      if (isAtTheEnd) log.scrollTop = log.scrollHeight;
      if (response.headers.has("X-Complete")) delete log.dataset.source;
    } catch {
      // The page says so when the server is away.
    }
  }
}

/** Shows only the fields of the kind that is chosen. @param {HTMLSelectElement} select */
function followKind(select) {
  const show = () => {
    for (const field of document.querySelectorAll("[data-kinds]")) {
      const kinds = field.getAttribute("data-kinds")?.split(" ");
      field.toggleAttribute("hidden", !kinds?.includes(select.value));
    }
  };
  select.addEventListener("change", show);
  show();
}

/** @param {HTMLOutputElement} output @param {HTMLFormElement} form */
function previewSchedule(output, form) {
  let latest = 0;
  const update = async () => {
    const own = ++latest;
    await sleep(TYPING_MS);
    if (own !== latest) return;
    const isBlank = form.querySelector("[data-kinds]:not([hidden]) :invalid, [value=none]:checked");
    const body = new URLSearchParams(Array.from(new FormData(form), ([key, it]) => [key, `${it}`]));
    const response = isBlank
      ? null
      : await fetch(`${output.dataset.source}`, { method: "POST", body });
    const html = response?.ok && !response.redirected ? await response.text() : "";
    if (own === latest) output.innerHTML = html;
  };
  form.addEventListener("input", update);
  update();
}

/** @param {HTMLFormElement} form @param {HTMLInputElement} input @param {HTMLElement} state */
function takeUploads(form, input, state) {
  const bar = /** @type {HTMLProgressElement} */ (form.querySelector("progress"));
  /** @param {string} text @param {boolean} isError */
  const tell = (text, isError) => {
    [state.textContent, state.className, bar.hidden] = [text, isError ? "error" : "", isError];
  };

  /** @param {FileList | null | undefined} files */
  const send = (files) => {
    const file = files?.[0];
    if (!file) return;
    if (files.length > 1) return tell("Drop one file at a time.", true);
    const name = `${new FormData(form).get("module")}`.trim() || file.name;
    // Unlike fetch, this tells how far it has come.
    const request = new XMLHttpRequest();
    request.open("POST", `${form.action}?${new URLSearchParams({ name })}`);
    request.setRequestHeader("X-CSRF-Token", `${form.dataset.csrf}`);
    request.responseType = "json";
    request.upload.addEventListener(
      "progress",
      ({ loaded, total }) => (bar.value = loaded / total),
    );
    request.upload.addEventListener("load", () => {
      bar.removeAttribute("value");
      tell(`Compiling ${file.name}…`, false);
    });
    request.addEventListener("loadend", () => {
      if (typeof request.response === "string") return location.assign(request.response);
      tell(
        `${file.name}: ${request.response?.detail ?? "it was not uploaded; reload, and try again"}`,
        true,
      );
      input.value = "";
    });
    tell(`Uploading ${file.name}…`, false);
    request.send(file);
  };

  input.addEventListener("change", () => send(input.files));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    input.click();
  });
  // Anywhere on the page, or the browser would leave it to open the file.
  for (const name of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    addEventListener(name, (event) => {
      event.preventDefault();
      form.classList.toggle("over", name === "dragover");
      if (name === "drop") send(event.dataTransfer?.files);
    });
  }
}

/** @template {HTMLElement} T @param {string} selector @param {new () => T} type */
function find(selector, type) {
  const element = document.querySelector(selector);
  return element instanceof type ? element : null;
}

tellZone();
addEventListener("submit", (event) => {
  const question = event.target instanceof HTMLElement && event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

const url = new URL(location.href);
if (url.searchParams.has("done")) {
  url.searchParams.delete("done");
  history.replaceState(null, "", url);
}

const [theme, live, stale, log, state] = ["#theme", "#live", "#stale", "#log", "#upload-state"].map(
  (id) => find(id, HTMLElement),
);
const [kind, preview, file] = [
  find("[data-kind]", HTMLSelectElement),
  find("#preview", HTMLOutputElement),
  find("#file", HTMLInputElement),
];
if (theme) switchTheme(theme);
if (live?.firstElementChild && stale) keepFresh(live, stale);
if (log) followLog(log);
if (kind) followKind(kind);
if (preview?.form) previewSchedule(preview, preview.form);
if (file?.form && state) takeUploads(file.form, file, state);
find(".side [aria-current]", HTMLElement)?.scrollIntoView({ block: "nearest", inline: "center" });
find("[aria-invalid]", HTMLElement)?.focus();
find("input[readonly]", HTMLInputElement)?.select();
