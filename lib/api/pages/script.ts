/**
 * Every page works without this. It shows the copy buttons, and reloads a list that has been left open, so that it
 * never goes on showing a quiet that has ended. It waits while something has the focus or has been typed.
 * The notice of what was just done is dropped from the address, so that a reload does not repeat it.
 */
export const SCRIPT = `
for (const button of document.querySelectorAll('[data-copy]')) {
  button.hidden = !navigator.clipboard;
  button.addEventListener('click', async () => {
    await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).textContent);
    button.textContent = 'Copied';
  });
}
if (location.search.startsWith('?done=')) history.replaceState(null, '', location.pathname);
if (document.body.dataset.reload) {
  const loaded = Date.now();
  setInterval(() => {
    const typed = [...document.querySelectorAll('input')].some((input) => input.value !== input.defaultValue);
    const idle = !document.hidden && !typed && document.activeElement === document.body;
    if (idle && Date.now() - loaded > 60000) location.reload();
  }, 2000);
}
`;
