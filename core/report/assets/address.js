// Keeps the tables' filters and sorts in the query of the page's address, so that a link or a reload
// shows the same rows. The fragment stays free for links to sections.
/* exported readSetting, writeSetting, keepSettingsOnBack */

const settings = new URLSearchParams(location.search);

/** @param {string} name */
function readSetting(name) {
  return settings.get(name) || '';
}

/** @param {string} fragment */
function replaceAddress(fragment) {
  const address = new URL(location.href);
  address.search = settings.toString();
  address.hash = fragment;
  history.replaceState(null, '', address.href);
}

/**
 * Adds no step to the history, or Back would undo a filter one letter at a time.
 * @param {string} name
 * @param {string} value An empty one is removed.
 * @param {string} anchor Where the address then opens.
 */
function writeSetting(name, value, anchor) {
  if (value) {
    settings.set(name, value);
  } else {
    settings.delete(name);
  }
  replaceAddress(anchor);
}

/** Back within the page returns to an address with older settings. The tables keep the newest. */
function keepSettingsOnBack() {
  addEventListener('popstate', () => replaceAddress(location.hash));
}
