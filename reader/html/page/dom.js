// Builds elements. Strings only ever become text nodes, so no name can become markup.

/** @typedef {Node | string | null} Content */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {...Content} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  fill(node, children);
  return node;
}

/** @param {HTMLElement} node @param {Content[]} children */
function fill(node, children) {
  node.replaceChildren();
  for (const child of children) if (child !== null) node.append(child);
}

/** @param {string} id @returns {HTMLElement} */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id @returns {HTMLInputElement} */
function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * @param {string} className @param {() => void} action @param {...Content} children
 * @returns {HTMLButtonElement}
 */
function button(className, action, ...children) {
  const node = element('button', className, ...children);
  node.addEventListener('click', action);
  return node;
}

/** @template {HTMLElement} T @param {T} node @param {string} title @returns {T} */
function titled(node, title) {
  node.title = title;
  return node;
}

/** Where room is short, the qualifier gives way first.
 * @param {string} qualifier @param {string} own @returns {HTMLElement} */
function qualified(qualifier, own) {
  const start = element('span', 'qualifier clipped', element('bdi', '', qualifier));
  start.style.maxWidth = `max(7ch, 100% - ${own.length + 2}ch)`;
  return element('span', 'code clipped', qualifier ? start : null, own);
}

/** @param {number} value @param {number} least @param {number} most @returns {number} */
function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}

/** @param {number} part @param {number} whole @returns {string} a CSS length, 100% at most */
function cssShare(part, whole) {
  return `${whole > 0 ? Math.min(100, (100 * part) / whole) : 0}%`;
}

/** @param {number} part @param {number} whole @returns {HTMLElement} */
function bar(part, whole) {
  const filled = element('i', '');
  filled.style.width = cssShare(part, whole);
  return element('span', 'track', filled);
}

/** Runs the key's action, unless a modifier says that the key is meant for the browser.
 * @param {KeyboardEvent} event @param {Record<string, (() => void) | undefined>} actions */
function dispatchKey(event, actions) {
  const action = actions[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
  event.preventDefault();
  action();
}

/** @param {() => void} paint @returns {() => void} which asks for one call before the next frame */
function oncePerFrame(paint) {
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      paint();
    });
  };
}
