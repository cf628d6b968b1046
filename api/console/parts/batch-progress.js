// How far a batch has come, as a bar in the colours of its verdicts.

import { h } from "../core/dom.js";
import { number, words } from "../core/format.js";
import { tone } from "./verdicts.js";

/** [name, count] for each way in which items have ended, the commonest first. */
export function outcomes({ verdicts, invalid, finished }) {
  const known = Object.entries({ ...verdicts, invalid });
  const cancelled = finished - known.reduce((sum, [, count]) => sum + count, 0);
  return [...known, ["cancelled", cancelled]]
    .filter(([, count]) => count > 0)
    .sort(([, a], [, b]) => b - a);
}

export const batchBar = (batch) =>
  h(
    "div.shares",
    outcomes(batch).map(([name, count]) =>
      h(`i.${tone(name)}`, {
        title: `${words(name)}: ${number(count)}`,
        style: { width: `${(100 * count) / batch.total}%` },
      }),
    ),
  );

export const batchCount = ({ finished, total }) => `${number(finished)} / ${number(total)}`;
