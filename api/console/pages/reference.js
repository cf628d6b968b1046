// The API reference, from the server's own OpenAPI document.

import { API, get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { words } from "../core/format.js";
import { fieldList, prose, recordFields, recordsIn, typeText } from "../parts/schemas.js";
import { empty } from "../parts/states.js";
import { card, folded, heading } from "../parts/widgets.js";

const TONES = { get: "busy", post: "good", put: "warn", patch: "warn", delete: "bad" };
// What most readers came for. Other sections follow.
const FIRST_SECTIONS = ["submissions", "batches", "problems"];

function payloads(content = {}) {
  return Object.entries(content).map(([mediaType, { schema }]) => ({ mediaType, schema }));
}

function explanation({ description, parameters, requestBody, responses, security }, records) {
  const inputs = parameters.map((each) => ({ ...each, note: `in the ${each.in}` }));
  const replies = Object.entries(responses).map(([status, reply]) => {
    const [{ mediaType, schema } = {}] = payloads(reply.content);
    const name = status === "default" ? "4xx, 5xx" : status;
    return { name, schema: schema ?? { type: mediaType ?? "no body" }, note: reply.description };
  });
  return [
    description && h("p", prose(description)),
    security?.length === 0 && h("p", "It needs no key."),
    inputs.length > 0 && [h("h3", "Parameters"), fieldList(inputs, records)],
    payloads(requestBody?.content).map(({ mediaType, schema = {} }) => [
      h("h3", `Body: ${typeText(schema)} `, h("small", mediaType)),
      recordFields(schema, records),
    ]),
    h("h3", "Replies"),
    fieldList(replies, records),
  ];
}

function entry(operation, records) {
  const { method, path, summary } = operation;
  const title = [
    h(`span.badge.method.${TONES[method] ?? "idle"}`, method.toUpperCase()),
    h("code", path),
    h("span.quiet", prose(summary)),
  ];
  return folded("details.section.operation", title, () => explanation(operation, records));
}

/** Every field of every record, for the search. */
const allFields = (records) =>
  Object.entries(records).flatMap(([record, { properties = {} }]) =>
    Object.entries(properties).map(([name, schema]) => ({ name: `${record}.${name}`, schema })),
  );

/** A route's own words, with its parameters and the fields at the top of its body. */
function searchText({ method, path, summary, description, parameters, requestBody }, records) {
  const bodies = payloads(requestBody?.content).flatMap(({ schema }) => recordsIn(schema));
  const fields = bodies.flatMap((record) => Object.keys(records[record].properties ?? {}));
  const inputs = parameters.map((each) => `${each.name} ${each.description ?? ""}`);
  return [method, path, summary, description, ...inputs, ...fields].join(" ");
}

export async function referencePage({ signal }) {
  const { info, paths, components } = await get("openapi.json", { signal });
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, method, path })),
  );
  const sections = [...new Set([...FIRST_SECTIONS, ...operations.map(({ tags }) => tags[0])])];
  const list = h("div.stack");

  function draw(search) {
    const wanted = search.toLowerCase().split(/\s+/);
    const matches = (text) => wanted.every((word) => text.toLowerCase().includes(word));
    const found = operations.filter((each) => matches(searchText(each, components.schemas)));
    const fields = (search.trim() ? allFields(components.schemas) : []).filter(({ name, schema }) =>
      matches(`${name} ${schema.description ?? ""} ${schema.enum?.join(" ") ?? ""}`),
    );
    const cards = sections.map((section) => {
      const own = found.filter(({ tags }) => tags[0] === section);
      return (
        own.length > 0 &&
        card(
          words(section),
          own.map((each) => entry(each, components.schemas)),
        )
      );
    });
    fill(
      list,
      cards,
      fields.length > 0 && card("Fields", h("div.padded", fieldList(fields, components.schemas))),
      !found.length && !fields.length && card(null, empty("Nothing matches", "Try fewer words.")),
    );
  }

  draw("");
  return [
    heading(
      "API reference",
      h("input", {
        type: "search",
        "aria-label": "Search routes and fields",
        placeholder: "Search routes and fields",
        oninput: ({ target }) => draw(target.value),
      }),
      h("a.button", { href: new URL("openapi.json", API) }, "openapi.json"),
    ),
    h("p.quiet", info.description, " Send a key as ", h("code", "Authorization: Bearer KEY"), "."),
    list,
  ];
}
