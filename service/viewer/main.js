// The list of photographs: each is sent in turn, and the chosen one is shown.

import { segment } from "./api.js";
import { $, make } from "./dom.js";
import { drawLayers, flattened } from "./layers.js";
import { panel } from "./panel.js";
import { Stage } from "./stage.js";

const PASSING = ["overloaded", "worker_failed", "timeout", "unreachable"];
const stage = new Stage($("stage"), $("layers"));
const switches = [...document.querySelectorAll("#controls [type=checkbox]")];
const items = [];
let chosen;
let turn = Promise.resolve();

function add(files) {
  const added = [...files].map((file) => {
    const item = { file, force: false, note: make("small") };
    item.button = make("button", { onclick: () => show(item) }, file.name, item.note);
    $("list").append(make("li", {}, item.button));
    return item;
  });
  items.push(...added);
  added.forEach(send);
  if (added.length) show(added[0]);
}

function send(item) {
  item.result = undefined;
  item.note.textContent = "Waiting";
  if (item === chosen) show(item);
  turn = turn.then(async () => {
    item.note.textContent = "Segmenting";
    item.result = await segment(item.file, { key: $("key").value.trim(), force: item.force });
    const { replies, errors } = item.result;
    const cdr = replies["disc-cup"]?.cdr.vertical;
    item.note.textContent = cdr ? `CDR ${cdr.toFixed(2)}` : Object.keys(replies).length ? "No CDR" : "Failed";
    if (errors.some(({ code }) => code === "unauthorized")) {
      $("key-form").hidden = false;
      $("key").focus();
    }
    if (item === chosen) show(item);
  });
}

function errorLine(item, { code, message }) {
  const again = (label, force) => make("button", { onclick: () => send(Object.assign(item, { force })) }, label);
  return make("p", {}, message,
    code === "not_a_fundus" && again("Segment anyway", true),
    PASSING.includes(code) && again("Try again", item.force));
}

async function show(item) {
  chosen = item;
  const { result, file } = item;
  for (const other of items) other.button.setAttribute("aria-current", other === item);
  $("status").textContent = result ? file.name : `Segmenting ${file.name}…`;
  $("errors").replaceChildren(...(result?.errors ?? []).map((error) => errorLine(item, error)));
  $("panel").replaceChildren();
  stage.show([]);
  const [first] = Object.values(result?.replies ?? {});
  if (!first) return;

  const canvases = await drawLayers(result.replies);
  if (item !== chosen || result !== item.result) return;
  stage.show(canvases, first.image);
  for (const box of switches) box.parentElement.hidden = !canvases.some(({ dataset }) => dataset.layer === box.name);
  applySwitches();
  $("status").textContent = `${file.name}, ${first.image.width} × ${first.image.height} pixels`;
  $("panel").replaceChildren(panel(file.name, result.replies, () => flattened(canvases, $("opacity").valueAsNumber)));
}

function applySwitches() {
  $("layers").style.setProperty("--opacity", $("opacity").value);
  for (const { name, checked } of switches) {
    $("layers").querySelector(`[data-layer=${name}]`)?.toggleAttribute("hidden", !checked);
  }
}

$("controls").oninput = applySwitches;
$("zoom-in").onclick = () => stage.zoom(1.4);
$("zoom-out").onclick = () => stage.zoom(1 / 1.4);
$("zoom-fit").onclick = () => stage.fit();
$("zoom-disc").onclick = () => {
  const disc = chosen?.result?.replies["disc-cup"]?.disc;
  if (disc) stage.fit(disc, 1.8);
};
$("choose").onclick = () => $("files").click();
$("files").onchange = ({ target }) => {
  add(target.files);
  target.value = "";
};
$("sample").onclick = () => fetch("viewer/sample.jpg").then(
  async (response) => add([new File([await response.blob()], "sample.jpg")]),
  () => $("errors").replaceChildren(make("p", {}, "The server can't be reached.")));
$("key-form").onsubmit = (event) => {
  event.preventDefault();
  $("key-form").hidden = true;
  $("stage").focus();
  items.filter(({ result }) => result?.errors.some(({ code }) => code === "unauthorized")).forEach(send);
};
document.ondragover = document.ondragleave = document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.toggle("dragging", event.type === "dragover");
  if (event.type === "drop") add(event.dataTransfer.files);
};
