// The page shows the server's answers, and sends it each change.

import { byId, fill, make, sentence } from "./dom.js";
import { showPreview } from "./preview.js";
import { Question } from "./questions.js";
import { closeWaysOut, offerWaysOut } from "./rescue.js";
import { Session } from "./session.js";

const NOTICE_MILLISECONDS = 8000;
const questions = new Map();
const session = new Session({ onReply, onError, onStatus: showStatus });
let fading;
let surprises = 0; // replies that left the answers other than the user meant

const entries = () => [...questions.values()].flatMap(({ entry }) => entry ?? []);
const hasUnsent = () => session.pending.size > 0 || entries().some((entry) => entry.isTyped);

function say(text, kind = "") {
  Object.assign(byId("message"), { textContent: text, className: kind });
  clearTimeout(fading);
  if (text && kind !== "error") fading = setTimeout(() => say(""), NOTICE_MILLISECONDS);
}

function onError(error) {
  const remedy = session.pending.size ? " Your changes are still here: Save tries again, or helps you keep them." : "";
  say(`${error.message}.${remedy}`, "error");
}

function onReply(view, sent) {
  if (view.about) layOut(view);
  const refused = new Map(view.refused);
  for (const [name, text] of sent) questions.get(name).entry?.settle(text, refused.get(name));
  for (const point of view.points) questions.get(point.name).update(point);
  showPreview(view.preview, view.pinnedTitle);
  if (!session.isWishing("split")) byId("split").value = view.preview.split;
  byId("sql").textContent = view.sql;
  byId("revision").textContent = view.revision;
  byId("save").textContent = `Save ${view.file}`;
  tellNews(view, refused);
  showStatus();
}

function tellNews({ elsewhere = [], dropped = [] }, refused) {
  const news = [];
  for (const [name, reason] of refused) {
    if (!questions.get(name).entry?.isRefused) news.push(sentence(reason)); // else it stands beside the field
  }
  const unmentioned = elsewhere.filter((name) => !refused.has(name));
  if (unmentioned.length) news.push(`Another tab changed ${unmentioned.join(" and ")}, as this one now shows.`);
  if (dropped.length) news.push(`That rules out your answer to ${dropped.join(" and ")}.`);
  if (news.length) {
    surprises += 1;
    say(news.join(" "), refused.size ? "error" : "");
  } else if (byId("message").className) {
    say(""); // an error or a receipt is out of date now, while a notice fades in its own time
  }
}

function progress({ open, isSaved }) {
  if (entries().some((entry) => entry.isRefused)) return "A value was refused";
  if (open.length) return `${open.length} ${open.length > 1 ? "choices" : "choice"} still open`;
  return isSaved && !hasUnsent() ? "Saved" : "Not saved yet";
}

function showStatus() {
  document.body.ariaBusy = String(session.isBusy);
  if (!session.view) return;
  if (hasUnsent() && byId("message").className === "saved") say("");
  byId("progress").textContent = progress(session.view);
  byId("save").ariaDisabled = String(session.view.open.length > 0 || entries().some((entry) => entry.isRefused));
}

// Save means what the user saw. If a reply has since shown anything else, they must look first.
function isReadyToSave(surprisesBefore) {
  const typed = entries().find((entry) => entry.isTyped);
  const [open] = session.view.open;
  if (!typed && !open && surprises === surprisesBefore) return true;
  closeWaysOut();
  if (typed) {
    say(`Not saved. ${typed.complaint.textContent || "A value is still being typed."}`, "error");
    typed.field.focus();
  } else if (surprises !== surprisesBefore) {
    askToLookAgain();
  } else {
    say(`Answer ${session.view.open.join(", ")} first.`);
    questions.get(open).focus();
  }
  return false;
}

function askToLookAgain() {
  say(`Not saved. ${byId("message").textContent} Look it over, and save again.`, "error");
}

async function save(how) {
  const surprisesBefore = surprises;
  for (const entry of entries()) entry.sendIfTyped();
  let reply;
  try {
    reply = await session.save(how, () => isReadyToSave(surprisesBefore));
  } catch (error) {
    reply = { failure: { reason: error.message } };
  }
  if (!reply) return;
  if (reply.failure) {
    say("");
    return offerWaysOut(session, reply.failure, how, save);
  }
  closeWaysOut();
  if (!reply.receipt) askToLookAgain();
  else if (!hasUnsent()) say(reply.receipt, "saved");
}

function pin(isPinned) {
  byId("pin").focus();
  session.wish({ pin: isPinned });
}

function layOut({ about, points }) {
  document.title = `${about.metric} · bizsem clarify`;
  byId("metric").textContent = about.metric;
  byId("scope").textContent = [about.description, about.request, `figures on ${about.place}`].filter(Boolean).join(" · ");
  byId("warnings").append(...about.warnings.map((text) => make("p", { className: "warning" }, text)));
  byId("split").append(...about.splits.map((name) => make("option", { value: name }, name)));
  byId("breakdown").hidden = !about.splits.length;
  byId("sample").hidden = !about.tables.length;
  for (const { name, rows } of about.tables) {
    const table = make("div", { className: "scroll", tabIndex: 0 }, fill(make("table"), rows));
    byId("sample").append(make("h3", {}, name), table);
  }
  points.forEach((point, index) => questions.set(point.name, new Question(point, index, session, showStatus)));
  for (const { name, leader } of points) {
    (leader ? questions.get(leader).element : byId("questions")).append(questions.get(name).element);
  }
  byId("split").onchange = () => session.wish({ split: byId("split").value });
  byId("save").onclick = () => save({});
  byId("pin").onclick = () => pin(true);
  byId("unpin").onclick = () => pin(false);
}

// Coming back to this tab shows what others have changed.
document.addEventListener("visibilitychange", () => {
  if (!document.hidden) session.refresh();
});
window.addEventListener("beforeunload", (event) => {
  if (hasUnsent()) event.preventDefault();
});
session.refresh();
