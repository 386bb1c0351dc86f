// gr.HTML runs this once, with session.js and uploads.js after it, and gives it `trigger`. The server draws the panels.
const one = (selector) => document.querySelector(selector);
const act = (...call) => trigger("click", { call });
const on = (type, selector, handle) =>
  document.addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    if (target) handle(target, event);
  }, true);

// On a touch screen, the keyboard would cover the answer.
const offerTyping = () => matchMedia("(hover: hover)").matches && one("#question textarea")?.focus({ preventScroll: true });

// Actions: see `do` and `asks` in templates/parts.html.
function call(element, ...values) {
  const { do: action, ask } = element.dataset;
  trigger(ask ? "submit" : "click", { call: [...JSON.parse(ask ?? action), ...values] });
  if (ask) offerTyping();
}
on("click", "button[data-do], button[data-ask]", (button) => call(button));
on("change", "input[data-do]", (box) => call(box, box.checked));
on("submit", "form[data-do], form[data-ask]", (form, event) => {
  event.preventDefault();
  call(form, form.querySelector("input, textarea").value);
  if (!form.querySelector("[data-focus]")) form.reset();
});
on("keydown", ".confirm, .editing", (form, event) => {
  if (event.key === "Escape") act("close_form");
  if (event.key === "Enter" && event.target.matches("textarea") && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    form.requestSubmit();
  }
});
on("click", "[data-copy]", async (button) => {
  const text = button.dataset.copy;
  if (navigator.clipboard) await navigator.clipboard.writeText(text);
  else { // a page that is not served over HTTPS has only the old way
    const fill = (event) => { event.clipboardData.setData("text/plain", text); event.preventDefault(); };
    document.addEventListener("copy", fill, { once: true });
    document.execCommand("copy");
  }
  button.classList.add("copied");
  setTimeout(() => button.classList.remove("copied"), 1500);
});

// A narrow screen shows one pane at a time.
let opener = null;
function show(pane) {
  document.body.dataset.showing = pane;
  for (const button of document.querySelectorAll("[data-pane]")) button.ariaPressed = button.dataset.pane === pane;
}
on("click", "[data-pane]", (button) => show(button.dataset.pane));
on("click", "[data-shows]", (button) => { opener = button; show(button.dataset.shows); });
on("click", "[data-back]", () => { show(opener?.closest("#side") ? "side" : "middle"); opener?.focus(); });
on("click", "[data-skip]", () => one("#question textarea").focus());
show("middle");

on("click", "[data-theme]", () => { localStorage.h2oDark = document.body.classList.toggle("dark"); });
if (localStorage.h2oDark) document.body.classList.toggle("dark", localStorage.h2oDark === "true");

// Gradio patches a panel's elements in place, which leaves ticks, focus and scrolling to be put right.
on("drawn", ".block", (panel) => {
  for (const box of panel.querySelectorAll("input[type=checkbox]")) box.checked = box.defaultChecked;
  const wanted = panel.querySelector("[data-focus]");
  if (wanted?.dataset.focus !== panel.lastFocus) wanted?.focus();
  panel.lastFocus = wanted?.dataset.focus;
  if (panel.id === "heading") history.replaceState(null, "", `?${panel.querySelector("[data-address]").dataset.address}`);
  if (panel.id === "saved" && panel.querySelector(".welcome") && document.activeElement === document.body) offerTyping();
  if (panel.id === "running" && !panel.wasRunning) one("#chat").scrollTop = 0; // which is its end
  panel.wasRunning = Boolean(panel.querySelector(".running"));
  if (panel.id === "source") {
    panel.querySelector(".scroll").scrollTop = 0;
    panel.querySelector("mark")?.scrollIntoView({ block: "center" });
    panel.classList.toggle("drawing", panel.querySelector("img")?.complete === false);
  }
});
on("load", ".sheet", (sheet) => {
  one("#source").classList.remove("drawing");
  sheet.querySelector(".spot").scrollIntoView({ block: "center" });
});
on("error", ".sheet", () => act("not_drawn"));
