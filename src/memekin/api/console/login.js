// Trading a link's token, or a key, for a session.

const failure = document.getElementById("failure");
const button = document.querySelector("button");

/** Resolves to what went wrong, if anything did. */
async function logIn(token) {
  button.setAttribute("aria-busy", "true");
  try {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch("/login", { method: "POST", headers, body: JSON.stringify({ token }) });
    return response.ok ? null : (await response.json()).error.message;
  } catch {
    return "Memekin does not answer. Is it still running?";
  } finally {
    button.removeAttribute("aria-busy");
  }
}

function conclude(problem) {
  if (!problem) return location.replace("/");
  failure.textContent = problem.replace(/`(.+?)`/g, "“$1”");
  failure.hidden = false;
}

/** A session may exist already: a link from another site brings no cookie, and a link may be opened twice. */
async function arrive() {
  const token = location.hash.slice(1);
  history.replaceState(null, "", "/login");
  const problem = /^\w+$/.test(token) ? await logIn(token) : undefined;
  if (problem === null || (await fetch("/v1/me")).ok) conclude(null);
  else if (problem) conclude(problem);
}

document.querySelector("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  conclude(await logIn(document.getElementById("token").value));
});
addEventListener("hashchange", arrive);
document.documentElement.dataset.theme = localStorage.theme ?? "";
arrive();
