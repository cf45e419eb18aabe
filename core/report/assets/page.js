// Sets up the page. The other scripts only declare things.
/* global keepSettingsOnBack, makeInteractive, openAtFullSize */

makeInteractive(document.querySelectorAll('h1[id], h2[id], table'));
keepSettingsOnBack();

for (const picture of document.querySelectorAll('.picture')) {
  picture.addEventListener('click', () => openAtFullSize(picture));
}

// Unless it fits beside the text, a long list of contents would push the verdict off the screen.
for (const contents of document.querySelectorAll('nav details')) {
  const beside = getComputedStyle(document.body).display === 'grid';
  if (!beside && contents.clientHeight > innerHeight / 6) contents.removeAttribute('open');
}
