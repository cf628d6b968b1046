// Builds elements. A string always becomes a text node, so nobody's text is ever parsed as markup.

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** h("a.quiet", {href, onclick}, "text", child). The attributes may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const { value, ...attributes } = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, given] of Object.entries(attributes)) {
    if (given === false || given === null || given === undefined) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), given);
    else if (name === "style") Object.assign(element.style, given);
    else element.setAttribute(name, given === true ? "" : given);
  }
  fill(element, children);
  // Last, since a select needs its options first.
  if (value !== undefined) element.value = value;
  return element;
}

export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of present(children)) fragment.append(child);
  element.replaceChildren(fragment);
}

/** Like fill, but touches only what differs, so focus, selection and scrolling survive a refresh. */
export function refill(element, ...children) {
  patch(element, h("div", children));
}

function patch(old, next) {
  const wanted = [...next.childNodes];
  for (const [index, node] of wanted.entries()) {
    const current = old.childNodes[index];
    if (!current) old.append(node);
    else if (current.isEqualNode(node)) continue;
    else if (node.hasChildNodes() && current.cloneNode().isEqualNode(node.cloneNode())) {
      patch(current, node);
    } else current.replaceWith(node);
  }
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

/** A function that has `draw` called before the next paint, once however often it is asked. */
export function oncePerFrame(draw) {
  let frame;
  return () => {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(draw);
  };
}
