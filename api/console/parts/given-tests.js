// What tests were given, since a result repeats neither their input nor their answer.

import { get } from "../core/api.js";

export const byName = (tests = []) =>
  new Map(tests.map((test, index) => [test.name ?? `${index + 1}`, test]));

/** The tests of the version of its problem that a submission ran on, or none if that has gone. */
export async function problemTests({ problem, problem_version, own_tests }, signal, query = {}) {
  if (!problem || own_tests) return byName();
  const options = { signal, query: { ...query, version: problem_version } };
  const info = await get(["problems", problem], options).catch(() => null);
  return byName(info?.definition.tests);
}
