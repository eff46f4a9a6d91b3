import { forget, request } from "./requests.js";
import { add, clock, covers } from "./spans.js";
import { draw, Waveform } from "./waveform.js";

const $ = (id) => document.getElementById(id);
const LARGEST = 2e9;
// `marks` are what the user chose, and `spans` the same with overlaps joined.
let file, original, result, running;
let marks = [], spans = [], words = [];

const waveform = new Waveform($("wave"), $("original"), {
  onSelect: (start, end) => {
    setMarks([...marks, [start, end]]);
    say(`Muted ${clock(start)} to ${clock(end)}.`);
  },
  onMark: (time) => say(`A part starts at ${clock(time)}. Move to its end and press Enter.`),
});

function say(status, problem = "") {
  $("status").textContent = status;
  $("problem").textContent = problem;
}

function element(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

function setBusy(busy) {
  $("busy").hidden = !busy;
  $("transcribe").disabled = $("convert").disabled = busy;
  $("progress").removeAttribute("value");
}

// Returns nothing if the request fails or is stopped.
async function run(step, label, choices = {}) {
  running?.abort();
  const own = (running = new AbortController());
  say(label);
  setBusy(true);
  const onProgress = (share) => running === own && share && ($("progress").value = share);
  try {
    const facts = await request(step, file, choices, { signal: own.signal, onProgress });
    return own.signal.aborted ? forget(facts) : facts;
  } catch (error) {
    if (!own.signal.aborted) say("", error.message.replace(/; use --.*/, ". Mute on the waveform instead."));
  } finally {
    if (running === own) {
      running = null;
      setBusy(false);
    }
  }
}

function stop(message) {
  running?.abort();
  say(message);
}

// A result that no longer matches the choices must not be downloaded.
function dropResult() {
  if (running?.converting) stop("Stopped, because you changed something.");
  $("result").hidden = true;
  $("download").removeAttribute("href");
  $("before").pause();
  $("after").pause();
  forget(result);
  result = null;
}

function setMarks(chosen) {
  marks = chosen.map(([start, end]) => [start, Math.min(end, original.seconds)]).filter(([a, b]) => a < b);
  spans = waveform.spans = marks.reduce((joined, mark) => add(joined, ...mark), []);
  dropResult();
  waveform.paint();
  for (const word of words) word.button.setAttribute("aria-pressed", isMuted(word));
  $("no-spans").hidden = spans.length > 0;
  $("spans").replaceChildren(...spans.map(row));
}

function isMuted({ start, end }) {
  return covers(spans, start, Math.min(end, original.seconds));
}

function row([start, end]) {
  const times = `${clock(start)} to ${clock(end)}`;
  const said = words.filter((word) => word.start >= start && word.start < end && isMuted(word));
  const play = () => {
    waveform.seek(Math.max(start - 0.5, 0));
    $("original").play();
  };
  const remove = () => {
    setMarks(marks.filter(([a, b]) => a < start || b > end));
    $("spans-title").focus();
    say(`${times} is no longer muted.`);
  };
  const item = element("li", "");
  item.append(
    element("span", `${times}\u2003${said.map((word) => word.text).join(" ")}`),
    element("button", "Play", { onclick: play, ariaLabel: `Play ${times}` }),
    element("button", "Remove", { onclick: remove, ariaLabel: `Remove ${times}` }),
  );
  return item;
}

function toggle(word) {
  if (!isMuted(word)) return setMarks([...marks, [word.start, word.end]]);
  // Its neighbours keep their margins.
  const kept = words.filter((other) => other !== word && isMuted(other));
  const outside = marks.flatMap(([a, b]) => [[a, Math.min(b, word.start)], [Math.max(a, word.end), b]]);
  const near = kept.filter((other) => other.start < word.end && other.end > word.start);
  setMarks([...outside, ...near.map((other) => [other.start, other.end])]);
}

function focusWord(index) {
  const chosen = words[Math.max(0, Math.min(index, words.length - 1))];
  for (const word of words) word.button.tabIndex = word === chosen ? 0 : -1;
  chosen?.button.focus();
}

function showWords(heard) {
  words = heard.map(([start, end, text], index) => {
    const word = { start, end, text, button: element("button", text) };
    word.button.onclick = () => {
      toggle(word);
      focusWord(index);
    };
    word.button.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -10, ArrowDown: 10, Home: -1e9, End: 1e9 }[event.key];
      if (!step) return;
      event.preventDefault();
      focusWord(index + step);
    };
    return word;
  });
  $("words").replaceChildren();
  for (const word of words) $("words").append(word.button, " ");
  $("reading").hidden = !words.length;
}

async function open(chosen) {
  if (!chosen) return;
  stop("");
  dropResult();
  $("edit").hidden = $("make").hidden = true;
  $("original").pause();
  if (chosen.size > LARGEST) return say("", "This file is larger than 2 GB.");
  file = chosen;
  const facts = await run("preview", "Opening the recording…");
  if (!facts) return;
  forget(original);
  original = facts;
  $("edit").hidden = $("make").hidden = false;
  $("original").src = $("before").src = facts.files.preview;
  $("channels").disabled = facts.channels < 2;
  $("speakers").value = "";
  showWords([]);
  waveform.show(facts);
  setMarks([]);
  say(`Opened ${file.name}, ${clock(facts.seconds)} long.`, note(facts));
  $("edit").scrollIntoView();
  $("edit-title").focus({ preventScroll: true });
}

function note({ warnings }) {
  return warnings.length ? `Note: ${warnings.join("; ")}.` : "";
}

$("transcribe").onclick = async () => {
  const facts = await run("transcribe", "Listening for the words. The first time, this downloads 1.8 GB of models…");
  if (!facts) return $("transcribe").focus();
  showWords(facts.words);
  setMarks([...marks, ...facts.secrets]);
  say(words.length ? `Likely secrets marked: ${facts.secrets.length}. Check all the words.` : "No words were heard.");
  focusWord(0);
};

$("convert").onclick = async () => {
  dropResult();
  const who = $("speakers").value;
  const choices = { mute: spans, speakers: Number(who) || who || null, tone: $("tone").checked };
  const asked = run("convert", "Changing the voice. The first time, this downloads 1.2 GB of models…", choices);
  running.converting = true;
  if (!(result = await asked)) return;
  $("result").hidden = false;
  $("after").src = result.files.preview;
  Object.assign($("download"), { href: result.files.download, download: result.name });
  $("download").textContent = `Download ${result.name}`;
  draw($("before-wave"), original, spans);
  draw($("after-wave"), result, spans);
  say("Done. Listen to the result before you share it.", note(result));
  $("result").scrollIntoView();
  $("result-title").focus({ preventScroll: true });
};

$("file").onchange = () => open($("file").files[0]);
$("file").onclick = () => ($("file").value = ""); // So that the same file can be picked again.
$("speakers").onchange = $("tone").onchange = dropResult;
$("cancel").onclick = () => stop("Stopped.");
$("zoom-in").onclick = () => waveform.zoom(2);
$("zoom-out").onclick = () => waveform.zoom(0.5);
for (const player of document.querySelectorAll("audio")) {
  player.onplay = () => document.querySelectorAll("audio").forEach((other) => other === player || other.pause());
}
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", name === "dragover");
    if (name !== "drop" || !event.dataTransfer.files.length) return;
    if (event.dataTransfer.files.length > 1) return say("", "Drop one file at a time.");
    $("file").files = event.dataTransfer.files;
    open(event.dataTransfer.files[0]);
  });
}
