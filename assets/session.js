// What the page says of its connection, and what it keeps in the browser across a reload or a new sign-in.
document.addEventListener("connection", ({ detail: { away, refusal } }) => {
  if (away !== undefined) one("#away").hidden = !away;
  one("#refusal p").textContent = refusal ?? "";
  one("#refusal").hidden = !refusal;
});
const hideRefusal = () => { one("#refusal").hidden = true; };
on("click", "#refusal button, #send", hideRefusal);
on("input", "#question", hideRefusal);

// `restore` gets what `value` gave when this person last left. Anyone else's is thrown away, as is all at a sign-out.
function keep(storage, name, value, restore) {
  let restored = false, signingOut = false;
  on("drawn", "#heading", () => {
    if (restored || !connection.person) return;
    restored = true;
    const kept = JSON.parse(storage.getItem(name));
    storage.removeItem(name);
    if (kept?.person === connection.person) restore(kept.value);
  });
  on("click", "a", (link) => { signingOut = link.matches("[href=logout]"); });
  addEventListener("pageshow", ({ persisted }) => persisted && storage.removeItem(name)); // the page itself was kept
  addEventListener("pagehide", () => {
    if (restored && !signingOut && value().length) {
      storage.setItem(name, JSON.stringify({ person: connection.person, value: value() }));
    }
  });
}

keep(sessionStorage, "h2oQuestion", () => one("#question textarea").value.slice(0, 1e6), (text) => {
  const box = one("#question textarea");
  box.value ||= text;
  box.dispatchEvent(new Event("input", { bubbles: true }));
});
