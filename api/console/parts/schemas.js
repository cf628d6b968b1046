// JSON schemas of the OpenAPI document, as tables. A record's name opens to its own fields.

import { h } from "../core/dom.js";
import { number } from "../core/format.js";
import { folded } from "./widgets.js";

/** Text in which `backticks` mark code. */
export const prose = (text = "") =>
  text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));

const choicesOf = (schema) => schema.anyOf ?? schema.oneOf ?? schema.allOf;
const recordName = (schema) => schema.$ref?.split("/").at(-1);

export function typeText(schema = {}) {
  if (schema.$ref) return recordName(schema);
  if (choicesOf(schema)) return choicesOf(schema).map(typeText).join(" | ");
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  const describe = (type) => {
    if (type === "array") return `[${typeText(schema.items)}]`;
    if (type !== "object") return schema.format === "binary" ? "bytes" : type;
    if (schema.properties) return `{${Object.keys(schema.properties).join(", ")}}`;
    return schema.additionalProperties ? `{name: ${typeText(schema.additionalProperties)}}` : type;
  };
  return [schema.type ?? "any"].flat().map(describe).join(" | ");
}

export function recordsIn(schema) {
  if (!schema) return [];
  if (schema.$ref) return [recordName(schema)];
  return [...(choicesOf(schema) ?? []), schema.items, schema.additionalProperties].flatMap(
    recordsIn,
  );
}

function rules({ default: usual, minimum, maximum, maxLength, maxItems }) {
  const hasDefault = usual !== undefined && usual !== null && typeof usual !== "object";
  return [
    hasDefault && `default ${JSON.stringify(usual)}`,
    minimum !== undefined && `at least ${number(minimum)}`,
    (maximum ?? maxItems) !== undefined && `at most ${number(maximum ?? maxItems)}`,
    maxLength && `at most ${number(maxLength)} characters`,
  ]
    .filter(Boolean)
    .join(", ");
}

/** Each field is {name, schema, description, note}. `records` are the document's named schemas. */
export function fieldList(fields, records) {
  const row = ({ name, schema, description = schema.description, note }) =>
    h(
      "div.property",
      h("div", h("code", name), note && h("small", note)),
      h(
        "div",
        h("span.type", typeText(schema)),
        h("small", rules(schema)),
        description && h("p", prose(description)),
        [...new Set(recordsIn(schema))].map((record) =>
          folded("details.record", `Fields of ${record}`, () =>
            recordFields(records[record], records),
          ),
        ),
      ),
    );
  return h("div.properties", fields.map(row));
}

export function recordFields(schema, records) {
  const { properties = {}, required = [], description } = records[recordName(schema)] ?? schema;
  const fields = Object.entries(properties).map(([name, each]) => ({
    name,
    schema: each,
    note: required.includes(name) && "required",
  }));
  fields.sort((a, b) => Number(Boolean(b.note)) - Number(Boolean(a.note)));
  return [
    description && h("p.quiet", prose(description)),
    fields.length > 0 && fieldList(fields, records),
  ];
}
