// Fetches this page again and patches in the differences, so that the reader keeps their place.
const PAUSE_MS = 5000, PATIENCE_MS = 15000;
const main = document.querySelector("main"), title = document.title;

function patch(shown, fresh) {
  if (shown.isEqualNode(fresh) || shown.nodeName === "FORM") return;
  if (shown.nodeName !== fresh.nodeName) return shown.replaceWith(fresh);
  if (shown.nodeType !== Node.ELEMENT_NODE) return void (shown.nodeValue = fresh.nodeValue);
  for (const name of shown.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  const old = [...shown.childNodes], wanted = [...fresh.childNodes];
  wanted.forEach((node, i) => (old[i] ? patch(old[i], node) : shown.append(node)));
  old.slice(wanted.length).forEach((node) => node.remove());
}

function showSilence() {
  document.getElementById("bar").className = "silent";
  document.getElementById("headline").textContent = "The service is not answering.";
  document.getElementById("known").hidden = true;
  document.getElementById("unknown").hidden = false;
}

// What grows or shrinks above the section being read must not move it.
function keepingPlace(change) {
  const top = (section) => section.getBoundingClientRect().top;
  const read = [...main.querySelectorAll("section")].findLast((each) => top(each) < innerHeight / 3);
  const before = read && top(read);
  change();
  if (read && scrollY) scrollBy(0, top(read) - before);
}

function markTab() {
  document.title = (document.getElementById("bar").className === "well" ? "" : "(!) ") + title;
}

async function update() {
  const started = performance.now();
  let change = showSilence;
  try {
    // Built from parts, since fetch refuses an address that holds the password.
    const address = location.origin + location.pathname + location.search;
    const reply = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS) });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    if (reply.ok && page.getElementById("bar")) change = () => patch(main, page.querySelector("main"));
  } catch {
    // No answer, which showSilence reports.
  }
  keepingPlace(change);
  markTab();
  setTimeout(update, PAUSE_MS + performance.now() - started);
}

markTab();
setTimeout(update, PAUSE_MS);
