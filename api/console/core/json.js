// JSON whose large integers keep their digits, so that a returned value is shown as it was.

function keepDigits(_, value, context) {
  if (!Number.isInteger(value) || Number.isSafeInteger(value) || !context) return value;
  // @ts-expect-error TypeScript's library does not have rawJSON yet.
  return Object.assign(Object(value), { toJSON: () => JSON.rawJSON(context.source) });
}

export const parse = (text) => JSON.parse(text, /\d{16}/.test(text) ? keepDigits : undefined);
