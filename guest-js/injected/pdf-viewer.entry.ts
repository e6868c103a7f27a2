// Runs in Chromium's PDF viewer, and gives the file that it shows, in base64. The viewer has no public way to ask.

const POLL_MS = 25;

interface Viewer extends Element {
  loadState_?: 'loading' | 'success' | 'failed';
  pluginController_: { save(kind: 'EDITED'): Promise<{ dataToSave: ArrayBuffer }> };
}

const findViewer = () => document.querySelector<Viewer>('pdf-viewer');

export default async function shownFile(): Promise<string> {
  while ((findViewer()?.loadState_ ?? 'loading') === 'loading') {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
  const viewer = findViewer();
  if (viewer?.loadState_ !== 'success') throw new Error('the browser could not open it');
  // 'ORIGINAL' would send the request again.
  const { dataToSave } = await viewer.pluginController_.save('EDITED');
  const reader = new FileReader();
  reader.readAsDataURL(new Blob([dataToSave]));
  await new Promise((resolve) => reader.addEventListener('loadend', resolve));
  const url = reader.result as string;
  return url.slice(url.indexOf(',') + 1);
}
