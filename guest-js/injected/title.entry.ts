// Reads the title, and reports the first change that could make it another. Runs in our isolated world.
//
// A report is the title as JSON, which holds from then on, or null once it may not.

/** Far more than a result shows, so that the host can still find a secret across its cut. */
const MAX_TITLE_LENGTH = 10_000;
const WATCHER = Symbol.for('wasmwright.title');

const world = globalThis as { [WATCHER]?: MutationObserver };

/** The page's named elements can shadow a document's own members. */
const fromDocument = <Name extends keyof Document>(name: Name): Document[Name] =>
  Reflect.get(Document.prototype, name, document);

const currentTitle = (): string => fromDocument('title').slice(0, MAX_TITLE_LENGTH).toWellFormed();

/** The head, if no change to the rest of the page can affect the title. */
function headWithTitle(): HTMLHeadElement | undefined {
  const head = fromDocument('head');
  const holdsTitle = head?.querySelector('title') instanceof HTMLTitleElement && !head.previousElementSibling;
  return holdsTitle ? head : undefined;
}

function watch(report: (payload: string) => void): void {
  const head = headWithTitle();
  if (!head) return;
  const watcher = new MutationObserver(() => {
    watcher.disconnect();
    report('null');
  });
  watcher.observe(head, { childList: true, characterData: true, subtree: true });
  watcher.observe(fromDocument('documentElement'), { childList: true });
  watcher.observe(document, { childList: true });
  world[WATCHER] = watcher;
  report(JSON.stringify(currentTitle()));
}

export default function readTitle(channel: string): string {
  const report = Reflect.get(globalThis, channel);
  world[WATCHER]?.disconnect();
  if (typeof report === 'function') {
    // Observers are silent where scripts are off, so only one that has been heard from may promise reports.
    const trial = new Text();
    new MutationObserver(() => watch(report)).observe(trial, { characterData: true });
    trial.data = ' ';
  }
  return currentTitle();
}
