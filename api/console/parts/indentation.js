// What Tab, Enter, Backspace and a closing bracket do in the editor.

const SPACES = "    ";

/** execCommand is the only way to edit a textarea and keep its undo history. */
function replace(area, start, end, text) {
  if (area.value.slice(start, end) === text) return;
  area.setSelectionRange(start, end);
  document.execCommand(text ? "insertText" : "delete", false, text);
}

function place({ value, selectionStart: start, selectionEnd: end }) {
  const lineStart = value.slice(0, start).lastIndexOf("\n") + 1;
  const unit = /^\t/m.test(value) ? "\t" : SPACES;
  return { value, start, end, lineStart, unit, before: value.slice(lineStart, start) };
}

function shiftLines(area, outwards) {
  const { value, start, end, lineStart, unit } = place(area);
  // A selection that ends at the start of a line does not include that line.
  const lineEnd = `${value}\n`.indexOf("\n", end > start ? end - 1 : end);
  const old = value.slice(lineStart, lineEnd);
  const text = outwards ? old.replace(/^(\t| {1,4})/gm, "") : old.replace(/^(?=.)/gm, unit);
  replace(area, lineStart, lineEnd, text);
  const caret = Math.max(lineStart, start + text.length - old.length);
  if (start === end) area.setSelectionRange(caret, caret);
  else area.setSelectionRange(lineStart, lineStart + text.length);
}

function tab(area, event) {
  const { start, end, before, unit } = place(area);
  if (event.shiftKey || start !== end) shiftLines(area, event.shiftKey);
  else replace(area, start, end, unit.slice(before.length % unit.length));
  return true;
}

function newLine(area) {
  const { start, end, before, unit } = place(area);
  const deeper = /[:{[(]\s*$/.test(before) ? unit : "";
  replace(area, start, end, `\n${before.match(/^[ \t]*/)[0]}${deeper}`);
  return true;
}

/** Removes one level, if there is only indentation before the caret. */
function stepBack(area) {
  const { start, end, before } = place(area);
  if (start !== end || !/^[ \t]+$/.test(before)) return false;
  const width = before.includes("\t") ? 1 : before.length % SPACES.length || SPACES.length;
  replace(area, start - width, start, "");
  return true;
}

function closeBlock(area) {
  stepBack(area);
  return false;
}

const KEYS = new Map([
  ["Tab", tab],
  ["Enter", newLine],
  ["Backspace", stepBack],
  ["}", closeBlock],
]);

export function indent(area, event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (KEYS.get(event.key)?.(area, event)) event.preventDefault();
}
