// What the browser remembers. Storage can be full or switched off; then it lasts until a reload.

function shelf(area) {
  const held = new Map();
  return {
    get(name) {
      try {
        return held.has(name)
          ? held.get(name)
          : JSON.parse(window[area].getItem(`nsjudge.${name}`));
      } catch {
        return null;
      }
    },
    set(name, value) {
      held.set(name, value);
      try {
        window[area].removeItem(`nsjudge.${name}`);
        if (value !== null) window[area].setItem(`nsjudge.${name}`, JSON.stringify(value));
      } catch {
        // It is still held.
      }
    },
  };
}

export const lasting = shelf("localStorage");
export const forThisTab = shelf("sessionStorage");
