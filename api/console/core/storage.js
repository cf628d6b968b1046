// What the browser remembers. Storage can be full or switched off; then it lasts until a reload.

/** @param {() => Storage} area Merely naming a storage throws if it is switched off. */
function shelf(area) {
  const unstored = new Map();
  return {
    get(name) {
      try {
        return unstored.has(name)
          ? unstored.get(name)
          : JSON.parse(area().getItem(`nsjudge.${name}`));
      } catch {
        return null;
      }
    },
    set(name, value) {
      try {
        if (value === null) area().removeItem(`nsjudge.${name}`);
        else area().setItem(`nsjudge.${name}`, JSON.stringify(value));
        unstored.delete(name);
      } catch {
        unstored.set(name, value);
      }
    },
  };
}

export const lasting = shelf(() => localStorage);
export const forThisTab = shelf(() => sessionStorage);
