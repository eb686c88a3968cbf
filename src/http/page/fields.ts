// The inputs of one command's form, and the payload that they make.
import type { Form, FormFlag } from "../protocol.js";
import type { Payload } from "./client.js";
import { element, part } from "./dom.js";
import { rank } from "./search.js";

/** `true` is a flag with no value. */
type Values = (string | true)[];

interface Control {
  node: HTMLElement;
  read(): Values;
  write(values: Values): void;
}

export interface Fields {
  read(): Payload;
  write(payload: Payload): void;
}

const NUMERIC_PLACEHOLDER = /^<?(n|num|number|int|integer|count|seconds)>?$/i;

/** A text box for each value. The first has a button that adds a box, and each other has one that removes it. */
function textBoxes(name: string, label: string, placeholder: string, id: string): Control {
  const inputMode = NUMERIC_PLACEHOLDER.test(placeholder) ? "numeric" : "text";
  const box = (value: string): HTMLInputElement =>
    element("input", {
      name,
      value,
      placeholder,
      inputMode,
      ariaLabel: label,
      spellcheck: false,
      autocapitalize: "off",
    });
  const row = (input: HTMLInputElement, sign: string, ariaLabel: string, onclick: () => void): HTMLElement =>
    element(
      "div",
      { className: "row" },
      input,
      element("button", { type: "button", ariaLabel, onclick }, sign),
    );

  const add = (value: string): HTMLInputElement => {
    const input = box(value);
    const added = row(input, "×", `Remove this value of ${label}`, () => {
      part(added.previousElementSibling!, "input").focus();
      added.remove();
      node.dispatchEvent(new Event("input", { bubbles: true }));
    });
    node.append(added);
    return input;
  };
  const first = Object.assign(box(""), { id });
  const firstRow = row(first, "+", `Add a value for ${label}`, () => add("").focus());
  const node = element("div", { className: "values" }, firstRow);
  return {
    node,
    read: () => Array.from(node.querySelectorAll("input"), ({ value }) => value).filter(Boolean),
    write(values) {
      const [head = "", ...rest] = values.filter((value) => value !== true);
      first.value = head;
      node.replaceChildren(firstRow);
      rest.forEach(add);
    },
  };
}

/** A checkbox for a switch, text boxes for a value, and both where the value is optional. */
function flagControl({ key, spellings, placeholder, isOptional }: FormFlag, id: string): Control {
  const label = spellings.at(-1)!;
  if (placeholder !== undefined && !isOptional) return textBoxes(key, label, placeholder, id);
  const checkbox = element("input", { type: "checkbox", id, name: isOptional ? "" : key });
  const node = element("div", { className: "row" }, checkbox);
  const boxes = isOptional
    ? textBoxes(key, `Value of ${label}`, `[${placeholder}]`, `${id}-value`)
    : undefined;
  if (boxes) {
    boxes.node.oninput = () => (checkbox.checked ||= boxes.read().length > 0);
    node.append(boxes.node);
  }
  return {
    node,
    read() {
      const values = boxes?.read() ?? [];
      return !checkbox.checked ? [] : values.length > 0 ? values : [true];
    },
    write(values) {
      checkbox.checked = values.length > 0;
      boxes?.write(values);
    },
  };
}

/** Fills in and shows the left column of a command's panel. */
export function createFields(root: HTMLElement, { usage, cwd, flags }: Form): Fields {
  const filter = part<HTMLInputElement>(root, "#filter");
  const list = part(root, "#flags");
  const stdin = part<HTMLTextAreaElement>(root, "#stdin");
  const operands = textBoxes("_args", "Operands", "One in each box", "first-operand");
  const rows = flags.map((flag, index) => {
    const control = flagControl(flag, `flag-${index}`);
    const label = element(
      "label",
      { htmlFor: `flag-${index}` },
      element("code", {}, flag.spellings.join(", ")),
      element("small", {}, flag.description),
    );
    return { flag, control, node: element("div", { className: "flag" }, label, control.node) };
  });
  const controls = new Map([["_args", operands], ...rows.map((row) => [row.flag.key, row.control] as const)]);

  /** The best matches come first or, with no query, the flags that are in use. */
  function listFlags(): void {
    const query = filter.value.trim();
    const found = rows
      .map(({ flag, control, node }) => ({
        node,
        place: query ? rank(flag, query) : control.read().length > 0 ? 0 : 1,
      }))
      .filter(({ place }) => place >= 0)
      .sort((one, other) => one.place - other.place);
    list.replaceChildren(...found.map(({ node }) => node));
    list.scrollTop = 0;
    if (found.length > 0) return;
    const absence = rows.length > 0 ? `No flag matches “${query}”.` : "This command offers no flags here.";
    list.append(element("p", { className: "soft", role: "status" }, absence));
  }

  part(root, "#usage").textContent = usage;
  part(root, "#cwd").textContent = cwd;
  part(root, "#operands").append(operands.node);
  part(root, "#fields").hidden = false;
  filter.placeholder = `Filter ${rows.length} flags`;
  filter.oninput = (event) => {
    // The payload is the same, so the form need not hear of it.
    event.stopPropagation();
    listFlags();
  };
  filter.onkeydown = (event) => {
    if (event.key === "Enter") event.preventDefault();
  };

  return {
    read() {
      const entries = Array.from(controls, ([key, control]) => [key, control.read()] as const);
      return Object.fromEntries(
        [...entries, ["_stdin", stdin.value] as const].filter(([, value]) => value.length > 0),
      );
    },
    write(payload) {
      for (const [key, control] of controls) control.write(Array.isArray(payload[key]) ? payload[key] : []);
      stdin.value = `${payload["_stdin"] ?? ""}`;
      listFlags();
    },
  };
}
