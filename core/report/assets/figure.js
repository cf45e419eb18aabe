// Opens a plot at its full size, over the page.
/* exported openAtFullSize */

/**
 * Escape, a click or a tap closes it.
 * @param {Element} picture
 */
function openAtFullSize(picture) {
  const dialog = document.createElement('dialog');
  const close = document.createElement('button');
  close.textContent = 'Close';
  dialog.append(close, ...[...picture.children].map(child => child.cloneNode(true)));
  dialog.addEventListener('click', () => dialog.close());
  dialog.addEventListener('close', () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}
